"""The words that would become each link, with their place in the source and their sentence."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import pair_keys
from ddml_spark.kernels.mentions import is_name
from ddml_spark.kernels.places import pages_of
from ddml_spark.kernels.rows import spans
from ddml_spark.kernels.sentences import count_characters, sentences_around
from ddml_spark.kernels.strings import string_buffers, strings_from
from ddml_spark.linking.mentions import LINKED
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.wording import joined

SCHEMA = pa.schema({"anchor": pa.string(), "line": pa.int32(), "column": pa.int32(), "context": pa.string()})


def anchor_records(pairs: PairBatch) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the pairs that have an anchor, and its occurrence for each."""
    at, groups = pairs.mentioned
    found = groups["anchor"] >= 0
    return at[found], pairs.sources.occurrences.records.take(groups["anchor"][found])


def anchor_words(pairs: PairBatch) -> pa.Array:
    at, records = anchor_records(pairs)
    return _spread(_words(pairs, _ranges(pairs, at, records)), at, len(pairs))


def outbid(pairs: PairBatch, scores: np.ndarray) -> np.ndarray:
    """Which pairs' anchors overlap that of a pair with a higher score, which keeps its own."""
    at, records = anchor_records(pairs)
    order = np.argsort(start := pair_keys(pairs.rows[at], records["start"]), kind="stable")
    at, start, stop = at[order], start[order], (start + records["length"])[order]
    lost = np.zeros(len(pairs), np.bool_)
    lost[at] = _outbid(start, stop, scores[at])
    return lost


def placed(pairs: PairBatch, wanted: np.ndarray) -> list[pa.Array]:
    """The columns of SCHEMA, null but for the `wanted` pairs that running prose names."""
    prose = pairs.sources.prose if "text" in pairs.view.holds else None
    if prose is None or not len(pairs):
        return [pa.nulls(len(pairs), field.type) for field in SCHEMA]
    at, records = anchor_records(pairs)
    starts = pair_keys(pages_of(prose.offsets), prose.start)
    span = np.searchsorted(starts, pair_keys(pairs.rows[at], records["start"]), "right") - 1
    kept = wanted[at] & (prose.line[span] > 0)
    at, records, span = at[kept], records[kept], span[kept]
    (offsets, data), words = string_buffers(pairs.sources.text), _ranges(pairs, at, records)
    texts = np.column_stack([offsets[pairs.rows[at]], offsets[pairs.rows[at] + 1]])
    column = prose.column[span] + count_characters(data, texts[:, 0] + prose.start[span], words[:, 0].copy())
    context = _words(pairs, sentences_around(data, words, texts, pairs.sources.wrapped))
    context = pc.replace_substring_regex(context, r"\s*\n\s*", " ") if pairs.sources.wrapped else context
    columns = _words(pairs, words), pa.array(prose.line[span]), pa.array(column), context
    return [_spread(each, at, len(pairs)) for each in columns]


def quoted_mentions(pairs: PairBatch) -> pa.Array:
    """The anchor, or else the surest mention. A mere guess is quoted only if other texts that use it link."""
    (at, groups), mentioned = pairs.mentioned, pairs.sources.mentioned
    chosen = np.where(groups["anchor"] >= 0, groups["anchor"], groups["surest"])
    records = mentioned.occurrences.records.take(chosen)
    named = (groups["anchor"] >= 0) | (is_name(records) & (records["nested"] == 0))
    kept = named | (mentioned.tallies[chosen, LINKED] > 1)
    words = _words(pairs, _ranges(pairs, at[kept], records[kept]))
    words = pc.replace_substring_regex(words, r"\s+", " ") if pairs.sources.wrapped else words
    lead = pc.if_else(named[kept], 'mentions "', 'like pages that link there, says "')
    return _spread(joined(lead, words, '"'), at[kept], len(pairs))


def _ranges(pairs: PairBatch, at: np.ndarray, records: np.ndarray) -> np.ndarray:
    start = string_buffers(pairs.sources.text)[0][pairs.rows[at]] + records["start"]
    return np.column_stack([start, start + records["length"]])


def _words(pairs: PairBatch, ranges: np.ndarray) -> pa.Array:
    offsets, positions = spans(ranges[:, 0], ranges[:, 1] - ranges[:, 0])
    return strings_from(offsets, string_buffers(pairs.sources.text)[1][positions]).cast(pa.string())


def _spread(values: pa.Array, at: np.ndarray, length: int) -> pa.Array:
    positions = np.full(length, -1)
    positions[at] = np.arange(len(at))
    return values.take(pa.array(positions, mask=positions < 0))


@compiled
def _outbid(start: np.ndarray, stop: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Ranges are sorted by start. Each is held against the one that leads so far."""
    lost, leader = np.zeros(len(start), np.bool_), 0
    for at in range(1, len(start)):
        if start[at] >= stop[leader]:
            leader = at
        elif scores[at] > scores[leader]:
            lost[leader], leader = True, at
        else:
            lost[at] = True
    return lost
