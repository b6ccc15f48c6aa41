"""Hashes of a word's forms that need no stemmer.

Two words are near-forms, which is only a guess, if they agree once a few last letters are cut: Egypt(ian), Reig(a|ā).
"""

import unicodedata
from functools import cache

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.mentions.languages import GRAMMARS, stemmers_by_script
from ddml_spark.kernels.tokens import character_table, mix, read_character

# Columns of hashes. WHOLE + c lacks the last c letters, or is 0 if too little is left. The last three ignore accents:
# BASE lacks the letters of endings, PREFIX is at most its first four letters, and ONSET is the first three.
WHOLE, MOST_CUT = 0, 3
LEMMA, BASE, PREFIX, ONSET = range(MOST_CUT + 1, MOST_CUT + 5)
_PREFIX_LETTERS = 4
_EMPTY_WORD = np.uint64(0x2545F4914F6CDD1D)
_LINE_FEED, _NINE = b"\n9"
_ALPHABETS = 0x2000  # code points
STEMMERS = ("", *GRAMMARS)
_STEMMER_BITS, _ENDING, _ANY_ENDING, _LETTER_SHIFT = 0x3F, 0x40, 0x80, 8


def scrambled(hashes: np.ndarray) -> np.ndarray:
    """Other hashes, which are unrelated to those that `mix` gives."""
    return (hashes ^ hashes >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)


def plain_letter(letter: str) -> str:
    letter = unicodedata.normalize("NFD", letter)[0]
    return "i" if letter in "yı" else letter


@cache
def letter_table(code: str | None) -> np.ndarray:
    """For each code point: itself, itself without accents, whether endings have it, and its script's stemmer."""
    table = np.arange(_ALPHABETS, dtype=np.int64) << _LETTER_SHIFT
    stemmers = stemmers_by_script(code)
    for point in range(_ALPHABETS):
        letter = plain_letter(chr(point))
        table[point] = ord(letter) << _LETTER_SHIFT
        if stemmer := stemmers.get(unicodedata.name(letter, "").partition(" ")[0]):
            endings = GRAMMARS[stemmer].endings
            table[point] |= STEMMERS.index(stemmer) | (
                _ANY_ENDING if endings is None else _ENDING * (letter in endings)
            )
    points = np.arange(len(character_table()), dtype=np.int64)
    return points << 32 | np.concatenate([table, points[_ALPHABETS:] << _LETTER_SHIFT])


@compiled
def hash_lines(data: np.ndarray, n_lines: int, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each line's hashes and stemmer, and the offsets of the lines. A word with digits or symbols has no other form."""
    hashes, stemmers = np.empty((n_lines, ONSET + 1), np.uint64), np.empty(n_lines, np.uint8)
    offsets, at, none = np.empty(n_lines + 1, np.int64), 0, np.uint64(0)
    for line in range(n_lines):
        whole = plain = base = prefix = onset = _EMPTY_WORD
        cut_1 = cut_2 = cut_3 = none
        offsets[line], letters, base_letters, is_fixed = at, 0, 0, False
        grammar = read_character(data, at, table)[0]
        while data[np.uint64(at)] != _LINE_FEED:
            # A cut must leave three letters, or the six bytes of two Hangul syllables.
            long_enough = letters > 2 or at - offsets[line] >= 6
            entry, at = read_character(data, at, table)
            cut_1, cut_2, cut_3 = whole if long_enough else none, cut_1, cut_2
            whole, plain = mix(whole, np.uint64(entry >> 32)), mix(plain, np.uint64(entry >> _LETTER_SHIFT & 0x1FFFFF))
            letters, is_fixed = letters + 1, is_fixed or entry >> 32 <= _NINE
            onset, prefix = onset if long_enough else plain, plain if letters <= _PREFIX_LETTERS else prefix
            if not (long_enough and entry & _ENDING):
                base, base_letters = plain, letters
        prefix, base = base if base_letters < _PREFIX_LETTERS else prefix, onset if grammar & _ANY_ENDING else base
        if is_fixed:
            cut_1, cut_2, cut_3, prefix = none, none, none, whole
        row, stemmers[line], at = hashes[line], 0 if is_fixed else grammar & _STEMMER_BITS, at + 1
        row[WHOLE], row[WHOLE + 1], row[WHOLE + 2], row[WHOLE + 3] = whole, cut_1, cut_2, cut_3
        row[LEMMA], row[BASE], row[PREFIX], row[ONSET] = whole, base, prefix, onset
    offsets[n_lines] = at
    return hashes, stemmers, offsets
