"""How well scores and decisions find the true links, for many groups of pairs at once.

`links` is a boolean for each pair, and `groups` numbers the pairs' groups from 0. A figure that is undefined for a
group, such as AUC without a true link, is NaN. Tied scores count as they would on average, in random order.
"""

from typing import NamedTuple

import numpy as np

_THRESHOLDS = 200
_CALIBRATION_BINS = 10


class Curve(NamedTuple):
    x: np.ndarray
    y: np.ndarray

    def thinned(self, points: int) -> Curve:
        """At most so many points, evenly spaced along the line."""
        distance = np.cumsum(np.hypot(np.diff(self.x, prepend=self.x[0]), np.diff(self.y, prepend=self.y[0])))
        kept = np.unique(np.searchsorted(distance, np.linspace(0, distance[-1], points)))
        return Curve(self.x[kept], self.y[kept])


def places_of(scores: np.ndarray) -> np.ndarray:
    """0 for the highest score, 1 for the next, and so on. Only the order matters from here on.

    >>> places_of(np.array([0.2, 0.9, 0.2, -1])).tolist()
    [1, 0, 1, 2]
    """
    distinct, places = np.unique(scores, return_inverse=True)
    return len(distinct) - 1 - places


class Ranking:
    """Each group's pairs from best to worst, as runs of equal score.

    The arguments have shape (pairs,), and each figure (groups,). Here the links come first and third of four:

    >>> ranking = Ranking(np.arange(4), np.array([True, False, True, False]), np.zeros(4, int))
    >>> [round(float(each[0]), 3) for each in (ranking.auc(), ranking.average_precision(), ranking.mrr())]
    [0.75, 0.833, 0.75]
    >>> ranking.hits_at(1).tolist(), ranking.links_in_best(3).tolist()
    ([0.5], [2.0])
    """

    def __init__(self, places: np.ndarray, links: np.ndarray, groups: np.ndarray) -> None:
        keys = np.sort(groups.astype(np.int64) << 32 | places << 1 | links)
        starts = np.flatnonzero(np.diff(keys >> 1, prepend=-1))
        self.groups = keys[starts] >> 32
        self.sizes, self.hits = np.diff(starts, append=len(keys)), np.add.reduceat(keys & 1, starts)
        self.n_pairs, self.n_links = self._by_group(self.sizes), self._by_group(self.hits)
        # Counted from the top of the group to the end of the run.
        self.seen = np.cumsum(self.sizes) - (np.cumsum(self.n_pairs) - self.n_pairs)[self.groups]
        self.found = np.cumsum(self.hits) - (np.cumsum(self.n_links) - self.n_links)[self.groups]

    def auc(self) -> np.ndarray:
        """The chance that a true link scores above a false one."""
        wins = self._by_group((self.sizes - self.hits) * (self.found - self.hits / 2))
        return ratio(wins, self.n_links * (self.n_pairs - self.n_links))

    def average_precision(self) -> np.ndarray:
        """The mean, over true links, of the precision among all pairs that score at least as high."""
        return ratio(self._by_group(self.hits * self.found / self.seen), self.n_links)

    def mrr(self) -> np.ndarray:
        """The mean, over true links, of 1 / rank. A link is ranked against the false pairs alone, as in OGB.

        Below a false pairs and tied with t, its rank is any of a + 1, …, a + t + 1. With the harmonic numbers H, the
        mean of 1 / rank is then (H(a + t + 1) − H(a)) / (t + 1).
        """
        above, tied = self._false_pairs()
        first, last = above.astype(np.int64), (above + tied + 1).astype(np.int64)
        harmonic = np.append(0, np.cumsum(1 / np.arange(1, last.max(initial=0) + 1)))
        return self._over_links((harmonic[last] - harmonic[first]) / (tied + 1))

    def hits_at(self, k: int) -> np.ndarray:
        """The share of true links whose rank, as in `mrr`, is at most k."""
        above, tied = self._false_pairs()
        return self._over_links(np.clip(k - above, 0, tied + 1) / (tied + 1))

    def links_in_best(self, k: int) -> np.ndarray:
        """The true links among the best k pairs."""
        inside = np.clip(k - (self.seen - self.sizes), 0, self.sizes)
        return self._by_group(self.hits * inside / self.sizes)

    def roc(self) -> Curve:
        """False and true positive rates, for a ranking of one group."""
        false = (self.seen - self.found) / max(self.n_pairs[0] - self.n_links[0], 1)
        return Curve(np.append(0, false), np.append(0, self.found / self.n_links[0]))

    def precision_recall(self) -> Curve:
        """Recall and precision, for a ranking of one group."""
        recall, precision = (self.found / self.n_links[0])[self.hits > 0], (self.found / self.seen)[self.hits > 0]
        return Curve(np.append(0, recall), np.append(precision[0], precision))

    def _false_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """For each run that holds a true link, the false pairs above it and those in it."""
        runs = np.flatnonzero(self.hits)
        tied = self.sizes[runs] - self.hits[runs]
        return self.seen[runs] - self.found[runs] - tied, tied

    def _over_links(self, values: np.ndarray) -> np.ndarray:
        runs = np.flatnonzero(self.hits)
        return ratio(np.bincount(self.groups[runs], self.hits[runs] * values, len(self.n_links)), self.n_links)

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.groups, values)


def f1(predicted: np.ndarray, links: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """2 |predicted ∩ links| / (|predicted| + |links|), of shape (groups,), from booleans of shape (pairs,).

    >>> f1(np.array([True, True, True]), np.array([True, False, False]), np.zeros(3, int)).tolist()
    [0.5]
    """
    return ratio(2 * np.bincount(groups, predicted & links), np.bincount(groups, predicted.astype(int) + links))


def best_cut(places: np.ndarray, links: np.ndarray, groups: np.ndarray) -> int:
    """The last place to call a link, for the highest mean F1 over the groups that have links.

    >>> best_cut(np.arange(6), np.array([1, 1, 0, 0, 0, 1], bool), np.zeros(6, int))
    1
    """
    cuts = np.unique(np.quantile(places[links], np.linspace(0, 1, _THRESHOLDS), method="nearest"))
    shape = (groups.max() + 1, len(cuts) + 1)
    cells = np.ravel_multi_index((groups, np.searchsorted(cuts, places)), shape)
    called, found = (
        np.bincount(each, minlength=np.prod(shape)).reshape(shape).cumsum(1) for each in (cells, cells[links])
    )
    scores = ratio(2 * found, called + found[:, -1:])[found[:, -1] > 0, :-1]
    return int(cuts[scores.mean(axis=0).argmax()])


def cross_fitted_decisions(places: np.ndarray, links: np.ndarray, groups: np.ndarray, half: np.ndarray) -> np.ndarray:
    """Decisions for a method that gives only scores. Each half of the pairs is cut where the other half does best."""
    predicted = np.zeros(len(places), np.bool_)
    for judged in (half, ~half):
        if links[~judged].any():
            predicted[judged] = places[judged] <= best_cut(places[~judged], links[~judged], groups[~judged])
    return predicted


def calibration(probabilities: np.ndarray, links: np.ndarray) -> tuple[Curve, float]:
    """Mean probability against the share of true links, in ten bins; and the mean gap between them.

    The gap is Σ_bins |Σ p − Σ link| / pairs. It leaves out pairs below 0.1, which are nearly all pairs and would hide
    any fault.

    >>> calibration(np.array([0.75, 0.75, 0.01]), np.array([True, False, False]))[1]
    0.25
    """
    bins = np.minimum(probabilities * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.int64)
    sizes, expected, true = (np.bincount(bins, weights, _CALIBRATION_BINS) for weights in (None, probabilities, links))
    gap = ratio(np.abs(expected - true)[1:].sum(), sizes[1:].sum())
    return Curve(ratio(expected, sizes)[sizes > 0], ratio(true, sizes)[sizes > 0]), float(gap)


def ratio(above: np.ndarray, below: np.ndarray | np.number) -> np.ndarray:
    """NaN where `below` is 0."""
    return above / np.where(below == 0, np.nan, below)
