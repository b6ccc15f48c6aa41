"""Which pairs of a category are weighed, and their weights. Training and scoring go through the same steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.config.train import ScoreSettings
from ddml_spark.kernels.ddml.candidates import best_candidates
from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Pairs, all_pairs, owners
from ddml_spark.kernels.ddml.parameters import Parameters
from ddml_spark.linking import candidates
from ddml_spark.linking.pairs import Embedded, PairBatch
from ddml_spark.linking.ranker import Ranker
from ddml_spark.linking.reasons import reasons
from ddml_spark.linking.signals import feature_matrix
from ddml_spark.linking.signals.metric import shared_topics
from ddml_spark.linking.sources import Sources, View
from ddml_spark.store.index import Index

MOST_CANDIDATES = 12_000_000  # of one graph, which one task must hold
_PAIRS_AT_ONCE = 100_000


def content_view(index: Index, *, mentions: bool) -> View:
    """The index without its links, for pairs inside categories."""
    view = View.of(index, links=False, mentions=mentions)
    return replace(view, holds=view.holds | {"graphs"})


class Batch(NamedTuple):
    """Some categories side by side, as graphs. A page is a node in each of them that holds it."""

    pages: np.ndarray  # the page id of each node, sorted within a graph
    bounds: np.ndarray
    nodes: Nodes


@dataclass(frozen=True)
class Reach:
    """Graphs of up to `all_pairs_up_to` nodes are solved on all pairs, and others on `candidates` for each node."""

    all_pairs_up_to: int
    candidates: int

    @classmethod
    def of(cls, settings: ScoreSettings, *, signals: bool) -> Reach:
        return cls(settings.all_pairs_up_to or (400 if signals else 2000), settings.candidates)

    def candidates_in(self, sizes: np.ndarray) -> np.ndarray:
        return np.minimum(self.candidates, MOST_CANDIDATES // np.maximum(sizes, 1))

    def pair_counts(self, sizes: np.ndarray) -> np.ndarray:
        return sizes * np.where(sizes <= self.all_pairs_up_to, sizes - 1, self.candidates_in(sizes))


@dataclass(frozen=True)
class PairWeigher:
    """Without a `view` there are no signals, and a pair weighs xᵢᵀMxⱼ. `topics` says what each dimension means."""

    batch: Batch
    parameters: Parameters
    view: View | None
    topics: pa.Array | None = None

    def pairs(self, reach: Reach) -> Pairs:
        """Sorted by source."""
        bounds = self.batch.bounds
        is_small, tops = np.diff(bounds) <= reach.all_pairs_up_to, reach.candidates_in(np.diff(bounds)).tolist()
        small = all_pairs(bounds, np.flatnonzero(is_small[owners(bounds)]))
        large = [self._candidates(bounds[g], bounds[g + 1], tops[g]) for g in np.flatnonzero(~is_small)]
        return Pairs.union([small, *large], len(self.batch.pages)) if large else small

    def _candidates(self, start: int, stop: int, top: int) -> Pairs:
        """With signals, most come from mentions and words, and the rest from the metric."""
        nodes, few = self.batch.nodes.take(slice(start, stop)), top // 8
        if self.view is None:
            found = [best_candidates(self.parameters, nodes, top)]
        else:
            found = [Pairs(*candidates.among(self.view, self.batch.pages[start:stop], top - few))]
            found += [best_candidates(self.parameters, nodes, few, beam=2)] if few else []
        return Pairs(*((np.concatenate(ends) + start).astype(np.int32) for ends in zip(*found, strict=True)))

    def weights(self, pairs: Pairs, ranker: Ranker | None) -> np.ndarray:
        if ranker is None:
            return self.parameters.similarity(self.batch.nodes, *pairs)
        return np.concatenate([ranker.log_odds(rows) for rows in self.rows(pairs, ranker.features)])

    def rows(self, pairs: Pairs, features: Sequence[str]) -> Iterator[np.ndarray]:
        """The pairs' features, a bounded number of rows at a time."""
        return (feature_matrix(batch, features) for batch in self._batches(pairs))

    def reasons(self, pairs: Pairs, ranker: Ranker | None) -> pa.Array:
        if ranker is None:
            return shared_topics(self._embedded, *pairs)
        return pa.concat_arrays([reasons(ranker, b, feature_matrix(b, ranker.features)) for b in self._batches(pairs)])

    @cached_property
    def _embedded(self) -> Embedded:
        (points, traits), metric = self.batch.nodes, self.parameters.metric.astype(np.float32)
        outgoing, incoming = (traits @ side.steps[0] for side in self.parameters[1:])
        return Embedded(points @ metric, points, np.ones(len(points), np.float32), outgoing, incoming, self.topics)

    def _batches(self, pairs: Pairs) -> Iterator[PairBatch]:
        assert self.view is not None
        pages, bounds, _ = self.batch
        sizes = np.diff(bounds)[owners(bounds)]
        for start in range(0, max(len(pairs.src), 1), _PAIRS_AT_ONCE):
            src, dst = pairs.take(slice(start, start + _PAIRS_AT_ONCE))
            sources = np.unique(pages[src[np.diff(src, prepend=-1) != 0]])
            rows = np.searchsorted(sources, pages[src]).astype(np.int32)
            yield PairBatch(Sources(self.view, sources), rows, pages[dst], self._embedded, (src, dst, sizes[src]))
