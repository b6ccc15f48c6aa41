"""Dense vectors that are looked up at random. A direction takes one byte a dimension: two cache lines for 128."""

import numpy as np

from ddml_spark.kernels.compiled import compiled_fast, inlined
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.prefetch import prefetch
from ddml_spark.kernels.rows import frozen, frozen_rows

UNIT = 127  # the length of a direction
_AHEAD, _CACHE_LINE = 8, 64


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """x / ‖x‖ for each row. Zeros stay zeros."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def directions_of(rows: np.ndarray) -> np.ndarray:
    """UNIT · x / ‖x‖ for each row, as int8.

    >>> directions_of(np.array([[3.0, -4.0], [0, 0]])).tolist()
    [[76, -102], [0, 0]]
    """
    return np.rint(UNIT * unit_rows(rows)).astype(np.int8)


def row_products(left: np.ndarray, right: np.ndarray, left_rows: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    """float32 `left[left_rows[k]] · right[right_rows[k]]`, for `left` (m, D) and float32 or int8 `right` (n, D)."""
    pairs = frozen(left_rows, np.int32), frozen(right_rows, np.int32)
    return _row_products(frozen(left, np.float32), frozen(right), *pairs)


def diffused(neighbours: Csr, own: np.ndarray, directions: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """The directions of some rows of S̃Z, where S̃ = (D + I)^-½ (W + I) (D + I)^-½.

    `neighbours` has those rows of W, and `own` (rows, D) those of Z. `directions` is Z, and `degrees` (pages,) is D.

    >>> z = directions_of(np.eye(2))
    >>> diffused(Csr(np.array([0, 1]), np.array([1]), np.empty(0)), z[:1], z, np.ones(2)).tolist()
    [[90, 90]]
    """
    return _diffused(frozen_rows(neighbours), frozen(own), frozen(directions), frozen(degrees, np.float32))


@inlined
def prefetch_row(rows: np.ndarray, row: int) -> None:
    step = _CACHE_LINE // rows.itemsize
    for column in range(0, rows.shape[1] + step - 1, step):
        prefetch(rows, np.int64(row) * rows.shape[1] + column)


@compiled_fast
def _row_products(left: np.ndarray, right: np.ndarray, left_rows: np.ndarray, right_rows: np.ndarray) -> np.ndarray:
    products = np.empty(len(left_rows), np.float32)
    for pair in range(len(products)):
        prefetch_row(right, right_rows[min(pair + _AHEAD, len(products) - 1)])
        i, j, total = np.uint32(left_rows[pair]), np.uint32(right_rows[pair]), np.float32(0)
        for dimension in range(left.shape[1]):
            total += left[i, dimension] * np.float32(right[j, dimension])
        products[pair] = total
    return products


@compiled_fast
def _diffused(neighbours: Csr, own: np.ndarray, directions: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    (indptr, indices, weights), one = neighbours, np.float32(1)
    result, sums = np.empty(own.shape, np.int8), np.empty(own.shape[1], np.float32)
    for row in range(len(own)):
        sums[:], degree = 0, one
        for entry in range(indptr[row], indptr[row + 1]):
            prefetch_row(directions, indices[min(entry + _AHEAD, len(indices) - 1)])
            page, weight = np.uint32(indices[entry]), weights[entry] if len(weights) else one
            share, degree = weight / np.sqrt(degrees[page] + one), degree + weight
            for dimension in range(len(sums)):
                sums[dimension] += share * np.float32(directions[page, dimension])
        share, square = one / np.sqrt(degree), np.float32(1e-20)
        for dimension in range(len(sums)):
            sums[dimension] += share * np.float32(own[row, dimension])
            square += sums[dimension] * sums[dimension]
        scale = np.float32(UNIT) / np.sqrt(square)
        for dimension in range(len(sums)):
            result[row, dimension] = np.rint(scale * sums[dimension])
    return result
