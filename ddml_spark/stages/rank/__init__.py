"""Ranking pages from each query, or overall."""

from dataclasses import replace
from functools import partial

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.kernels.diffusion.push import Search, one_each
from ddml_spark.stages.diffusion.hidden_links import ranking_equation
from ddml_spark.stages.diffusion.plans import USUAL_SWEEPS, map_blocks, sweep_seconds, volume_of
from ddml_spark.stages.diffusion.problem import Piece, Problem, Solved, Sources, digest_file
from ddml_spark.stages.diffusion.solving import solve
from ddml_spark.stages.lists import Listed, listed_pages, read_list, with_ids
from ddml_spark.stages.rank.ordering import Best, write_ranks
from ddml_spark.stages.rank.pushing import pushing_pays, rank_by_push
from ddml_spark.stages.rank.queries import Queries, group_queries, overall
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

# Push is approximate, so it is chosen only for several short lists whose solve would outlast the command's start.
_LONGEST_PUSHED, _PATIENCE_SECONDS = 1000, 0.5
# A solve among others takes as long as pushing along each link this many times, and never less than the second figure.
_PUSHES_A_SOLVE, _CHEAPEST_SOLVE = 6, 100_000
# On a small graph, the pages share out this many links, which take about a second.
_RELATED_LINKS, _RELATED_PRECISION = 250_000_000, 1e-3


def rank(
    engine: Engine,
    corpus: Corpus,
    settings: Settings,
    out: Draft,
    queries: Listed | None = None,
    targets: Listed | None = None,
) -> None:
    """Write `ranks(query, name, score, rank)`. A table of `queries` has the columns (name[, query][, weight])."""
    _require_links(corpus)
    method, top, unlinked = settings.rank.method, settings.rank.top, settings.rank.unlinked
    if unlinked and queries is None:
        raise DdmlError("--unlinked leaves out a query's neighbours, so it needs --query or --queries.")
    best, n_targets = Best(corpus, None if top == "all" else top, method == "pagerank", unlinked), corpus.n_pages
    if targets is not None:
        mask = np.zeros(corpus.n_pages, np.bool_)
        mask[listed_pages(engine, corpus, targets, "targets", settings, out)] = True
        (file := engine.scratch()).save_arrays(mask=mask)
        best, n_targets = replace(best, targets=file), int(mask.sum())
    out.record(method=method)
    if queries is None:
        return write_ranks(engine, best, _overall(engine, best, settings, out), overall(corpus), out)
    table, where = read_list(engine, corpus, "queries", queries, settings)
    grouped = group_queries(corpus, with_ids(corpus, table, where, settings, out), where, best.directed)
    out.record(counts={"queries": len(grouped.names)})
    search = _local_search(corpus, len(grouped.names), n_targets, settings)
    equation = ranking_equation(engine, corpus, method, settings, out)
    if search and (
        settings.rank.search == "push" or pushing_pays(engine, best, grouped, equation, search, settings.diffusion)
    ):
        rank_by_push(engine, best, grouped, equation, search, settings.diffusion, out)
        return note("Scores from local push are estimates: the column `error` bounds how far each may be off")
    sources = grouped.sources(engine.scratch())
    problem = Problem("scores", corpus, equation, sources, best.without(sources))
    return write_ranks(engine, best, solve(engine, problem, settings.diffusion, out)[0], grouped, out)


def related(engine: Engine, corpus: Corpus, settings: Settings, out: Draft, top: int = 10) -> None:
    """Write `ranks(query, name, score, rank, error)` by diffusion, with every page as a query.

    Each page follows a bounded number of links and none is solved, so that the time grows linearly.
    """
    _require_links(corpus)
    n_pages = corpus.n_pages
    queries = Queries(corpus.names(), one_each(np.arange(n_pages, dtype=np.int32)), np.zeros(n_pages, np.int8))
    budget = max(settings.rank.related_budget, _RELATED_LINKS // n_pages)
    search = Search(top, _RELATED_PRECISION, budget, without_seeds=True)
    equation = ranking_equation(engine, corpus, "diffusion", settings, out)
    out.record(method="diffusion", counts={"queries": n_pages})
    rank_by_push(engine, Best(corpus, top), queries, equation, search, settings.diffusion, out, solve_unfinished=False)


def _require_links(corpus: Corpus) -> None:
    if not corpus.n_links:
        raise MissingInput("The corpus has no links to rank by. Ingest some, or predict them with --model.")


def _overall(engine: Engine, best: Best, settings: Settings, out: Draft) -> Solved:
    """PageRank, or the principal eigenvector of S.

    S √d = √d, so that needs no sweep. Every component has the eigenvalue 1, and √d spans them.
    """
    corpus, folder = best.corpus, engine.scratch()
    if best.directed:
        equation = ranking_equation(engine, corpus, "pagerank", settings, out)
        return solve(engine, Problem("scores", corpus, equation, Sources((), 1), best), settings.diffusion, out)[0]
    map_blocks(engine, partial(_digest_degrees, best, volume_of(engine, corpus), folder), corpus)
    return Solved(folder, [range(1)], "partitioned" if engine.on_spark else "local", sweeps=0, residual=0.0)


def _digest_degrees(best: Best, volume: float, folder: Location, block: int) -> None:
    ids, roots = best.corpus.ids(block), np.sqrt(best.corpus.degrees(block))[:, None]
    u = np.full_like(roots, volume**-0.5)
    piece = Piece(slice(ids.start, ids.stop), range(1), u, np.zeros_like(u), roots)
    digest_file(folder, range(1), block).save_arrays(**best(piece))


def _local_search(corpus: Corpus, n_queries: int, n_targets: int, settings: Settings) -> Search | None:
    """How to push, or None to solve."""
    rank, diffusion = settings.rank, settings.diffusion
    if rank.top == "all" or rank.top > _LONGEST_PUSHED:
        if rank.search == "push":
            raise DdmlError(
                f"Local push finds up to {_LONGEST_PUSHED} pages a query. Lower --top, or set rank.search=solve."
            )
        return None
    # To find some pages among few targets, push must pass many that are none.
    short = rank.top * corpus.n_pages <= _LONGEST_PUSHED * n_targets
    slow = n_queries > 1 and USUAL_SWEEPS * sweep_seconds(corpus, n_queries) > _PATIENCE_SECONDS
    if rank.search == "solve" or (rank.search == "auto" and not (short and slow)):
        return None
    budget = min(diffusion.push_budget, max(_PUSHES_A_SOLVE * corpus.n_links, _CHEAPEST_SOLVE))
    return Search(min(rank.top, n_targets), diffusion.precision, budget, rank.method == "diffusion", rank.unlinked)
