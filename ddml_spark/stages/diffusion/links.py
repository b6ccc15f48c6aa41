"""Link prediction as in section 5.3 of Zhou and Schölkopf: the highest diffusion scores among unlinked pairs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config import Settings
from ddml_spark.editing.decisions import Patterns
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.kernels.csr import Csr, pair_keys
from ddml_spark.kernels.diffusion.equation import Equation
from ddml_spark.kernels.diffusion.push import Found, Search, one_each, push
from ddml_spark.kernels.topology.neighbours import common_neighbours
from ddml_spark.linking.scorer import ranks_in, suggestions_table
from ddml_spark.linking.wording import joined
from ddml_spark.stages.diffusion.hidden_links import ranking_equation
from ddml_spark.stages.diffusion.link_odds import LinkOdds, fit_link_odds
from ddml_spark.stages.diffusion.local_search import WholeGraph, query_shares
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

# Up to this many pages times links, scores are taken to the solver's tolerance, as that costs next to nothing.
_EXACT_WORK = 1_000_000


def suggest_by_diffusion(
    engine: Engine, corpus: Corpus, lists: Location, settings: Settings, out: Draft, settled: Patterns | None = None
) -> None:
    """Write each page's best `suggestions`, and the `best` pairs of all. A link either way makes a pair linked.

    `lists` is a file of the `pages` to suggest for, and a mask of those `allowed` as targets.
    The `settled` pairs are left out.
    """
    if not corpus.n_links:
        raise MissingInput("The corpus has no links to spread along. Use --method learned, or `ddml score`.")
    n_pages, diffusion, least = len(lists.load_arrays()["pages"]), settings.diffusion, settings.suggest.min_probability
    graph = WholeGraph.planned(engine, corpus, False, diffusion)
    equation = ranking_equation(engine, corpus, "diffusion", settings, out)
    search = Search(settings.suggest.top, diffusion.precision, diffusion.push_budget, without_neighbours=True)
    odds = fit_link_odds(engine, graph, equation, search, settings)
    if least and odds is None:
        raise DdmlError(
            "The graph has too few links to turn diffusion's scores into probabilities. Leave out --min-probability."
        )
    if n_pages * corpus.n_links <= _EXACT_WORK:
        search = search._replace(precision=diffusion.tolerance)
    job = _Suggesting(graph, equation, search, odds, least, lists, out, settled)
    work = enumerate(query_shares(engine, n_pages))
    lengths, errors, leaders = zip(*engine.map(job.run, work, f"Suggesting: {job.graph.plan} plan"), strict=True)
    src, dst, scores = map(np.concatenate, zip(*leaders, strict=True))
    src, dst, scores = _leading(src, dst, scores, job.search.top)
    out.part("best").write_table(_links_table(corpus, src, dst, scores, np.arange(1, len(src) + 1)))
    out.record(counts={"suggestions": sum(lengths)}, plan=job.graph.plan, search="push", largest_error=max(errors))


@dataclass(frozen=True)
class _Suggesting:
    graph: WholeGraph
    equation: Equation
    search: Search
    odds: LinkOdds | None
    min_probability: float
    lists: Location
    out: Draft
    settled: Patterns | None

    def run(self, work: tuple[int, range]) -> tuple[int, float, tuple[np.ndarray, ...]]:
        index, share = work
        (pages, allowed), names = self.lists.load_arrays().values(), self.graph.corpus.names()
        pages, (links, degrees) = pages[share.start : share.stop], self.graph.load()
        top, n_settled = self.search.top, self.settled.most_of_one_source if self.settled else 0
        found = push(links, degrees, one_each(pages), self.equation, self.search._replace(top=top + n_settled), allowed)
        if self.settled:
            kept = np.flatnonzero(~self.settled.match(pages[found.queries], found.pages))
            kept = kept[ranks_in(found.queries[kept]) <= top]
            found = Found(
                found.queries[kept], found.pages[kept], found.scores[kept], found.errors[kept], found.unfinished
            )
        src, dst, scores = pages[found.queries], found.pages, found.scores
        probabilities = self.odds.probabilities(links, src, found) if self.odds else pa.nulls(len(src), pa.float64())
        ends, reasons = (names.take(src), names.take(dst)), _reasons(links, src, dst)
        table = suggestions_table(ends, scores, probabilities, found.ranks(), "out", reasons)
        if self.min_probability:
            kept = np.flatnonzero(probabilities >= self.min_probability)
            table, src, dst, scores = table.take(kept), src[kept], dst[kept], scores[kept]
        self.out.part("suggestions", index).write_table(table)
        return len(table), float(found.errors.max(initial=0)), _leading(src, dst, scores, self.search.top)


def _reasons(links: Csr, src: np.ndarray, dst: np.ndarray) -> pa.Array:
    counts = common_neighbours(links, src, dst)[0]
    return pc.if_else(counts > 0, joined("common neighbours: ", pa.array(counts)), "joined by longer paths")


def _leading(src: np.ndarray, dst: np.ndarray, scores: np.ndarray, top: int) -> tuple[np.ndarray, ...]:
    """The best pairs, each once. They are all among their own pages' best, and appear there at most twice."""
    order = np.argsort(-scores, kind="stable")[: 2 * top]
    pairs = pair_keys(np.minimum(src[order], dst[order]), np.maximum(src[order], dst[order]))
    kept = order[np.sort(np.unique(pairs, return_index=True)[1])[:top]]
    return src[kept], dst[kept], scores[kept]


def _links_table(corpus: Corpus, src: np.ndarray, dst: np.ndarray, scores: np.ndarray, ranks: np.ndarray) -> pa.Table:
    names = corpus.names()
    return pa.table({"src": names.take(src), "dst": names.take(dst), "score": scores, "rank": ranks})
