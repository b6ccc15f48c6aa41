"""Deciding how many links to predict, and how likely each is.

Swaps keep the number of links, so they cannot learn it. Every learner therefore ends with the same rule: adjust its
degree preferences for the F1 of exact prediction on the training graphs. A baseline has only a threshold to adjust.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Graphs, Pairs, owners
from ddml_spark.kernels.ddml.parameters import Parameters, Preference
from ddml_spark.kernels.ddml.prediction import Prediction, predict
from ddml_spark.kernels.logistic import fit_logistic, sigmoid

_FULL_WEIGHT = 30  # a graph of fewer nodes than this counts for less in the mean F1
_USUAL_SLOPES = 0.7, 0.3  # out and in; these and the strides are in standard deviations of the scores
_STRIDES = 0.3, 0.1, 0.03
_BEST_SHARE = 3  # the very best pairs number at least a third of the links
_WORTHWHILE = 5e-4


class LabelledPairs(NamedTuple):
    """Pairs of known graphs."""

    pairs: Pairs
    labels: np.ndarray  # (pairs,) bool
    graph: np.ndarray  # (pairs,)
    links: np.ndarray  # (graphs,) the number of true links, whether or not they are among the pairs
    weights: np.ndarray  # (graphs,) in the mean F1

    @classmethod
    def of(cls, graphs: Graphs, pairs: Pairs) -> LabelledPairs:
        graph = owners(graphs.bounds)[pairs.src]
        return cls(pairs, graphs.has(pairs), graph, graphs.link_counts, np.minimum(graphs.sizes, _FULL_WEIGHT))

    def f1(self, linked: np.ndarray, smoothing: float = 1.0) -> float:
        """The mean over graphs. With smoothing, a graph without links rewards predicting none."""
        graph, size = self.graph[linked], len(self.links)
        right, predicted = np.bincount(graph, self.labels[linked], size), np.bincount(graph, minlength=size)
        return float(np.average((2 * right + smoothing) / (self.links + predicted + smoothing), weights=self.weights))


class Decision(NamedTuple):
    """All that turns pair weights into a predicted graph and probabilities."""

    outgoing: Preference
    incoming: Preference
    odds: np.ndarray  # (slope, intercept, ceiling): a probability is σ(slope·gain + intercept), up to the ceiling

    def predict(self, nodes: Nodes, pairs: Pairs, weights: np.ndarray, near: Prediction | None = None) -> Prediction:
        outgoing, incoming = self.outgoing.marginals(nodes.traits), self.incoming.marginals(nodes.traits)
        return predict(pairs, weights, outgoing, incoming, near=near)

    def probabilities(self, gains: np.ndarray) -> np.ndarray:
        slope, intercept, ceiling = self.odds
        chances = sigmoid(slope * gains + intercept)
        return np.minimum(chances, ceiling + (chances - ceiling) / 100)  # nearly flat, but still in order

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self.outgoing.arrays("out"), **self.incoming.arrays("in"), "odds": self.odds}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Decision:
        return cls(Preference.of(arrays, "out"), Preference.of(arrays, "in"), arrays["odds"])


def calibrate(
    parameters: Parameters, nodes: Nodes, examples: LabelledPairs, weights: np.ndarray, *, degrees: bool
) -> tuple[Decision, float]:
    """The decision with the best F1 on `examples`, whose pairs have `weights`, and that F1.

    It adds one level to every marginal and, with `degrees`, a slope -β·log c to each of S and T. `weights` has shape
    (pairs,).

    >>> from ddml_spark.kernels.ddml.graphs import all_pairs
    >>> pairs, flat = all_pairs(np.array([0, 3])), Preference.flat(1)
    >>> examples = LabelledPairs.of(Graphs.of(np.array([3]), pairs.take(slice(2))), pairs)
    >>> nodes, weights = Nodes(*np.ones((2, 3, 1), np.float32)), np.array([9.0, 8, 5, 4, 3, 2])
    >>> decision, f1 = calibrate(Parameters(np.eye(1), flat, flat), nodes, examples, weights, degrees=False)
    >>> decision.predict(nodes, pairs, weights).linked.tolist(), f1
    ([True, True, False, False, False, False], 1.0)
    """
    pairs, labels = examples.pairs, examples.labels
    sides = parameters.outgoing, parameters.incoming
    # Turning about the typical degree lets a slope change without changing the number of links much.
    pivots = [_typical_degree(ends[labels]) for ends in pairs]
    scores = weights.copy()
    for side, pivot, ends in zip(sides, pivots, pairs, strict=True):
        scores += side.marginals(nodes.traits).at(np.array([pivot]))[ends, 0]
    unit = float(scores.std()) or 1.0
    estimate = Prediction(labels, *np.zeros((2, len(nodes.traits))))

    def decision_at(point: np.ndarray) -> Decision:
        level, *slopes = point * unit
        outgoing, incoming = (
            side.shifted(level / 2 + slope * np.log(pivot), slope)
            for side, slope, pivot in zip(sides, slopes, pivots, strict=True)
        )
        return Decision(outgoing, incoming, np.empty(0))

    def f1_at(point: np.ndarray) -> float:
        nonlocal estimate
        estimate = decision_at(point).predict(nodes, pairs, weights, near=estimate)
        return examples.f1(estimate.linked)

    level = -_best_threshold(scores, examples) / unit
    starts = np.array([[level, 0, 0], [0, 0, 0], [level, *_USUAL_SLOPES]][: 3 if degrees else 2])
    # Estimates mislead where many pairs tie, so the climb's end must beat the plain threshold exactly.
    decisions = [decision_at(point) for point in (starts[0], _climb(f1_at, starts, axes=3 if degrees else 1))]
    decision, prediction = max(
        ((each, each.predict(nodes, pairs, weights)) for each in decisions),
        key=lambda found: examples.f1(found[1].linked),
    )
    gains = prediction.gains(pairs, weights)
    odds = np.append(fit_odds(gains, labels), _ceiling(gains, labels))
    return decision._replace(odds=odds), examples.f1(prediction.linked)


def _typical_degree(ends: np.ndarray) -> int:
    """The degree of the middle link's end."""
    return int(np.median(np.bincount(ends)[ends])) if len(ends) else 1


def _best_threshold(scores: np.ndarray, examples: LabelledPairs) -> float:
    """Midway between the last pair worth linking and the next, which leaves room for error where scores have a gap."""
    shares = np.minimum(examples.labels.mean() * np.geomspace(0.25, 8, 32), 1)
    thresholds = np.quantile(scores, 1 - shares, method="lower")
    lowest_linked = max(thresholds, key=lambda threshold: examples.f1(scores >= threshold))
    highest_unlinked = scores.max(where=scores < lowest_linked, initial=lowest_linked - scores.std() - 1e-3)
    return float(lowest_linked + highest_unlinked) / 2


def _climb(value_at: Callable[[np.ndarray], float], starts: np.ndarray, axes: int) -> np.ndarray:
    """Compass search from the best start, along the first `axes` axes. Only the first coordinate may be negative."""
    values = [value_at(start) for start in starts]
    point, best = starts[np.argmax(values)], max(values)
    for stride, axis in product(_STRIDES, range(axes)):
        for step in np.outer([stride, -stride], np.eye(len(point))[axis]):
            before = best
            while (point + step)[1:].min() >= 0 and (value := value_at(point + step)) > best + _WORTHWHILE:
                point, best = point + step, value
            if best > before:
                break
    return point


def fit_odds(gains: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Platt scaling: the (a, b) for which σ(a·gain + b) best fits the labels. Both arrays have shape (pairs,).

    His softened targets keep it finite where the gains separate the labels.

    >>> sigmoid(fit_odds(np.array([-1.0, 1.0]), np.array([False, True])).sum()).round(2).item()
    0.67
    """
    positives = labels.sum()
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (len(labels) - positives + 2))
    unit = float(gains.std()) or 1.0
    start = np.array([0, np.log(targets.mean() / (1 - targets.mean()))])
    return fit_logistic(np.column_stack([gains / unit, np.ones(len(gains))]), targets, start, 1e-9) / [unit, 1]


def _ceiling(gains: np.ndarray, labels: np.ndarray) -> float:
    """How often the very best pairs are links. A logistic curve would promise more than that where links are noisy."""
    precisions = (np.cumsum(labels[np.argsort(-gains)]) + 1) / (np.arange(len(labels)) + 3)
    return float(precisions[labels.sum() // _BEST_SHARE :].max())
