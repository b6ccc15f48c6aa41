"""Which suggestions are accepted."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.editing.decisions import Decisions
from ddml_spark.editing.edits import Edit
from ddml_spark.kernels.strings import as_strings
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored

_COLUMNS = ["src", "dst", "probability", "anchor", "line", "column"]


class Chosen(NamedTuple):
    edits: dict[int, list[Edit]]  # by the source's id, in the order of ids and then of places
    dropped: Counter[str]


def choose(suggestions: Stored, corpus: Corpus, decisions: Decisions, min_probability: float | None) -> Chosen:
    """Those that are accepted or likely enough, unless they are rejected."""
    edits, dropped = defaultdict[int, set[Edit]](set), Counter(decisions.dropped)
    accepted = {(row["src"], row["dst"]): row["anchor"] for row in decisions.accepted.rows.to_pylist()}
    unseen = set(accepted)
    for part in suggestions.parts("suggestions"):
        rows = part.read_table(_COLUMNS)
        src, dst, anchors = corpus.find(rows["src"]), corpus.find(rows["dst"]), rows["anchor"]
        is_named, is_placed = decisions.accepted_pairs.match(src, dst), np.asarray(anchors.is_valid())
        is_reworded = is_named & ~decisions.accepted.match(src, dst, anchors)
        is_rejected = decisions.rejected.match(src, dst, anchors)
        is_likely = min_probability is not None and rows["probability"].to_numpy() >= min_probability
        unseen.difference_update(zip(src[is_named].tolist(), dst[is_named].tolist(), strict=True))
        dropped["accepted pairs with no words to link"] += int(np.count_nonzero(is_named & ~is_placed))
        dropped["accepted links that a rejection rules out"] += int(np.count_nonzero(is_named & is_rejected))
        dropped["links from drafts that were not ingested"] += int(np.count_nonzero(is_placed & (src < 0)))
        at = np.flatnonzero((is_named | is_likely) & is_placed & ~is_rejected & (src >= 0))
        for row, edit in zip(at, _edits(rows.take(at)), strict=True):
            # The keeper's own words can be linked if they start where the suggested ones do.
            anchor = accepted[src[row], dst[row]] if is_reworded[row] else edit.anchor
            edits[int(src[row])].add(edit._replace(anchor=anchor))
    dropped["accepted pairs that are not among the suggestions"] = len(unseen)
    in_order = {page: sorted(edits[page], key=lambda edit: (edit.line, edit.column, edit)) for page in sorted(edits)}
    return Chosen(in_order, +dropped)


def _edits(rows: pa.Table) -> list[Edit]:
    places = (rows[name].to_pylist() for name in ("anchor", "line", "column"))
    return list(map(Edit, as_strings(rows["dst"]).to_pylist(), *places, strict=True))
