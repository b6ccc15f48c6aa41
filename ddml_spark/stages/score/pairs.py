"""Which pairs of a category are weighed, and their weights. Training and scoring go through the same steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ddml_spark.config.train import ScoreSettings
from ddml_spark.kernels.ddml.candidates import best_candidates
from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Pairs, all_pairs, owners
from ddml_spark.kernels.ddml.parameters import Parameters
from ddml_spark.kernels.ranker import Ranker
from ddml_spark.kernels.signals.content import side_by_side
from ddml_spark.stages.signals import SIGNAL_NAMES, Signals

COLUMNS = (*SIGNAL_NAMES, "similarity", "out_preference", "in_preference", "category_size")
MOST_CANDIDATES = 12_000_000  # of one graph, which one task must hold
_PAIRS_AT_ONCE = 250_000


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
    def of(cls, settings: ScoreSettings, *, signals: bool) -> "Reach":
        return cls(settings.all_pairs_up_to or (400 if signals else 2000), settings.candidates)

    def candidates_in(self, sizes: np.ndarray) -> np.ndarray:
        return np.minimum(self.candidates, MOST_CANDIDATES // np.maximum(sizes, 1))

    def pair_counts(self, sizes: np.ndarray) -> np.ndarray:
        return sizes * np.where(sizes <= self.all_pairs_up_to, sizes - 1, self.candidates_in(sizes))


@dataclass(frozen=True)
class PairWeigher:
    batch: Batch
    parameters: Parameters
    signals: Signals | None

    def pairs(self, reach: Reach) -> Pairs:
        """Sorted by source."""
        bounds = self.batch.bounds
        is_small, tops = np.diff(bounds) <= reach.all_pairs_up_to, reach.candidates_in(np.diff(bounds)).tolist()
        small = all_pairs(bounds, np.flatnonzero(is_small[owners(bounds)]))
        large = [self._candidates(bounds[g], bounds[g + 1], tops[g]) for g in np.flatnonzero(~is_small)]
        return Pairs.union([small, *large], len(self.batch.pages)) if large else small

    def _candidates(self, start: int, stop: int, top: int) -> Pairs:
        if self.signals is None:
            found = best_candidates(self.parameters, self.batch.nodes.take(slice(start, stop)), top)
        else:
            pages = self.batch.pages[start:stop]
            found = Pairs(*(np.searchsorted(pages, ids) for ids in self.signals.candidates(pages, top)))
        return Pairs(*((ends + start).astype(np.int32) for ends in found))

    def weights(self, pairs: Pairs, ranker: Ranker | None) -> np.ndarray:
        if ranker is None:
            return self.parameters.similarity(self.batch.nodes, *pairs)
        return np.concatenate([ranker.log_odds(rows) for rows in self.rows(pairs)])

    def rows(self, pairs: Pairs) -> Iterator[np.ndarray]:
        """The pairs' COLUMNS, a bounded number of rows at a time."""
        assert self.signals is not None
        pages, bounds, nodes = self.batch
        similarity = self.parameters.similarity(nodes, *pairs)
        outgoing, incoming = (nodes.traits @ side.steps[0] for side in self.parameters[1:])
        sizes = np.diff(bounds)[owners(bounds)]
        for start in range(0, max(len(similarity), 1), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            src, dst = pairs.take(part)
            own = [similarity[part], outgoing[src], incoming[dst], sizes[src]]
            yield side_by_side([*self.signals.columns(pages[src], pages[dst]), *own])
