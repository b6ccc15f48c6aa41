"""Many small graphs held as one: graph g is the nodes `bounds[g]:bounds[g + 1]`, and no link leaves its graph."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.csr import Csr, offsets_of
from ddml_spark.kernels.distinct import distinct_pairs
from ddml_spark.kernels.rows import find_entries, spans


class Pairs(NamedTuple):
    src: np.ndarray  # int32
    dst: np.ndarray  # int32

    def take(self, which: np.ndarray | slice) -> Pairs:
        return Pairs(self.src[which], self.dst[which])

    @classmethod
    def union(cls, parts: Sequence[Pairs], n_nodes: int) -> Pairs:
        """Each pair of any part once, sorted."""
        src, dst = map(np.concatenate, zip(*parts, strict=True))
        rows = distinct_pairs(src, dst, n_nodes)
        return cls(rows.entry_rows(), rows.indices)


class Graphs(NamedTuple):
    bounds: np.ndarray  # (graphs + 1,) int64
    links: Csr

    @classmethod
    def of(cls, sizes: np.ndarray, links: Pairs) -> Graphs:
        bounds = offsets_of(sizes)
        return cls(bounds, distinct_pairs(links.src, links.dst, int(bounds[-1])))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.bounds)

    @property
    def link_counts(self) -> np.ndarray:
        return np.diff(self.links.indptr[self.bounds])

    def link_pairs(self) -> Pairs:
        return Pairs(self.links.entry_rows(), self.links.indices)

    def has(self, pairs: Pairs) -> np.ndarray:
        """Whether each pair is a link."""
        return find_entries(self.links, *pairs) >= 0

    def subgraphs(self, nodes: np.ndarray) -> Graphs:
        """The graphs induced by the sorted `nodes`, renumbered from 0. Graphs left with no node go."""
        renumbered = np.full(self.links.n_rows, -1, np.int32)
        renumbered[nodes] = np.arange(len(nodes))
        links = Pairs(*(renumbered[ends] for ends in self.link_pairs()))
        sizes = np.diff(np.searchsorted(nodes, self.bounds))
        return Graphs.of(sizes[sizes > 0], links.take((links.src >= 0) & (links.dst >= 0)))


def owners(bounds: np.ndarray) -> np.ndarray:
    """The graph of each node, of shape (nodes,).

    >>> owners(np.array([0, 2, 3])).tolist()
    [0, 0, 1]
    """
    return np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))


def all_pairs(bounds: np.ndarray, sources: np.ndarray | None = None) -> Pairs:
    """Every ordered pair of two nodes of one graph, sorted; or only those that start at one of `sources`.

    >>> [ends.tolist() for ends in all_pairs(np.array([0, 2, 4]))]
    [[0, 1, 2, 3], [1, 0, 3, 2]]
    """
    sources = np.arange(bounds[-1]) if sources is None else sources
    graph = np.searchsorted(bounds, sources, side="right") - 1
    others = np.diff(bounds)[graph] - 1
    src, dst = np.repeat(sources.astype(np.int32), others), spans(bounds[graph], others)[1].astype(np.int32)
    return Pairs(src, dst + (dst >= src))


def sample_nodes(bounds: np.ndarray, quotas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`quotas[g]` nodes of each graph g, at random, sorted."""
    sizes = np.diff(bounds)
    whole = np.where(quotas == sizes, sizes, 0)
    cut = np.flatnonzero((quotas > 0) & (quotas < sizes))
    parts = [bounds[graph] + rng.choice(sizes[graph], quotas[graph], replace=False) for graph in cut]
    return np.sort(np.concatenate([spans(bounds[:-1], whole)[1], *parts]))


def within_budget(costs: np.ndarray, budget: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of graphs, taken in random order until their costs reach the budget."""
    order = rng.permutation(len(costs))
    taken = np.empty(len(costs), np.bool_)
    taken[order] = np.cumsum(costs[order]) - costs[order] < budget
    return taken
