"""How a vector becomes a node: a *point* x for the metric, and *traits* z ≥ 0, ending in 1, for the degree terms."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.ddml.graphs import owners
from ddml_spark.kernels.vectors import unit_rows

_NEARLY_BLANK = 0.02  # of the typical length; keeps the logarithms of an empty page finite
# What all of a graph's pages share says little about which of them link, so this much of it is taken away.
_SHARED = 0.6
_POINT_LENGTH = 0.7  # offsets the wider angles that this leaves
_NODES_AT_ONCE = 10_000  # describing them takes several copies of their vectors


class Nodes(NamedTuple):
    points: np.ndarray  # (nodes, D) float32
    traits: np.ndarray  # (nodes, Z) float32

    def take(self, rows: np.ndarray | slice) -> Nodes:
        return Nodes(self.points[rows], self.traits[rows])


@dataclass(frozen=True)
class Encoding:
    """It is fixed in training, so that a vector means the same in any later corpus.

    Plain vectors are only divided by `scale`, and their traits are their positive and negative parts. `topics` are
    amounts: a point keeps only their proportions, and traits say how a page stands out in its graph.
    """

    topics: bool
    signed: bool
    scale: float

    @classmethod
    def fit(cls, vectors: np.ndarray, topics: bool) -> Encoding:
        typical_length = float(np.sqrt(np.square(vectors, dtype=np.float64).sum(axis=1).mean()))
        return cls(topics, bool((vectors < 0).any()), typical_length or 1.0)

    def nodes(self, vectors: np.ndarray, bounds: np.ndarray) -> Nodes:
        """The nodes of the graphs whose rows of `vectors` are `bounds[g]:bounds[g + 1]`. No graph may be empty.

        For plain `vectors` v of shape (nodes, D), x = v / scale, and z = (x⁺, x⁻, 1), or (x⁺, 1) if not `signed`.

        >>> points, traits = Encoding(topics=False, signed=True, scale=2).nodes(np.array([[2, -4]]), np.array([0, 1]))
        >>> points.tolist(), traits.tolist()
        ([[1.0, -2.0]], [[1.0, 0.0, 0.0, 2.0, 1.0]])
        """
        one = self._nodes(vectors[:1], np.array([0, 1]))
        points, traits = (np.empty((len(vectors), each.shape[1]), np.float32) for each in one)
        firsts = np.flatnonzero(np.diff(bounds[:-1] // _NODES_AT_ONCE, prepend=-1)).tolist()
        for first, stop in pairwise([*firsts, len(bounds) - 1]):
            rows = slice(bounds[first], bounds[stop])
            points[rows], traits[rows] = self._nodes(vectors[rows], bounds[first : stop + 1] - rows.start)
        return Nodes(points, traits)

    def _nodes(self, vectors: np.ndarray, bounds: np.ndarray) -> Nodes:
        points = np.ascontiguousarray(vectors / self.scale, dtype=np.float32)
        if self.topics:
            points, traits = _describe_topics(points, bounds)
        else:
            traits = np.hstack([points, -points]) if self.signed else points
        return Nodes(points, np.hstack([np.maximum(traits, 0), np.ones((len(points), 1))], dtype=np.float32))


def _describe_topics(amounts: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Long pages, and those typical of their category, have more links.

    Each trait is taken relative to the graph's mean, since topics fit unseen categories less well than the ones that
    they were made from. The factors give the traits a like spread.
    """

    def graph_mean(columns: np.ndarray) -> np.ndarray:
        return (np.add.reduceat(columns, bounds[:-1]) / np.diff(bounds).astype(np.float32)[:, None])[owners(bounds)]

    points = unit_rows(np.sign(amounts) * np.sqrt(np.abs(amounts)))  # inner products are Hellinger affinities
    length = np.linalg.norm(amounts, axis=1)
    typicality = (points * unit_rows(graph_mean(points))).sum(axis=1)
    on_topic = np.maximum((amounts * unit_rows(graph_mean(unit_rows(amounts)))).sum(axis=1), 0)
    amounts_in_logs = np.log(np.stack([length, on_topic], axis=1) + _NEARLY_BLANK)
    traits = np.hstack([points / 2, 3 * typicality[:, None], amounts_in_logs / 2])
    return _POINT_LENGTH * unit_rows(points - _SHARED * graph_mean(points)), 1 + traits - graph_mean(traits)
