"""Deciding what to rely on, by how well each kind of evidence predicts the held-out seeds."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.kernels.diffusion.stacking import Stack, Targets, select_terms
from ddml_spark.stages.classify.evidence import Predictions
from ddml_spark.stages.classify.folds import Folds

FEWEST_HELD_OUT, FEWEST_OF_OTHER_CLASSES = 30, 10
_DECISIVE_GAIN = 10


class Trial(NamedTuple):
    """The held-out seeds: their classes, the number of seeds that each stands for, and how they were drawn."""

    targets: Targets
    weights: np.ndarray
    metric: str

    @classmethod
    def of(cls, folds: Folds) -> "Trial":
        seeds = folds.seeds
        y = seeds.chosen(folds.held).classes.to_scipy(seeds.n_classes).T.toarray() > 0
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

    def among(self, kept: np.ndarray) -> "Trial":
        return self._replace(targets=self.targets._replace(y=self.targets.y[:, kept]), weights=self.weights[kept])

    def result(self, scores: np.ndarray, threshold: float) -> float:
        """For the best class of each page, or else the classes whose scores pass the threshold."""
        y = self.targets.y
        guesses = np.arange(len(y))[:, None] == scores.argmax(axis=0) if self.targets.exclusive else scores > threshold
        if self.metric == "F1":
            return float(2 * (guesses & y).sum() / (guesses.sum() + y.sum()))
        return float(np.average((guesses == y).all(axis=0), weights=self.weights))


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
    own, weighed = trial.result(plain.shares[:, kept], 0.5), trial.result(stack.logits(features), 0)
    alone = select_terms({first: features[first]}, [first], trial.targets) if len(stack.terms) > 1 else stack
    # One seed more is no reason to leave diffusion. Where the likelihood leaves no doubt, accuracy is too noisy to ask.
    better = (weighed - own) * trial.weights.sum() > 1.5 * trial.weights.min()
    better |= stack.log_evidence > alone.log_evidence + _DECISIVE_GAIN
    decides = better and (calibrated or len(stack.terms) > 1) if exclusive else calibrated or len(stack.terms) > 1
    guess = np.broadcast_to(np.arange(len(y))[:, None] == commonest, y.shape)
    facts = {"seeds": int(n_seeds), "metric": trial.metric, "value": round(weighed if decides else own, 4)}
    facts["commonest_label"] = round(trial.result(guess, 0.5), 4)
    return Verdict(stack if decides else alone if calibrated else None, bool(decides), calibrated, facts)
