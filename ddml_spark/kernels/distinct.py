"""Sorted rows from pairs that come in any order and may repeat."""

from itertools import pairwise

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr, offsets_of
from ddml_spark.kernels.dealing import dealt


def distinct_pairs(rows: np.ndarray, columns: np.ndarray, n_rows: int) -> Csr:
    """Each pair once, without weights.

    Pairs are dealt into bands of so few rows that a pair fits 32 bits. Those sort in the cache, and twice as many to
    an instruction.

    >>> found = distinct_pairs(np.array([2, 0, 2, 2]), np.array([5, 1, 3, 5]), 3)
    >>> found.indptr.tolist(), found.indices.tolist()
    ([0, 1, 1, 3], [1, 3, 5])
    """
    column_bits = int(columns.max(initial=1)).bit_length()
    rows, columns = (ids.astype(np.int32, copy=False) for ids in (rows, columns))
    keys, bands = rows << column_bits, rows >> 32 - column_bits
    keys |= columns
    starts = offsets_of(np.bincount(bands))
    keys = dealt(keys, bands, starts)
    for start, stop in pairwise(np.unique(starts).tolist()):
        keys.view(np.uint32)[start:stop].sort()
    _unpack(keys, starts, column_bits, ends := np.zeros(n_rows + 1, np.int64))
    indptr = np.maximum.accumulate(ends)
    return Csr(indptr, keys[: indptr[-1]], np.empty(0))


@compiled
def _unpack(keys: np.ndarray, starts: np.ndarray, column_bits: int, ends: np.ndarray) -> None:
    """Overwrite the sorted keys with their distinct columns, and note where each row ends that has any."""
    count = 0
    for band in range(len(starts) - 1):
        last = -1
        for at in range(np.uint64(starts[band]), np.uint64(starts[band + 1])):
            key = keys[at] & 0xFFFFFFFF
            keys[np.uint64(count)] = key & (1 << column_bits) - 1
            count, last = count + (key != last), key
            ends[np.uint64((band << 32 | key) >> column_bits) + np.uint64(1)] = count
