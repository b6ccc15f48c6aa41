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
    def of(cls, block: Csr, cuts: np.ndarray) -> "Tiles":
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
    return np.concatenate([*map(np.arange, bounds[:-1], bounds[1:], [SIDE] * len(bounds)), bounds[-1:]])


@compiled
def _tiled(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, cuts: np.ndarray, guide: np.ndarray, shift: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort of the entries by tile."""
    n_runs = (len(indptr) + SIDE - 2) >> SIDE_BITS
    starts, strips = np.zeros((len(cuts) - 1) * n_runs + 1, np.int64), np.empty(len(indices), np.uint32)
    for run in range(n_runs):
        for entry in range(indptr[run * SIDE], indptr[min((run + 1) * SIDE, len(indptr) - 1)]):
            strip = guide[indices[entry] >> shift]
            while cuts[strip + 1] <= indices[entry]:
                strip += 1
            strips[entry] = strip
            starts[strip * n_runs + run + 1] += 1
    starts = np.cumsum(starts)
    filled, entries, values = starts.copy(), np.empty(len(indices), np.uint32), np.empty_like(weights)
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            tile = strips[entry] * n_runs + (row >> SIDE_BITS)
            entries[filled[tile]] = (row % SIDE) << SIDE_BITS | (indices[entry] - cuts[strips[entry]])
            if len(weights):
                values[filled[tile]] = weights[entry]
            filled[tile] += 1
    return starts, entries, values
