"""The model: F(A) = Σ_{ij∈A} xᵢᵀMxⱼ + Σᵢ Σ_{c≤out(i)} s_c·zᵢ + Σⱼ Σ_{c≤in(j)} t_c·zⱼ.

Since traits z are never negative, s_{c+1} ≤ s_c makes the degree preference concave for every node there will ever be.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.vectors import row_products


class Marginals(NamedTuple):
    """What each node gains from its c-th link: `head[:, c - 1]` up to c = C, then `head[:, -1] - slope·log(c / C)`."""

    head: np.ndarray  # (nodes, C)
    slope: np.ndarray  # (nodes,)

    def at(self, degrees: np.ndarray) -> np.ndarray:
        """The marginals of every node (rows) at each of `degrees` (columns), counted from 1.

        >>> Marginals(np.array([[3.0, 2.0]]), np.array([1.0])).at(np.array([1, 2, 4])).round(2).tolist()
        [[3.0, 2.0, 1.31]]
        """
        width = self.head.shape[1]
        beyond = np.log(np.maximum(degrees / width, 1))
        return self.head[:, np.minimum(degrees, width) - 1] - np.outer(self.slope, beyond)


class Preference(NamedTuple):
    """S or T: s_c = `steps[c - 1]` up to c = C, then `steps[-1] - decay·log(c / C)`, so every degree has one."""

    steps: np.ndarray  # (C, Z)
    decay: np.ndarray  # (Z,), never negative

    @classmethod
    def flat(cls, n_traits: int) -> Preference:
        return cls(np.zeros((1, n_traits)), np.zeros(n_traits))

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray], side: str) -> Preference:
        return cls(arrays[f"{side}_steps"], arrays[f"{side}_decay"])

    def arrays(self, side: str) -> dict[str, np.ndarray]:
        return {f"{side}_steps": self.steps, f"{side}_decay": self.decay}

    def marginals(self, traits: np.ndarray) -> Marginals:
        return Marginals(traits @ self.steps.T, traits @ self.decay)

    def shifted(self, level: float, decay: float) -> Preference:
        """This preference with `level - decay·log c` added for every node, through the constant trait."""
        steps, tail = self.steps.copy(), self.decay.copy()
        steps[:, -1] += level - decay * np.log(np.arange(1, len(steps) + 1))
        tail[-1] += decay
        return Preference(steps, tail)


class Parameters(NamedTuple):
    metric: np.ndarray  # M, (D, D)
    outgoing: Preference  # S
    incoming: Preference  # T

    @classmethod
    def mean(cls, many: Sequence[Parameters]) -> Parameters:
        arrays = [each.arrays() for each in many]
        return cls.from_arrays({name: np.mean([each[name] for each in arrays], axis=0) for name in arrays[0]})

    def similarity(self, nodes: Nodes, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """xᵢᵀMxⱼ for each pair (src, dst), of shape (pairs,). M need not be symmetric.

        >>> model = Parameters(np.array([[0.0, 2.0], [0.0, 0.0]]), Preference.flat(1), Preference.flat(1))
        >>> nodes = Nodes(np.eye(2, dtype=np.float32), np.ones((2, 1), np.float32))
        >>> model.similarity(nodes, np.array([0, 1]), np.array([1, 0])).tolist()
        [2.0, 0.0]
        """
        return row_products(nodes.points @ self.metric.astype(np.float32), nodes.points, src, dst).astype(np.float64)

    def marginals(self, nodes: Nodes) -> tuple[Marginals, Marginals]:
        return self.outgoing.marginals(nodes.traits), self.incoming.marginals(nodes.traits)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"metric": self.metric, **self.outgoing.arrays("out"), **self.incoming.arrays("in")}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Parameters:
        return cls(arrays["metric"], Preference.of(arrays, "out"), Preference.of(arrays, "in"))


def nearest_psd(metric: np.ndarray) -> np.ndarray:
    """The projection onto the cone of positive semidefinite matrices, in the Frobenius norm.

    V max(Λ, 0) Vᵀ, of shape (D, D), where (M + Mᵀ) / 2 = V Λ Vᵀ.

    >>> nearest_psd(np.diag([2.0, -3.0])).tolist()
    [[2.0, 0.0], [0.0, 0.0]]
    """
    values, vectors = np.linalg.eigh((metric + metric.T) / 2)
    return (vectors * np.maximum(values, 0)) @ vectors.T
