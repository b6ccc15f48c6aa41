"""Whole commands against Spark's own ways to rank, and where the plans cross over."""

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
from benchmarks.harness import Row, benchmark, ddml, fastest, run, timed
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
        self.corpus = power_law_corpus(folder, scale)
        run(*PEER, "prepare", self.corpus.location, "", 0, folder / "peer")
        self.graph = self.corpus.all_undirected().to_scipy(self.corpus.n_pages)

    def ours(self, *options: object) -> float:
        return fastest(
            ddml, "rank", self.corpus.location, *options, "--out", self.folder / "rank", "--overwrite"
        ).seconds

    def our_scores(self) -> np.ndarray:
        return scores_in(self.folder / "rank" / "ranks", "name", self.corpus.n_pages)

    def peer(self, name: str, y: np.ndarray, iterations: int) -> tuple[float, np.ndarray]:
        sources, out = self.folder / "y.parquet", self.folder / f"{name}-{np.count_nonzero(y)}"
        pq.write_table(pa.table({"id": np.flatnonzero(y), "y": y[y != 0]}), sources)
        return run(*PEER, name, self.folder / "peer", sources, iterations, out).seconds, scores_in(out, "id", len(y))


def _matched(ours: np.ndarray, iterates: Callable[[], Iterator[np.ndarray]]) -> tuple[np.ndarray, float, int]:
    exact = limit_of(iterates())
    return exact, error_of(ours, exact), iterations_to(error_of(ours, exact), iterates(), exact)


def _query_rows(contest: Contest) -> Iterator[Row]:
    query, y = 5, np.zeros(contest.corpus.n_pages)
    y[query], options = 1, ("--query", query, "--top", "all")
    local, partitioned = contest.ours(*options), contest.ours(*options, *PARTITIONED)
    # A ranking leaves out its own query.
    exact, error, iterations = _matched(
        contest.our_scores(), lambda: (f * (y == 0) for f in diffusion_iterates(contest.graph, y))
    )
    yield Row("`rank --query`", local, engine="threads")
    for peer, title, target in (("join", "DataFrame joins", 8), ("pregel", "GraphFrames Pregel", 30)):
        seconds, scores = contest.peer(peer, y, iterations)
        note = f"error {error:.0e} against {error_of(scores * (y == 0), exact):.0e}"
        yield Row("partitioned", partitioned, title, seconds, target, note, "Spark")


def _pagerank_row(contest: Contest) -> Row:
    n_pages = contest.corpus.n_pages
    ours = contest.ours("--method", "pagerank", "--top", "all", *PARTITIONED)
    links = contest.corpus.all_links().to_scipy(n_pages)
    exact, error, iterations = _matched(contest.our_scores(), partial(pagerank_iterates, links))
    seconds, scores = contest.peer("pagerank", np.eye(1, n_pages)[0], iterations)
    note = f"error {error:.0e} against {error_of(scores, exact):.0e}"
    return Row("partitioned PageRank", ours, "GraphFrames `pageRank`", seconds, 10, note, "Spark")


@benchmark
def diffusion_commands(folder: Path, scale: float) -> Iterator[Row]:
    """A power-law graph of 1M pages and 10M links, from each side's stored graph to every page's score, with Spark's
    start. Peers have 8 GB, Kryo, 4 shuffle partitions and local checkpoints, and iterate until their relative error is
    ours, or 1e-6."""
    contest = Contest(folder, scale)
    yield from _query_rows(contest)
    yield _pagerank_row(contest)


def _stage_seconds(engine: Engine, corpus: Corpus, n_queries: int, plan: str) -> float:
    settings = load_settings({"diffusion.plan": plan, "rank.search": "solve"})
    queries = [str(page) for page in range(n_queries)]
    # The first run also compiles the kernel for this many columns.
    return timed(lambda: rank(engine, corpus, settings, Draft.in_scratch(engine.scratch(), "ranks"), queries), 2)[0]


@benchmark
def diffusion_plans(folder: Path, scale: float) -> Iterator[Row]:
    """The `rank` stage on a running Spark: the plan that `auto` picks, beside the fastest."""
    with Engine(Location.of(folder), EngineSettings(master="local[*]")) as engine:
        seconds = timed(lambda: engine.map(abs, range(engine.workers)), repeats=5)[0]
        yield Row("an empty round", seconds, note=f"`auto` counts {ROUND_SECONDS} s, with files", engine="Spark")
        corpus = power_law_corpus(folder, scale)
        for n_queries in (1, 16):
            plans = ("local", "replicated", "partitioned")
            times = {plan: _stage_seconds(engine, corpus, n_queries, plan) for plan in plans}
            picked, best = lay_out(engine, corpus, n_queries, load_settings().diffusion).plan, min(times, key=times.get)
            note = ", ".join(f"{plan} {seconds:.2g} s" for plan, seconds in times.items() if plan not in (picked, best))
            work = f"{corpus.n_links / 1e6:.0f}M links, {n_queries} quer{'ies' if n_queries > 1 else 'y'}: {picked}"
            yield Row(work, times[picked], best, times[best], 1 / 1.3, note, "Spark")
        links = ROUND_SECONDS / sweep_seconds(corpus, 1) * corpus.n_links
        estimates = ", ".join(f"{links / (1 - 1 / workers) / 1e6:.0f}M links on {workers}" for workers in (2, 32))
        yield Row("partitioned overtakes local", note=f"estimated: {estimates} workers")
