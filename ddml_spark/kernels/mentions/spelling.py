"""Tokens with the hashes that match a word to its inflections, in any language and without a dictionary.

Two words may be forms of one when they agree once a few last letters are cut: bird(s), countr(y|ies), Москв(а|е).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.strings import string_buffers
from ddml_spark.kernels.tokens import MARK, SEPARATOR, UNSPACED, character_table, mix, next_token, read_character

CUTS = 4  # a word is tried whole, and without its last one, two or three letters
STEM = CUTS  # the column of a word's first letters
_STEM_LETTERS = 4
_CHUNK_BYTES = 1 << 18  # so that a chunk's tokens stay in the processor's cache
MAX_TEXT_BYTES = 8 << 20
_LINE_FEED, _SPACE, _NINE = b"\n 9"
_SENTENCE_ENDS = tuple(b".!?")

# A token's flags
CAPITAL, ACRONYM, AFTER_PUNCTUATION, OPENS_SENTENCE, CHARACTER, OPENS_BLOCK = 1, 2, 4, 8, 16, 32


class Tokens(NamedTuple):
    """The tokens of several strings: those of string i are rows `indptr[i]:indptr[i + 1]` of the other arrays."""

    indptr: np.ndarray
    bounds: np.ndarray  # int64 (tokens, 2): where the token starts and ends in `data`
    hashes: np.ndarray  # uint64 (tokens, CUTS + 1): column c lacks the last c letters, or is 0 if too little is left
    flags: np.ndarray  # uint8
    data: np.ndarray


def spell(strings: pa.Array, wrapped: bool = False) -> Iterator[tuple[int, Tokens]]:
    """The tokens of each string's first `MAX_TEXT_BYTES`, in chunks, each with the position of its first string."""
    offsets, data = string_buffers(strings)
    cuts = np.unique(offsets[:-1] // _CHUNK_BYTES, return_index=True)[1].tolist()
    for first, stop in zip(cuts, [*cuts[1:], len(strings)], strict=False):
        yield first, Tokens(*_spell(offsets[first : stop + 1], data, character_table(), wrapped))


@compiled
def _spell(offsets: np.ndarray, data: np.ndarray, table: np.ndarray, wrapped: bool) -> tuple:
    most = min(offsets[-1] - offsets[0], _CHUNK_BYTES + MAX_TEXT_BYTES) // 2 + len(offsets)
    indptr, bounds = np.zeros(len(offsets), np.int64), np.empty((most, 2), np.int64)
    hashes, flags = np.empty((most, CUTS + 1), np.uint64), np.empty(most, np.uint8)
    count = 0
    for row in range(len(offsets) - 1):
        position, stop = offsets[row], min(offsets[row + 1], offsets[row] + MAX_TEXT_BYTES)
        while count < most:
            start, end, _, kind = next_token(data, position, stop, table)
            if kind == SEPARATOR:
                break
            gap = (
                _gap_flags(data, position, start, wrapped)
                if count > indptr[row]
                else AFTER_PUNCTUATION | OPENS_SENTENCE
            )
            flags[count] = gap | _hash_word(data, start, end, table, hashes, count) | CHARACTER * (kind == UNSPACED)
            bounds[count, 0], bounds[count, 1] = start, end
            count, position = count + 1, end
        indptr[row + 1] = count
    return indptr, bounds[:count], hashes[:count], flags[:count], data


@inlined
def _gap_flags(data: np.ndarray, start: int, stop: int, wrapped: bool) -> int:
    flags = line_breaks = 0
    for at in range(start, stop):
        byte = data[np.uint64(at)]
        line_breaks += byte == _LINE_FEED
        if line_breaks > wrapped:
            flags |= AFTER_PUNCTUATION | OPENS_SENTENCE | OPENS_BLOCK
        elif byte in _SENTENCE_ENDS:
            flags |= AFTER_PUNCTUATION | OPENS_SENTENCE
        elif byte > _SPACE:
            flags |= AFTER_PUNCTUATION
    return flags


@inlined
def _hash_word(data: np.ndarray, start: int, end: int, table: np.ndarray, hashes: np.ndarray, row: int) -> int:
    """Fill in a row of hashes, and return the word's flags of letter case. A word with digits is never cut."""
    none = whole = cut_1 = cut_2 = cut_3 = stem = np.uint64(0)
    letters, flags, at, has_digit = 0, 0, start, False
    while at < end:
        # A cut must leave three letters, or the six bytes of two Hangul syllables.
        long_enough = letters > 2 or at - start >= 6
        entry, at = read_character(data, at, table)
        if entry == MARK:
            continue
        cut_1, cut_2, cut_3 = whole if long_enough else none, cut_1, cut_2
        whole = mix(whole, np.uint64(entry))
        # The last byte of a character holds the low six bits of its code point, which differ in its lower case.
        if letters < 2 and (data[np.uint64(at - 1)] ^ entry >> 2) & 0x3F:
            flags |= ACRONYM if letters else CAPITAL
        stem = whole if letters < _STEM_LETTERS else stem
        has_digit |= entry >> 2 <= _NINE
        letters += 1
    if has_digit:
        cut_1, cut_2, cut_3, stem = none, none, none, whole
    hashes[row, 0], hashes[row, 1], hashes[row, 2], hashes[row, 3], hashes[row, STEM] = whole, cut_1, cut_2, cut_3, stem
    return flags
