"""Every mention in some texts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.mentions.context import CONTEXT, read_context
from ddml_spark.kernels.mentions.matching import match_names
from ddml_spark.kernels.mentions.names import NAME, NameIndex
from ddml_spark.kernels.mentions.spelling import spell
from ddml_spark.kernels.rows import frozen
from ddml_spark.kernels.strings import string_buffers

_OF_MATCH = ("kind", "inflection", "case_differs", "nested", "ahead", "rivals")
MENTION = np.dtype(
    [("page", "i4"), ("start", "i4"), ("position", "i4"), ("wording", "u2")]
    + [(name, "u1") for name in ("length", "words", *_OF_MATCH, *CONTEXT.names)]
)


class Mentions(NamedTuple):
    """The mentions in text i are `records[offsets[i]:offsets[i + 1]]`, sorted by start."""

    offsets: np.ndarray
    lengths: np.ndarray
    records: np.ndarray


def find_mentions(texts: pa.Array, index: NameIndex, language: str | None, *, wrapped: bool = False) -> Mentions:
    index = NameIndex(frozen(index.names).view(NAME), frozen(index.starts), frozen(index.sieve), int(index.bits))
    offsets = string_buffers(texts)[0]
    counts, lengths, found = np.zeros(len(texts), np.int64), np.zeros(len(texts), np.int32), [np.empty(0, MENTION)]
    for first, tokens in spell(texts, wrapped):
        matches, n_texts = match_names(tokens, index), len(tokens.indptr) - 1
        context, records = read_context(tokens, matches), np.empty(len(matches), MENTION)
        for name in ("page", "wording", *_OF_MATCH):
            records[name] = matches[name]
        for name in CONTEXT.names:
            records[name] = context[name]
        start = tokens.bounds[matches["first"], 0]
        records["start"], records["length"] = (
            start - offsets[first + matches["text"]],
            tokens.bounds[matches["last"], 1] - start,
        )
        records["position"], records["words"] = (
            matches["first"] - tokens.indptr[matches["text"]],
            matches["last"] + 1 - matches["first"],
        )
        counts[first : first + n_texts] = np.bincount(matches["text"], minlength=n_texts)
        lengths[first : first + n_texts] = np.diff(tokens.indptr)
        found.append(records)
    return Mentions(offsets_of(counts), lengths, np.concatenate(found))
