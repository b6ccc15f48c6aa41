"""The tables of a classification."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import runs
from ddml_spark.kernels.diffusion.stacking import probabilities
from ddml_spark.stages.classify.evidence import Predictions, Predictor
from ddml_spark.stages.classify.seeds import Task
from ddml_spark.stages.classify.spread import Spread
from ddml_spark.stages.classify.weighing import Verdict
from ddml_spark.stages.diffusion.problem import Entries
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

_SCORES_AT_ONCE = 500_000


class _Rows(NamedTuple):
    """Rows of a table, with -1 and NaN for null. `pages` count from the start of the block."""

    pages: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def joined(cls, parts: list[_Rows]) -> _Rows:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def chosen(self, which: np.ndarray) -> _Rows:
        return _Rows(*(column[which] for column in self))


class _Scores(NamedTuple):
    """Every class's score and probability, of shape (classes, pages), on the pages from `first` on."""

    first: int
    scores: np.ndarray
    probabilities: np.ndarray
    informed: np.ndarray

    def rows(self, pages: np.ndarray, labels: np.ndarray) -> _Rows:
        picked = (values[labels, pages].astype(np.float64) for values in (self.scores, self.probabilities))
        return _Rows(pages + self.first, labels, *(np.where(labels < 0, np.nan, values) for values in picked))


@dataclass(frozen=True)
class LabelWriter:
    """The first predictor gives the labels, unless the verdict's stack does. `seeds` is a file of `Entries`."""

    corpus: Corpus
    classes: pa.Array
    task: Task
    predictors: Mapping[str, Predictor]
    verdict: Verdict
    seeds: Location
    class_scores: bool
    out: Draft

    def write(self, block: int) -> Counter[str]:
        ids, first = self.corpus.ids(block), next(iter(self.predictors.values()))
        plain = isinstance(first, Spread) and self.task == "multi-class"
        leaders = first.leaders(block) if isinstance(first, Spread) and plain else None
        chunks = [
            slice(run.start, run.stop) for run in runs(len(ids), len(ids) * len(self.classes) // _SCORES_AT_ONCE + 1)
        ]
        parts = []
        if leaders and not (self.verdict.stack or self.class_scores):
            chunks, parts = [], [_Rows(np.arange(len(ids)), leaders.labels, *np.full((2, len(ids)), np.nan))]
        predicted = zip(chunks, *(each.predict(block, chunks) for each in self.predictors.values()), strict=False)
        for number, (chunk, *predictions) in enumerate(predicted):
            scores = self._scores(chunk.start, predictions)
            parts.append(self._labels(scores, leaders.labels[chunk] if leaders else None))
            if self.class_scores:
                listed = scores.informed & ~leaders.far[chunk] if leaders else scores.informed
                pages, labels = np.nonzero(np.broadcast_to(listed[:, None], scores.scores.shape[::-1]))
                part = self.out.part("class_scores", number * self.corpus.n_blocks + block)
                part.write_table(self._table(ids, scores.rows(pages, labels)))
        rows = _Rows.joined(parts)
        if leaders and not self.verdict.decides:
            rows = rows._replace(scores=np.where(leaders.labels < 0, np.nan, leaders.scores))
        rows, is_seed = self._with_seeds(ids, rows)
        self.out.part("labels", block).write_table(self._table(ids, rows).append_column("seed", pa.array(is_seed)))
        unlabelled = int(np.count_nonzero(rows.labels < 0))
        far = int(leaders.far.sum()) if leaders else 0
        return Counter(labels=len(is_seed) - unlabelled, without_a_label=unlabelled, far=far)

    def _scores(self, first: int, predictions: list[Predictions]) -> _Scores:
        (stack, decides, calibrated, _), shares = self.verdict, predictions[0].shares
        informed = np.any([each.informed for each in predictions], axis=0)
        unknown = np.broadcast_to(np.float32(np.nan), shares.shape)
        if stack is None:
            return _Scores(first, shares, unknown, informed)
        features = {name: each.features for name, each in zip(self.predictors, predictions, strict=True)}
        chances = probabilities(stack.logits(features), self.task == "multi-class")
        stated = calibrated and self.task != "positive-only"
        return _Scores(first, chances if decides else shares, chances if stated else unknown, informed)

    def _labels(self, scores: _Scores, leaders: np.ndarray | None) -> _Rows:
        pages = np.arange(len(scores.informed))
        if leaders is not None:
            best = np.where(scores.informed, scores.scores.argmax(axis=0), -1) if self.verdict.decides else leaders
            return scores.rows(pages, best)
        likely = (scores.scores > 0.5) & scores.informed
        if self.task == "positive-only":
            rows = scores.rows(pages, np.zeros_like(pages))
            return rows._replace(labels=np.where(likely[0], 0, -1), scores=rows.scores * scores.informed)
        pages, labels = np.nonzero(np.vstack([~likely.any(axis=0), likely]).T)
        return scores.rows(pages, labels - 1)

    def _with_seeds(self, ids: range, rows: _Rows) -> tuple[_Rows, np.ndarray]:
        """The seeds' own labels in place of those found for them, and a mark on their rows."""
        pages, labels, ones = Entries(**self.seeds.load_arrays()).within(slice(ids.start, ids.stop))
        given = _Rows(pages - ids.start, labels, ones, ones * np.nan if self.task == "positive-only" else ones)
        is_seed = np.zeros(len(ids), np.bool_)
        is_seed[given.pages] = True
        rows = _Rows.joined([rows.chosen(~is_seed[rows.pages]), given])
        rows = rows.chosen(np.argsort(rows.pages, kind="stable"))
        return rows, is_seed[rows.pages]

    def _table(self, ids: range, rows: _Rows) -> pa.Table:
        return pa.table(
            {
                "name": self.corpus.names().take(rows.pages + ids.start),
                "label": self.classes.take(pa.array(rows.labels, mask=rows.labels < 0)),
                "score": pa.array(rows.scores, from_pandas=True),
                "probability": pa.array(rows.probabilities, from_pandas=True),
            }
        )
