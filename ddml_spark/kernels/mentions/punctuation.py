"""What stands between words, and what it means for a name that starts, ends or runs on there."""

import unicodedata
from functools import cache

import numpy as np

from ddml_spark.kernels.compiled import inlined
from ddml_spark.kernels.tokens import character_table, read_character

# Traits of separators. A gap between two words has those of all its characters.
STOP, PAUSE, APOSTROPHE, QUOTE, OPENING, CLOSING, SYMBOL, DASH = (1 << bit for bit in range(8))
PAIRED = QUOTE | OPENING | CLOSING
# Traits of letters, which share no bit with PAIRED
UPPER, LOWER, KATAKANA = 1, 2, 4

_OF_CATEGORY = {"Lu": UPPER, "Lt": UPPER, "Ll": LOWER, "Ps": OPENING, "Pe": CLOSING, "Pd": DASH}
_OF_CHARACTERS = {
    ".!?…。！？؟।": STOP,
    ",;、，；،؛": PAUSE,
    "'‘’‚׳": APOSTROPHE,
    '"“”„«»‹›״': QUOTE,
    "".join(map(chr, [*range(0x30A1, 0x30FB), 0x30FC])): KATAKANA,
}
_DESCRIBED = (range(0x3100), range(0xFE00, 0x10000))  # hardly any case or punctuation lies elsewhere


@cache
def trait_table() -> np.ndarray:
    """For each code point, `code point << 10 | traits << 2 | class`: a `character_table` that tells cases apart."""
    classes = character_table() & 3
    traits = np.zeros(len(classes), np.uint32)
    for points in _DESCRIBED:
        categories = map(unicodedata.category, map(chr, points))
        traits[points.start : points.stop] = [_OF_CATEGORY.get(name, SYMBOL * (name[0] in "PS")) for name in categories]
    for characters, trait in _OF_CHARACTERS.items():
        traits[list(map(ord, characters))] = trait
    return np.arange(len(classes), dtype=np.uint32) << 10 | traits << 2 | classes


@inlined
def traits_at(data: np.ndarray, position: int, table: np.ndarray) -> tuple[int, int]:
    """The traits of the character at a byte position, and the position after it."""
    entry, after = read_character(data, position, table)
    return entry >> 2 & 0xFF, after


@inlined
def previous_character(data: np.ndarray, position: int) -> int:
    position -= 1
    while data[position] & 0xC0 == 0x80:
        position -= 1
    return position


@inlined
def balanced(text: np.ndarray, start: int, end: int, table: np.ndarray) -> tuple[int, int]:
    """A span with the brackets and quotes beside it that pair with its own. It ends at -1 if some stay unpaired."""
    unclosed, unopened, quotes, at = 0, 0, 0, start
    while at < end:
        traits, at = traits_at(text, at, table)
        unopened += traits == CLOSING and not unclosed
        unclosed += (traits == OPENING) - (traits == CLOSING and unclosed > 0)
        quotes ^= traits == QUOTE
    while end < len(text):
        traits, after = traits_at(text, end, table)
        if not ((traits == CLOSING and unclosed > 0) or (traits == QUOTE and quotes > 0)):
            break
        end, unclosed, quotes = after, unclosed - (traits == CLOSING), quotes - (traits == QUOTE)
    while start > 0:
        before = previous_character(text, start)
        traits, _ = traits_at(text, before, table)
        if not ((traits == OPENING and unopened > 0) or (traits == QUOTE and quotes > 0)):
            break
        start, unopened, quotes = before, unopened - (traits == OPENING), quotes - (traits == QUOTE)
    return start, -1 if unclosed + unopened + quotes else end
