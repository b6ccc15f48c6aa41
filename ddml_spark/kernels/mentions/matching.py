"""The places in a text where a page's name occurs."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ddml_spark.kernels.compiled import inlined
from ddml_spark.kernels.mentions.index import FEW, LABEL, SHORT, NameIndex, may_hold, sieve_cell
from ddml_spark.kernels.mentions.inflection import Words
from ddml_spark.kernels.mentions.judging import (
    BROKEN,
    GUESS,
    MENTION,
    Record,
    extent_of,
    inflection_of,
    is_name,
    keep_surest,
)
from ddml_spark.kernels.mentions.phrases import (
    AS_LABEL,
    EXACT,
    INFLECTED,
    MAX_TOKENS,
    Phrase,
    continuation_key,
    extended,
    no_words,
    phrase_key,
    with_case,
)
from ddml_spark.kernels.mentions.punctuation import trait_table
from ddml_spark.kernels.mentions.spelling import JOINED_LEFT, JOINED_RIGHT, MAX_PHRASE_BYTES, OPENS_BLOCK, Tokens
from ddml_spark.kernels.prefetch import prefetch

_MOST_A_TOKEN = 64  # names, and as many labels
_TOKENS_AHEAD, _WORDS_AHEAD, _CACHED_BITS = 64, 3, 18  # an index larger than the cache is read ahead
_SPACE, _COMMA = b" ,"

# What is known of each word as a name by itself. Where nothing touches it, its matches are always the same, so those
# from its first such place, `singles[first : first + count]`, are copied and the index is not read again.
_ALONE = np.dtype([("first", np.int32), ("count", np.int16), ("forms", np.uint8)], align=True)
_UNKNOWN = -1  # the count of a word that has not stood free yet


def match_names(tokens: Tokens, words: Words, index: NameIndex) -> tuple[np.ndarray, np.ndarray]:
    """Offsets by text, and MENTION records that lack their wording and context."""
    offsets, alone = np.zeros(len(tokens.indptr), np.int64), np.empty(len(words.hashes), _ALONE)
    room = 6 * len(tokens.records) + 4 * _MOST_A_TOKEN  # memory that stays untouched costs nothing
    spare = np.empty((4, _TOKENS_AHEAD * _WORDS_AHEAD * (AS_LABEL + 1)), np.int64)
    while True:
        found, singles = np.empty(room, MENTION), np.empty(room, MENTION)
        if _match(tokens, words, index, trait_table(), alone, singles, spare, offsets, found):
            return offsets, found[: offsets[-1]]
        room *= 4


@inlined
def _match(
    tokens: Tokens,
    words: Words,
    index: NameIndex,
    table: np.ndarray,
    alone: np.ndarray,
    singles: np.ndarray,
    spare: np.ndarray,
    offsets: np.ndarray,
    found: np.ndarray,
) -> bool:
    """Whether the mentions fit in `found`."""
    for word in range(len(alone)):
        alone[word].forms, alone[word].count = _likely_forms(index, no_words(), words.hashes, word), _UNKNOWN
    count = n_singles = 0
    for row in range(len(offsets) - 1):
        text = tokens.data[tokens.offsets[row] : tokens.offsets[row + 1]]
        records = tokens.records[tokens.indptr[row] : tokens.indptr[row + 1]]
        reach = -1  # the last token of any title that began earlier
        for first in range(len(records)):
            if index.bits > _CACHED_BITS and first % _TOKENS_AHEAD == 0:
                _read_ahead(records[first:], words.hashes, index, alone, singles, spare)
            token, word = records[first], records[first].word
            known = alone[word]
            goes_on = may_hold(index.sieve, index.bits, _continuation_at(records, first, 1, words.hashes))
            goes_on |= words.next_reading[word] >= 0
            if not (goes_on | (known.forms > 0)):
                continue
            if max(count, n_singles) + 2 * _MOST_A_TOKEN >= len(found):
                return False
            here, is_free = found[count:], words.next_reading[word] < 0 and _is_free(text, token)
            is_known, longest = is_free and known.count != _UNKNOWN, 0
            n_found = _recall(known, singles, token, first, here) if is_known else _UNKNOWN
            if goes_on or not is_known:
                n_found = _match_at(text, records, first, words, index, table, alone, here, n_found)
            if is_free and not is_known:
                n_singles = _remember(known, singles, n_singles, here[:n_found])
            for at in range(n_found):
                longest = max(longest, here[at].words * is_name(here[at]))
            n_kept = keep_surest(here, n_found, reach - first + 1, longest)
            count, reach = count + n_kept, max(reach, first + longest - 1)
        offsets[row + 1] = count
    return True


@inlined
def _recall(known: Record, singles: np.ndarray, token: Record, position: int, found: np.ndarray) -> int:
    """Fill in a known word's own matches at this token, and return their number."""
    for at in range(known.count):
        found[at] = singles[known.first + at]
        found[at].start, found[at].position = token.start, position
    return int(known.count)


@inlined
def _remember(known: Record, singles: np.ndarray, n_singles: int, found: np.ndarray) -> int:
    """Keep the matches of one word, which come first in `found`. Returns the new number of singles."""
    known.first, known.count = n_singles, 0
    while known.count < len(found) and found[known.count].words == 1:
        singles[n_singles], n_singles, known.count = found[known.count], n_singles + 1, known.count + 1
    return n_singles


@inlined
def _read_ahead(
    tokens: np.ndarray, hashes: np.ndarray, index: NameIndex, alone: np.ndarray, singles: np.ndarray, spare: np.ndarray
) -> None:
    """Bring into the cache the names that the next tokens may start. No loop branches on what it reads, so the misses
    overlap, where `_match_at` would wait for each."""
    firsts, news, cells, keys = spare[0], spare[1], spare[2], spare[3].view(np.uint64)
    n_firsts, n_cells = min(len(tokens), _TOKENS_AHEAD), 0
    for first in range(n_firsts):
        firsts[first] = first
        prefetch(hashes, tokens[first].word * hashes.shape[1])
        prefetch(alone, tokens[first].word)
    n_new = 0
    for first in range(n_firsts):
        known = alone[tokens[first].word]
        prefetch(singles, known.first)
        news[np.uint64(n_new)], n_new = first, n_new + (known.count == _UNKNOWN)
    for n_before in range(_WORDS_AHEAD):
        for first in firsts[:n_firsts] if n_before else news[:n_new]:
            phrase, word = _phrase_at(tokens, first, n_before, hashes)
            likely = _likely_forms(index, phrase, hashes, word) if n_before else alone[word].forms
            for form in range(AS_LABEL + 1):
                cells[np.uint64(n_cells)] = sieve_cell(phrase_key(phrase, hashes[word], form), index.bits)[0]
                n_cells += likely >> form & 1
        if n_before + 1 == _WORDS_AHEAD:
            break
        for at in range(n_firsts):
            keys[at] = _continuation_at(tokens, firsts[at], n_before + 1, hashes)
            prefetch(index.sieve, np.int64(sieve_cell(keys[at], index.bits)[0]))
        n_kept = 0
        for at in range(n_firsts):
            firsts[np.uint64(n_kept)] = firsts[at]
            n_kept += may_hold(index.sieve, index.bits, keys[at])
        n_firsts = n_kept
    for at in range(n_cells):
        prefetch(index.starts, cells[at])
    for at in range(n_cells):
        start = np.int64(index.starts[np.uint64(cells[at])])
        prefetch(index.names, start)
        prefetch(index.names, start + 2)


@inlined
def _phrase_at(tokens: np.ndarray, first: int, n_words: int, hashes: np.ndarray) -> tuple[Phrase, np.uint64]:
    """So many words from a token on, and the next word. Past the end, the last token stands in."""
    phrase, last = no_words(), len(tokens) - 1
    for at in range(first, first + n_words):
        phrase = extended(phrase, hashes[np.uint64(tokens[np.uint64(min(at, last))].word)])
    return phrase, np.uint64(tokens[np.uint64(min(first + n_words, last))].word)


@inlined
def _is_free(text: np.ndarray, token: Record) -> bool:
    """Whether no symbol or other word touches a token."""
    if token.start == 0 or token.end == len(text) or token.flags & (JOINED_LEFT | JOINED_RIGHT):
        return False
    return text[token.start - 1] <= _SPACE and (text[token.end] <= _SPACE or text[token.end] == _COMMA)


@inlined
def _continuation_at(tokens: np.ndarray, first: int, n_words: int, hashes: np.ndarray) -> np.uint64:
    phrase, word = _phrase_at(tokens, first, n_words, hashes)
    return continuation_key(phrase, hashes[word])


@inlined
def _likely_forms(index: NameIndex, phrase: Phrase, hashes: np.ndarray, word: int | np.uint64) -> int:
    """A bit for each form of a phrase and one more word that passes the sieve."""
    likely = 0
    for form in range(AS_LABEL + 1):
        key = phrase_key(phrase, hashes[word], form)
        likely |= ((key != 0) & may_hold(index.sieve, index.bits, key)) << form
    return likely


@inlined
def _match_at(
    text: np.ndarray,
    tokens: np.ndarray,
    first: int,
    words: Words,
    index: NameIndex,
    table: np.ndarray,
    alone: np.ndarray,
    found: np.ndarray,
    n_copied: int,
) -> int:
    """Fill in the matches that start at a token, and return their number. `found` starts with `n_copied` of one
    word, unless those are _UNKNOWN."""
    count, n_labels, named = max(n_copied, 0), 0, 0  # `named` has a bit for each number of words that spell a name
    for at in range(count):
        n_labels += found[at].kind == LABEL
    reading = tokens[first].word
    while reading >= 0:
        is_prefixed, phrase, case, gaps = reading != tokens[first].word, no_words(), 0, 0
        for last in range(first, min(len(tokens), first + MAX_TOKENS)):
            token, n_words = tokens[last], last + 1 - first
            if last == first:
                word, likely = reading, alone[reading].forms * (n_copied == _UNKNOWN)
            else:
                word, gaps = token.word, gaps | token.gap
                key = continuation_key(phrase, words.hashes[word])
                if token.flags & OPENS_BLOCK or not may_hold(index.sieve, index.bits, key):
                    break
                likely = _likely_forms(index, phrase, words.hashes, word)
            case = with_case(case, token.flags, last - first)
            taken = is_named = named >> n_words & 1 > 0
            likely &= 1 << EXACT | 1 << INFLECTED if is_prefixed else -1
            while likely:
                form: int = trailing_zeros(likely)  # type: ignore[call-arg]
                likely &= likely - 1
                key, taken_by_closer = phrase_key(phrase, words.hashes[word], form), taken and form != AS_LABEL
                cell = sieve_cell(key, index.bits)[0]
                for at in range(index.starts[cell], index.starts[cell + np.uint64(1)]):
                    name = index.names[at]
                    if name.key != key or (n_labels if form == AS_LABEL else count - n_labels) == _MOST_A_TOKEN:
                        continue
                    inflection = inflection_of(name, form, phrase, token.flags, words.endings[word])
                    if is_prefixed:  # words that are themselves a name have no prefix
                        inflection = max(inflection, GUESS if is_named else 1)
                    if inflection and (name.kind > SHORT or name.ahead + name.rivals >= FEW):
                        continue
                    start, end, is_broken = extent_of(text, tokens[first], token, gaps, name, table)
                    if not 0 < end - start <= MAX_PHRASE_BYTES or (is_broken and name.kind > SHORT):
                        continue
                    match, count, n_labels = found[count], count + 1, n_labels + (form == AS_LABEL)
                    match.page, match.kind, match.inflection = name.page, name.kind, inflection + BROKEN * is_broken
                    match.start, match.length, match.position, match.words = start, end - start, first, n_words
                    match.ahead, match.rivals = name.ahead + taken_by_closer, name.rivals
                    match.case_differs = case != name.case
                    if is_name(match):
                        taken = True
                        named |= (inflection == 0) << n_words
            phrase = extended(phrase, words.hashes[word])
        reading = words.next_reading[reading]
    return count
