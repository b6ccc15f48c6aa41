"""Picking from sparse rows."""

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import Csr, offsets_of
from ddml_spark.kernels.prefetch import prefetch

NO_WEIGHTS = np.empty(0, np.float32)
_ROWS_AHEAD, _ENTRIES_AHEAD, _CACHE_LINE = 4, 128, 16


def frozen(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """A read-only view, like a mapped array, so that one compiled copy of a kernel serves both."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


def frozen_rows(rows: Csr) -> Csr:
    return Csr(frozen(rows.indptr, np.int64), frozen(rows.indices, np.int32), frozen(rows.weights, np.float32))


def spans(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges `starts[i] : starts[i] + lengths[i]` laid end to end: where each begins, and all their positions."""
    offsets = offsets_of(lengths)
    return offsets, np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def take_rows(rows: Csr, chosen: np.ndarray, longest: int | None = None) -> Csr:
    """The chosen rows, or the first `longest` entries of each."""
    starts = rows.indptr[chosen]
    indptr, entries = spans(starts, np.clip(rows.indptr[chosen + 1] - starts, 0, longest))
    return Csr(indptr, rows.indices[entries], rows.weights[entries] if len(rows.weights) else rows.weights)


def take_runs(offsets: np.ndarray, values: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chosen runs `values[offsets[i] : offsets[i + 1]]`, with their own offsets. Runs are sorted and distinct."""
    if len(chosen) and chosen[-1] - chosen[0] == len(chosen) - 1:
        kept = offsets[chosen[0] : chosen[-1] + 2]
        return kept - kept[0], values[kept[0] : kept[-1]]
    kept, entries = spans(offsets[chosen], offsets[chosen + 1] - offsets[chosen])
    return kept, values.take(entries, axis=0)


def no_rows(count: int) -> Csr:
    return Csr(np.zeros(count + 1, np.int64), np.empty(0, np.int32), NO_WEIGHTS)


def transpose(rows: Csr, n_columns: int) -> Csr:
    # SciPy needs values, and bytes are the least to move.
    valued = rows if len(rows.weights) else rows._replace(weights=np.ones(len(rows.indices), np.uint8))
    flipped = Csr.from_scipy(valued.to_scipy(n_columns).T)
    return flipped if len(rows.weights) else flipped._replace(weights=rows.weights)


def best_entries(indptr: np.ndarray, scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each row's `top` highest scores, highest first, with their own row pointers."""
    kept = offsets_of(np.minimum(np.diff(indptr), top))
    return kept, _best_entries(frozen(indptr, np.int64), np.require(scores, np.float32, ["C", "W"]), kept)


def heaviest(rows: Csr, top: int) -> Csr:
    """Each row's `top` heaviest entries, heaviest first."""
    indptr, entries = best_entries(rows.indptr, rows.weights, top)
    return Csr(indptr, rows.indices[entries], rows.weights[entries])


def best_pairs(groups: np.ndarray, scores: np.ndarray, top: int) -> np.ndarray:
    """The positions of each group's `top` highest scores, by group and then highest first."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1, append=-1))
    return order[best_entries(starts, scores[order], top)[1]] if len(order) else order


def find_entries(rows: Csr, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """The position of each (row, column) in sorted rows, or -1."""
    return _find(frozen_rows(rows._replace(weights=NO_WEIGHTS)), frozen(row, np.int32), frozen(column, np.int32))


def sharing_a_column(rows: Csr, first: int, offsets: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the rows `others[offsets[i] : offsets[i + 1]]` have a column of row `first + i`: offsets and positions.

    >>> rows = Csr(np.array([0, 1, 3, 4]), np.array([0, 0, 1, 1]), NO_WEIGHTS)
    >>> [each.tolist() for each in sharing_a_column(rows, 0, np.array([0, 2, 4]), np.array([2, 1, 0, 2]))]
    [[0, 1, 3], [1, 2, 3]]
    """
    marks = np.zeros(rows.indices.max(initial=0) + 1, np.bool_)
    return _sharing(frozen_rows(rows), first, frozen(offsets, np.int64), frozen(others, np.int32), marks)


@compiled
def _sharing(
    rows: Csr, first: int, offsets: np.ndarray, others: np.ndarray, marks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    (indptr, indices, _), count = rows, 0
    ends, kept = np.zeros(len(offsets), np.int64), np.empty(len(others) + 1, np.int64)
    for run in range(len(offsets) - 1):
        own = indices[indptr[first + run] : indptr[first + run + 1]]
        for column in own:
            marks[column] = True
        for at in range(offsets[run], offsets[run + 1] if len(own) else 0):
            prefetch(indptr, others[min(at + 4 * _ROWS_AHEAD, len(others) - 1)])
            prefetch(indices, indptr[others[min(at + 2 * _ROWS_AHEAD, len(others) - 1)]])
            shares = False
            for entry in range(indptr[others[at]], indptr[others[at] + 1]):
                shares |= marks[np.uint32(indices[np.uint64(entry)])]
            kept[count], count = at, count + shares
        for column in own:
            marks[column] = False
        ends[run + 1] = count
    return ends, kept[:count]


@compiled
def select_best(scores: np.ndarray, best: np.ndarray) -> None:
    """Fill `best`, which is no longer than `scores`, with the positions of the highest. The earlier wins a tie."""
    size = len(best)
    for position in range(len(scores) if size else 0):
        score, at = scores[position], min(position, size - 1)
        if position >= size and not score > scores[best[at]]:
            continue
        low, high = 0, at
        while low < high:
            middle = (low + high) >> 1
            low, high = (low, middle) if score > scores[best[middle]] else (middle + 1, high)
        for later in range(at, low, -1):
            best[np.uint64(later)] = best[np.uint64(later - 1)]
        best[low] = position


@compiled
def _best_entries(indptr: np.ndarray, scores: np.ndarray, kept: np.ndarray) -> np.ndarray:
    entries = np.empty(kept[-1], np.int64)
    for row in range(len(indptr) - 1):
        select_best(scores[indptr[row] : indptr[row + 1]], entries[kept[row] : kept[row + 1]])
        for at in range(kept[row], kept[row + 1]):
            entries[at] += indptr[row]
    return entries


@inlined
def prefetch_rows(rows: Csr, wanted: np.ndarray, at: int) -> None:
    """For a loop that is about to read the row `wanted[at]`: start loading the rows that come soon after it."""
    last = len(wanted) - 1
    prefetch(rows.indptr, wanted[min(at + 2 * _ROWS_AHEAD, last)])
    row = wanted[min(at + _ROWS_AHEAD, last)]
    start = rows.indptr[row]
    for entry in range(start, min(rows.indptr[row + 1], start + _ENTRIES_AHEAD) + _CACHE_LINE - 1, _CACHE_LINE):
        prefetch(rows.indices, entry)
        prefetch(rows.weights, entry if len(rows.weights) else 0)


@inlined
def position_in(values: np.ndarray, start: int, stop: int, wanted: int) -> int:
    """Where the sorted `values[start:stop]` hold `wanted`, or -1. The search has no branch to mispredict."""
    length = stop - start
    while length > 1:
        half = length >> 1
        start += half * (values[np.uint64(start + half)] <= wanted)
        length -= half
    return start if length and values[np.uint64(start)] == wanted else -1


@compiled
def _find(rows: Csr, wanted: np.ndarray, columns: np.ndarray) -> np.ndarray:
    (indptr, indices, _), found = rows, np.empty(len(wanted), np.int64)
    for pair in range(len(wanted)):
        prefetch_rows(rows, wanted, pair)
        found[pair] = position_in(indices, indptr[wanted[pair]], indptr[wanted[pair] + 1], columns[pair])
    return found
