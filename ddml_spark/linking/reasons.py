"""Why a pair has its score: the evidence without which the ranker's log-odds fall most."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.linking.anchors import anchor_records, quoted_mentions
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.ranker import Ranker
from ddml_spark.linking.signals import all_signals
from ddml_spark.linking.wording import listed

NO_REASON = "no strong evidence"
_LEAST_FALL, _LEAST_SHARE = 0.1, 0.2  # of the log-odds, and of the greatest fall
_NAMED = 2
_PAIRS_AT_ONCE = 2048

Explain = Callable[[PairBatch], pa.Array]


def reasons(ranker: Ranker, pairs: PairBatch, rows: np.ndarray) -> pa.Array:
    """Up to two pieces of evidence for each pair, the weightier first. `rows` has the pairs' features."""
    kinds = evidence_columns(ranker, pairs.view.holds)
    if not kinds or not len(pairs):
        return pa.repeat(NO_REASON, len(pairs))
    chunks = (rows[first : first + _PAIRS_AT_ONCE] for first in range(0, len(pairs), _PAIRS_AT_ONCE))
    falls = np.hstack([_falls(ranker, chunk, list(kinds.values())) for chunk in chunks])
    # One more than are named is put into words, since some evidence has none.
    floor = (
        np.sort(falls, axis=0)[-min(_NAMED + 1, len(falls))].clip(_LEAST_FALL).clip(_LEAST_SHARE * falls.max(axis=0))
    )
    if quoted_mentions in kinds:
        # The words that an edit would link come first whenever they count at all.
        mention, anchored = falls[list(kinds).index(quoted_mentions)], anchor_records(pairs)[0]
        mention[anchored] += (mention[anchored] >= _LEAST_FALL) * falls.max(axis=0)[anchored]
    texts, positions = [pa.array([], pa.string())], np.full(falls.shape, -1)
    for kind, explain in enumerate(kinds):
        if len(at := np.flatnonzero(falls[kind] >= floor)):
            words = explain(pairs.take(at)).cast(pa.string())
            positions[kind, at] = np.where(words.is_valid(), sum(map(len, texts)) + np.arange(len(at)), -1)
            texts.append(words)
    best = np.take_along_axis(positions, np.argsort(np.where(positions < 0, np.inf, -falls), 0, "stable")[:_NAMED], 0)
    every = pa.concat_arrays(texts)
    return pc.fill_null(listed([every.take(pa.array(each, mask=each < 0)) for each in best], "; "), NO_REASON)


def evidence_columns(ranker: Ranker, holds: frozenset[str]) -> dict[Explain, list[int]]:
    """The ranker's columns for each kind of evidence."""
    kinds: dict[Explain, list[int]] = {}
    for signal in all_signals():
        columns = [at for at, name in enumerate(ranker.features) if name in signal.features]
        if signal.explain and columns and holds.issuperset(signal.needs):
            kinds.setdefault(signal.explain, []).extend(columns)
    return kinds


def _falls(ranker: Ranker, rows: np.ndarray, kinds: list[list[int]]) -> np.ndarray:
    """(kinds, pairs)."""
    variants = np.repeat(rows.T[:, None], 1 + len(kinds), axis=1)
    for kind, columns in enumerate(kinds):
        variants[columns, 1 + kind] = np.minimum(variants[columns, 1 + kind], 0)
    log_odds = ranker.rough(variants.reshape(len(variants), -1).T).reshape(1 + len(kinds), -1)
    return log_odds[0] - log_odds[1:]
