"""The problems that the index shows: near-duplicates, and links that are very likely missing."""

import numpy as np
import pyarrow as pa

from ddml_spark.editing.decisions import Patterns
from ddml_spark.kernels.mentions import PROPER_CAPITAL
from ddml_spark.kernels.rows import take_rows
from ddml_spark.kernels.strings import as_strings
from ddml_spark.linking import anchors
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.scorer import are_copies
from ddml_spark.linking.sources import Sources, View
from ddml_spark.stages.check.rows import problems
from ddml_spark.store.index import Index

_USUALLY = 0.5  # the share of other pages that link these words
_UNCONTRADICTED = 0.35  # an exact name starts above this, and falls as pages leave it unlinked


def near_duplicates(index: Index, block: int) -> pa.Table:
    """Of several copies, each but the first is reported once."""
    sources = _sources(index, block)
    similar = take_rows(index.rows("similar"), sources.pages)
    pairs = PairBatch(sources, similar.entry_rows(), similar.indices)
    copies = np.flatnonzero(are_copies(pairs) & (pairs.dst < pairs.src))
    copies = copies[np.lexsort((pairs.dst[copies], pairs.rows[copies]))]
    pairs = pairs.take(copies[np.unique(pairs.rows[copies], return_index=True)[1]])
    originals = as_strings(index.names.take(pairs.dst))
    return problems(pairs.src, [f"it is nearly the same as {name}" for name in originals.to_pylist()], originals)


def missing_links(index: Index, rejected: Patterns, block: int) -> pa.Table:
    """Names in running prose that the collection usually links. No model is trained, so the result never varies."""
    sources = _sources(index, block)
    groups, merits = sources.mentioned.groups, sources.mentioned.merits
    groups = groups[(groups["anchor"] >= 0) & ~sources.linked_mentions]
    found = sources.occurrences.records.take(groups["anchor"])
    # One word in lower case may be meant in its everyday sense.
    least = np.where((found["words"] > 1) | (found["capital"] == PROPER_CAPITAL), _UNCONTRADICTED, _USUALLY)
    groups = groups[(merits[groups["anchor"]] >= least) & index.corpus.is_target()[groups["page"]]]
    pairs = PairBatch(sources, groups["row"].copy(), groups["page"].copy())
    is_wanted = ~are_copies(pairs) & ~anchors.outbid(pairs, merits[groups["anchor"]])
    is_wanted &= ~rejected.match(pairs.src, pairs.dst, anchors.anchor_words(pairs))
    words, lines, *_ = anchors.placed(pairs, is_wanted)
    kept = np.flatnonzero(words.is_valid())
    targets = as_strings(index.names.take(pairs.dst[kept]))
    named = zip(words.take(kept).to_pylist(), targets.to_pylist(), strict=True)
    return problems(
        pairs.src[kept], [f'"{each}" could link to {name}' for each, name in named], targets, lines.take(kept)
    )


def _sources(index: Index, block: int) -> Sources:
    return Sources(View.of(index), np.arange(*index.corpus.bounds[block : block + 2], dtype=np.int32))
