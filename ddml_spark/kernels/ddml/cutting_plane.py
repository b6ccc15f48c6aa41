"""The two halves of the paper's Algorithm 1, a one-slack structural SVM.

F is linear in θ = (M, S, T): F(A) = θ·ψ(A). The oracle finds the false graphs Ã that most violate
θ·(ψ(A) - ψ(Ã)) ≥ Δ(A, Ã) - ξ, and the quadratic programme minimises ½‖θ‖² + Cξ under the constraints found so far.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import clarabel
import numpy as np
import scipy.sparse as sp

from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Graphs, Pairs, owners
from ddml_spark.kernels.ddml.parameters import Parameters, Preference
from ddml_spark.kernels.ddml.prediction import predict


@dataclass(frozen=True)
class ParameterLayout:
    """Which entries of M, S and T a learner is free to set, as one vector θ.

    S and T have a row for each degree up to `degrees`, and higher degrees share the last. With `degrees` 0 there is
    only a threshold, kept in S's constant trait.
    """

    dimensions: int
    traits: int
    degrees: int
    diagonal: bool = False

    @cached_property
    def free(self) -> np.ndarray:
        metric = np.eye(self.dimensions) if self.diagonal else np.ones((self.dimensions, self.dimensions))
        sides = np.full((2, max(self.degrees, 1), self.traits), self.degrees > 0)
        sides[0, 0, -1] = True
        return np.concatenate([metric.ravel() > 0, sides.ravel()])

    def centre(self, strength: float) -> np.ndarray:
        """θ for M = strength·I, with the level that links two points of unit length if their cosine is over ¾."""
        sides = np.zeros((2, max(self.degrees, 1), self.traits))
        sides[0, :, -1] = -0.75 * strength
        return np.append(strength * np.eye(self.dimensions), sides)[self.free]

    def parameters(self, theta: np.ndarray) -> Parameters:
        entries = np.zeros(len(self.free))
        entries[self.free] = theta
        metric, sides = np.split(entries, [self.dimensions**2])
        outgoing, incoming = (Preference(steps, np.zeros(self.traits)) for steps in sides.reshape(2, -1, self.traits))
        return Parameters(metric.reshape(self.dimensions, -1), outgoing, incoming)

    def statistics(self, nodes: Nodes, links: Pairs, weights: np.ndarray) -> np.ndarray:
        """ψ of the graphs that `links` form, each node's part multiplied by its graph's weight."""
        n, rows = len(weights), max(self.degrees, 1)
        parts = [nodes.points.T @ (sp.csr_array((weights[links.src], links), shape=(n, n)) @ nodes.points)]
        for ends in links:
            reached = np.maximum(np.bincount(ends, minlength=n) - np.arange(rows)[:, None], 0)
            reached[:-1] = np.minimum(reached[:-1], 1)
            parts.append((reached * weights) @ nodes.traits)
        return np.concatenate([part.ravel() for part in parts])[self.free]

    def concavity(self) -> sp.csr_array:
        """The matrix G for which Gθ ≤ 0 says that s_{c+1} ≤ s_c and t_{c+1} ≤ t_c."""
        width = int(self.free.sum())
        if self.degrees < 2:
            return sp.csr_array((0, width))
        places = np.arange(width - 2 * self.degrees * self.traits, width).reshape(2, self.degrees, self.traits)
        identity = sp.eye_array(width, format="csr")
        return identity[places[:, 1:].ravel()] - identity[places[:, :-1].ravel()]


class Loss(NamedTuple):
    """For each graph, what one wrong pair adds to Δ, and the graph's weight in the constraint."""

    cost: np.ndarray
    weight: np.ndarray


def worst_constraint(
    layout: ParameterLayout, parameters: Parameters, nodes: Nodes, graphs: Graphs, pairs: Pairs, loss: Loss
) -> np.ndarray:
    """(ψ(A) - ψ(Ã), Δ) as one vector, summed over the graphs, for the Ã ⊆ `pairs` that maximises F + Δ."""
    cost, weight = (column[owners(graphs.bounds)] for column in loss)
    true = graphs.has(pairs)
    augmented = parameters.similarity(nodes, *pairs) + np.where(true, -1, 1) * cost[pairs.src]
    false = predict(pairs, augmented, *parameters.marginals(nodes)).linked
    psi_true, psi_false = (layout.statistics(nodes, pairs.take(linked), weight) for linked in (true, false))
    return np.append(psi_true - psi_false, (cost * weight)[pairs.src[true != false]].sum())


class Solution(NamedTuple):
    theta: np.ndarray
    slack: float
    binding: np.ndarray  # for each constraint, whether it holds the solution in place


def solve(constraints: np.ndarray, penalty: float, concavity: sp.csr_array | None) -> Solution:
    """Minimise ½‖θ‖² + penalty·ξ subject to ξ ≥ 0 and θ·δψ ≥ Δ - ξ for each row (δψ, Δ) of `constraints`.

    `constraints` has shape (cuts, len(θ) + 1), and `concavity` is a G for which Gθ ≤ 0 must hold too.

    >>> found = solve(np.array([[1.0, 2.0]]), 0.5, None)
    >>> found.theta.round(3).tolist(), round(float(found.slack), 3)
    ([0.5], 1.5)
    """
    count, width = constraints.shape[0], constraints.shape[1] - 1
    cuts = np.vstack([constraints, np.zeros(width + 1)])  # the last says ξ ≥ 0
    blocks = [[sp.csr_array(-cuts[:, :-1]), sp.csr_array(-np.ones((count + 1, 1)))]]
    if concavity is not None and concavity.shape[0]:
        blocks.append([concavity, None])
    matrix = sp.block_array(blocks, format="csc")
    bounds = np.append(-cuts[:, -1], np.zeros(matrix.shape[0] - len(cuts)))
    options = clarabel.DefaultSettings()
    options.verbose, options.max_threads, options.iterative_refinement_enable = False, 1, False
    options.tol_gap_rel = options.tol_gap_abs = options.tol_feas = 1e-6
    quadratic = sp.diags_array(np.append(np.ones(width), 0), format="csc")
    linear = np.append(np.zeros(width), penalty)
    found = clarabel.DefaultSolver(
        quadratic, linear, matrix, bounds, [clarabel.NonnegativeConeT(len(bounds))], options
    ).solve()
    theta = np.array(found.x[:-1])
    return Solution(theta, max(violations(cuts, theta)), np.array(found.z[:count]) > 1e-5 * penalty)


def violations(constraints: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Δ − θ·δψ: the slack that each constraint needs under θ."""
    return constraints[..., -1] - constraints[..., :-1] @ theta
