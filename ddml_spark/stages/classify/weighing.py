"""Deciding what to rely on, by how well each kind of evidence predicts the held-out seeds."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.kernels.diffusion.stacking import Stack, Targets, select_terms
from ddml_spark.stages.classify.evidence import Predictions
from ddml_spark.stages.classify.folds import Folds

FEWEST_HELD_OUT, FEWEST_OF_OTHER_CLASSES = 30, 10
_STANDARD_ERRORS, _DECISIVE_GAIN = 1.5, 10


class Trial(NamedTuple):
    """The held-out seeds: their classes, the number of seeds that each stands for, and how they were drawn."""

    targets: Targets
    weights: np.ndarray
    metric: str

    @classmethod
    def of(cls, folds: Folds) -> Trial:
        seeds = folds.seeds
        y = seeds.chosen(folds.held).memberships().T.toarray() > 0
        sizes, strata = np.bincount(seeds.classes.indices) / len(seeds.pages), seeds.labels[folds.held]
        if seeds.exclusive:
            offsets = np.log(np.maximum(folds.rates, 1e-12))
            return cls(Targets(y, True, offsets, np.log(sizes)), 1 / folds.rates[strata], "accuracy")
        if seeds.task == "multi-label":
            smoothed = (sizes * len(seeds.pages) + 0.5) / (len(seeds.pages) + 1)
            return cls(
                Targets(y, False, np.zeros(len(y)), np.log(smoothed / (1 - smoothed))), np.ones(len(strata)), "F1"
            )
        # Likeness takes a page to be as likely like the seeds as like the rest.
        counts = np.bincount(strata)
        targets = Targets(y, False, np.log(counts[:1] / counts[1]), np.zeros(1))
        return cls(targets, 1 / counts[strata], "balanced accuracy")

    def among(self, kept: np.ndarray) -> Trial:
        return self._replace(targets=self.targets._replace(y=self.targets.y[:, kept]), weights=self.weights[kept])

    def guesses(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        """Marks the best class of each page, or else the classes whose scores pass the threshold."""
        best = np.arange(len(scores))[:, None] == scores.argmax(axis=0)
        return best if self.targets.exclusive else scores > threshold

    def is_right(self, guesses: np.ndarray) -> np.ndarray:
        return np.all(guesses == self.targets.y, axis=0)

    def result(self, guesses: np.ndarray) -> float:
        if self.metric == "F1":
            return round(2 * int((guesses & self.targets.y).sum()) / int(guesses.sum() + self.targets.y.sum()), 4)
        return round(float(np.average(self.is_right(guesses), weights=self.weights)), 4)


class Verdict(NamedTuple):
    """The stack gives the labels if it `decides`. Otherwise the first evidence does, and the stack says how sure."""

    stack: Stack | None = None
    decides: bool = False
    calibrated: bool = False
    held_out: Mapping[str, object] | None = None


def weigh(files: Mapping[str, Location], trial: Trial) -> Verdict:
    """`files` has each kind of evidence's `Predictions`. The first is kept unless the model does better."""
    held_out = {name: Predictions(**file.load_arrays()) for name, file in files.items()}
    (first, plain), exclusive = next(iter(held_out.items())), trial.targets.exclusive
    # What the solve did not reach is either far or gets no label, and must not count against diffusion.
    kept = plain.informed | (not exclusive)
    trial, features = (
        trial.among(kept),
        {name: np.asarray(each.features)[:, :, kept] for name, each in held_out.items()},
    )
    y = trial.targets.y
    n_seeds, commonest = y.shape[1], (y @ trial.weights).argmax()
    n_others = n_seeds - y[commonest].sum() if exclusive else min(y.sum(), y.size - y.sum())
    if not n_others:
        return Verdict()
    calibrated = bool(n_seeds >= FEWEST_HELD_OUT and n_others >= FEWEST_OF_OTHER_CLASSES)
    stack = select_terms(features, [first], trial.targets)
    alone = select_terms({first: features[first]}, [first], trial.targets) if len(stack.terms) > 1 else stack
    own, weighed = trial.guesses(plain.shares[:, kept], 0.5), trial.guesses(stack.logits(features), 0)
    decides = calibrated or len(stack.terms) > 1
    if exclusive:
        # Diffusion stays unless the stack is clearly right more often, or the likelihood leaves no doubt.
        gains = trial.weights * (trial.is_right(weighed) * 1 - trial.is_right(own))
        better = gains.sum() > _STANDARD_ERRORS * np.linalg.norm(gains)
        decides &= bool(better or stack.log_evidence > alone.log_evidence + _DECISIVE_GAIN)
    always = np.broadcast_to(np.arange(len(y))[:, None] == commonest, y.shape)
    results = {"value": trial.result(weighed if decides else own), "commonest_label": trial.result(always)}
    facts = {"seeds": int(n_seeds), "metric": trial.metric, **results}
    return Verdict(stack if decides else alone if calibrated else None, decides, calibrated, facts)
