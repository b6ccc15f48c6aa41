"""Whether these very words deserve the link: the occurrence that would be edited."""

import numpy as np

from ddml_spark.linking.anchors import quoted_mentions
from ddml_spark.linking.mentions import LABELLED, SEEN, earliness
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import Signal

_OF_ANCHOR = ("words", "length", "sureness", "capital", "capitals_beside", "punctuation_beside", "inflection", "kind")
_LINEAR = ("earliness", "words", "capital", "capitals_beside", "punctuation_beside")


def _anchor(pairs: PairBatch) -> list[np.ndarray]:
    groups, mentioned = pairs.mentioned.groups, pairs.sources.mentioned
    at = groups["anchor"]
    anchor, merit, tallies = mentioned.occurrences.records.take(at), mentioned.merits[at], mentioned.tallies[at]
    columns = [
        merit,
        np.log1p(50 * merit),
        merit / (merit + groups["rival"] + 1e-9),
        tallies[:, SEEN] + 1,
        tallies[:, LABELLED],
        groups["fit_count"],
        earliness(anchor["position"]),
        *(anchor[name] for name in _OF_ANCHOR),
    ]
    return [pairs.where_mentioned([column * (at >= 0) for column in columns])]


ANCHOR = Signal(
    "anchors",
    [f"anchor_{name}" for name in ("rate", "log_rate", "share", "seen", "labelled", "count", "earliness", *_OF_ANCHOR)],
    _anchor,
    needs=["text", "links"],
    explain=quoted_mentions,
    prior={"anchor_log_rate": 0.3, "anchor_share": 0.5} | {f"anchor_{name}": 0.0 for name in _LINEAR},
)
