"""The inner loops of a sweep. Vectors are float64 of shape (pages, columns), and coefficients come one a column."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ddml_spark.kernels.compiled import compiled_fast, intrinsic
from ddml_spark.kernels.prefetch import prefetch

_ENTRIES_AHEAD = 48
# A vector up to this long stays in the caches, where prefetching only costs time.
_CACHED_VALUES = 1_500_000
_CACHE_LINE_VALUES = 8


@intrinsic
def _registers(_: Any, like: Any) -> Any:
    """Room for as many float64 as the tuple `like` has items. It is on the stack, so LLVM moves it into registers."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        return cgutils.alloca_once(builder, ir.DoubleType(), like.count)

    return types.CPointer(types.float64)(like), generate


@compiled_fast
def gather(links: tuple[np.ndarray, ...], values: np.ndarray, first: int, scales: tuple, out: np.ndarray) -> None:
    """out[i, k] += row_scales[i] column_scales[k] Σₑ weights[e] values[indices[e] − first, k], over row i's entries.

    `values` is flat. The column scales are a tuple, whose length Numba knows: each width gets its own unrolled loop.
    """
    indptr, indices, weights = links
    row_scales, column_scales = scales
    width, last = len(column_scales), len(indices) - 1
    totals, weighted, uncached = _registers(column_scales), len(weights) > 0, len(values) > _CACHED_VALUES
    for row in range(len(out)):
        for column in range(width):
            totals[column] = 0.0
        # Unsigned indices spare Numba's test for negative ones.
        for entry in range(indptr[row], indptr[row + 1]):
            if uncached:
                ahead = (indices[np.uint64(min(entry + _ENTRIES_AHEAD, last))] - first) * width
                for offset in range(0, width, _CACHE_LINE_VALUES):
                    prefetch(values, ahead + offset)
                if _CACHE_LINE_VALUES % width and width % _CACHE_LINE_VALUES:
                    prefetch(values, ahead + width - 1)
            neighbour = (indices[np.uint64(entry)] - first) * width
            weight = weights[np.uint64(entry)] if weighted else 1.0
            for column in range(width):
                totals[column] += weight * values[np.uint64(neighbour + column)]
        for column in range(width):
            out[row, column] += row_scales[row] * column_scales[column] * totals[column]


@compiled_fast
def blend(coefficients: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray, out: np.ndarray) -> None:
    """out = a x + b y + c z, where (a, b, c) are the rows of `coefficients`. `out` may be z."""
    a, b, c = coefficients[0], coefficients[1], coefficients[2]
    for row in range(out.shape[0]):
        for k in range(out.shape[1]):
            out[row, k] = a[k] * x[row, k] + b[k] * y[row, k] + c[k] * z[row, k]


@compiled_fast
def inner_products(weights: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Σᵢ weights[i] x[i] y[i] for each column."""
    totals = np.zeros(x.shape[1])
    for row in range(x.shape[0]):
        for k in range(x.shape[1]):
            totals[k] += weights[row] * x[row, k] * y[row, k]
    return totals
