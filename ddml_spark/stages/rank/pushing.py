"""Ranking by local push, with a solve for each query that it cannot answer within its budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.config.diffusion import DiffusionSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr, offsets_of
from ddml_spark.kernels.diffusion.equation import Equation
from ddml_spark.kernels.diffusion.push import Found, Search, push
from ddml_spark.kernels.rows import take_rows
from ddml_spark.stages.diffusion.local_search import WholeGraph, query_shares
from ddml_spark.stages.diffusion.problem import Problem
from ddml_spark.stages.diffusion.solving import solve
from ddml_spark.stages.rank.ordering import Best, Merger, ranks_table
from ddml_spark.stages.rank.queries import Queries
from ddml_spark.store.output import Draft

_QUERIES_A_TRIAL, _FEWEST_TRIALS, _MOST_TRIALS = 16, 2, 32


class _Report(NamedTuple):
    """What a task wrote. If any of its queries are `unfinished`, it has set its rows aside instead."""

    n_rows: int
    largest_error: float
    unfinished: Sequence[int] = ()


def pushing_pays(
    engine: Engine, best: Best, queries: Queries, equation: Equation, search: Search, settings: DiffusionSettings
) -> bool:
    """Whether push finishes half of a sample of the queries. Each that it does not finish costs about two solves."""
    graph, n_queries = WholeGraph.planned(engine, best.corpus, equation.directed, settings), len(queries.names)
    n_trials = np.clip(n_queries // _QUERIES_A_TRIAL, _FEWEST_TRIALS, _MOST_TRIALS)
    seeds = take_rows(queries.seeds, np.arange(1, 2 * n_trials, 2) * n_queries // (2 * n_trials))
    n_unfinished = engine.call(lambda: len(push(*graph.load(), seeds, equation, search, best.mask()).unfinished))
    return bool(2 * n_unfinished <= n_trials)


def rank_by_push(
    engine: Engine,
    best: Best,
    queries: Queries,
    equation: Equation,
    search: Search,
    settings: DiffusionSettings,
    out: Draft,
    *,
    solve_unfinished: bool = True,
) -> None:
    """Write `ranks(query, name, score, rank, error)`."""
    graph, folder = WholeGraph.planned(engine, best.corpus, equation.directed, settings), engine.scratch()
    (folder / "queries").save_arrays(names=queries.names, exponents=queries.exponents, **queries.seeds._asdict())
    job = _Pushing(graph, best, equation, search, solve_unfinished, folder, out)
    shares = list(enumerate(query_shares(engine, len(queries.names), search.budget)))
    reports = engine.map(job.search_share, shares, f"Ranking by local push: {graph.plan} plan")
    unfinished = np.array([query for report in reports for query in report.unfinished], np.int64)
    if len(unfinished):
        sources = queries.sources(engine.scratch(), unfinished)
        solved, _ = solve(engine, Problem("hubs", best.corpus, equation, sources, best.without(sources)), settings, out)
        starts = offsets_of([len(report.unfinished) for report in reports]).tolist()
        waiting = [(index, share, starts[index]) for index, share in shares if len(reports[index].unfinished)]
        reports += engine.map(partial(job.mend_share, Merger(best, solved)), waiting)
    out.record(counts={"ranks": sum(report.n_rows for report in reports)}, plan=graph.plan, search="push")
    out.record(largest_error=max(report.largest_error for report in reports), solved_queries=len(unfinished))


@dataclass(frozen=True)
class _Pushing:
    graph: WholeGraph
    best: Best
    equation: Equation
    search: Search
    solve_unfinished: bool
    folder: Location
    out: Draft

    def search_share(self, work: tuple[int, range]) -> _Report:
        index, share = work
        found = push(*self.graph.load(), self._seeds(share), self.equation, self.search, self.best.mask())
        if self.solve_unfinished and len(found.unfinished):
            (self.folder / str(index)).save_arrays(**found._asdict())
            return _Report(0, 0.0, (found.unfinished + share.start).tolist())
        return self._write(index, share, found)

    def mend_share(self, merger: Merger, work: tuple[int, range, int]) -> _Report:
        """Put the solved rows in place of the unfinished queries' own. Those start at the solve's column `first`."""
        index, share, first = work
        found, seeds = Found(**(self.folder / str(index)).load_arrays()), self._seeds(share)
        columns, pages, scores, _ = merger.rows(range(first, first + len(found.unfinished)))
        queries = found.unfinished[columns - first]
        # A solve's error is at most the tolerance times ‖y‖, and so times the sum of y.
        errors = self.equation.tolerance * np.add.reduceat(seeds.weights[: seeds.indptr[-1]], seeds.indptr[:-1])
        kept, solved = ~np.isin(found.queries, found.unfinished), (queries, pages, scores, errors[queries])
        rows = [np.concatenate([pushed[kept], exact]) for pushed, exact in zip(found[:4], solved, strict=True)]
        order = np.argsort(rows[0], kind="stable")
        return self._write(index, share, Found._make([*(column[order] for column in rows), found.unfinished[:0]]))

    def _seeds(self, share: range) -> Csr:
        arrays = (self.folder / "queries").load_arrays()
        return Csr(arrays["indptr"][share.start : share.stop + 1], arrays["indices"], arrays["weights"])

    def _write(self, index: int, share: range, found: Found) -> _Report:
        arrays, queries = (self.folder / "queries").load_arrays(), found.queries + share.start
        scores, errors = (np.ldexp(each, arrays["exponents"][queries]) for each in (found.scores, found.errors))
        table = ranks_table(self.best.corpus, arrays["names"].take(queries), found.pages, scores, found.ranks())
        self.out.part("ranks", index).write_table(table.append_column("error", pa.array(errors)))
        return _Report(len(table), float(errors.max(initial=0)))
