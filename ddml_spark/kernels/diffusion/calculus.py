"""The discrete calculus of Zhou and Schölkopf, section 2. `graph` is a symmetric W, and `f` has a value for each node.

An isolated node has no edges, so its variation is 0. Its row of S is zero, so the Laplacian leaves its value alone.
"""

import numpy as np
lazy from scipy.sparse import csr_array, diags_array, eye_array, sparray

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.diffusion.matrices import alpha_from, undirected_weights_of


def edge_derivative(graph: sparray, f: np.ndarray) -> csr_array:
    """Entry (u, v) is √(w(u, v) / d(u)) f(u) − √(w(u, v) / d(v)) f(v), equation 2.5.

    >>> edge_derivative(np.array([[0, 1], [1, 0]]), np.array([3, 1])).toarray().tolist()
    [[0.0, 2.0], [-2.0, 0.0]]
    """
    edges = undirected_weights_of(graph).tocoo(copy=True)
    scaled = _on_nodes(f, edges.shape[0]) * _inverse_roots(edges)
    edges.data = np.sqrt(edges.data) * (scaled[edges.row] - scaled[edges.col])
    return edges.tocsr()


def local_variation(graph: sparray, f: np.ndarray) -> np.ndarray:
    """‖∇ᵥf‖ at each node: the length of the vector of its edges' derivatives, equation 2.7."""
    return np.sqrt(edge_derivative(graph, f).power(2).sum(axis=1))


def smoothness(graph: sparray, f: np.ndarray) -> float:
    """S(f) = ½ Σᵥ ‖∇ᵥf‖², equation 2.8. Without isolated nodes, it equals fᵀΔf."""
    return float(np.square(local_variation(graph, f)).sum() / 2)


def laplacian(graph: sparray) -> csr_array:
    """Δ = I − D^-½ W D^-½, equation 2.13."""
    weights = undirected_weights_of(graph)
    scale = diags_array(_inverse_roots(weights))
    return (eye_array(weights.shape[0]) - scale @ weights @ scale).tocsr()


def objective(
    graph: sparray, f: np.ndarray, y: np.ndarray, alpha: float | None = None, *, mu: float | None = None
) -> float:
    """½ fᵀΔf + ½ μ ‖f − y‖² with μ = 1 / α − 1, which `diffuse` minimises.

    Equation 2.9 lacks the first half, without which its minimum would not be at α = 1 / (1 + μ).
    """
    delta = laplacian(graph)
    f, y = _on_nodes(f, delta.shape[0]), _on_nodes(y, delta.shape[0])
    return float(f @ (delta @ f) + (1 / alpha_from(alpha, mu) - 1) * np.square(f - y).sum()) / 2


def _inverse_roots(weights: sparray) -> np.ndarray:
    roots = np.sqrt(weights.sum(axis=1))
    return np.divide(1, roots, out=np.zeros_like(roots), where=roots > 0)


def _on_nodes(values: np.ndarray, n_nodes: int) -> np.ndarray:
    if np.shape(values) != (n_nodes,):
        raise DdmlError(f"A function on this graph has shape ({n_nodes},), not {np.shape(values)}.")
    return np.asarray(values, np.float64)
