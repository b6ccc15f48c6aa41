"""The scores of a diffusion, as labels and as evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.kernels.diffusion.votes import count_votes
from ddml_spark.kernels.rows import frozen
from ddml_spark.stages.classify.descriptions import rows_in
from ddml_spark.stages.classify.evidence import Predictions
from ddml_spark.stages.classify.seeds import Task
from ddml_spark.stages.classify.tally import scores_in, votes_in
from ddml_spark.stages.diffusion.problem import Solved
from ddml_spark.store.corpus import Corpus

_LEAST_SHARE = 0.01  # of an even one; logarithms of less would give one unlucky seed too much weight
_ROUGHLY_SETTLED = 0.25


class Answer(NamedTuple):
    """A solve, and the file of labels for the pages that it left far, if any."""

    solved: Solved
    far: Location | None


class Leaders(NamedTuple):
    """Each page's class with the highest f or -1, its share, whether the page is far, and which answer decided."""

    labels: np.ndarray
    scores: np.ndarray
    far: np.ndarray
    answer: np.ndarray


@dataclass(frozen=True)
class Scale:
    """Turns u into predictions. `levels` has each column's u once its sources have spread evenly over the graph.

    Where that is not known, how far u rises above it is left out of the features.
    """

    task: Task
    levels: np.ndarray
    with_lifts: bool = True

    def predictions(self, u: np.ndarray, informed: np.ndarray) -> Predictions:
        """From u of shape (columns, pages), which counts only where it is `informed`."""
        # Far from all seeds u is tiny, so shares are taken before it leaves float64.
        lifts = u * informed / self.levels[:, None]
        if self.task == "multi-class":
            shares = np.divide(u, u.sum(axis=0), out=np.full_like(u, 1 / len(u)), where=informed).astype(np.float32)
            odds = shares + np.float32(_LEAST_SHARE / len(u))
        elif self.task == "multi-label":
            usual = (self.levels[:-1] / self.levels[-1])[:, None]
            lifts, even = lifts[:-1], np.repeat(usual, u.shape[1], axis=1)
            shares = np.divide(u[:-1], u[-1], out=even, where=informed & (u[-1] > 0)).clip(0, 1).astype(np.float32)
            odds = ((shares + _LEAST_SHARE * usual) / (1 + _LEAST_SHARE - shares) / usual).astype(np.float32)
        else:
            shares, odds = (lifts / (1 + lifts)).astype(np.float32), (lifts + _LEAST_SHARE).astype(np.float32)
        features = [np.log(odds), shares, *([np.log1p(lifts.astype(np.float32))] if self.with_lifts else [])]
        return Predictions(features, shares, informed)

    def held_out(self, values: np.ndarray, fold: np.ndarray) -> Predictions:
        """Each page's predictions from the columns of its own fold, given u and the residual of all columns."""
        u, residual = values.reshape(2, len(fold), -1, len(self.levels))[:, np.arange(len(fold)), fold]
        votes = count_votes(frozen(u), frozen(residual), 0)
        return self.predictions(np.maximum(u.T, 0), votes.residual < _ROUGHLY_SETTLED * votes.total)


@dataclass(frozen=True)
class Spread:
    """A later answer decides only for the pages that earlier ones did not reach."""

    corpus: Corpus
    answers: Sequence[Answer]
    scale: Scale

    def leaders(self, block: int) -> Leaders:
        size = len(self.corpus.ids(block))
        found = Leaders(np.full(size, -1), np.zeros(size), np.zeros(size, np.bool_), np.zeros(size, np.int8))
        for number, (solved, far_file) in enumerate(self.answers):
            votes, far, undecided = votes_in(solved, block), np.zeros(size, np.bool_), found.labels < 0
            labels, scores = votes.label.copy(), votes.share(votes.best)
            if far_file:
                given = far_file.load_arrays()
                rows = rows_in(self.corpus, block, given["pages"])
                here = np.searchsorted(given["pages"], rows + self.corpus.ids(block).start)
                labels[rows], scores[rows], far[rows] = given["label"][here], given["score"][here], True
            for mine, theirs in zip(found, (labels, scores, far, np.full(size, number, np.int8)), strict=True):
                np.copyto(mine, theirs, where=undecided)
        return found

    def predict(self, block: int, chunks: Sequence[slice]) -> Iterator[Predictions]:
        digests = [[solved.digest(batch, block) for batch in solved.batches] for solved, _ in self.answers]
        leaders = self.leaders(block)
        for chunk in chunks:
            labels, scores, far, answer = (values[chunk] for values in leaders)
            u = scores_in(digests[0], chunk)
            if far.any():
                others = (1 - scores[far]) / (len(u) - 1)
                u[:, far] = np.where(np.arange(len(u))[:, None] == labels[far], scores[far], others) * 1e-300
            found = self.scale.predictions(u, (labels >= 0) & (answer == 0))
            # The held-out seeds say nothing of how far a later answer can be trusted, so it gives no features.
            if (later := (labels >= 0) & (answer > 0) & ~far).any():
                shares, u = found.shares.copy(), scores_in(digests[-1], chunk)[:, later]
                shares[:, later] = u / u.sum(axis=0)
                found = found._replace(shares=shares)
            yield found._replace(informed=labels >= 0)
