"""Evidence from ridge regressions on a description of each page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest
from typing import Self

import numpy as np
lazy from scipy.sparse import csr_array, hstack

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion.linear import LinearModel, fit_linear, is_dense
from ddml_spark.stages.classify.descriptions import (
    Degrees,
    Described,
    Description,
    Neighbours,
    SeedNeighbours,
    describe,
)
from ddml_spark.stages.classify.evidence import Evidence, Predictions
from ddml_spark.stages.classify.folds import Folds
from ddml_spark.store.corpus import Corpus

# A weak and a strong penalty, each with its steps. The held-out seeds decide how to blend the two.
_FITS = ((0.2, 12), (5.0, 6))


def regressions(engine: Engine, corpus: Corpus, contents: Sequence[Description], folds: Folds) -> list[Evidence]:
    """One for each kind of content, and where held-out seeds can judge them, some on the neighbours too."""
    seeds, file, descriptions = folds.seeds, engine.scratch(), list(contents)
    positions = {"examples": folds.examples, "held": folds.held, "fold": folds.fold}
    file.save_arrays(pages=seeds.pages, indptr=seeds.classes.indptr, indices=seeds.classes.indices, **positions)
    if folds.n_folds and corpus.n_links:
        descriptions += [Neighbours(corpus, "neighbours")]
        # Known positives tend to be prominent pages, so these would tell them from the rest by their links' number.
        if seeds.task != "positive-only":
            descriptions += [Neighbours(corpus, "links out"), Neighbours(corpus, "links in")]
            descriptions += [SeedNeighbours(corpus, file), Degrees(corpus)]
    samples = describe(engine, descriptions, seeds.pages[folds.examples]) if descriptions else []
    learners = [
        _Regression(description, sample, file, seeds.n_classes, seeds.task == "positive-only", engine.scratch())
        for description, sample in zip(descriptions, samples, strict=True)
    ]
    judged = engine.map(_Regression.judge, learners if folds.n_folds else [], "Judging the evidence")
    return [
        Evidence(learner.description.name, held_out, partial(engine.call, learner.fit))
        for learner, held_out in zip_longest(learners, judged)
    ]


@dataclass(frozen=True)
class _Regression:
    """`sample` describes the examples. `seeds` is a file of the seeds' pages and classes, and of the `Folds`."""

    description: Description
    sample: Described
    seeds: Location
    n_classes: int
    positive_only: bool
    folder: Location

    def judge(self) -> Location:
        """Predict each held-out seed from the others."""
        seeds, described, layers = self.seeds.load_arrays(), self.sample.load(), []
        held = np.searchsorted(seeds["examples"], seeds["held"])
        tested, columns = self._features(described[held]), self._columns(described)
        for fold in range(seeds["fold"].max() + 1):
            here = seeds["fold"] == fold
            models = self._fit(described, columns, seeds["held"][here])
            layers.append(np.stack([model.logits(tested[here][:, columns]).T for model in models]))
        features = np.dstack(layers)[:, :, np.argsort(np.argsort(seeds["fold"], kind="stable"))]
        return self._predictions(features, tested).save(self.folder / "held-out")

    def fit(self) -> Self:
        described = self.sample.load()
        columns = self._columns(described)
        (self.folder / "columns").save_arrays(columns=columns)
        for number, model in enumerate(self._fit(described, columns, np.empty(0, np.int64))):
            (self.folder / "models" / str(number)).save_arrays(**model.arrays())
        return self

    def predict(self, block: int, chunks: Sequence[slice]) -> Iterator[Predictions]:
        columns, seeds = (self.folder / "columns").load_arrays()["columns"], self.seeds.load_arrays()
        models = [LinearModel.from_arrays(**file.load_arrays()) for file in (self.folder / "models").files()]
        held = seeds["pages"][seeds["held"]] - self.description.corpus.ids(block).start
        for chunk in chunks:
            rows = self._features(self.description.rows(block, np.arange(chunk.start, chunk.stop)))
            used = rows[:, columns]
            features = np.stack([model.logits(used).T for model in models])
            # A model is too sure of what it learnt from, which for a page of the negative sample is only a guess.
            if self.positive_only and (here := (held >= chunk.start) & (held < chunk.stop)).any():
                held_out = (self.folder / "held-out").load_arrays()["features"]
                features[:, :, held[here] - chunk.start] = held_out[:, :, here]
            yield self._predictions(features, rows)

    def _fit(self, described: csr_array, columns: np.ndarray, hidden: np.ndarray) -> list[LinearModel]:
        """From the examples, but for the `hidden` seeds."""
        examples = self.seeds.load_arrays()["examples"]
        kept = ~np.isin(examples, hidden)
        rows, targets = self._features(described[kept], hidden)[:, columns], self._classes()[examples[kept]]
        fits = _FITS if is_dense(len(columns), self.n_classes) else _FITS[:1]
        return [fit_linear(rows, targets, np.ones(rows.shape[0]), *fit) for fit in fits]

    def _columns(self, described: csr_array) -> np.ndarray:
        """Only the features that some example has get weights."""
        return np.unique(self._features(described).indices)

    def _features(self, rows: csr_array, hidden: np.ndarray | None = None) -> csr_array:
        """Neighbours among the seeds become, for each direction and class, log(1 + count) and the count's share."""
        if not isinstance(self.description, SeedNeighbours):
            return rows
        classes, parts = self._classes(), []
        if hidden is not None:
            classes = classes.multiply(~np.isin(np.arange(classes.shape[0]), hidden)[:, None]).tocsr()
        for direction in (rows[:, : classes.shape[0]], rows[:, classes.shape[0] :]):
            counts = direction @ classes
            parts += [counts.log1p(), counts.multiply(1 / (counts.sum(axis=1) + 1)[:, None])]
        return hstack(parts, format="csr", dtype=np.float32)

    def _classes(self) -> csr_array:
        seeds = self.seeds.load_arrays()
        return Csr(seeds["indptr"], seeds["indices"], np.empty(0, np.float32)).to_scipy(self.n_classes)

    def _predictions(self, features: np.ndarray, rows: csr_array) -> Predictions:
        """A positive's share is relative to an average page's, by the model that memorises less."""
        shares = np.clip(features[-1 if self.positive_only else 0] + self._priors, 0, 1)
        shares = shares / (shares + self._priors) if self.positive_only else shares
        return Predictions(features, shares, np.diff(rows.indptr) > 0)

    @cached_property
    def _priors(self) -> np.ndarray:
        return self._classes()[self.seeds.load_arrays()["examples"]].mean(axis=0).astype(np.float32)[:, None]
