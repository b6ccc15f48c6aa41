"""Non-negative matrix factorisation: minimise ‖X − W Tᵀ‖² over W, T ≥ 0.

X is sparse, (pages, words). W is (pages, rank) and the topics T are (words, rank). Everything is float32.
The solver is hierarchical alternating least squares. Products with X cost far more than a sweep over a factor, so each
product is used for several sweeps, and each step is extrapolated along the last one.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.lanes import WIDTH, add_scaled, load, positive_part, store, zero_panel

FIT_SWEEPS = 4
TRANSFORM_SWEEPS = 40


class Statistics(NamedTuple):
    """All that the topics need to know of some pages. Those of separate blocks add up."""

    cross: np.ndarray  # XᵀW, (words, rank)
    gram: np.ndarray  # WᵀW, (rank, rank)
    energy: float  # ‖X‖²

    def plus(self, other: Statistics) -> Statistics:
        return Statistics(self.cross + other.cross, self.gram + other.gram, self.energy + other.energy)

    def error(self, topics: np.ndarray) -> float:
        """‖X − W Tᵀ‖ / ‖X‖."""
        explained = 2 * np.sum(self.cross * topics, dtype=np.float64) - np.sum(
            self.gram * (topics.T @ topics), dtype=np.float64
        )
        return float(np.sqrt(max(1 - explained / self.energy, 0)))


class Factorisation(NamedTuple):
    topics: np.ndarray
    errors: list[float]  # the relative error after each iteration


def fit(
    matrix: sp.csr_array, rank: int, *, seed: int = 0, tolerance: float = 3e-5, max_iterations: int = 200
) -> Factorisation:
    """Topics of unit length, iterating until the error falls by less than the share `tolerance` of itself.

    `matrix` is X, and `rank` may not exceed either of its sides.

    >>> topics, errors = fit(sp.csr_array([[3.0, 4.0], [6.0, 8.0]]), 1)
    >>> topics.astype(float).round(3).tolist(), errors[-1] < 0.01
    ([[0.6], [0.8]], True)
    """
    matrix = sp.csr_array(matrix, dtype=np.float32)
    transposed = matrix.T.tocsr()
    pages, topics = _start(matrix, transposed, rank, np.random.default_rng(seed))
    energy = _energy(matrix)
    ahead, momentum, errors = topics, 0.5, [np.inf]
    for _ in range(max_iterations):
        previous_pages, pages = pages, _descend(pages, _product(matrix, ahead), ahead.T @ ahead, FIT_SWEEPS)
        pages = _extrapolate(pages, previous_pages, momentum)
        summary = Statistics(_product(transposed, pages), pages.T @ pages, energy)
        previous, topics = topics, _descend(ahead, summary.cross, summary.gram, FIT_SWEEPS)
        errors.append(summary.error(topics))
        gain = errors[-2] - errors[-1]
        if 0 <= gain <= tolerance * errors[-1]:
            break
        momentum = momentum if gain > 0 else momentum / 2
        ahead = _extrapolate(topics, previous, momentum)
    return Factorisation(unit_topics(topics), errors[1:])


def transform(matrix: sp.csr_array, topics: np.ndarray) -> np.ndarray:
    """argmin ‖X − W Tᵀ‖² over W ≥ 0, of shape (pages, rank). Each row depends on that row of X alone.

    >>> transform(sp.csr_array([[2.0, 2.0, 5.0], [0, 0, 0]]), np.array([[1.0, 0], [1, 0], [0, 1]])).tolist()
    [[2.0, 5.0], [0.0, 0.0]]
    """
    cross = _product(sp.csr_array(matrix), topics)
    return _descend(np.zeros_like(cross), cross, topics.T @ topics, TRANSFORM_SWEEPS)


def statistics(matrix: sp.csr_array, topics: np.ndarray) -> Statistics:
    """One block's part of a distributed pass: solve its rows of W, and summarise them."""
    pages = transform(matrix, topics)
    return Statistics(matrix.T @ pages, pages.T @ pages, _energy(matrix))


def improve_topics(topics: np.ndarray, summary: Statistics) -> np.ndarray:
    """The other half of a pass: argmin ‖X − W Tᵀ‖² over T ≥ 0, for the X and W that `summary` describes.

    >>> improve_topics(np.zeros((2, 1)), statistics(sp.csr_array([[2.0, 6.0]]), np.ones((2, 1)))).tolist()
    [[0.5], [1.5]]
    """
    return _descend(topics, summary.cross, summary.gram, TRANSFORM_SWEEPS)


def unit_topics(topics: np.ndarray) -> np.ndarray:
    """Fix the scale that the factorisation leaves free, so that a page's coordinates are comparable."""
    return topics / np.maximum(np.linalg.norm(topics, axis=0), np.finfo(np.float32).tiny)


def _energy(matrix: sp.csr_array) -> float:
    return float(np.einsum("i,i", matrix.data, matrix.data, dtype=np.float64))


def _extrapolate(factor: np.ndarray, previous: np.ndarray, momentum: float) -> np.ndarray:
    return np.maximum(factor + momentum * (factor - previous), 0)


def _start(
    matrix: sp.csr_array, transposed: sp.csr_array, rank: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """NNDSVD: the heavier sign of each pair of singular vectors, which a few power iterations find well enough."""
    left = random.standard_normal((matrix.shape[0], min(rank + 4, *matrix.shape)), np.float32)
    for _ in range(3):
        left = np.linalg.qr(_product(matrix, _product(transposed, left)))[0]
    right = _product(transposed, left)
    rotation = np.linalg.eigh(right.T @ right)[1][:, ::-1][:, :rank]
    left, right = left @ rotation, right @ rotation

    def mass(sign: int) -> np.ndarray:
        return np.linalg.norm(np.maximum(sign * left, 0), axis=0) * np.linalg.norm(np.maximum(sign * right, 0), axis=0)

    signs = np.where(mass(1) >= mass(-1), np.float32(1), np.float32(-1))
    return np.maximum(left * signs, 0), np.maximum(right * signs, 0)


def _descend(factor: np.ndarray, cross: np.ndarray, gram: np.ndarray, sweeps: int) -> np.ndarray:
    """A copy of `factor` with each row f moved towards the minimum of ½ fᵀ·gram·f − crossᵀf over f ≥ 0."""
    result = np.array(factor, np.float32, order="C")
    _sweep(result, np.array(cross, np.float32, order="C"), gram.astype(np.float32), sweeps)
    return result


@compiled
def _sweep(factor: np.ndarray, cross: np.ndarray, gram: np.ndarray, sweeps: int) -> None:
    """Coordinate descent in place. Rows are taken a transposed tile at a time, one row to a lane."""
    n_rows, rank = factor.shape
    tile, target = np.zeros((rank, WIDTH), np.float32), np.zeros((rank, WIDTH), np.float32)
    for first in range(0, n_rows, WIDTH):
        height = min(WIDTH, n_rows - first)
        for row in range(height):
            for topic in range(rank):
                tile[topic, row], target[topic, row] = factor[first + row, topic], cross[first + row, topic]
        for _ in range(sweeps):
            for topic in range(rank):
                residual = load(target, topic)
                for other in range(rank):
                    residual = add_scaled(residual, -gram[topic, other], load(tile, other))
                step = 1 / gram[topic, topic] if gram[topic, topic] > 1e-30 else 0.0
                store(tile, topic, positive_part(add_scaled(load(tile, topic), step, residual)))
        for row in range(height):
            for topic in range(rank):
                factor[first + row, topic] = tile[topic, row]


def _product(matrix: sp.csr_array, dense: np.ndarray) -> np.ndarray:
    """`matrix @ dense` in float32, about twice as fast as SciPy's where `dense` is narrow."""
    result = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    for first in range(0, dense.shape[1], WIDTH):
        columns = dense[:, first : first + WIDTH]
        panel, sums = zero_panel(len(dense)), zero_panel(len(result))
        panel[:, : columns.shape[1]] = columns
        _multiply((matrix.indptr, matrix.indices, matrix.data), panel, sums)
        result[:, first : first + WIDTH] = sums[:, : columns.shape[1]]
    return result


@compiled
def _multiply(matrix: tuple, panel: np.ndarray, sums: np.ndarray) -> None:
    indptr, indices, data = matrix
    for row in range(len(indptr) - 1):
        total = load(sums, row)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            total = add_scaled(total, data[entry], load(panel, indices[entry]))
        store(sums, row, total)
