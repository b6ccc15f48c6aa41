"""A model over an index: the scores of pairs, each source's best, and their rows of `suggestions`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.ddml.parameters import Parameters
from ddml_spark.kernels.logistic import sigmoid
from ddml_spark.kernels.rows import best_pairs
from ddml_spark.linking import anchors, candidates, metric
from ddml_spark.linking.pairs import Embedded, PairBatch
from ddml_spark.linking.ranker import Ranker
from ddml_spark.linking.reasons import reasons
from ddml_spark.linking.signals import feature_matrix
from ddml_spark.linking.sources import Sources, View

NEAR_DUPLICATE = 0.95  # the tf-idf cosine of two copies of one page
_FEWEST_WORDS_OF_A_COPY = 12
_PAIRS_AT_ONCE, _SOURCES_AT_ONCE = 50_000, 1024

RuledOut = Callable[[PairBatch], np.ndarray]


class Scored(NamedTuple):
    pairs: PairBatch
    rows: np.ndarray  # their features
    log_odds: np.ndarray

    def take(self, chosen: np.ndarray) -> Scored:
        return Scored(self.pairs.take(chosen), self.rows.T.take(chosen, axis=1).T, self.log_odds[chosen])


@dataclass(frozen=True)
class Scorer:
    view: View
    ranker: Ranker
    parameters: Parameters | None  # DDML's, for the index's vectors

    def __reduce__(self) -> tuple:
        return Scorer, (self.view, self.ranker, self.parameters)

    def embedded(self, sources: Sources) -> Embedded | None:
        return self.parameters and metric.embedded(sources, self.parameters, self._in_preferences)

    def score(self, src: np.ndarray, dst: np.ndarray) -> Scored:
        """Pairs that are sorted by source, all at once."""
        pages, rows = np.unique(src, return_inverse=True)
        sources = Sources(self.view, pages)
        pairs = PairBatch(sources, rows.astype(np.int32), dst, self.embedded(sources))
        features = feature_matrix(pairs, self.ranker.features)
        return Scored(pairs, features, _as_missing(pairs, self.ranker.log_odds(features)))

    def log_odds(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """That each of any number of pairs, in any order, is a missing link."""
        forwards, backwards = self._one_way(src, dst), self.backwards(src, dst)
        return forwards if backwards is None else (forwards + backwards) / 2

    def backwards(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray | None:
        """In an undirected graph, the log-odds from the other end. A given pair gets the mean of the two."""
        return self._one_way(dst, src) if self.view.graph.symmetric else None

    def _one_way(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        order, log_odds = np.argsort(src, kind="stable"), np.empty(len(src), np.float32)
        for batch in batches(src[order]):
            log_odds[order[batch]] = self.score(src[order[batch]], dst[order[batch]]).log_odds
        return log_odds

    def best(
        self, sources: Sources, top: int, budget: int, allowed: np.ndarray, ruled_out: RuledOut | None = None
    ) -> Scored:
        """Each source's `top` candidates, best first. Only a shortlist meets every tree."""
        pairs, _ = candidates.outgoing(sources, self.embedded(sources), budget, allowed)
        features = feature_matrix(pairs, self.ranker.features)
        rough = self.ranker.rough(features)
        usable = np.flatnonzero(~(are_copies(pairs) | (ruled_out(pairs) if ruled_out else False)))
        short = Scored(pairs, features, rough).take(usable[best_pairs(pairs.rows[usable], rough[usable], 2 * top + 10)])
        log_odds = _as_missing(short.pairs, short.log_odds + self.ranker.refinement(short.rows))
        return short._replace(log_odds=log_odds).take(best_pairs(short.pairs.rows, log_odds, top))

    def table(self, scored: Scored, ranks: np.ndarray, direction: str) -> pa.Table:
        """The pairs of one source must all be among `scored`, so that its anchors do not overlap."""
        pairs, features, log_odds = scored
        is_new = ~pairs.is_linked & (pairs.src != pairs.dst)
        places = [pa.nulls(len(pairs), field.type) for field in anchors.SCHEMA]
        if "text" in self.view.holds:
            places = anchors.placed(pairs, is_new & ~anchors.outbid(pairs, np.where(is_new, log_odds, -np.inf)))
        reason = pc.if_else(is_new, reasons(self.ranker, pairs, features), "linked already, or the page itself")
        ends = pairs.sources.names.take(pairs.rows), pairs.index.names.take(pairs.dst)
        return suggestions_table(ends, log_odds, sigmoid(log_odds), ranks, direction, reason, places)

    @cached_property
    def _in_preferences(self) -> np.ndarray:
        assert self.parameters is not None
        return metric.in_preferences(self.view.index, self.parameters)


def suggestions_table(
    ends: tuple[pa.Array, pa.Array],
    scores: np.ndarray,
    probabilities: np.ndarray | pa.Array,
    ranks: np.ndarray,
    direction: str,
    reason: pa.Array,
    places: list[pa.Array] | None = None,
) -> pa.Table:
    places = places or [pa.nulls(len(scores), field.type) for field in anchors.SCHEMA]
    columns = {"src": ends[0], "dst": ends[1], "score": scores.astype(np.float64), "probability": probabilities}
    columns |= {"rank": ranks.astype(np.int32), "direction": pa.repeat(direction, len(scores)), "reason": reason}
    return pa.table(columns | dict(zip(anchors.SCHEMA.names, places, strict=True)))


def ranks_in(groups: np.ndarray) -> np.ndarray:
    """From 1, within each run of the sorted groups."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups) + 1


def batches(src: np.ndarray) -> list[slice]:
    """Runs of the sorted sources that are small enough to score at once. A source's pairs stay together."""
    firsts = np.flatnonzero(np.diff(src, prepend=-1))
    sizes = firsts // _PAIRS_AT_ONCE + np.arange(len(firsts)) // _SOURCES_AT_ONCE
    cuts = [*firsts[np.diff(sizes, prepend=-1) > 0].tolist(), len(src)]
    return list(map(slice, cuts, cuts[1:], strict=False))


def are_copies(pairs: PairBatch) -> np.ndarray:
    """Two copies of one text want merging, not a link."""
    if "text" not in pairs.view.holds:
        return np.zeros(len(pairs), np.bool_)
    return (pairs.cosine >= NEAR_DUPLICATE) & (pairs.sources.keywords.lengths(pairs.rows) >= _FEWEST_WORDS_OF_A_COPY)


def _as_missing(pairs: PairBatch, log_odds: np.ndarray) -> np.ndarray:
    """The log-odds that a link is missing, from those that training hid it.

    Training calls a link wrong if the graph really lacks it. In a thoroughly linked page, where about as many are
    missing as were hidden, the odds o of a hidden link are the probability of a missing one, whose odds are then
    o / (1 - o). That is unstable as o nears 1, so the odds are at most doubled.

    A thinly linked page looks like those that lost most of their links, and needs that much less correction. A pair
    without a mention needs none: it is judged by paths, of which the whole graph has more than training saw.
    """
    if "text" not in pairs.view.holds:
        return log_odds
    sources, at = pairs.sources, pairs.mentioned.at
    thorough = np.minimum(sources.link_density(sources.linked_mentions), 1) * (np.diff(sources.neighbours.indptr) > 0)
    share = thorough[pairs.rows[at]] * pairs.view.graph.has_links(pairs.dst[at])
    corrected = log_odds.copy()
    corrected[at] -= share * np.log1p(-np.exp(np.minimum(log_odds[at], np.float32(np.log(0.5)))))
    return corrected
