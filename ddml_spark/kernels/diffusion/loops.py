"""The inner loops of a sweep. Vectors are float64 of shape (pages, columns), and coefficients come one a column."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ddml_spark.kernels.compiled import compiled_fast, intrinsic
from ddml_spark.kernels.diffusion.tiles import SIDE, SIDE_BITS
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
def gather(links: tuple[np.ndarray, ...], values: np.ndarray, scales: tuple, out: np.ndarray) -> None:
    """out[i, k] += row_scales[i] column_scales[k] Σₑ weights[e] values[indices[e], k], over row i's entries.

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
                ahead = np.int64(indices[np.uint64(min(entry + _ENTRIES_AHEAD, last))]) * width
                for offset in range(0, width, _CACHE_LINE_VALUES):
                    prefetch(values, ahead + offset)
                if _CACHE_LINE_VALUES % width and width % _CACHE_LINE_VALUES:
                    prefetch(values, ahead + width - 1)
            neighbour = np.int64(indices[np.uint64(entry)]) * width
            weight = weights[np.uint64(entry)] if weighted else 1.0
            for column in range(width):
                totals[column] += weight * values[np.uint64(neighbour + column)]
        for column in range(width):
            out[row, column] += row_scales[row] * column_scales[column] * totals[column]


@compiled_fast
def gather_tiles(tiles: tuple[np.ndarray, ...], values: np.ndarray, columns: tuple, out: np.ndarray) -> None:
    """As `gather` without its scales, for the strips of `Tiles.within`, whose first column is the first of `values`.

    Only the length of `columns` counts.
    """
    starts, cuts, entries, weights = tiles
    width, last, n_runs = len(columns), len(entries) - 1, (len(starts) - 1) // (len(cuts) - 1)
    terms, weighted, sums = _registers(columns), len(weights) > 0, out.reshape(-1)
    for tile in range(len(starts) - 1):
        first_row, first_column = tile % n_runs * SIDE, cuts[tile // n_runs] - cuts[0]
        for entry in range(starts[tile], starts[tile + 1]):
            ahead = (first_column + (entries[np.uint64(min(entry + _ENTRIES_AHEAD, last))] & (SIDE - 1))) * width
            for offset in range(0, width, _CACHE_LINE_VALUES):
                prefetch(values, ahead + offset)
            packed = entries[np.uint64(entry)]
            row, neighbour = first_row + (packed >> SIDE_BITS), (first_column + (packed & (SIDE - 1))) * width
            weight = weights[np.uint64(entry)] if weighted else 1.0
            # Reading all before writing any lets LLVM use SIMD, though the arrays might overlap.
            for column in range(width):
                terms[column] = weight * values[np.uint64(neighbour + column)]
            for column in range(width):
                sums[np.uint64(row * width + column)] += terms[column]


@compiled_fast
def add_column_sums(indices: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for entry in range(len(indices)):
        sums[np.uint32(indices[entry])] += weights[entry] if len(weights) else 1.0


@compiled_fast
def add_scaled(sums: np.ndarray, scales: tuple, out: np.ndarray) -> None:
    row_scales, column_scales = scales
    for row in range(len(out)):
        for column in range(len(column_scales)):
            out[row, column] += row_scales[row] * column_scales[column] * sums[row, column]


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
