"""Approximate maximum inner product search: a beam search down a balanced tree of centroids."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled_fast
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import frozen, select_best
from ddml_spark.kernels.vectors import prefetch_row, row_products, unit_rows

LEAF = 32  # the most vectors in one
_SAMPLED = 1 << 16  # vectors from which the splits of one level are found
_LEAVES_AT_ONCE = 2048


class CentroidTree(NamedTuple):
    """The root is node 1, and node k has the children 2k and 2k + 1, which each take half of its vectors."""

    order: np.ndarray  # int32 (vectors,): those of each leaf in turn
    centroids: np.ndarray  # float32 (2·leaves, D)

    @classmethod
    def of(cls, vectors: np.ndarray) -> CentroidTree:
        """Each node is cut across the line between two centres of its vectors, which are float32 or int8 (n, D)."""
        order, n_nodes = np.arange(len(vectors), dtype=np.int32), 1
        while len(order) > LEAF * n_nodes:
            bounds = np.arange(n_nodes + 1) * len(order) // n_nodes
            nodes = np.repeat(np.arange(n_nodes), np.diff(bounds))
            along = row_products(_split_axes(vectors, order, bounds), vectors, nodes, order).astype(np.float64)
            order = order[np.argsort(nodes + along / (3 * np.abs(along).max() + 1e-30), kind="stable")]
            n_nodes *= 2
        bounds = np.arange(n_nodes + 1) * len(order) // n_nodes
        centroids = np.zeros((2 * n_nodes, vectors.shape[1]), np.float32)
        for first in range(0, n_nodes, _LEAVES_AT_ONCE):
            ends = bounds[first : first + _LEAVES_AT_ONCE + 1]
            sums = np.add.reduceat(vectors[order[ends[0] : ends[-1]]], ends[:-1] - ends[0], dtype=np.float32)
            centroids[n_nodes + first :][: len(sums)] = sums / np.diff(ends)[:, None]
        while n_nodes := n_nodes // 2:
            centroids[n_nodes : 2 * n_nodes] = centroids[2 * n_nodes : 4 * n_nodes].reshape(n_nodes, 2, -1).mean(axis=1)
        return cls(order, centroids)

    def search(
        self, vectors: np.ndarray, queries: np.ndarray, own: np.ndarray, allowed: np.ndarray, top: int, beam: int
    ) -> Csr:
        """For each row q of `queries` (m, D), about the `top` j with the highest q·xⱼ, best first, with those products.

        Only the `allowed` (n,) are taken, and never `own` (m,). A `beam` as wide as the leaves makes the search exact.

        >>> x = np.eye(3, dtype=np.float32)
        >>> CentroidTree.of(x).search(x, np.array([[3, 1, 2]]), np.array([0]), np.ones(3, bool), 1, 1).indices.tolist()
        [2]
        """
        tree, queries = (frozen(self.order), frozen(self.centroids), frozen(vectors)), frozen(queries, np.float32)
        top = min(top, len(vectors))
        return Csr(*_search(tree, queries, frozen(own, np.int32), frozen(allowed), top, beam))


def _split_axes(vectors: np.ndarray, order: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    sizes = np.diff(bounds)
    count = min(max(_SAMPLED // len(sizes), 8), sizes.min())
    sample = vectors[order[bounds[:-1, None] + np.arange(count) * sizes[:, None] // count]].astype(np.float32)
    sample -= sample.mean(axis=1, keepdims=True)
    axes = sample[:, 0] - sample[:, -1]
    for _ in range(4):
        axes = (np.sign(sample @ axes[:, :, None]).transpose(0, 2, 1) @ sample)[:, 0]
    return unit_rows(axes)


@compiled_fast
def _search(tree: tuple, queries: np.ndarray, own: np.ndarray, allowed: np.ndarray, top: int, beam: int) -> tuple:
    order, centroids, vectors = tree
    n_leaves, indptr = len(centroids) // 2, np.zeros(len(queries) + 1, np.int64)
    indices, products = np.empty(len(queries) * top, np.int32), np.empty(len(queries) * top, np.float32)
    met, scores = np.empty(beam * LEAF, np.int32), np.empty(beam * LEAF, np.float32)
    nodes, best = np.empty(beam, np.int64), np.empty(max(beam, top), np.int64)
    for row in range(len(queries)):
        query, nodes[0], n_nodes = queries[row], 1, 1
        while nodes[0] < n_leaves:
            for at in range(2 * n_nodes):
                met[at] = 2 * nodes[at >> 1] + (at & 1)
                prefetch_row(centroids, met[at])
            _multiply(query, centroids, met[: 2 * n_nodes], scores)
            select_best(scores[: 2 * n_nodes], best[: min(2 * n_nodes, beam)])
            n_nodes = min(2 * n_nodes, beam)
            for at in range(n_nodes):
                nodes[at] = met[best[at]]
        n_met = 0
        for node in nodes[:n_nodes]:
            leaf = node - n_leaves
            for member in order[leaf * len(order) // n_leaves : (leaf + 1) * len(order) // n_leaves]:
                prefetch_row(vectors, member)
                met[n_met] = member
                n_met += allowed[member] & (member != own[row])
        _multiply(query, vectors, met[:n_met], scores)
        select_best(scores[:n_met], best[: min(top, n_met)])
        indptr[row + 1] = indptr[row] + min(top, n_met)
        for at in range(min(top, n_met)):
            indices[indptr[row] + at], products[indptr[row] + at] = met[best[at]], scores[best[at]]
    return indptr, indices[: indptr[-1]], products[: indptr[-1]]


@compiled_fast
def _multiply(query: np.ndarray, vectors: np.ndarray, chosen: np.ndarray, products: np.ndarray) -> None:
    for at in range(len(chosen)):
        row, total = np.uint32(chosen[at]), np.float32(0)
        for dimension in range(len(query)):
            total += query[dimension] * np.float32(vectors[row, dimension])
        products[at] = total
