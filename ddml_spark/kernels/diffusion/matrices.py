"""Diffusion and PageRank on a SciPy matrix."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits
lazy from scipy.sparse import csr_array, sparray

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion.equation import Equation, Rows, check_alpha, exponents_of
from ddml_spark.kernels.diffusion.memory import WIDEST_BATCH, MemoryVectors, Solution
from ddml_spark.kernels.diffusion.solvers import iterate
from ddml_spark.kernels.rows import transpose

_PART_ENTRIES, _ENTRIES_A_ROW = 1 << 19, 4  # a row costs as much as so many entries


def alpha_from(alpha: float | None, mu: float | None) -> float:
    """α = 1 / (1 + μ), or 0.9 where neither is given."""
    if mu is None:
        return check_alpha(Equation.alpha if alpha is None else alpha)
    if alpha is not None:
        raise DdmlError("Give alpha or mu, not both: alpha = 1 / (1 + mu).")
    if not 0 < mu < np.inf:
        raise DdmlError(f"mu must be positive, but is {mu}.")
    return 1 / (1 + mu)


def weights_of(matrix: sparray) -> csr_array:
    """The matrix as float64 CSR, which must be square with finite weights that are not negative."""
    graph = csr_array(matrix, dtype=np.float64)
    if graph.shape != (graph.shape[0], graph.shape[0]) or not graph.shape[0]:
        raise DdmlError(f"A graph's matrix must be square and not empty, but has shape {graph.shape}.")
    if graph.nnz and not 0 <= graph.data.min() <= graph.data.max() < np.inf:
        raise DdmlError("A graph's weights must be finite and not negative.")
    return graph


def undirected_weights_of(matrix: sparray) -> csr_array:
    graph = weights_of(matrix)
    # Two products with a random vector find asymmetry far sooner than a transposition would.
    probe = np.random.default_rng(0).random(graph.shape[0])
    if not np.allclose(graph @ probe, probe @ graph, rtol=1e-9, atol=0):
        raise DdmlError("The graph's matrix must be symmetric. For directed links A, pass A.maximum(A.T).")
    return graph


def diffuse(
    graph: sparray, y: np.ndarray, alpha: float | None = None, *, mu: float | None = None, **options: Any
) -> np.ndarray:
    """f = (1 − α)(I − αS)⁻¹y with S = D^-½ W D^-½, equation 2.14 of Zhou and Schölkopf.

    `graph` is a symmetric W of shape (n, n), and `y` has shape (n,) or (n, columns). The options are `solver`,
    `tolerance` and `max_sweeps`, as in `Equation`.

    >>> diffuse(np.array([[0, 1], [1, 0]]), np.array([1, 0]), alpha=0.5).round(3).tolist()
    [0.667, 0.333]
    """
    links = _compact(undirected_weights_of(graph))
    return _solve(links, links.row_sums(), y, Equation(alpha_from(alpha, mu), **options))


def pagerank(graph: sparray, y: np.ndarray | None = None, alpha: float = 0.85, **options: Any) -> np.ndarray:
    """Where a walk rests that follows a link of A with probability α, and otherwise restarts in proportion to y.

    It also restarts from pages without out-links, so each column sums to 1. Without `y`, it restarts anywhere.

    >>> pagerank(np.array([[0, 1], [0, 0]]), alpha=0.5).round(3).tolist()
    [0.4, 0.6]
    """
    links = _compact(weights_of(graph))
    y = np.ones(links.n_rows) if y is None else np.asarray(y, np.float64)
    if not ((y >= 0).all() and y.any(axis=0).all()):
        raise DdmlError("PageRank's restart weights must not be negative, and each column needs a positive one.")
    equation, y = Equation(alpha, "pagerank", **options), y / y.max(axis=0)
    return _solve(transpose(links, links.n_rows), links.row_sums(), y / y.sum(axis=0), equation)


def _compact(matrix: csr_array) -> Csr:
    links = Csr(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)
    return links._replace(weights=links.weights[:0]) if (links.weights == 1).all() else links


def _solve(links: Csr, degrees: np.ndarray, y: np.ndarray, equation: Equation) -> np.ndarray:
    y = np.asarray(y, np.float64)
    if y.ndim not in (1, 2) or len(y) != links.n_rows or not np.isfinite(y).all():
        raise DdmlError(f"y must be finite, with a row for each of the {links.n_rows} nodes; its shape is {y.shape}.")
    sources, parts = y.reshape(len(y), -1), _cut(links, degrees, equation)
    scores, exponents = np.empty(sources.shape), exponents_of(np.maximum(sources.max(axis=0), -sources.min(axis=0)))

    def solve_batch(columns: slice) -> None:
        def receive(part: Solution) -> None:
            scores[part.rows.pages, columns] = np.ldexp(part.scores(), exponents[columns])

        def scaled(rows: Rows) -> np.ndarray:
            return np.ldexp(sources[rows.pages, columns], -exponents[columns], order="C")

        vectors = MemoryVectors(parts, scaled, len(exponents[columns]), partial(_map_with, pool))
        vectors.deliver(iterate(vectors, equation), receive)

    with threadpool_limits(1, user_api="blas"), ThreadPoolExecutor(len(parts)) as pool:
        for first in range(0, sources.shape[1], WIDEST_BATCH):
            solve_batch(slice(first, first + WIDEST_BATCH))
    return scores.reshape(y.shape)


def _map_with(pool: Executor, task: Callable[[Rows], np.ndarray], parts: Sequence[Rows]) -> list[np.ndarray]:
    """As `pool.map`, but this thread works too. Woken for each result, it would take a third of a short sweep."""
    others = pool.map(task, parts[1:])
    return [task(parts[0]), *others]


def _cut(links: Csr, degrees: np.ndarray, equation: Equation) -> list[Rows]:
    """Parts of equal work, at most one for each core."""
    work = links.indptr + _ENTRIES_A_ROW * np.arange(len(links.indptr))
    n_parts = min(1 + work[-1] // _PART_ENTRIES, os.process_cpu_count() or 1)
    cuts = np.searchsorted(work, np.arange(1, n_parts) * work[-1] // n_parts)
    return [
        Rows(first, [Csr(links.indptr[first : stop + 1], links.indices, links.weights)], degrees[first:stop], equation)
        for first, stop in pairwise(np.unique([0, *cuts, links.n_rows]).tolist())
    ]
