"""The solves of a classification: to train the content's model, to judge the evidence, and for the labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion.equation import Equation
from ddml_spark.kernels.diffusion.linear import MANY_CLASSES
from ddml_spark.stages.classify.content import Content, surroundings
from ddml_spark.stages.classify.descriptions import Description, Joined, typical_pages
from ddml_spark.stages.classify.evidence import Evidence
from ddml_spark.stages.classify.far import count_far_links, settle_far_pages
from ddml_spark.stages.classify.folds import Folds
from ddml_spark.stages.classify.seeds import Seeds
from ddml_spark.stages.classify.spread import Answer, Scale, Spread
from ddml_spark.stages.classify.tally import Picked, Tally
from ddml_spark.stages.classify.validation import ROUGH_TOLERANCE, Validation
from ddml_spark.stages.diffusion.plans import volume_of
from ddml_spark.stages.diffusion.problem import Digest, Entries, Problem, Solved, Sources, equation_of, with_choice
from ddml_spark.stages.diffusion.solving import solve
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

# Where more links than this belong to far pages, a finer solve is sooner done than a search, and needs less memory.
MOST_FAR_LINKS = 2_000_000


@dataclass(frozen=True)
class Spreader:
    """With `judged`, each diffusion also predicts the held-out seeds."""

    engine: Engine
    corpus: Corpus
    folds: Folds
    judged: bool
    settings: Settings
    out: Draft

    def diffusions(self, descriptions: Sequence[Description]) -> list[Evidence]:
        """The diffusion that labels the pages unless other evidence does better, and then any other."""
        diffusion, seeds = self.settings.diffusion, self.folds.seeds
        equation = usual = equation_of(diffusion)
        if not seeds.exclusive:
            self.out.record(alpha=equation.alpha)
            found = [self._evidence(equation, None)] if self.corpus.n_links else []
            if found and descriptions and self.judged:
                joined = self._content(Joined(self.corpus, descriptions))
                found.append(self._evidence(equation, joined, joined.fit(self.engine, self._kept)))
            return found
        content, predictive = self._best_content(descriptions) if descriptions else (None, False)
        leading = content if predictive or not self.corpus.n_links else None
        self.out.record(words="used" if leading else "last resort" if content else "unused")
        thorough = bool(leading and self.corpus.n_links and seeds.n_classes <= MANY_CLASSES)
        # How far content should give way to links differs too much between corpora for one default.
        choosing = diffusion.alpha == "auto" or (thorough and diffusion.alpha is None and diffusion.mu is None)
        models = leading.fit(self.engine, self._kept) if leading and (choosing or self.judged) else []
        if choosing:
            sources = self._sources("alpha", self._kept, leading, models) if self.folds.n_folds else None
            equation = with_choice(equation, self._validation.best_alpha(equation, sources), self.out)
        self.out.record(alpha=equation.alpha)
        if not leading:
            return [self._evidence(equation, None, last_resort=content)]
        # Where seeds are few, the model goes on to learn from the labels that it and diffusion give.
        fewest = int(np.bincount(seeds.labels).min())
        refit = thorough and fewest < self.settings.classify.max_examples // seeds.n_classes
        alone = [self._evidence(usual, None)] if thorough and self.judged else []
        return [self._evidence(equation, leading, models, refit=refit), *alone]

    def _content(self, description: Description) -> Content:
        return Content.of(self.engine, description, *self._examples)

    def _best_content(self, descriptions: Sequence[Description]) -> tuple[Content, bool]:
        """The descriptions that tell the classes apart, or else all of them, and whether any does."""
        contents = [self._content(description) for description in descriptions]
        verdicts = self.engine.map(Content.is_predictive, contents)
        kept = [content for content, verdict in zip(contents, verdicts, strict=True) if verdict or not any(verdicts)]
        return kept[0] if len(kept) == 1 else self._content(Joined(self.corpus, descriptions)), any(verdicts)

    def _evidence(
        self,
        equation: Equation,
        content: Content | None,
        models: Sequence[Location] = (),
        *,
        refit: bool = False,
        last_resort: Content | None = None,
    ) -> Evidence:
        name, held_out = f"diffusion of {content.description.name}" if content else "diffusion", None
        scale = content.scale() if content and not self.folds.seeds.exclusive else self._scale
        if self.judged:
            sources = self._sources(f"{name}, held out", self._kept, content, models, equation if refit else None)
            held_out = self._validation.predictions(f"{name}, held out", equation, sources, scale)

        def spread() -> Spread:
            answers = [self._answer(name, equation, content, refit)]
            answers += [self._answer("last resort", equation, last_resort, False)] if last_resort else []
            return Spread(self.corpus, answers, scale)

        return Evidence(name, held_out, spread)

    def _answer(self, name: str, equation: Equation, content: Content | None, refit: bool) -> Answer:
        seeds = self.folds.seeds
        tally = Tally(self.judged or self.settings.classify.class_scores or not seeds.exclusive)
        models = content.fit(self.engine, [seeds]) if content else []
        sources = self._sources(name, [seeds], content, models, equation if refit else None)
        solved = self._solve(name, equation, sources, tally)
        far_links = count_far_links(self.engine, self.corpus, solved) if seeds.exclusive else 0
        # Rounding errors grow as α nears 1, and this stays clear of them.
        finest = max(1e-12, 1e-13 / (1 - equation.alpha) ** 2)
        if far_links > MOST_FAR_LINKS and finest < equation.tolerance:
            solved = self._solve(f"{name}, further", replace(equation, tolerance=finest), sources, tally)
            far_links = count_far_links(self.engine, self.corpus, solved)
        return Answer(solved, settle_far_pages(self.engine, self.corpus, solved, equation.alpha) if far_links else None)

    def _solve(self, name: str, equation: Equation, sources: Sources, digest: Digest) -> Solved:
        problem = Problem(name, self.corpus, equation, sources, digest)
        return solve(self.engine, problem, self.settings.diffusion, self.out)[0]

    def _sources(
        self,
        name: str,
        folds: Sequence[Seeds],
        content: Content | None,
        models: Sequence[Location],
        refit: Equation | None = None,
    ) -> Sources:
        """y, with columns of its own for each set of seeds. To `refit`, the models first learn from a rough solve."""
        width = (content or folds[0]).n_columns
        entries = [self._entries(seeds, among_content=bool(content)) for seeds in folds]
        if not content:
            shifted = [each._replace(columns=each.columns + at * width) for at, each in enumerate(entries)]
            return Sources([Entries.joined(shifted).save(self.engine.scratch())], len(folds) * width)
        if refit:
            pages = typical_pages(self.corpus, self.settings.classify.max_examples)
            rough, first = replace(refit, tolerance=ROUGH_TOLERANCE), self._sources(name, folds, content, models)
            guesses = self._solve(f"{name}, first guesses", rough, first, Picked(pages))
            models = content.refit(self.engine, models, guesses, pages)
        return Sources(content.sources(self.engine, list(zip(models, entries, strict=True))), len(folds) * width)

    def _entries(self, seeds: Seeds, among_content: bool = False) -> Entries:
        """Diffusion keeps Σ √d y, so that is a class's weight. Among content, a seed is just one page that is sure."""
        if not seeds.exclusive:
            # A fold's seeds stand for all, so that its scores are on the scale of the last solve's.
            entries, every = seeds.entries(), self.folds.seeds.classes.indices
            return entries._replace(weights=entries.weights * len(every) / max(len(seeds.classes.indices), 1))
        if not self.settings.classify.balance:
            return seeds.entries()
        return seeds.entries(np.ones(len(seeds.pages)) if among_content else seeds.roots)

    @cached_property
    def _examples(self) -> tuple[Seeds, Csr]:
        examples = self.folds.seeds.chosen(self.folds.examples)
        return examples, surroundings(self.engine, self.corpus, examples, self.settings)

    @cached_property
    def _kept(self) -> list[Seeds]:
        return [self.folds.seeds.chosen(mask) for mask in self.folds.training()]

    @cached_property
    def _scale(self) -> Scale:
        corpus, seeds, entries = self.corpus, self.folds.seeds, self._entries(self.folds.seeds)
        roots = seeds.roots[np.searchsorted(seeds.pages, entries.pages)]
        levels = np.bincount(entries.columns, entries.weights * roots) / (
            volume_of(self.engine, corpus) or corpus.n_pages
        )
        return Scale(seeds.task, np.full_like(levels, levels.mean()) if seeds.exclusive else levels)

    @property
    def _validation(self) -> Validation:
        return Validation(self.engine, self.corpus, self.folds, self.settings, self.out)
