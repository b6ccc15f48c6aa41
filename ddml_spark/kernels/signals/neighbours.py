"""The neighbours that two pages have in common."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import NO_WEIGHTS, frozen, frozen_rows, position_in, prefetch_rows


class CommonNeighbours(NamedTuple):
    counts: np.ndarray
    adamic_adar: np.ndarray  # Σ 1 / log(1 + degree) over them
    rarest: np.ndarray  # the one with the fewest neighbours, or -1


def common_neighbours(undirected: Csr, src: np.ndarray, dst: np.ndarray) -> CommonNeighbours:
    """A pair costs its smaller degree times the logarithm of its larger one. Weights are ignored."""
    pairs = frozen(src, np.int32), frozen(dst, np.int32)
    return CommonNeighbours(*_intersect(frozen_rows(undirected._replace(weights=NO_WEIGHTS)), *pairs))


def adamic_adar(undirected: Csr, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    return common_neighbours(undirected, src, dst).adamic_adar


@compiled
def _intersect(graph: Csr, src: np.ndarray, dst: np.ndarray) -> tuple:
    indptr, indices, _ = graph
    counts, scores = np.zeros(len(src), np.int32), np.zeros(len(src), np.float32)
    rarest = np.full(len(src), -1, np.int32)
    for pair in range(len(src)):
        prefetch_rows(graph, dst, pair)
        small, large, fewest = src[pair], dst[pair], len(indptr)
        if indptr[small + 1] - indptr[small] > indptr[large + 1] - indptr[large]:
            small, large = large, small
        for entry in range(indptr[small], indptr[small + 1]):
            neighbour = indices[entry]
            if position_in(indices, indptr[large], indptr[large + 1], neighbour) >= 0:
                degree = indptr[neighbour + 1] - indptr[neighbour]
                counts[pair] += 1
                scores[pair] += 1 / np.log(np.float32(1 + degree))
                if degree < fewest:
                    rarest[pair], fewest = neighbour, degree
    return counts, scores, rarest
