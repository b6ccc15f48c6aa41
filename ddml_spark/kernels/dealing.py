"""Putting numbers in the order of their groups: the placing pass of a counting sort."""

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.rows import frozen


def dealt(values: np.ndarray, groups: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """`values[argsort(groups, stable=True)]`, given where each group starts.

    >>> dealt(np.array([7, 8, 9], np.int32), np.array([1, 0, 1], np.uint16), np.array([0, 1])).tolist()
    [8, 7, 9]
    """
    out = np.empty_like(values)
    _deal(frozen(values), frozen(groups), starts.copy(), out)
    return out


@compiled
def _deal(values: np.ndarray, groups: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(values)):
        out[np.uint64(ends[groups[row]])] = values[row]
        ends[groups[row]] += 1
