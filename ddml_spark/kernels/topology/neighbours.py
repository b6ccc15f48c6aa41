"""The neighbours that two pages have in common."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import NO_WEIGHTS, frozen, frozen_rows, position_in, prefetch_rows
from ddml_spark.kernels.topology.walks import row_of


class CommonNeighbours(NamedTuple):
    counts: np.ndarray
    adamic_adar: np.ndarray  # Σ 1 / log(1 + degree) over them
    rarest: np.ndarray  # the one with the fewest neighbours, or -1


def common_neighbours(undirected: Csr, src: np.ndarray, dst: np.ndarray, own: Csr | None = None) -> CommonNeighbours:
    """N(i) ∩ N(j) for each pair, of shape (pairs,). Weights are ignored. With `own`, `src` numbers its rows.

    A pair costs its smaller degree times the logarithm of its larger one.

    >>> path = Csr(np.array([0, 1, 3, 4]), np.array([1, 0, 2, 1]), np.empty(0))
    >>> common_neighbours(path, np.array([0, 0]), np.array([1, 2])).rarest.tolist()
    [-1, 1]
    """
    graph, own = (frozen_rows(rows._replace(weights=NO_WEIGHTS)) for rows in (undirected, own or undirected))
    return CommonNeighbours(*_intersect(graph, own, frozen(src, np.int32), frozen(dst, np.int32)))


def adamic_adar(undirected: Csr, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    return common_neighbours(undirected, src, dst).adamic_adar


@compiled
def _intersect(graph: Csr, own: Csr, src: np.ndarray, dst: np.ndarray) -> tuple:
    indptr = graph.indptr
    counts, scores = np.zeros(len(src), np.int32), np.zeros(len(src), np.float32)
    rarest = np.full(len(src), -1, np.int32)
    for pair in range(len(src)):
        prefetch_rows(graph, dst, pair)
        small, large, fewest = row_of(own, src[pair]), row_of(graph, dst[pair]), len(indptr)
        if len(small) > len(large):
            small, large = large, small
        for neighbour in small:
            if position_in(large, 0, len(large), neighbour) >= 0:
                degree = indptr[neighbour + 1] - indptr[neighbour]
                counts[pair] += 1
                scores[pair] += 1 / np.log(np.float32(1 + degree))
                if degree < fewest:
                    rarest[pair], fewest = neighbour, degree
    return counts, scores, rarest
