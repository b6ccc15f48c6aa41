"""The held-out seeds' diffusion scores. The sources have a run of columns for each fold."""

from dataclasses import dataclass, replace

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.diffusion.choice import ALPHAS, Choice, choose_alpha
from ddml_spark.kernels.diffusion.equation import Equation
from ddml_spark.stages.classify.folds import Folds
from ddml_spark.stages.classify.spread import Scale
from ddml_spark.stages.classify.tally import Picked, Transposed, picked_scores, transposed_scores
from ddml_spark.stages.diffusion.problem import Entries, Problem, Solved, Sources
from ddml_spark.stages.diffusion.solving import solve
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

# Solves that only feed a choice or a fit need less accuracy than the last.
ROUGH_TOLERANCE = 1e-3
_MOST_PROBES = 1000


@dataclass(frozen=True)
class Validation:
    engine: Engine
    corpus: Corpus
    folds: Folds
    settings: Settings
    out: Draft

    def predictions(self, name: str, equation: Equation, sources: Sources, scale: Scale) -> Location:
        """A file of `Predictions`. Where the seeds are fewer than the columns, it is quicker to spread from them."""
        held, fold = self.folds.seeds.chosen(self.folds.held), self.folds.fold
        file, n_blocks, n_held = self.engine.scratch(), self.corpus.n_blocks, len(held.pages)
        equation = equation if self.folds.cheap else replace(equation, tolerance=ROUGH_TOLERANCE)
        if n_held >= sources.n_columns:
            solved, _ = self._solve(Problem(name, self.corpus, equation, sources, Picked(held.pages)))
            columns = range(sources.n_columns)
            return self.engine.call(lambda: scale.held_out(picked_scores(solved, n_blocks, columns), fold).save(file))
        each = Sources([Entries(held.pages, np.arange(n_held), 1 / held.roots).save(self.engine.scratch())], n_held)
        solved, _ = self._solve(Problem(name, self.corpus, equation, each, Transposed(self.corpus, sources)))

        def predict() -> Location:
            u = transposed_scores(solved, n_blocks)
            return scale.held_out(np.stack([u, np.zeros_like(u)]), fold).save(file)

        return self.engine.call(predict)

    def best_alpha(self, equation: Equation, sources: Sources | None) -> Choice:
        """One solve at the largest α gives the held-out seeds' scores at every α."""
        seeds, folds, criterion = self.folds.seeds, self.folds, "accuracy on held-out seeds"
        if sources is None:
            return choose_alpha(np.empty((len(ALPHAS), 0)), equation.alpha, criterion)
        asked = np.sort(np.argsort(seeds.turns(self.settings.seed)[folds.held], kind="stable")[:_MOST_PROBES])
        widest = Equation(max(ALPHAS), tolerance=ROUGH_TOLERANCE, max_sweeps=equation.max_sweeps)
        probes, alphas = seeds.pages[folds.held[asked]], np.array(ALPHAS)
        _, probed = self._solve(Problem("held-out seeds", self.corpus, widest, sources, None, probes, alphas))
        scores = probed.reshape(len(ALPHAS), len(asked), folds.n_folds, -1)[:, np.arange(len(asked)), folds.fold[asked]]
        right = (scores.argmax(axis=2) == seeds.labels[folds.held[asked]]) & (scores.max(axis=2) > 0)
        return choose_alpha(right.astype(np.float64), equation.alpha, criterion)

    def _solve(self, problem: Problem) -> tuple[Solved, np.ndarray]:
        return solve(self.engine, problem, self.settings.diffusion, self.out)
