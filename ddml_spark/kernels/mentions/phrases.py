"""The keys of a run of words, built up a word at a time in the same way for names and for text."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import inlined
from ddml_spark.kernels.mentions.hashing import LEMMA, MOST_CUT, ONSET, PREFIX, WHOLE
from ddml_spark.kernels.mentions.index import name_key
from ddml_spark.kernels.mentions.spelling import ACRONYM, CAPITAL
from ddml_spark.kernels.tokens import mix

# The forms under which a phrase is looked up, closest first. NEAR + c has c letters cut from its last word.
EXACT, INFLECTED = range(2)
NEAR = INFLECTED
AS_LABEL = NEAR + MOST_CUT + 1
MAX_TOKENS = 40


class Phrase(NamedTuple):
    """Hashes of the words so far."""

    prefixes: np.uint64
    spelling: np.uint64
    lemmas: np.uint64


@inlined
def no_words() -> Phrase:
    return Phrase(np.uint64(0), np.uint64(0), np.uint64(0))


@inlined
def extended(phrase: Phrase, word: np.ndarray) -> Phrase:
    return Phrase(
        mix(phrase.prefixes, word[PREFIX]), mix(phrase.spelling, word[WHOLE]), mix(phrase.lemmas, word[LEMMA])
    )


@inlined
def phrase_key(phrase: Phrase, last_word: np.ndarray, form: int) -> np.uint64:
    """The key of a phrase with one more word, or 0 if it has no such form."""
    whole = extended(phrase, last_word)
    if form == INFLECTED:
        hashed = whole.lemmas if whole.lemmas != whole.spelling else np.uint64(0)
    elif form == AS_LABEL:
        hashed = ~whole.spelling
    else:
        hashed = last_word[WHOLE + max(form - NEAR, 0)]
    return name_key(phrase.prefixes, last_word[ONSET], hashed) if hashed else np.uint64(0)


@inlined
def continuation_key(phrase: Phrase, next_word: np.ndarray) -> np.uint64:
    """The key which says that some name goes on from a phrase with a word that begins like this one."""
    return name_key(phrase.prefixes, next_word[ONSET], np.uint64(1))


@inlined
def with_case(case: int, flags: int, word: int) -> int:
    """Add a word to the pattern of a name's capitals. The very first letter is left out, as sentences change it."""
    return (case << 2 | flags & (ACRONYM | CAPITAL * (word > 0))) & 0xFFFF
