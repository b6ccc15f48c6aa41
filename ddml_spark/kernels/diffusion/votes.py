"""From class scores to labels, in memory that does not grow with the number of classes."""

from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import dijkstra

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr

# Scores this close are a tie, which the earlier class wins, in whatever order their sums were taken.
_TIE = 1 + 1e-9
# A page is settled when its own equation holds to this share of its score.
_SETTLED_WITHIN = 0.01


class Votes(NamedTuple):
    """For each page: the leading class or -1, its u, the runner-up's, the sum over classes, and the residuals' sum."""

    label: np.ndarray
    best: np.ndarray
    second: np.ndarray
    total: np.ndarray
    residual: np.ndarray

    def joined(self, later: Votes) -> Votes:
        """The votes over both batches of classes."""
        overtaken = later.best > self.best * _TIE
        second = np.where(overtaken, np.maximum(self.best, later.second), np.maximum(self.second, later.best))
        leaders = np.where(overtaken, later.label, self.label), np.where(overtaken, later.best, self.best)
        return Votes(*leaders, second, self.total + later.total, self.residual + later.residual)

    def settled(self) -> np.ndarray:
        """Elsewhere the scores are below what the solve resolves, or no source reaches the page."""
        return self.residual < _SETTLED_WITHIN * self.total

    def share(self, values: np.ndarray) -> np.ndarray:
        return np.divide(values, self.total, out=np.zeros_like(self.total), where=self.total > 0)


def count_votes(u: np.ndarray, residual: np.ndarray, first_class: int) -> Votes:
    """`u` and `residual` have shape (pages, classes). Negative values are the solver's error, and count as 0."""
    votes = Votes(np.full(len(u), -1, np.int32), *np.zeros((4, len(u))))
    _count(u, residual, first_class, tuple(votes))
    return votes


@compiled
def _count(u: np.ndarray, residual: np.ndarray, first_class: int, votes: tuple) -> None:
    label, best, second, total, residuals = votes
    for page in range(u.shape[0]):
        for column in range(u.shape[1]):
            value = max(u[page, column], 0.0)
            total[page] += value
            residuals[page] += abs(residual[page, column])
            if value > best[page] * _TIE:
                label[page], best[page], second[page] = first_class + column, value, best[page]
            else:
                second[page] = max(second[page], value)


def strongest_origins(far: np.ndarray, links: Csr, near: np.ndarray, strengths: np.ndarray, alpha: float) -> np.ndarray:
    """For each far page, the position in `near` of the settled page whose score reaches it strongest, or -1.

    `links` are the far pages' rows of W. Its columns, `far` and `near` are page ids, the last two sorted. Scores fall
    geometrically with distance, by (1 − √(1 − α²)) / α a link on a chain and faster where links branch. In logarithms,
    which never underflow, that makes it a search for shortest paths.
    """
    n_far, n_near, rows, weights = len(far), len(near), links.entry_rows(), links.entry_weights()
    fall = alpha / (1 + np.sqrt(1 - alpha * alpha))
    costs = -np.log(fall) - np.log(np.clip(2 * weights / np.bincount(rows, weights)[rows], 1e-300, 1))
    places = np.searchsorted(far, links.indices)
    from_near = far[np.minimum(places, n_far - 1)] != links.indices
    places[from_near] = np.searchsorted(near, links.indices[from_near])
    costs[from_near] += np.log(strengths.max()) - np.log(strengths[places[from_near]])
    places[from_near] += n_far
    # Whole numbers add up exactly, so a tie breaks the same way under every plan.
    graph = csr_array((np.ceil(costs * 1e4), (places.astype(np.int32), rows)), shape=(n_far + n_near,) * 2)
    *_, origins = dijkstra(graph, indices=np.arange(n_far, n_far + n_near), min_only=True, return_predecessors=True)
    return np.maximum(origins[:n_far] - n_far, -1)
