"""Cutting sorted names into ranges of even size, from a sample, so that no task has to hold them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.strings import contiguous

_SAMPLES_A_BLOCK = 256
_BYTES_BESIDE_A_NAME = 4
MOST_PIECES = 1 << 14
# Small inputs are cut finer than `block_bytes`, so that several cores have work.
_FEWEST_PIECES = 8
_SMALLEST_PIECE = 1 << 20


def count_pieces(n_bytes: float, block_bytes: int) -> int:
    pieces = max(np.ceil(n_bytes / block_bytes), min(_FEWEST_PIECES, n_bytes // _SMALLEST_PIECE), 1)
    return int(min(pieces, MOST_PIECES))


class NameSample(NamedTuple):
    """A few names, and the size of all that they were drawn from."""

    names: pa.Array
    n_bytes: int

    @classmethod
    def of(cls, names: pa.Array | pa.ChunkedArray, block_bytes: int) -> NameSample:
        n_bytes = names.nbytes + _BYTES_BESIDE_A_NAME * len(names)
        random = np.random.default_rng(n_bytes)
        size = random.binomial(len(names), min(_SAMPLES_A_BLOCK * n_bytes / block_bytes / max(len(names), 1), 1))
        return cls(contiguous(names.take(random.choice(len(names), size, replace=False))), n_bytes)


def range_ends(samples: Sequence[NameSample], block_bytes: int) -> pa.Array:
    """The last name of each range but the last. They decide how the work is shared, and never what comes out."""
    names = pa.concat_arrays([sample.names for sample in samples]).drop_null().sort()
    n_ranges = min(count_pieces(sum(sample.n_bytes for sample in samples), block_bytes), max(len(names), 1))
    return names.take(np.arange(1, n_ranges) * len(names) // n_ranges).unique()
