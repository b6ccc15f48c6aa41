"""Running many rows through many small trees.

Following each row down its own path is slow, since every step waits for a load. Here each value becomes one byte, its
rank among its column's thresholds, and each split is put to a whole batch, dozens of rows to an instruction.
"""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined

_BATCH = 2048
_MOST_THRESHOLDS = 255  # of one column


class _Cuts(NamedTuple):
    """The sorted thresholds of `columns[c]` are `thresholds[starts[c]:starts[c + 1]]`."""

    columns: np.ndarray
    starts: np.ndarray
    thresholds: np.ndarray


class _Splits(NamedTuple):
    """Those of tree t are `starts[t]:starts[t + 1]`, parents first. A row goes right if its byte exceeds the rank."""

    starts: np.ndarray
    nodes: np.ndarray
    columns: np.ndarray  # positions in `_Cuts.columns`
    ranks: np.ndarray


class Forest(NamedTuple):
    """Trees in the form in which they run."""

    cuts: _Cuts
    splits: _Splits
    values: np.ndarray

    def sum_leaves(self, rows: np.ndarray) -> np.ndarray:
        """float32 (n,): the sum of the leaves that each finite row reaches. It is fastest on rows in Fortran order."""
        if (last := self.cuts.columns.max(initial=-1)) >= rows.shape[1]:
            raise ValueError(f"The trees read column {last}, but rows have {rows.shape[1]} columns.")
        return _sum_leaves(np.require(rows.T, np.float32, ["C", "W"]), *self)


def forest_of(columns: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray) -> Forest:
    """From the arrays of `boosting.Trees`."""
    values, is_split = _node_values(leaves)
    trees, nodes = np.nonzero(is_split)
    used, positions = np.unique(columns[trees, nodes].astype(np.int64), return_inverse=True)
    # Complex numbers sort by their real parts first.
    distinct, cuts = np.unique(positions + 1j * thresholds[trees, nodes].astype(np.float64), return_inverse=True)
    starts = np.searchsorted(distinct.real, np.arange(len(used) + 1))
    if np.diff(starts).max(initial=0) > _MOST_THRESHOLDS:
        raise ValueError(f"The trees have more than {_MOST_THRESHOLDS} thresholds for one column.")
    splits = _Splits(
        np.searchsorted(trees, np.arange(len(leaves) + 1)),
        nodes.astype(np.uint8),
        positions,
        (cuts - starts[positions]).astype(np.uint8),
    )
    return Forest(_Cuts(used, starts, distinct.imag.astype(np.float32)), splits, values)


def _node_values(leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value of each node's first leaf, and whether any other leaf below it differs."""
    n_leaves = leaves.shape[1]
    values, is_split = np.hstack([leaves, leaves]), np.zeros((len(leaves), 2 * n_leaves), np.bool_)
    for level in reversed(range(n_leaves.bit_length() - 1)):
        here, left, right = slice(1 << level, 2 << level), *(slice(2 << level | side, 4 << level, 2) for side in (0, 1))
        values[:, here] = values[:, left]
        is_split[:, here] = is_split[:, left] | is_split[:, right] | (values[:, left] != values[:, right])
    return values, is_split


@compiled
def _sum_leaves(by_column: np.ndarray, cuts: _Cuts, splits: _Splits, values: np.ndarray) -> np.ndarray:
    totals, counts = np.zeros(by_column.shape[1], np.float32), np.empty(_BATCH, np.int32)
    ranks, reached = np.empty((len(cuts.columns), _BATCH), np.uint8), np.empty(_BATCH, np.uint8)
    for first in range(0, len(totals), _BATCH):
        sums = totals[first : first + _BATCH]
        for position in range(len(cuts.columns)):
            column, counts[: len(sums)] = by_column[cuts.columns[position], first : first + _BATCH], 0
            for cut in range(cuts.starts[position], cuts.starts[position + 1]):
                _count_above(column, cuts.thresholds[cut], counts)
            for row in range(len(sums)):
                ranks[position, row] = counts[row]
        for tree in range(len(values)):
            reached[: len(sums)] = 1
            for at in range(splits.starts[tree], splits.starts[tree + 1]):
                _descend(reached, splits.nodes[at], ranks, splits.columns[at], splits.ranks[at], len(sums))
            for row in range(len(sums)):
                sums[row] += values[tree, reached[row]]
    return totals


@inlined
def _count_above(column: np.ndarray, threshold: np.float32, counts: np.ndarray) -> None:
    for row in range(len(column)):
        counts[row] += column[row] > threshold


@inlined
def _descend(reached: np.ndarray, node: np.uint8, ranks: np.ndarray, column: int, rank: np.uint8, n_rows: int) -> None:
    """Move the rows that are at `node` to one of its children."""
    left, right = np.uint8(2 * node), np.uint8(2 * node + 1)
    for row in range(n_rows):
        child = right if ranks[column, row] > rank else left
        reached[row] = child if reached[row] == node else reached[row]
