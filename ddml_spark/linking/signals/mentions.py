"""How the source's text names the target, and the target's the source, whatever links they have."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.rows import find_entries
from ddml_spark.linking.anchors import quoted_mentions
from ddml_spark.linking.mentions import OWN_USE, USED, earliness
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import Signal
from ddml_spark.linking.tallies import BACK_DETAILS, NAME_TRAITS, share_of_pages

_OF_CONTEXT = ("sureness", "capital", "capitals_beside", "punctuation_beside", "company")
_OF_SUREST = (*_OF_CONTEXT, "inflection", "nested", "case_differs", "ahead", "rivals", "words")
_TOTALS = ("count", "exact_count", "listed_count", "proper_count", "most_company")
_POSITIONS = ("earliness", "first_earliness", "share_after", "last_share_after")
_SURE = 20  # the sureness of a name that is inflected, or has other capitals


def _mention(pairs: PairBatch) -> list[np.ndarray]:
    groups, occurrences = pairs.mentioned.groups, pairs.sources.occurrences
    surest, length = occurrences.records.take(groups["surest"]), occurrences.lengths[groups["row"]].astype(np.int64)
    first, last = (occurrences.records["position"][groups[which]] for which in ("first", "last"))
    columns = [
        *(surest[name] for name in _OF_SUREST),
        *(np.minimum(groups[name], 255) for name in _TOTALS),
        *map(earliness, (surest["position"], first)),
        *(255 * (length - position) // length for position in (surest["position"], last)),
        surest["kind"] + 1,
        surest["length"],
        surest["sureness"] >= _SURE,
    ]
    return [pairs.where_mentioned(columns)]


def _forms(pairs: PairBatch) -> list[np.ndarray]:
    """How many texts use the wording, and whether the target calls itself so, as Leo Tolstoy's says "Tolstoy"."""
    groups, tallies = pairs.mentioned.groups, pairs.sources.mentioned.tallies
    shares = [share_of_pages(tallies[groups[which], USED], pairs.index.n_pages) for which in ("surest", "first")]
    own_use = np.minimum(tallies[groups["surest"], OWN_USE], 255)
    own_total = pairs.index.arrays("forms")["traits"][groups["page"], NAME_TRAITS.index("own_use")]
    return [pairs.where_mentioned([*shares, own_use, own_use / (own_total + 1)])]


def _back_mention(pairs: PairBatch) -> list[np.ndarray]:
    """-1 where the corpus has not been searched for the source's name."""
    rows, details = pairs.sources.mentioned_by
    entries = find_entries(rows, pairs.rows, pairs.dst)
    found = np.zeros((len(pairs), len(BACK_DETAILS)), np.float32)
    found[entries >= 0] = details[entries[entries >= 0]]
    found[pairs.sources.unknown[pairs.rows]] = -1
    return [found]


def _mentions_back(pairs: PairBatch) -> pa.Array:
    return pc.if_else(_back_mention(pairs)[0][:, 0] >= _SURE, "the target mentions this page", None)


MENTION = Signal(
    "mentions",
    [f"mention_{name}" for name in (*_OF_SUREST, *_TOTALS, *_POSITIONS, "kind", "bytes", "is_sure")],
    _mention,
    needs=["text"],
    explain=quoted_mentions,
    prior={"mention_is_sure": 2.0},
)
FORM = Signal(
    "forms",
    ("form_share", "first_form_share", "form_own_use", "form_own_share"),
    _forms,
    needs=["text"],
    explain=quoted_mentions,
)
BACK_MENTION = Signal(
    "back_mentions", [f"back_mention_{name}" for name in BACK_DETAILS], _back_mention, ["text"], _mentions_back
)
TARGET_NAME = Signal(
    "target_name",
    [f"dst_{name}" for name in NAME_TRAITS[:4]],
    lambda pairs: [pairs.index.arrays("forms")["traits"].take(pairs.dst, axis=0)[:, :4]],
    needs=["text"],
)
SOURCE_NAME = Signal(
    "source_name",
    ["src_name_share"],
    lambda pairs: [pairs.sources.of_pages("forms", "traits")[pairs.rows, NAME_TRAITS.index("name_share")]],
    needs=["text"],
    default=False,
)
