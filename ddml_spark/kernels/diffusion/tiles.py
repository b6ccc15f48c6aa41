"""A block of W stored by columns first, so that a product needs only one window of the vector at a time."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr

SIDE_BITS = 16
SIDE = 1 << SIDE_BITS


class Tiles(NamedTuple):
    """The columns are cut into strips at `cuts`, and the rows into runs of SIDE, which makes tiles.

    Tile (strip, run) holds the entries from `starts[strip * runs + run]` to the next start, in the order of their rows.
    An entry is its row and column within the tile, 16 bits each, so it is as small as in compressed rows. A tile's
    share of a vector fits the processor's cache, and a row without entries in it costs nothing.
    """

    starts: np.ndarray  # int64
    entries: np.ndarray  # uint32
    weights: np.ndarray  # float64, or empty
    cuts: np.ndarray  # int64
    n_rows: int

    @classmethod
    def of(cls, block: Csr, cuts: np.ndarray) -> Tiles:
        # Where the search for a column's strip begins.
        shift = max(int(cuts[-1]).bit_length() - SIDE_BITS, 0)
        guide = np.searchsorted(cuts, np.arange(0, cuts[-1], 1 << shift), side="right") - 1
        weights = block.weights.astype(np.float64, copy=False)
        return cls(*_tiled(block.indptr, block.indices, weights, cuts, guide, shift), cuts, block.n_rows)

    def within(self, first: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The `starts` and `cuts` of the strips from the column `first` up to `stop`, both of which are cuts."""
        (low, high), n_runs = np.searchsorted(self.cuts, [first, stop]), -(-self.n_rows // SIDE)
        return self.starts[low * n_runs : high * n_runs + 1], self.cuts[low : high + 1]

    def counts(self, bounds: np.ndarray) -> np.ndarray:
        """The number of entries between each two `bounds`, which are cuts."""
        return np.diff(self.starts[np.searchsorted(self.cuts, bounds) * -(-self.n_rows // SIDE)])


def strip_cuts(bounds: np.ndarray) -> np.ndarray:
    """The blocks' bounds, with further cuts in any block of over SIDE pages.

    >>> strip_cuts(np.array([0, 10, 70_000])).tolist()
    [0, 10, 65546, 70000]
    """
    return np.concatenate([*map(np.arange, bounds[:-1], bounds[1:], [SIDE] * len(bounds), strict=False), bounds[-1:]])


@compiled
def _tiled(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, cuts: np.ndarray, guide: np.ndarray, shift: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort of the entries by tile."""
    # Unsigned indices spare Numba's test for negative ones.
    n_runs, one = np.uint64((len(indptr) + SIDE - 2) >> SIDE_BITS), np.uint64(1)
    counts, strips = np.zeros((len(cuts) - 1) * np.int64(n_runs), np.int64), np.empty(len(indices), np.uint32)
    for run in range(np.int64(n_runs)):
        first = run * SIDE
        for entry in range(np.uint64(indptr[first]), np.uint64(indptr[min(first + SIDE, len(indptr) - 1)])):
            column = indices[entry]
            strip = np.uint64(guide[np.uint64(column >> shift)])
            while cuts[strip + one] <= column:
                strip += one
            strips[entry] = strip
            counts[strip * n_runs + np.uint64(run)] += 1
    starts = np.append(0, np.cumsum(counts))
    filled, entries, values = starts.astype(np.uint64), np.empty(len(indices), np.uint32), np.empty_like(weights)
    for row in range(len(indptr) - 1):
        in_run, high = np.uint64(row >> SIDE_BITS), (row % SIDE) << SIDE_BITS
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            tile = strips[entry] * n_runs + in_run
            at = filled[tile]
            filled[tile] = at + one
            entries[at] = high | (indices[entry] - cuts[strips[entry]])
            if len(weights):
                values[at] = weights[entry]
    return starts, entries, values
