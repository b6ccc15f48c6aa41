"""Every mention in some texts."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.mentions.context import read_context
from ddml_spark.kernels.mentions.hashing import scrambled
from ddml_spark.kernels.mentions.index import NAME, NameIndex, may_hold
from ddml_spark.kernels.mentions.inflection import analyse
from ddml_spark.kernels.mentions.judging import MENTION
from ddml_spark.kernels.mentions.matching import match_names
from ddml_spark.kernels.mentions.spelling import tokenize
from ddml_spark.kernels.rows import frozen


class Mentions(NamedTuple):
    """The mentions in text i are `records[offsets[i]:offsets[i + 1]]`, sorted by start."""

    offsets: np.ndarray  # int64 (texts + 1,)
    lengths: np.ndarray  # int32 (texts,): tokens
    records: np.ndarray  # MENTION


def find_mentions(texts: pa.Array, index: NameIndex, language: str | None, *, wrapped: bool = False) -> Mentions:
    """Every occurrence of the names of an index, which must have been made for the same language.

    No mention crosses a line break, or a blank line if the texts are hard-`wrapped`.

    >>> from ddml_spark.kernels.mentions import index_bits, index_names, title_names
    >>> index = index_names(title_names(pa.array(["Country", "Egypt"]), 0, "en"), index_bits(2))
    >>> find_mentions(pa.array(["Egyptian countries"]), index, "en").records[["page", "start", "inflection"]].tolist()
    [(1, 0, 3), (0, 9, 1)]
    """
    index = NameIndex(frozen(index.names).view(NAME), frozen(index.starts), frozen(index.sieve), int(index.bits))
    counts, lengths, found = np.zeros(len(texts), np.int64), np.zeros(len(texts), np.int32), []
    for first, tokens in tokenize(texts, wrapped):
        words = analyse(tokens, language, stem=partial(_in_some_name, index), prefixes=True)
        offsets, records = match_names(tokens, words, index)
        read_context(tokens, words.hashes, offsets, records)
        rows = slice(first, first + len(offsets) - 1)
        counts[rows], lengths[rows] = np.diff(offsets), np.diff(tokens.indptr)
        found.append(records.view(np.uint8))  # bytes are copied faster than records
    joined = found[0] if len(found) == 1 else np.concatenate([np.empty(0, np.uint8), *found])
    return Mentions(offsets_of(counts), lengths, joined.view(MENTION))


def _in_some_name(index: NameIndex, bases: np.ndarray) -> np.ndarray:
    return _sift(index.sieve, index.bits, scrambled(bases))


@compiled
def _sift(sieve: np.ndarray, bits: int, keys: np.ndarray) -> np.ndarray:
    passes = np.empty(len(keys), np.bool_)
    for at in range(len(keys)):
        passes[at] = may_hold(sieve, bits, keys[at])
    return passes
