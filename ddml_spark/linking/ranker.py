"""The log-odds of a link from its features: a linear term that starts from the signals' priors, and boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.boosting import Trees, fit_trees, from_dump
from ddml_spark.kernels.logistic import fit_logistic, thinning
from ddml_spark.kernels.trees import Forest, forest_of
from ddml_spark.linking.signals import Signal, all_signals
from ddml_spark.store.model import StoredRanker

_FIRST_TREES = 32
_PRIOR_INTERCEPT = -8.0
_PRIOR_STRENGTH, _INTERCEPT_STRENGTH = 4.0, 0.1
_MOST_LINEAR_ROWS = 60_000
_OTHERS_A_LINK, _FEWEST_OTHERS = 2, 15_000  # pairs of no link that the trees see
_FEWEST_FOR_TREES = 50  # links
_LEARNING_RATE, _LINKS_A_LEAF = 0.1, 600
_LINKS_A_TREE, _LINKS_A_TREE_WITH_TEXT = 400, 800  # the priors of mentions are good, so trees have less to add


class Examples(NamedTuple):
    """Pairs to learn from. `offsets` undo the sampling: −log of the chance of keeping such a pair if it is no link."""

    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> Examples:
        return Examples(*(part[chosen] for part in self))


@dataclass(frozen=True)
class Ranker:
    features: tuple[str, ...]
    weights: np.ndarray  # float32, one for each feature and then the intercept
    trees: Trees

    def __reduce__(self) -> tuple:
        return Ranker, (self.features, self.weights, self.trees)

    @classmethod
    def untrained(cls, signals: Sequence[Signal]) -> Ranker:
        priors = {name: signal.prior.get(name, 0.0) for signal in signals for name in signal.features}
        return cls(tuple(priors), np.array([*priors.values(), _PRIOR_INTERCEPT], np.float32), from_dump([]))

    @classmethod
    def fit(cls, signals: Sequence[Signal], examples: Examples, seed: int, most_trees: int) -> Ranker:
        """The rows have the features of `signals`. A corpus with few links stays near the priors."""
        start = cls.untrained(signals)
        linear = [start.features.index(name) for signal in signals for name in signal.prior]
        few = examples.take(slice(None, None, len(examples.labels) // _MOST_LINEAR_ROWS + 1))
        design, weights = np.column_stack([few.rows[:, linear], np.ones(len(few.labels))]), start.weights.copy()
        strengths = np.append(np.full(len(linear), _PRIOR_STRENGTH), _INTERCEPT_STRENGTH)
        options = {"weights": few.weights, "offsets": few.offsets}
        weights[[*linear, -1]] = fit_logistic(design, few.labels, weights[[*linear, -1]], strengths, **options)
        offsets = examples.offsets + cls(start.features, weights, start.trees).log_odds(examples.rows)
        links = float(examples.weights[examples.labels].sum())
        # Few links bear few whole trees. Many short steps take their place, which differ less from seed to seed.
        count = most_trees if links >= _FEWEST_FOR_TREES else 0
        links_a_tree = _LINKS_A_TREE_WITH_TEXT if any("text" in signal.needs for signal in signals) else _LINKS_A_TREE
        rate = min(_LEARNING_RATE, links / links_a_tree / most_trees)
        n_links = int(examples.labels.sum())
        chances = thinning(np.minimum(offsets, 0), n_links + max(_OTHERS_A_LINK * n_links, _FEWEST_OTHERS))
        kept = examples.labels | (np.random.default_rng(seed).random(len(chances)) < chances)
        trees = fit_trees(
            *examples._replace(offsets=offsets - np.log(chances)).take(kept),
            count,
            learning_rate=rate,
            num_leaves=int(np.clip(links / _LINKS_A_LEAF, 8, 40)),
            seed=seed,
        )
        return cls(start.features, weights, trees)

    @classmethod
    def mean(cls, rankers: Sequence[Ranker]) -> Ranker:
        """Their trees take turns, so that the first few still stand for all."""
        trees = Trees(*map(np.concatenate, zip(*(each.trees for each in rankers), strict=True)))
        trees = trees.take(
            np.argsort(np.concatenate([np.arange(len(each.trees.leaves)) for each in rankers]), kind="stable")
        )
        weights = np.mean([each.weights for each in rankers], axis=0)
        return cls(rankers[0].features, weights, trees._replace(leaves=trees.leaves / len(rankers)))

    @classmethod
    def of(cls, stored: StoredRanker) -> Ranker:
        ranker = cls(tuple(stored.features), stored.weights, Trees(stored.columns, stored.thresholds, stored.leaves))
        if unknown := set(ranker.features).difference(*(signal.features for signal in all_signals())):
            raise DdmlError(f"The model reads {min(unknown)!r}, a signal that this release lacks. Upgrade ddml.")
        return ranker

    def stored(self) -> StoredRanker:
        return StoredRanker(list(self.features), self.weights, *self.trees)

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        """float32 (pairs,) for finite rows (pairs, features)."""
        return self.rough(rows) + self.refinement(rows)

    def rough(self, rows: np.ndarray) -> np.ndarray:
        """The linear term and the first few trees, which rank well enough to discard most candidates."""
        total = self._forests[0].sum_leaves(rows) + self.weights[-1]
        for column in self._linear:
            total += self.weights[column] * rows[:, column]
        return total

    def refinement(self, rows: np.ndarray) -> np.ndarray:
        return self._forests[1].sum_leaves(rows)

    @cached_property
    def _linear(self) -> list[int]:
        return np.flatnonzero(self.weights[:-1]).tolist()

    @cached_property
    def _forests(self) -> tuple[Forest, Forest]:
        return forest_of(*self.trees.take(slice(_FIRST_TREES))), forest_of(*self.trees.take(slice(_FIRST_TREES, None)))
