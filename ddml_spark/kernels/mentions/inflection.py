"""Which words are plurals or case forms of one another.

Two words share a lemma if they have one stem and differ only in the letters of such endings: country and countries,
but not university and universe. Each distinct word is stemmed once, and only if some name may have its lemma.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import Stemmer

from ddml_spark.kernels.mentions.folding import fold, without_prefixes
from ddml_spark.kernels.mentions.hashing import (
    BASE,
    LEMMA,
    STEMMERS,
    WHOLE,
    hash_lines,
    letter_table,
    plain_letter,
    scrambled,
)
from ddml_spark.kernels.mentions.languages import GRAMMARS, primary_code
from ddml_spark.kernels.mentions.spelling import ACRONYM, Tokens
from ddml_spark.kernels.strings import strings_from

# What a word's ending says: a bit for each declension that has it, and three marks of English.
DECLENSIONS, PLURAL, ADJECTIVE, _SILENT_E = 0x3F, 0x40, 0x80, 0x100
_LONGEST_ENDING = 4


class Words(NamedTuple):
    """A row for each word of some tokens, and then for each that is left when joined prefixes are taken off."""

    hashes: np.ndarray  # uint64 (words, 8). A word that is not stemmed is its own LEMMA.
    endings: np.ndarray  # uint8: DECLENSIONS, PLURAL and ADJECTIVE
    next_reading: np.ndarray  # int32: the row of the word with one more prefix taken off, or -1


def analyse(
    tokens: Tokens, language: str | None, *, stem: bool | Callable[[np.ndarray], np.ndarray], prefixes: bool = False
) -> Words:
    """`stem` says whether to stem the words, or picks by their BASE hashes those that are worth it."""
    code = primary_code(language)
    lines = fold(tokens.spellings.tobytes().decode(errors="replace"), code)
    readings = without_prefixes(lines, code) if prefixes else []
    next_reading = np.full(len(tokens.word_flags) + len(readings), -1, np.int32)
    if readings:
        written, bare = zip(*readings, strict=True)
        rows = np.arange(len(tokens.word_flags), len(next_reading))
        next_reading[np.where(np.diff(written, prepend=-1), written, rows - 1)] = rows
        lines += "\n".join([*bare, ""])

    data, table = np.frombuffer(lines.encode(), np.uint8), letter_table(code)
    hashes, stemmers, offsets = hash_lines(data, len(next_reading), table)
    stemmers *= stem(hashes[:, BASE]) if callable(stem) else stem
    endings = np.full(len(hashes), DECLENSIONS, np.uint8)
    for number in np.flatnonzero(np.bincount(stemmers)[1:]) + 1:
        rows, stemmer = np.flatnonzero(stemmers == number), STEMMERS[number]
        words = str(strings_from(offsets, data).take(rows).buffers()[2], "utf-8").split("\n")[: len(rows)]
        stems = Stemmer.Stemmer(stemmer, 0).stemWords(words)
        marks = np.full(len(rows), DECLENSIONS, np.uint64)
        if stemmer == "en":  # whose stemmer leaves CPUs as it is
            for at in np.flatnonzero(_plural_acronyms(tokens).take(rows, mode="clip")):
                stems[at] = stems[at].removesuffix("s")
            marks[:] = _english_endings(data, offsets[rows + 1] - 1)
        elif GRAMMARS[stemmer].declensions:
            marks[:] = [_read_ending(word[-_LONGEST_ENDING:], stemmer) for word in words]
        stem_hashes = hash_lines(np.frombuffer("\n".join([*stems, ""]).encode(), np.uint8), len(rows), table)[0]
        hashes[rows, LEMMA] = stem_hashes[:, WHOLE] + scrambled(hashes[rows, BASE]) + (marks & _SILENT_E)
        endings[rows] = marks
    return Words(hashes, endings, next_reading)


def _plural_acronyms(tokens: Tokens) -> np.ndarray:
    last_bytes = tokens.spellings[np.flatnonzero(tokens.spellings == ord("\n")) - 1]
    return (last_bytes == ord("s")) & (tokens.word_flags & ACRONYM > 0)


def _english_endings(lines: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """What the letters before these line feeds say. A silent e, which stems lack, tells France from francs."""

    def is_among(places: np.ndarray, letters: bytes) -> np.ndarray:
        return np.isin(np.arange(256), list(letters))[lines.take(places, mode="wrap")]

    has_s = is_among(ends - 1, b"s")
    plural, adjective = has_s & ~is_among(ends - 2, b"isu\n"), is_among(ends - 2, b"i") & is_among(ends - 1, b"c")
    silent_e = is_among(ends - has_s - 1, b"e") & ~is_among(ends - has_s - 2, b"hijosxyz\n")
    return DECLENSIONS + PLURAL * plural + ADJECTIVE * adjective + _SILENT_E * silent_e


@lru_cache(maxsize=1 << 16)
def _read_ending(letters: str, stemmer: str) -> int:
    """The declensions that a word's last letters fit."""
    declensions, letters = [each.split() for each in GRAMMARS[stemmer].declensions], "".join(map(plain_letter, letters))
    ending = max((each for endings in declensions for each in endings if letters.endswith(each)), key=len, default="")
    return sum(1 << bit for bit, endings in enumerate(declensions) if ending in endings)
