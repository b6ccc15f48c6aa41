"""How closely some words match a name, and which readings of them to keep."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from ddml_spark.kernels.compiled import inlined
from ddml_spark.kernels.mentions.index import LABEL, SHORT
from ddml_spark.kernels.mentions.inflection import ADJECTIVE, DECLENSIONS, PLURAL
from ddml_spark.kernels.mentions.phrases import AS_LABEL, INFLECTED, NEAR, Phrase
from ddml_spark.kernels.mentions.punctuation import PAIRED, balanced
from ddml_spark.kernels.mentions.spelling import ACRONYM, CAPITAL, JOINED_LEFT, JOINED_RIGHT

# An inflection from GUESS up is no sure mention. It grows with the letters cut from the text's last word (1 each) and
# the name's (4 each), for other words that differ (16), and for words that punctuation parts or joins to others.
GUESS, BROKEN = 2, 32
_DOT = ord(".")

Record = Any  # an element of a structured array, whose fields Numba reads as attributes

MENTION = np.dtype(
    [
        ("page", np.int32),
        ("start", np.int32),  # bytes into its text
        ("position", np.int32),  # tokens into its text
        ("wording", np.uint16),  # a hash of the text's folded words
        ("length", np.uint8),  # bytes
        ("words", np.uint8),
        ("kind", np.uint8),
        ("inflection", np.uint8),  # 0 word for word, 1 for a plural, a case form or a joined prefix; see GUESS
        ("case_differs", np.uint8),
        ("nested", np.uint8),  # inside a longer title
        ("ahead", np.uint8),  # surer readings of the same words
        ("rivals", np.uint8),  # equally sure ones
        ("sureness", np.uint8),  # up to SUREST, for a whole name as it is written
        ("capital", np.uint8),  # 1 for a capital that opens a sentence, PROPER_CAPITAL for any other
        ("capitals_beside", np.uint8),  # LEFT | RIGHT; they suggest a longer name
        ("punctuation_beside", np.uint8),  # LEFT | RIGHT; as in a list
        ("company", np.uint8),  # names that start nearby
    ]
)


@register_jitable
def is_name(match: Record) -> Any:
    """Whether the words are the page's title, short title or redirect, perhaps inflected, and no mere guess.

    Kernels pass one MENTION, and NumPy code an array of them.
    """
    return (match["kind"] <= SHORT) & (match["inflection"] < GUESS)


@inlined
def inflection_of(name: Record, form: int, phrase: Phrase, flags: int, ending: int) -> int:
    if form == INFLECTED:
        if not name.ending & ending & DECLENSIONS or name.case & ACRONYM > flags & ACRONYM:  # aid is not AIDS
            return GUESS
        # A singular names Closures, but not Williams, Economics or Reds (film).
        is_doubtful = flags & (CAPITAL | ACRONYM) == CAPITAL or ending & ADJECTIVE > 0 or name.kind == SHORT
        return GUESS if is_doubtful and name.ending & PLURAL > ending & PLURAL else 1
    cut = form - NEAR if NEAR < form < AS_LABEL else 0
    distance = cut + 4 * name.cut + 16 * (name.spelling != phrase.spelling >> np.uint64(48))
    return max(distance, GUESS) if distance else 0


@inlined
def extent_of(
    text: np.ndarray, first: Record, last: Record, gaps: int, name: Record, table: np.ndarray
) -> tuple[int, int, bool]:
    """A match's bytes, with the name's symbols and brackets, and whether it is BROKEN. It ends at -1 if void."""
    start, end = int(first.start), int(last.end)
    is_broken = gaps & ~name.gaps | first.flags & JOINED_LEFT | last.flags & JOINED_RIGHT > 0
    if name.before:
        is_there = start > 0 and text[start - 1] == name.before
        start, is_broken = start - is_there, is_broken or not is_there
    if name.after:
        is_there = end < len(text) and text[end] == name.after
        end, is_broken = end + is_there, is_broken or not (is_there or name.after == _DOT)
    if gaps & PAIRED:
        start, end = balanced(text, start, end, table)
    return start, -1 if gaps & PAIRED & ~name.gaps else end, is_broken


@inlined
def keep_surest(found: np.ndarray, count: int, covered: int, longest: int) -> int:
    """Keep one of a token's matches for each page and length, sorted by start, and return their number.

    An earlier title covers so many words from here on. Inside a longer title, only exact names and labels are kept.
    """
    for at in range(count):
        match = found[at]
        match.nested = match.words <= covered or match.words < longest
        is_exact = match.kind == LABEL or (match.kind <= SHORT and not match.inflection % BROKEN)
        match.sureness = is_exact or not match.nested  # until the context is read: whether it is kept
        for earlier in range(at if match.sureness else 0):
            other = found[earlier]
            if other.page == match.page and other.words == match.words and other.sureness:
                if match.kind == LABEL or other.kind == LABEL:
                    match.sureness &= other.inflection > 0 or match.kind != LABEL
                elif _doubt(match) < _doubt(other):
                    other.sureness = 0
                else:
                    match.sureness = 0
    kept = 0
    for at in range(count):
        if found[at].sureness:
            place, kept = kept, kept + 1
            if place < at:
                found[place] = found[at]
            while place and found[place - 1].start > found[place].start:  # after a bracket or a symbol was taken in
                found[count] = found[place]
                found[place] = found[place - 1]
                found[place - 1] = found[count]
                place -= 1
    return kept


@inlined
def _doubt(match: Record) -> int:
    return (not is_name(match)) << 8 | match.inflection
