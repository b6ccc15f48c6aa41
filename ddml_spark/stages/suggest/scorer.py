"""A ranker with the evidence that it reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.kernels.ranker import Ranker
from ddml_spark.kernels.rows import best_pairs
from ddml_spark.kernels.signals.odds import from_hidden_to_missing, rule_of_thumb
from ddml_spark.stages.signals import Signals, prepare_signals
from ddml_spark.stages.suggest.evidence import Candidates, Evidence
from ddml_spark.stages.suggest.gathering import gather_evidence
from ddml_spark.stages.suggest.training import plan_exercises, train_ranker
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Stored
from ddml_spark.store.suggester import load_suggester

_FIRST_TREES = 32
_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True)
class PairScorer:
    evidence: Evidence
    ranker: Ranker
    facts: dict[str, Any]  # how the ranker was trained

    @property
    def signals(self) -> Signals:
        return self.evidence.signals

    def log_odds(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """That each unlinked pair, in any order, is a missing link."""
        order, log_odds = np.argsort(src, kind="stable"), np.empty(len(src), np.float32)
        for first in range(0, len(src), _PAIRS_AT_ONCE):
            batch = order[first : first + _PAIRS_AT_ONCE]
            rows = self.evidence.rows(src[batch], dst[batch])
            log_odds[batch] = from_hidden_to_missing(rule_of_thumb(rows) + self.ranker.log_odds(rows), rows)
        return log_odds

    def best(self, candidates: Candidates, top: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions and log-odds of each source's `top` candidates, best first. A shortlist meets every tree."""
        src, _, rows = candidates
        rough = rule_of_thumb(rows) + self.ranker.trees(slice(_FIRST_TREES)).log_odds(rows)
        shortlist = best_pairs(src, rough, 2 * top + 10)
        rows = rows.T.take(shortlist, axis=1).T
        rest = self.ranker.trees(slice(_FIRST_TREES, None)).log_odds(rows)
        log_odds = from_hidden_to_missing(rough[shortlist] + rest, rows)
        best = best_pairs(src[shortlist], log_odds, top)
        return shortlist[best], log_odds[best]


def pair_scorer(engine: Engine, corpus: Corpus, settings: Settings, model: Stored | None = None) -> PairScorer:
    """Train on the corpus's own links, or take the model in an earlier folder of suggestions."""
    if model is not None:
        return _reusing(engine, corpus, settings, model)
    if not corpus.n_links:
        raise MissingInput("The corpus has no links to learn from. Add some, or give --model an earlier run's folder.")
    signals = prepare_signals(engine, corpus, settings, mentions=settings.suggest.mentions)
    exercises = plan_exercises(corpus, settings)
    evidence = gather_evidence(engine, corpus, signals, [exercise.hiding for exercise in exercises])
    ranker, hidden_links, examples = train_ranker(engine, settings, evidence, exercises)
    facts = {
        "words": signals.informative,
        "mentions": signals.has_mentions,
        "missing_share": settings.suggest.missing_share,
        "hidden_links": hidden_links,
        "examples": examples,
    }
    return PairScorer(evidence[0], ranker, facts)


def _reusing(engine: Engine, corpus: Corpus, settings: Settings, model: Stored) -> PairScorer:
    ranker, facts = load_suggester(model)
    had = _content(facts["words"], facts["mentions"])
    has = _content(corpus.has_words, corpus.has_text and facts["mentions"])
    if had != has:
        raise DdmlError(
            f"The model in {model.location} learned from {had}, but the corpus has {has}, so its probabilities would "
            "be wrong. Leave out --model to train on this corpus."
        )
    signals = prepare_signals(engine, corpus, settings, mentions=facts["mentions"])
    return PairScorer(gather_evidence(engine, corpus, signals, [])[0], ranker, facts)


def _content(words: bool, text: bool) -> str:
    return "links and text" if text else "links and words" if words else "links alone"
