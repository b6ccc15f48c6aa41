"""Leading right singular vectors, by randomised subspace iteration (Halko, Martinsson and Tropp, 2011)."""

from typing import Any

import numpy as np

_OVERSAMPLING, _ITERATIONS = 16, 2
_NEGLIGIBLE = 1e-6  # of the largest eigenvalue


def leading_components(matrix: Any, rank: int) -> np.ndarray:
    """float32 V (columns, r) with orthonormal columns, such that X ≈ XVVᵀ for a dense or sparse X (rows, columns).

    r is `rank`, or the rank of X if that is lower, but at least 1. The result does not depend on any seed.

    >>> leading_components(np.array([[0.0, 3], [0, 4], [1, 0]]), 1).round(3).ravel().__abs__().tolist()
    [0.0, 1.0]
    """
    width = min(rank + _OVERSAMPLING, *matrix.shape)
    span = matrix @ np.random.default_rng(0).standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(_ITERATIONS):
        span = matrix @ (matrix.T @ _principal_axes(span))
    components = _principal_axes(matrix.T @ _principal_axes(span))[:, :rank]
    # A singular vector's sign is arbitrary, and its heaviest entries should be positive.
    return np.ascontiguousarray(components * np.where((components**3).sum(axis=0) < 0, -1, 1), np.float32)


def _principal_axes(tall: np.ndarray) -> np.ndarray:
    """The left singular vectors, by the eigenvectors of the small Gram matrix, which is several times as fast as QR."""
    tall = tall.astype(np.float64)
    values, vectors = np.linalg.eigh(tall.T @ tall)
    kept = np.flatnonzero(values >= values[-1] * _NEGLIGIBLE**2)[::-1]
    return (tall @ (vectors[:, kept] / np.sqrt(np.maximum(values[kept], 1e-30)))).astype(np.float32)
