"""The lazy random walk P = (1 − α) I + α D⁻¹W and the Bayesian reading: sections 3 and 4 of Zhou and Schölkopf.

`graph` is a symmetric W, and nodes are row numbers. Each named node costs one sparse solve. A walk never leaves its
component, so times within one use that component's volume, and times between two are infinite.
"""

from collections.abc import Sequence

import numpy as np
lazy from scipy.sparse import csr_array, diags_array, sparray
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.sparse.linalg import cg

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.diffusion.matrices import alpha_from, diffuse, undirected_weights_of
from ddml_spark.kernels.diffusion.memory import WIDEST_BATCH

Pairs = Sequence[tuple[int, int]] | np.ndarray
_TOLERANCE = 1e-10


def stationary_distribution(graph: sparray) -> np.ndarray:
    """π = d / vol, equation 3.2, whatever α is. A disconnected graph has others too."""
    degrees = undirected_weights_of(graph).sum(axis=1)
    if not degrees.any():
        raise DdmlError("A walk needs a graph with at least one edge.")
    return degrees / degrees.sum()


def hitting_times(graph: sparray, pairs: Pairs, alpha: float | None = None, *, normalised: bool = False) -> np.ndarray:
    """H(u, v), the expected steps from u to v. H(v, v) = 1 / π(v) is the time to return.

    Normalised, it is √(π(u) π(v)) H(u, v), equation 3.6.

    >>> hitting_times(np.array([[0, 1], [1, 0]]), [(0, 1), (0, 0)], alpha=0.25).round(6).tolist()
    [4.0, 2.0]
    """
    weights, moving = undirected_weights_of(graph), alpha_from(alpha, None)
    starts, ends = _nodes(pairs, weights.shape[0]).reshape(-1, 2).T
    _, components = connected_components(weights > 0, directed=False)
    degrees = weights.sum(axis=1)
    shares = np.divide(
        degrees, np.bincount(components, degrees)[components], out=np.ones_like(degrees), where=degrees > 0
    )
    times = np.where(starts == ends, 1 / shares[ends], np.inf)
    joined = (starts != ends) & (components[starts] == components[ends])
    for end in np.unique(ends[joined]):
        others, wanted = np.flatnonzero(components == components[end]), joined & (ends == end)
        others = others[others != end]
        times[wanted] = _steps_to_leave(weights, degrees, others)[np.searchsorted(others, starts[wanted])] / moving
    return times * np.sqrt(shares[starts] * shares[ends]) if normalised else times


def commute_times(graph: sparray, pairs: Pairs, alpha: float | None = None, *, normalised: bool = False) -> np.ndarray:
    """C(u, v) = H(u, v) + H(v, u), and C(u, u) = 1 / π(u). Normalised, it is √(π(u) π(v)) C(u, v)."""
    pairs = np.reshape(pairs, (-1, 2))
    there, back = hitting_times(graph, np.vstack([pairs, pairs[:, ::-1]]), alpha, normalised=normalised).reshape(2, -1)
    return np.where(pairs[:, 0] == pairs[:, 1], there, there + back)


def posterior_variances(
    graph: sparray, nodes: Sequence[int] | np.ndarray, alpha: float | None = None, *, mu: float | None = None
) -> np.ndarray:
    """The variance of f at each node, given y observed with unit variance: the diagonal of (1 − α)(I − αS)⁻¹."""
    weights = undirected_weights_of(graph)
    named, variances = _nodes(nodes, weights.shape[0]), []
    for first in range(0, len(named), WIDEST_BATCH):
        batch = named[first : first + WIDEST_BATCH]
        y = np.arange(weights.shape[0])[:, None] == batch
        variances += diffuse(weights, y, alpha, mu=mu)[batch].diagonal().tolist()
    return np.array(variances)


def _steps_to_leave(weights: csr_array, degrees: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The first-step equations of the plain walk, (D − W) h = d on `inside`, which are positive definite."""
    diagonal = degrees[inside]
    system = diags_array(diagonal) - weights[inside][:, inside]
    steps, failed = cg(system, diagonal, rtol=_TOLERANCE, M=diags_array(1 / diagonal))
    if failed:
        raise DdmlError("The hitting times did not converge. The graph's weights span too many orders of magnitude.")
    return steps


def _nodes(given: Pairs | Sequence[int], n_nodes: int) -> np.ndarray:
    nodes = np.asarray(given)
    if nodes.size and not (nodes.dtype.kind in "iu" and 0 <= nodes.min() <= nodes.max() < n_nodes):
        raise DdmlError(f"Nodes are row numbers from 0 to {n_nodes - 1}. `Corpus.require` finds those of page names.")
    return nodes.astype(np.int64)
