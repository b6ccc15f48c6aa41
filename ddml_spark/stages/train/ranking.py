"""The default model's pair weights: a ranker on the signals, fitted so that calibration sees no overfitting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.ddml.calibration import LabelledPairs
from ddml_spark.linking.ranker import Examples, Ranker
from ddml_spark.linking.signals import Signal, default_signals
from ddml_spark.linking.signals.mentions import MENTION
from ddml_spark.linking.sources import View
from ddml_spark.stages.score.pairs import PairWeigher

_TREES = 110  # for each half
_EASY_ROWS = 40_000  # of pairs that are no links and do not look like any
_EASY = 0.9  # the share of pairs that count as such
_FEW_LINKS = 50  # categories with fewer links than this count about alike
_SURE_MENTION = 6.0  # its log-odds before training


def content_signals(view: View, without: Sequence[str]) -> list[Signal]:
    """A new category has no link rates, so a mention takes over their prior. A corpus with few links relies on it."""
    mention = replace(MENTION, prior={"mention_is_sure": _SURE_MENTION})
    return [mention if signal is MENTION else signal for signal in default_signals(view.holds, without)]


class SignalRows(NamedTuple):
    rows: np.ndarray
    sources: np.ndarray  # page ids
    pairs: LabelledPairs

    @classmethod
    def of(cls, weigher: PairWeigher, pairs: LabelledPairs, signals: Sequence[Signal]) -> SignalRows:
        rows = np.concatenate(list(weigher.rows(pairs.pairs, Ranker.untrained(signals).features)))
        return cls(rows, weigher.batch.pages[pairs.pairs.src], pairs)


def cross_fit(
    signals: Sequence[Signal], learned: SignalRows, judged: SignalRows, seed: int
) -> tuple[Ranker, np.ndarray]:
    """The mean of two rankers, one for each half of the source pages; and `judged`'s log-odds by the other half's."""
    labels, prior = learned.pairs.labels, Ranker.untrained(signals).log_odds(learned.rows)
    easy = prior < np.quantile(prior, _EASY)
    chance = np.where(easy, min(_EASY_ROWS / (np.count_nonzero(easy) + 1), 1), 1)
    kept = labels | (np.random.default_rng(seed).random(len(chance)) < chance)
    # One dense category must not decide the model.
    weights = 1 / np.sqrt(learned.pairs.links + _FEW_LINKS)[learned.pairs.graph]
    examples = Examples(
        learned.rows, labels, weights / weights[labels if labels.any() else kept].mean(), -np.log(chance)
    )
    halves, log_odds = [], np.empty(len(judged.rows))
    for half in (0, 1):
        halves.append(Ranker.fit(signals, examples.take(kept & (learned.sources % 2 == half)), seed, _TREES))
        unseen = judged.sources % 2 != half
        log_odds[unseen] = halves[-1].log_odds(judged.rows[unseen])
    return Ranker.mean(halves), log_odds
