"""Texts as tokens over a vocabulary of their spellings, so that the costly work is done once for each distinct word.

Tokens are those of `kernels.tokens`, with the symbols that make another word of them, as in C++, C# and .NET.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.compiled import inlined
from ddml_spark.kernels.mentions.punctuation import (
    APOSTROPHE,
    DASH,
    KATAKANA,
    LOWER,
    PAUSE,
    QUOTE,
    STOP,
    UPPER,
    trait_table,
    traits_at,
)
from ddml_spark.kernels.strings import string_buffers
from ddml_spark.kernels.tokens import LETTER, SEPARATOR, UNSPACED, mix, next_token, read_character

MAX_TEXT_BYTES = 8 << 20
MAX_PHRASE_BYTES = 255
_CHUNK_BYTES = 8 << 20
_LINE_FEED, _SPACE, _DOT, _PLUS, _SHARP, _UNDERSCORE, _AT, _COLON, _SLASH, _NINE, _BIG_O, _SMALL_T = b"\n .+#_@:/9Ot"

# A token's flags. ACRONYM stands for a capital in second place. A JOINED token is part of a longer expression.
CAPITAL, ACRONYM, CHARACTER, AFTER_PUNCTUATION, OPENS_SENTENCE, OPENS_BLOCK, JOINED_LEFT, JOINED_RIGHT = (
    1 << bit for bit in range(8)
)
# `start` and `end` are bytes into the token's own string. `gap` has the traits of the punctuation before it.
TOKEN = np.dtype([("start", "i4"), ("end", "i4"), ("word", "i4"), ("flags", "u1"), ("gap", "u1")], align=True)


class Tokens(NamedTuple):
    """String i is `data[offsets[i]:offsets[i + 1]]`, and its tokens are `records[indptr[i]:indptr[i + 1]]`."""

    offsets: np.ndarray
    data: np.ndarray
    indptr: np.ndarray
    records: np.ndarray  # TOKEN
    spellings: np.ndarray  # uint8: a line for each word
    word_flags: np.ndarray  # uint8: CAPITAL, ACRONYM and CHARACTER, for each word


def tokenize(strings: pa.Array, wrapped: bool = False) -> Iterator[tuple[int, Tokens]]:
    """The tokens of each string's first `MAX_TEXT_BYTES`, in chunks, each with the position of its first string."""
    offsets, data = string_buffers(strings)
    cuts = np.flatnonzero(np.diff((offsets[:-1] - offsets[0]) // _CHUNK_BYTES, prepend=-1)).tolist()
    for first, stop in zip(cuts, [*cuts[1:], len(strings)], strict=False):
        chunk = offsets[first : stop + 1]
        size = min(int(chunk[-1] - chunk[0]), _CHUNK_BYTES + MAX_TEXT_BYTES)
        indptr, records = np.zeros(len(chunk), np.int64), np.empty(size // 2 + len(chunk), TOKEN)
        spellings = np.empty(size + len(records), np.uint8)  # memory that stays untouched costs nothing
        # Room for the distinct words of natural text; the rare text that needs more is scanned again.
        bits, n_words = max(size // 32, min(size // 2, 1 << 17), 8).bit_length(), -1
        while n_words < 0:
            slots, keys = np.zeros(1 << bits, np.int32), np.empty(1 << bits - 1, np.uint64)
            tokens = Tokens(chunk, data, indptr, records, spellings, np.empty(len(keys), np.uint8))
            n_words, n_bytes = _scan(tokens, trait_table(), int(wrapped), slots, keys, np.uint64(64 - bits))
            bits += 2
        yield (
            first,
            Tokens(chunk, data, indptr, records[: indptr[-1]], spellings[:n_bytes], tokens.word_flags[:n_words]),
        )


@inlined
def _scan(
    tokens: Tokens, table: np.ndarray, soft_breaks: int, slots: np.ndarray, keys: np.ndarray, shift: np.uint64
) -> tuple[int, int]:
    """Fill in the tokens. Return the number of words, or -1 if `keys` cannot hold them, and their bytes."""
    offsets, data, indptr, records, spellings, word_flags = tokens
    count = n_words = n_bytes = 0
    for row in range(len(offsets) - 1):
        text = data[offsets[row] : min(offsets[row + 1], offsets[row] + MAX_TEXT_BYTES)]
        previous, position, in_address = -1, 0, False
        while True:
            start, end, key, kind = next_token(text, position, len(text), table)
            if kind == SEPARATOR:
                break
            if kind == LETTER:
                start, end, key = _with_symbols(text, start, end, key, table)
            slot = key >> shift
            while slots[slot] and keys[np.uint64(slots[slot] - 1)] != key:
                slot = slot + np.uint64(1) & np.uint64(len(slots) - 1)
            if not slots[slot]:
                if n_words == len(keys):
                    return -1, 0
                keys[n_words], word_flags[n_words] = (
                    key,
                    _case(text, start, end, table) | CHARACTER * (kind == UNSPACED),
                )
                for at in range(start, end if end - start <= MAX_PHRASE_BYTES else start):
                    spellings[n_bytes], n_bytes = text[at], n_bytes + 1
                spellings[n_bytes], n_bytes, n_words = _LINE_FEED, n_bytes + 1, n_words + 1
                slots[slot] = n_words
            token, word, flags, gap = records[np.uint64(count)], slots[slot] - 1, 0, 0
            if previous < 0:
                flags = AFTER_PUNCTUATION | OPENS_SENTENCE | OPENS_BLOCK
            elif start == position + 1 and text[np.uint64(position)] == _SPACE:
                in_address = False
            else:
                flags, gap, in_address = _read_gap(text, position, start, table, soft_breaks, in_address)
                if kind == UNSPACED or records[count - 1].flags & CHARACTER:
                    joints = _katakana_joints(text, previous, position, start, table)
                else:
                    joints, gap = _joints(text, previous, position, start, end, gap, table)
                joints |= (JOINED_LEFT | JOINED_RIGHT) * in_address
                flags, gap = flags | joints & JOINED_LEFT, gap & ~DASH | PAUSE * (gap & DASH > 0)
                records[count - 1].flags |= joints & JOINED_RIGHT
            token.start, token.end, token.word = start, end, word
            token.flags, token.gap = flags | word_flags[np.uint64(word)], gap
            count, previous, position = count + 1, start, end
        indptr[row + 1] = count
    return n_words, n_bytes


@inlined
def _with_symbols(
    text: np.ndarray, start: int, end: int, key: np.uint64, table: np.ndarray
) -> tuple[int, int, np.uint64]:
    """A word with a leading dot, and with trailing signs that do not lead on to another word as in `a+b`."""
    if (
        start
        and text[np.uint64(start - 1)] == _DOT
        and (start == 1 or text[start - 2] <= _SPACE or text[start - 2] == ord("("))
    ):
        start, key = start - 1, mix(key, np.uint64(_DOT))
    after, signed = end, key
    while after < len(text) and (text[np.uint64(after)] == _PLUS or text[np.uint64(after)] == _SHARP):
        after, signed = after + 1, mix(signed, np.uint64(text[after]))
    if after == end + 1 and after < len(text) and read_character(text, after, table)[0] & 3 == LETTER:
        return start, end, key
    return start, after, signed


@inlined
def _case(text: np.ndarray, start: int, end: int, table: np.ndarray) -> int:
    first, after = traits_at(text, start + (text[start] == _DOT), table)
    return CAPITAL * (first == UPPER) | ACRONYM * (after < end and traits_at(text, after, table)[0] == UPPER)


@inlined
def _read_gap(
    text: np.ndarray, start: int, stop: int, table: np.ndarray, soft_breaks: int, in_address: bool
) -> tuple[int, int, bool]:
    """The flags of the next token, the traits of the gap, and whether the token is in a web address."""
    gap, line_breaks, at = 0, 0, start
    in_address |= stop - start > 2 and text[start] == _COLON and text[start + 1] == _SLASH
    while at < stop:
        line_breaks += text[at] == _LINE_FEED
        in_address &= _SPACE < text[at] < 0x80
        traits, at = traits_at(text, at, table)
        gap |= traits
    if line_breaks > soft_breaks:
        return AFTER_PUNCTUATION | OPENS_SENTENCE | OPENS_BLOCK, gap, False
    return AFTER_PUNCTUATION * (gap > 0) | OPENS_SENTENCE * (gap & STOP > 0), gap, in_address


@inlined
def _katakana_joints(text: np.ndarray, previous: int, gap_start: int, start: int, table: np.ndarray) -> int:
    """A run of katakana is one word."""
    both = traits_at(text, previous, table)[0] & traits_at(text, start, table)[0]
    return (JOINED_LEFT | JOINED_RIGHT) * (gap_start == start and both == KATAKANA)


@inlined
def _joints(
    text: np.ndarray, previous: int, gap_start: int, start: int, end: int, gap: int, table: np.ndarray
) -> tuple[int, int]:
    """JOINED_RIGHT if no name ends before a gap, JOINED_LEFT if none starts after it, and the traits that count."""
    if gap_start == start:  # as in C++11
        return 0, gap
    mark, (traits, after) = text[gap_start], traits_at(text, gap_start, table)
    left, second = traits_at(text, previous, table)
    short_left, right = second == gap_start or gap_start - previous == 2, traits_at(text, start, table)[0]
    if traits == DASH or mark == _UNDERSCORE or (mark == _DOT and short_left and left == UPPER):
        gap = 0 if gap == traits else gap  # as good as a space: salt-glaze, St. Louis
    if after < start:
        return 0, gap
    if mark in (_DOT, _UNDERSCORE, _AT):  # example.org, snake_case
        return JOINED_LEFT | JOINED_RIGHT, gap
    if traits == DASH:  # Python-based and anti-Soviet name their pages, but X-ray does not.
        return JOINED_LEFT * (right == LOWER) | JOINED_RIGHT * (second == gap_start), gap
    if traits in (APOSTROPHE, QUOTE) and text[gap_start - 1] & text[start] & 0x80:  # inside a Cyrillic or Hebrew word
        return JOINED_LEFT | JOINED_RIGHT, APOSTROPHE
    if traits == APOSTROPHE:  # Darwin's and l'eau name their pages, but don't and O'Brien do not.
        if end - start <= 2:
            return JOINED_LEFT | JOINED_RIGHT * (end - start == 1 and text[start] == _SMALL_T), gap
        return JOINED_RIGHT * short_left | JOINED_LEFT * (short_left and text[previous] == _BIG_O), gap
    return 0, gap
