"""Whole commands against Spark's own ways to diffuse, and where the plans cross over."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.diffusion_reference import (
    diffusion_iterates,
    error_of,
    iterations_to,
    limit_of,
    pagerank_iterates,
    power_law_corpus,
)
from benchmarks.harness import Row, benchmark, ddml, run, timed
from ddml_spark.config import load_settings
from ddml_spark.config.engine import EngineSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.stages.diffusion.plans import ROUND_SECONDS, lay_out, sweep_seconds
from ddml_spark.stages.rank import rank
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

PEER = (sys.executable, "-m", "benchmarks.diffusion_peers")
PARTITIONED = ("--plan", "partitioned")


def scores_in(table: Path, key: str, n_pages: int) -> np.ndarray:
    rows, scores = pq.read_table(table), np.zeros(n_pages)
    scores[rows[key].to_numpy()] = rows["score"].to_numpy()
    return scores


class Contest:
    """One stored graph in both sides' own forms."""

    def __init__(self, folder: Path, scale: float) -> None:
        self.folder = folder
        self.corpus, self.ingest_seconds = power_law_corpus(folder, scale)
        self.prepare_seconds = run(*PEER, "prepare", self.corpus.location, "", 0, folder / "peer").seconds
        self.graph = self.corpus.all_undirected().to_scipy(self.corpus.n_pages)

    def ours(self, command: str, *options: object) -> float:
        arguments = (command, self.corpus.location, *options, "--out", self.folder / command, "--overwrite")
        # The first run also compiles the kernels.
        return min(ddml(*arguments).seconds for _ in range(2))

    def our_scores(self) -> np.ndarray:
        return scores_in(self.folder / "rank" / "ranks", "name", self.corpus.n_pages)

    def peer(self, name: str, y: np.ndarray, iterations: int) -> tuple[float, np.ndarray]:
        sources, out = self.folder / "y.parquet", self.folder / f"{name}-{np.count_nonzero(y)}"
        pq.write_table(pa.table({"id": np.flatnonzero(y), "y": y[y != 0]}), sources)
        return run(*PEER, name, self.folder / "peer", sources, iterations, out).seconds, scores_in(out, "id", len(y))


def _matched(ours: np.ndarray, iterates: Callable[[], Iterator[np.ndarray]]) -> tuple[np.ndarray, float, int]:
    exact = limit_of(iterates())
    return exact, error_of(ours, exact), iterations_to(error_of(ours, exact), iterates(), exact)


def _rank_rows(contest: Contest) -> Iterator[Row]:
    query, y = 5, np.zeros(contest.corpus.n_pages)
    y[query], options = 1, ("--query", query, "--top", "all")
    partitioned, local = contest.ours("rank", *options, *PARTITIONED), contest.ours("rank", *options)
    # A ranking leaves out its own query.
    exact, error, iterations = _matched(
        contest.our_scores(), lambda: (f * (y == 0) for f in diffusion_iterates(contest.graph, y))
    )
    for peer, title, target in (
        ("join", "a DataFrame join an iteration", 8),
        ("pregel", "GraphFrames Pregel", 30),
    ):
        seconds, scores = contest.peer(peer, y, iterations)
        note = f"error {error:.0e}; the peer's {error_of(scores * (y == 0), exact):.0e} after {iterations} iterations"
        yield Row("`rank --query --top all`, partitioned on Spark", partitioned, title, seconds, target, note)
    yield Row("the same on threads, with no JVM", local)


def _classify_rows(contest: Contest) -> Iterator[Row]:
    n_pages, labels = contest.corpus.n_pages, contest.folder / "labels.parquet"
    seeds, y = np.random.default_rng(0).choice(n_pages, 200, replace=False), np.zeros(n_pages)
    y[seeds] = np.resize([1, -1], len(seeds))
    pq.write_table(pa.table({"name": seeds, "label": y[seeds].astype(int)}), labels)
    options = ("--labels", labels, "--method", "diffusion", "--set", "classify.balance=false")
    partitioned, local = (contest.ours("classify", *options, *plan) for plan in (PARTITIONED, ()))
    ours = pq.read_table(contest.folder / "classify" / "labels")["label"].fill_null(0).to_numpy()
    exact = limit_of(diffusion_iterates(contest.graph, y))
    iterations = iterations_to(1e-6, diffusion_iterates(contest.graph, y), exact)
    seconds, scores = contest.peer("pregel", y, iterations)
    wrong = [np.count_nonzero(found != np.sign(exact)) for found in (ours, np.sign(scores))]
    note = f"{wrong[0]} labels differ from the exact ones; the peer's {wrong[1]} after {iterations} iterations"
    peer = "GraphFrames Pregel on one signed column"
    yield Row("`classify`, 2 classes, partitioned on Spark", partitioned, peer, seconds, 10, note)
    yield Row("the same on threads, with no JVM", local)


def _pagerank_row(contest: Contest) -> Row:
    n_pages = contest.corpus.n_pages
    ours = contest.ours("rank", "--method", "pagerank", "--top", "all", *PARTITIONED)
    links = contest.corpus.all_links().to_scipy(n_pages)
    exact, error, iterations = _matched(contest.our_scores(), partial(pagerank_iterates, links))
    seconds, scores = contest.peer("pagerank", np.eye(1, n_pages)[0], iterations)
    note = f"error {error:.0e}; the peer's {error_of(scores, exact):.0e} after {iterations} iterations"
    return Row(
        "`rank --method pagerank --top all`, partitioned on Spark", ours, "GraphFrames `pageRank`", seconds, 10, note
    )


@benchmark
def diffusion_commands(folder: Path, scale: float) -> Iterator[Row]:
    """Whole commands on a power-law graph of 1M pages and 10M links, each from its own stored graph to a score for
    every page. Peers run on all cores with 8 GB, Kryo, 4 shuffle partitions and local checkpoints, for the fewest
    iterations that bring their relative error down to ours, or to 1e-6 where ours is lower. Times on Spark include
    starting it, and only those are set beside the peers'. `pagerank_command` has a peer for one machine.
    """
    contest = Contest(folder, scale)
    yield Row("storing the graph, on threads", contest.ingest_seconds)
    yield Row("storing the peers' graph, by Spark SQL", contest.prepare_seconds)
    yield from _rank_rows(contest)
    yield from _classify_rows(contest)
    yield _pagerank_row(contest)


def _stage_seconds(engine: Engine, corpus: Corpus, n_queries: int, plan: str) -> float:
    settings = load_settings({"diffusion.plan": plan, "rank.search": "solve"})
    queries = [str(page) for page in range(n_queries)]
    # The first run also compiles the kernel for this many columns.
    return timed(lambda: rank(engine, corpus, settings, Draft.in_scratch(engine.scratch(), "ranks"), queries), 2)[0]


@benchmark
def diffusion_plans(folder: Path, scale: float) -> Iterator[Row]:
    """The `rank` stage under each plan on a running Spark, where the local plan is a single task, and a lone task
    skips the JVM. `auto` weighs the cost of a round against the part of a sweep that further workers take over.
    """
    with Engine(Location.of(folder), EngineSettings(master="local[*]")) as engine:
        seconds = timed(lambda: engine.map(abs, range(engine.workers)), repeats=5)[0]
        yield Row(
            "an empty round of tasks", seconds, note=f"`auto` counts {ROUND_SECONDS} s for a round with its files"
        )
        for size in (0.3 * scale, scale):
            corpus, _ = power_law_corpus(folder, size)
            for n_queries in (1, 16):
                times = {
                    plan: _stage_seconds(engine, corpus, n_queries, plan)
                    for plan in ("local", "replicated", "partitioned")
                }
                picked = lay_out(engine, corpus, n_queries, load_settings().diffusion).plan
                note = ", ".join(f"{plan} {seconds:.2g} s" for plan, seconds in times.items())
                yield Row(
                    f"{corpus.n_links:,} links, {n_queries} queries: `auto` is {picked}", times[picked], note=note
                )
        links = ROUND_SECONDS / sweep_seconds(corpus, 1) * corpus.n_links
        estimates = ", ".join(
            f"{links / (1 - 1 / workers) / 1e6:.0f}M links on {workers} workers" for workers in (2, 32)
        )
        yield Row("where partitioned overtakes local, for one query", note=f"estimated: {estimates}")
