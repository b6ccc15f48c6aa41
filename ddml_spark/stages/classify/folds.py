"""Which seeds are held out, to judge each kind of evidence by."""

from dataclasses import dataclass, replace

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.stages.classify.seeds import Seeds
from ddml_spark.stages.diffusion.plans import sweep_seconds
from ddml_spark.store.corpus import Corpus

# More folds differ less from the last solve, which has all the seeds, but each needs its own model of the content.
_FOLDS, _FOLDS_OF_LINKS_ALONE, _FEWEST_PARTS = 5, 10, 3
_CHEAP_SWEEP_SECONDS = 0.05
_MOST_SCORES, _FEWEST_HELD = 400_000, 300


@dataclass(frozen=True)
class Folds:
    """`examples` and `held` are sorted positions among the seeds. Models learn from the first, which hold the second.

    The seed `held[i]` is left out of fold `fold[i]`. `rates[c]` is the share of class c that could be held out.
    """

    seeds: Seeds
    examples: np.ndarray
    held: np.ndarray
    fold: np.ndarray
    rates: np.ndarray
    cheap: bool

    @classmethod
    def of(cls, corpus: Corpus, seeds: Seeds, with_content: bool, settings: Settings) -> Folds:
        """A large graph gets a single fold, so that judging costs less than one more solve."""
        labels, turns = seeds.labels, seeds.turns(settings.seed)
        sizes = np.bincount(labels)
        most_a_class = _level(sizes, settings.classify.max_examples)
        choices = (_FOLDS,) if with_content else (_FOLDS, _FOLDS_OF_LINKS_ALONE)
        cheap = [each for each in choices if sweep_seconds(corpus, each * seeds.n_columns) < _CHEAP_SWEEP_SECONDS]
        # A page of the negative sample must be scored by a model that did not learn from it.
        all_folds = bool(cheap) or seeds.task == "positive-only"
        random, n_examples = np.random.default_rng(settings.seed), np.minimum(sizes, most_a_class).sum()
        if all_folds:
            fold = turns % max(cheap, default=_FOLDS)
        else:
            # Each class starts anywhere, or small ones would give more than their share.
            n_parts = np.clip(n_examples // _FEWEST_HELD, _FEWEST_PARTS, _FOLDS_OF_LINKS_ALONE)
            fold = (turns + random.integers(n_parts, size=len(sizes))[labels]) % n_parts
        held = np.flatnonzero((turns < most_a_class) & (sizes[labels] > 1) & (all_folds | (fold == 0)))
        if len(held) > (most := max(_MOST_SCORES // seeds.n_classes, _FEWEST_HELD)):
            held = np.sort(random.choice(held, most, replace=False))
        rates = np.minimum(most_a_class / sizes, 1) * (sizes > 1)
        fold = np.unique(fold[held], return_inverse=True)[1]
        return cls(seeds, np.flatnonzero(turns < most_a_class), held, fold, rates, bool(cheap))

    @property
    def n_folds(self) -> int:
        return int(self.fold.max(initial=-1)) + 1

    @property
    def can_judge(self) -> bool:
        """Held-out seeds of a single class would favour whatever always names it."""
        return len(np.unique(self.seeds.labels[self.held])) > (self.seeds.task != "multi-label")

    def without_held(self) -> Folds:
        return replace(self, held=self.held[:0], fold=self.fold[:0])

    def training(self) -> list[np.ndarray]:
        """For each fold, a mask of the seeds that it keeps."""
        masks = np.ones((self.n_folds, len(self.seeds.pages)), np.bool_)
        masks[self.fold, self.held] = False
        return list(masks)


def _level(sizes: np.ndarray, total: int) -> int:
    """The most that each class may give, if all together give at most `total`. What small ones lack, others add."""
    ordered = np.sort(sizes)
    shares = (total - np.cumsum(ordered) + ordered) // np.arange(len(ordered), 0, -1)
    return max(int(shares.max()), 2)
