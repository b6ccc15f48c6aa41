"""Training the link model, and scoring with it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

from benchmarks.harness import WIKISPEEDIA, Row, benchmark, ddml, timed
from ddml_spark.config import Settings, load_settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.ddml.encoding import Encoding
from ddml_spark.kernels.ddml.graphs import Pairs, all_pairs
from ddml_spark.kernels.ddml.parameters import Marginals
from ddml_spark.kernels.ddml.prediction import predict
from ddml_spark.kernels.ddml.synthetic import generate
from ddml_spark.kernels.metrics import Ranking, places_of
from ddml_spark.kernels.rows import take_rows
from ddml_spark.sources.generated_wiki import write_wiki
from ddml_spark.stages.features import features
from ddml_spark.stages.ingest import derive_corpus
from ddml_spark.stages.paper.comparison import Comparison
from ddml_spark.stages.paper.protocols import synthetic_comparison
from ddml_spark.stages.train.sample import TrainingSample
from ddml_spark.stages.train.stage import describe, fit
from ddml_spark.store.basis import Basis
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft, Stored

DIMENSIONS = 20


def fitted(engine: Engine, sample: TrainingSample, settings: Settings) -> Stored:
    out = Draft.in_scratch(engine.scratch(), "model")
    fit(engine, sample, settings, out)
    return out.seal()


@benchmark
def solvers(folder: Path, scale: float) -> Iterator[Row]:
    """Fitting the paper's model by one round of SGD, whose steps double until its AUC on unseen graphs reaches the
    cutting plane's. On Wikispeedia, a third of the categories of 20 pages or more are unseen, and the step size is
    0.02. The synthetic graphs have no noise."""
    ddml("ingest", *WIKISPEEDIA, "--out", folder / "corpus")
    with Engine(Location.of(folder)) as engine:
        yield race(engine, unseen_categories(engine, Corpus.open(str(folder / "corpus"))))
        n_graphs = max(int(30 * scale), 2)
        generated = generate("degree-preferences", n_graphs + 10, 40)
        yield race(engine, synthetic_comparison(engine, "synthetic graphs", generated, n_graphs, Settings()))


def unseen_categories(engine: Engine, corpus: Corpus) -> Comparison:
    names, members = corpus.categories()
    large = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(members.indptr) >= 20))
    unseen = large[: len(large) // 3]
    seen = np.setdiff1d(np.arange(corpus.n_pages), take_rows(members, unseen).indices)
    training = derive_corpus(engine, corpus, engine.scratch(), keep_pages=seen)
    settings = load_settings({"score.categories": names.take(unseen).to_pylist()})
    features(engine, training, settings, topics := Draft.in_scratch(engine.scratch(), "features"))
    return Comparison("Wikispeedia", training, corpus, settings, topics.seal())


def race(engine: Engine, comparison: Comparison) -> Row:
    sample = describe(
        engine, comparison.training, comparison.settings, comparison.features and Basis.of(comparison.features)
    )

    def auc_and_seconds(solver: str, changes: dict[str, float]) -> tuple[float, float]:
        settings = comparison.settings.changed({"train.solver": solver, **changes})
        _, scored = replace(comparison, settings=settings).predict(engine, solver, "ddml")
        auc = np.nanmean(Ranking(places_of(scored["score"].to_numpy()), *comparison.truth(scored)).auc())
        return float(auc), timed(partial(fitted, engine, sample, settings), 3 if solver == "sgd" else 1)[0]

    goal, peer_seconds = auc_and_seconds("cutting-plane", {})
    short_run = {"train.sgd.rate": 0.02} if comparison.features else {}
    for steps in 2000 * 2 ** np.arange(8):
        auc, seconds = auc_and_seconds("sgd", {"train.sgd.steps": int(steps), "train.sgd.max_rounds": 1} | short_run)
        if auc >= goal:
            break
    note = f"AUC {auc:.3f} against {goal:.3f}"
    if auc < goal:
        return Row(comparison.name, seconds, note=f"**falls short:** {note} in {peer_seconds:.3g} s", engine="threads")
    return Row(comparison.name, seconds, "cutting plane", peer_seconds, 20, note, "threads")


@benchmark
def exact_prediction(folder: Path, scale: float) -> Iterator[Row]:
    """The best graph on all pairs of topic vectors, under degree preferences. The peer solves the same min-cost
    circulation, without hopeless pairs and degrees."""
    n, rng = max(int(1000 * scale), 100), np.random.default_rng(0)
    vectors, pairs = rng.dirichlet(np.full(DIMENSIONS, 0.2), n), all_pairs(offsets_of([n]))
    points = Encoding.fit(vectors, topics=True).nodes(vectors, offsets_of([n])).points
    weights = 12.0 * (points @ points.T)[pairs].astype(np.float64)
    sides = [Marginals(rng.normal(-2, 0.3, (n, 1)), np.full(n, slope)) for slope in (0.35, 0.15)]
    seconds, prediction = timed(lambda: predict(pairs, weights, *sides), repeats=3)
    peer_seconds, linked = timed(lambda: by_or_tools(pairs, weights, sides), repeats=3)
    differ = np.count_nonzero(linked != prediction.linked)
    note = f"{differ} of {prediction.linked.sum():,} links differ"
    yield Row(f"{n:,} pages", seconds, "OR-Tools", peer_seconds, 2, note, "one core")


def by_or_tools(pairs: Pairs, weights: np.ndarray, sides: list[Marginals]) -> np.ndarray:
    n = len(sides[0].head)
    viable = weights + sides[0].head[pairs.src, 0] + sides[1].head[pairs.dst, 0] > 0
    src, dst = pairs.take(viable)
    tails, heads, gains = [src], [dst + n], [weights[viable]]
    for side, ends, shift in zip(sides, (src, dst), (0, n), strict=True):
        nodes, degrees = np.nonzero(np.arange(n) < np.bincount(ends, minlength=n)[:, None])
        ground = np.full(len(nodes), 2 * n)
        tails.append(nodes + n if shift else ground)
        heads.append(ground if shift else nodes)
        gains.append(side.at(np.arange(1, n + 1))[nodes, degrees])
    flow, costs = SimpleMinCostFlow(), np.rint(-1e7 * np.concatenate(gains)).astype(np.int64)
    flow.add_arcs_with_capacity_and_unit_cost(np.concatenate(tails), np.concatenate(heads), np.ones_like(costs), costs)
    flow.solve()
    viable[viable] = flow.flows(np.arange(len(src))) > 0
    return viable


def wiki_corpus(folder: Path, name: str, pages: int, categories: int) -> Path:
    write_wiki(folder / f"{name}.xml", pages, 0, categories)
    ddml("ingest", folder / f"{name}.xml", "--out", folder / name)
    return folder / name


@benchmark
def scoring(folder: Path, scale: float) -> Iterator[Row]:
    """`score` on the demo's wiki: 200,000 pages in categories of skewed sizes, then 100,000 in one."""
    n_categories = int(10_000 * scale)
    many, one = (
        wiki_corpus(folder, "many", 20 * n_categories, n_categories),
        wiki_corpus(folder, "one", 10 * n_categories, 1),
    )
    for preset in ("default", "paper"):
        ddml("train", many, "--preset", preset, "--out", folder / preset)
    for work, corpus, preset in (
        (f"{n_categories:,} categories", many, "default"),
        ("one category", one, "default"),
        ("one category, paper's model", one, "paper"),
    ):
        usage = ddml("score", corpus, "--model", folder / preset, "--out", folder / "links", "--overwrite")
        yield Row(work, usage.seconds, note=f"{usage.peak_bytes / 2**30:.2f} GiB", engine="threads")
