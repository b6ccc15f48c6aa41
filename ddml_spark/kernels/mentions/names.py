"""The names by which a text may mention a page, as NAME records."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.mentions.hashing import BASE, LEMMA, WHOLE, scrambled
from ddml_spark.kernels.mentions.index import HEAD, LABEL, NAME, REDIRECT, SHORT, SIEVE_ONLY, TAIL, TITLE
from ddml_spark.kernels.mentions.inflection import Words, analyse
from ddml_spark.kernels.mentions.phrases import (
    AS_LABEL,
    EXACT,
    INFLECTED,
    MAX_TOKENS,
    NEAR,
    continuation_key,
    extended,
    no_words,
    phrase_key,
    with_case,
)
from ddml_spark.kernels.mentions.spelling import CAPITAL, CHARACTER, Tokens, tokenize
from ddml_spark.kernels.strings import as_strings

_QUALIFIER = r"\s*(?:[(（][^()（）]*[)）]$|, .*$)"
_LETTERS_TO_CUT = {1: 5, 2: 6, 3: 7}  # a last word of this many bytes is also indexed without that many letters
_LEADING_SYMBOLS, _TRAILING_SYMBOLS, _DIGITS = list(b"$@#"), list(b"!?%*."), list(b"0123456789")


def title_names(titles: pa.Array, first_page: int, language: str | None) -> np.ndarray:
    """Records for the titles of pages `first_page` onwards, and for the names that they suggest."""
    titles, pages = as_strings(titles), np.arange(first_page, first_page + len(titles))
    short = pc.replace_substring_regex(titles, _QUALIFIER, "")
    qualified = np.flatnonzero(pc.not_equal(short, titles).fill_null(False))
    kinds = [(titles, pages, TITLE), (short.take(qualified), pages[qualified], SHORT), (short, pages, HEAD)]
    return np.concatenate([_records(*each, language) for each in kinds])


def redirect_names(redirects: pa.Array, pages: np.ndarray, language: str | None) -> np.ndarray:
    return _records(redirects, pages, REDIRECT, language)


def label_names(labels: pa.Array, pages: np.ndarray, language: str | None) -> np.ndarray:
    """Records for the labels of links to `pages`. A pair may repeat."""
    return _records(labels, pages, LABEL, language)


def _records(strings: pa.Array, pages: np.ndarray, kind: int, language: str | None) -> np.ndarray:
    found, sieve_keys = [], [np.empty(0, np.uint64)]
    for first_string, tokens in tokenize(strings):
        words = analyse(tokens, language, stem=kind <= SHORT)
        sieve_keys.append(scrambled(words.hashes[words.hashes[:, LEMMA] != words.hashes[:, WHOLE], BASE]))
        for rows, first, stop, name_kind, form in _spans(tokens, kind):
            names, continuations = np.zeros(len(rows), NAME), np.empty((stop - first - 1).sum(), np.uint64)
            names["page"], names["kind"] = pages[first_string + rows], name_kind
            names["cut"] = form - NEAR if NEAR < form < AS_LABEL else 0
            if kind != HEAD:
                names["before"] = _symbols(tokens, rows, tokens.records["start"][first] - 1, _LEADING_SYMBOLS)
                names["after"] = _symbols(tokens, rows, tokens.records["end"][stop - 1], _TRAILING_SYMBOLS)
            _hash_names(tokens.records, words, first, stop, form, names, continuations)
            found.append(names.compress(names["key"] != 0))
            if form in (EXACT, AS_LABEL):
                sieve_keys.append(continuations)
    keys = np.unique(np.concatenate(sieve_keys))
    in_sieve = np.zeros(len(keys), NAME)
    in_sieve["key"], in_sieve["kind"] = keys, SIEVE_ONLY
    return np.concatenate([*found, in_sieve])


def _spans(tokens: Tokens, kind: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, int, int]]:
    """Strings, the ranges of their tokens that make names, a kind and a form. HEAD stands for heads and tails."""
    lengths = np.diff(tokens.indptr)
    rows = np.flatnonzero((lengths > 0) & (lengths <= MAX_TOKENS))
    first, stop, length = tokens.indptr[rows], tokens.indptr[rows + 1], lengths[rows]
    last = tokens.records[stop - 1]

    def spanning(chosen: np.ndarray, first: np.ndarray, stop: np.ndarray, kind: int, form: int = EXACT) -> tuple:
        return rows[chosen], first[chosen], stop[chosen], kind, form

    if kind == LABEL:
        yield rows, first, stop, kind, AS_LABEL
    elif kind == HEAD:
        spaced = (tokens.records["flags"][first] | last["flags"]) & CHARACTER == 0
        # A common noun after a short word, as in "List of elements by name", is not what the page is about.
        before = tokens.records[np.maximum(stop - 2, first)]
        after_particle = (before["end"] - before["start"] <= 2) & (before["flags"] & CAPITAL == 0)
        is_common = (last["flags"] & CAPITAL == 0) & (_symbols(tokens, rows, last["start"], _DIGITS) == 0)
        named_by_last = (length > 1) & ~((length > 3) & after_particle & is_common)
        yield spanning(spaced & (length > 1), first, first + 1, HEAD)
        yield spanning(spaced & (length > 2), first, first + 2, HEAD)
        yield spanning(spaced & named_by_last, stop - 1, stop, TAIL)
        yield spanning(spaced & (length > 2), first + 1, stop, TAIL)
    else:
        yield rows, first, stop, kind, EXACT
        yield rows, first, stop, kind, INFLECTED
        for cut, shortest in _LETTERS_TO_CUT.items():
            yield spanning(last["end"] - last["start"] >= shortest, first, stop, kind, NEAR + cut)


def _symbols(tokens: Tokens, rows: np.ndarray, positions: np.ndarray, symbols: list[int]) -> np.ndarray:
    """The byte at a position of each string, if it is there and one of the symbols, or else 0."""
    at = tokens.offsets[rows] + positions
    found = tokens.data.take(at, mode="clip")
    return found * ((positions >= 0) & (at < tokens.offsets[rows + 1]) & np.isin(found, symbols))


@compiled
def _hash_names(
    tokens: np.ndarray,
    words: Words,
    first: np.ndarray,
    stop: np.ndarray,
    form: int,
    names: np.ndarray,
    continuations: np.ndarray,
) -> None:
    """Fill in the records, and the keys of their continuations."""
    count = 0
    for at in range(len(names)):
        name, phrase, case = names[at], no_words(), 0
        for position in range(first[at], stop[at]):
            token = tokens[position]
            word, case = words.hashes[token.word], with_case(case, token.flags, position - first[at])
            if position > first[at]:
                name.gaps |= token.gap
                continuations[count], count = continuation_key(phrase, word), count + 1
            if position < stop[at] - 1:
                phrase = extended(phrase, word)
        name.key = phrase_key(phrase, word, form)
        name.spelling = 0 if form == INFLECTED else phrase.spelling >> np.uint64(48)
        name.case, name.ending = case, words.endings[tokens[stop[at] - 1].word]
