"""Compressed sparse rows as plain arrays, which compiled kernels take as they are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array, sparray


class Csr(NamedTuple):
    """Row i holds the columns `indices[indptr[i]:indptr[i + 1]]`.

    `weights` is empty where every entry is 1, which spares a sweep two thirds of its memory traffic.
    """

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    weights: np.ndarray

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    def row(self, row: int) -> np.ndarray:
        return self.indices[self.indptr[row] : self.indptr[row + 1]]

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        """The number of entries in each of some rows."""
        return self.indptr[1:].take(rows) - self.indptr.take(rows)

    def kept(self, entries: np.ndarray) -> Csr:
        """The same rows with only the entries that a mask marks."""
        weights = self.weights[entries] if len(self.weights) else self.weights
        return Csr(offsets_of(entries)[self.indptr], self.indices[entries], weights)

    def entry_rows(self) -> np.ndarray:
        """The row of each entry."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), np.diff(self.indptr))

    def entry_weights(self) -> np.ndarray:
        """The weight of each entry, with the ones spelled out."""
        return self.weights if len(self.weights) else np.ones(len(self.indices), self.weights.dtype)

    def row_sums(self) -> np.ndarray:
        lengths = np.diff(self.indptr)
        sums = lengths.astype(np.float64)
        if len(self.weights):
            sums[lengths > 0] = np.add.reduceat(self.weights, self.indptr[:-1][lengths > 0], dtype=np.float64)
        return sums

    def to_scipy(self, n_columns: int) -> csr_array:
        # SciPy would widen, and so copy, the indices to match a 64-bit indptr.
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((self.entry_weights(), self.indices, indptr), shape=(self.n_rows, n_columns))

    @classmethod
    def from_scipy(cls, matrix: sparray) -> Csr:
        rows = matrix.tocsr()
        if not rows.has_sorted_indices:
            rows = rows.sorted_indices()
        return cls(rows.indptr.astype(np.int64, copy=False), rows.indices.astype(np.int32, copy=False), rows.data)


def offsets_of(lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    """Where each run starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def stack(blocks: Sequence[Csr]) -> Csr:
    """The blocks' rows, one block after another."""
    if len(blocks) == 1:
        return blocks[0]
    return Csr(
        offsets_of(np.concatenate([np.diff(block.indptr) for block in blocks])),
        np.concatenate([block.indices for block in blocks]),
        np.concatenate([block.weights for block in blocks]),
    )


def pair_keys(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """One int64 for each pair of ids, which sorts as the pair does. `pairs_of` undoes it."""
    keys = rows.astype(np.int64) << 32
    keys |= columns
    return keys


def pairs_of(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def from_pairs(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, n_rows: int) -> Csr:
    """Sorted rows from entries in any order. Repeated entries add up."""
    order = np.argsort(keys := pair_keys(rows, columns), kind="stable")
    firsts = np.flatnonzero(np.diff(keys := keys[order], prepend=-1))
    indptr = np.searchsorted(keys := keys[firsts], np.arange(n_rows + 1, dtype=np.int64) << 32)
    return Csr(indptr.astype(np.int64, copy=False), keys.astype(np.int32), np.add.reduceat(weights[order], firsts))
