"""An index of every name by which a text may mention a page, in flat arrays that tasks map.

A name's key hashes the stems of its words but the last, and then the last word, whole or cut short. A text is matched
by computing the same keys at each of its tokens, so a token takes a few look-ups however many titles there are.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.mentions.spelling import ACRONYM, CAPITAL, CHARACTER, STEM, Tokens, spell
from ddml_spark.kernels.strings import as_strings
from ddml_spark.kernels.tokens import mix

# Kinds of name, surest first. SHORT lacks a qualifier, as in "Mercury (planet)" or "Boston, Massachusetts".
# HEAD and TAIL are a title's first or last words, as in "English language" or "William Shakespeare".
TITLE, REDIRECT, SHORT, HEAD, TAIL, LABEL = range(6)
_BEGINNING = 255  # no name, but words that a longer one starts with
MAX_TOKENS = 40
FEW = 6  # a guessed name that more pages share than this points to none of them
_MOST_NAMESAKES = 32
_MOST_A_KEY = 250  # whole names of one kind that agree in their stems and last word
_QUALIFIER = r"\s*(?:[(（][^()（）]*[)）]$|, .*$)"
_LETTERS_TO_CUT = {1: 5, 3: 9}  # a last word of this many bytes is also indexed without that many letters

NAME = np.dtype(
    [
        ("key", np.uint64),
        ("page", np.int32),
        ("spelling", np.uint16),  # a hash of the whole words before the last
        ("case", np.uint16),  # see `with_case`
        ("kind", np.uint8),
        ("cut", np.uint8),  # letters cut from the last word
        ("ahead", np.uint8),  # surer names with the same key
        ("rivals", np.uint8),  # equally sure ones
    ]
)


Spellings = tuple[pa.Array, np.ndarray, int]  # strings, their pages and their kind


class NameIndex(NamedTuple):
    """`names` is sorted by key. Those whose keys have the high bits h are `names[starts[h]:starts[h + 1]]`."""

    names: np.ndarray  # the bytes of NAME records
    starts: np.ndarray  # uint32 (2^bits + 1,)
    sieve: np.ndarray  # uint8 (2^bits,): a bit for each key, and for each word sequence that a longer name starts with
    bits: int


def index_bits(n_titles: int) -> int:
    """The `bits` of an index of so many titles and redirects."""
    return min(max(12, (4 * n_titles).bit_length()), 32)


def title_names(titles: pa.Array, first_page: int, language: str | None) -> np.ndarray:
    """NAME records for the titles of pages `first_page` onwards, and for the names that they suggest."""
    titles, pages = as_strings(titles), np.arange(first_page, first_page + len(titles))
    short = pc.replace_substring_regex(titles, _QUALIFIER, "")
    qualified = np.flatnonzero(pc.not_equal(short, titles))
    spellings = [*_both_forms(titles, pages, TITLE), *_both_forms(short.take(qualified), pages[qualified], SHORT)]
    return _records([*spellings, (short, pages, HEAD)])


def redirect_names(redirects: pa.Array, pages: np.ndarray, language: str | None) -> np.ndarray:
    return _records(_both_forms(as_strings(redirects), pages, REDIRECT))


def label_names(labels: pa.Array, pages: np.ndarray, language: str | None) -> np.ndarray:
    return _records(_both_forms(as_strings(labels), pages, LABEL))


def join_parts(parts: Iterable[NameIndex]) -> NameIndex:
    """The whole index, given its parts in the order of their keys."""
    names, starts, sieves, bits = zip(*parts, strict=True)
    sizes = np.concatenate([np.zeros(1, np.uint32), *map(np.diff, starts)])
    return NameIndex(np.concatenate(names), sizes.cumsum(out=sizes), np.concatenate(sieves), int(bits[0]))


def index_names(names: np.ndarray, bits: int, n_parts: int = 1) -> NameIndex:
    """The index of NAME records, or one of its parts, given the records whose keys fall in that range.

    `n_parts` is a power of two. The parts' arrays, laid end to end, are those of the whole.
    """
    is_name, n_cells = names["kind"] != _BEGINNING, (1 << bits) // n_parts
    kept = _unambiguous(names.compress(is_name))
    starts, sieve = np.zeros(n_cells + 1, np.uint32), np.zeros(n_cells, np.uint8)
    _enter_keys(np.concatenate([kept["key"], names["key"][~is_name]]), len(kept), bits, starts, sieve)
    return NameIndex(kept.view(np.uint8), starts.cumsum(out=starts), sieve, bits)


def _both_forms(strings: pa.Array, pages: np.ndarray, kind: int) -> list[Spellings]:
    """macOS decomposes accents in file names, while the text inside the files has them composed."""
    marked = np.flatnonzero(pc.match_substring_regex(strings, r"[\p{Mn}\x{1160}-\x{11FF}]"))
    composed = [unicodedata.normalize("NFC", string) for string in strings.take(marked).to_pylist()]
    return [(strings, pages, kind), (pa.array(composed, pa.large_string()), pages[marked], kind)]


def _records(spellings: list[Spellings]) -> np.ndarray:
    found, beginnings = [], [np.empty(0, np.uint64)]
    for strings, pages, kind in spellings:
        for first, tokens in spell(strings):
            for names, keys in _names(tokens, pages[first : first + len(tokens.indptr) - 1], kind):
                found.append(names)
                beginnings.append(keys)
    keys = np.unique(np.concatenate(beginnings))
    begun = np.zeros(len(keys), NAME)
    begun["key"], begun["kind"] = keys, _BEGINNING
    return np.concatenate([*found, begun])


def _names(tokens: Tokens, pages: np.ndarray, kind: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Records, and the keys of their beginnings. HEAD stands for the strings from which heads and tails are taken."""
    first, stop = tokens.indptr[:-1], tokens.indptr[1:]
    usable = (stop > first) & (stop - first <= MAX_TOKENS)
    first, stop, pages = first[usable], stop[usable], pages[usable]
    length, last_bytes = stop - first, np.diff(tokens.bounds[stop - 1]).ravel()

    def spanning(chosen: np.ndarray, first: np.ndarray, stop: np.ndarray, kind: int, cut: int = 0) -> tuple:
        names = np.zeros(np.count_nonzero(chosen), NAME)
        names["page"], names["kind"], names["cut"] = pages[chosen], kind, cut
        beginnings = _hash_names(tokens, first[chosen], stop[chosen], names)
        return names, beginnings[:0] if cut else beginnings

    if kind != HEAD:
        yield spanning(length > 0, first, stop, kind)
        for cut, shortest in _LETTERS_TO_CUT.items() if kind != LABEL else ():
            yield spanning((last_bytes >= shortest) & (tokens.hashes[stop - 1, cut] != 0), first, stop, kind, cut)
        return
    spaced = (tokens.flags[first] | tokens.flags[stop - 1]) & CHARACTER == 0
    yield spanning(spaced & (length > 1), first, first + 1, HEAD)
    yield spanning(spaced & (length > 2), first, first + 2, HEAD)
    yield spanning(spaced & (length > 1), stop - 1, stop, TAIL)
    yield spanning(spaced & (length > 2), first + 1, stop, TAIL)


def _unambiguous(names: np.ndarray) -> np.ndarray:
    """Names by key and then surest first, once for each page, without those that too many pages share."""
    sureness = np.where(names["cut"] > 0, TAIL + 1, names["kind"] + (names["kind"] == LABEL)).astype(np.uint8)
    # The low bits of a key are spare. Ties are broken so that it makes no difference how the names were shared out.
    ties = (names["kind"].astype(np.int64) << 8 | names["cut"]) << 32 | names["page"]
    order = np.lexsort((ties, names["key"] | sureness))
    names, sureness = names.take(order), sureness[order]
    return names.compress(_worth_keeping(names, sureness))


@compiled
def name_key(stems: np.uint64, last_word: np.uint64) -> np.uint64:
    return mix(mix(stems, last_word), np.uint64(1)) & ~np.uint64(7)


@compiled
def sieve_bit(key: np.uint64, bits: int) -> tuple[int, int]:
    """The byte and the bit that stand for a hash in the sieve. The byte is also its place in `starts`."""
    return np.int64(key >> np.uint64(64 - bits)), 1 << np.int64(key >> np.uint64(29) & np.uint64(7))  # type: ignore[return-value]


@compiled
def with_case(case: int, flags: int, word: int) -> int:
    """Add a word to the pattern of a name's capitals. The very first letter is left out, as sentences change it."""
    return (case << 2 | flags & (ACRONYM | CAPITAL * (word > 0))) & 0xFFFF


@compiled
def _hash_names(tokens: Tokens, first: np.ndarray, stop: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Fill in the records, and return the keys of their beginnings."""
    beginnings, n_begun = np.empty((stop - first - 1).sum(), np.uint64), 0
    for at in range(len(names)):
        name, stems, spelling, case = names[at], np.uint64(0), np.uint64(0), 0
        for token in range(first[at], stop[at]):
            case = with_case(case, np.int64(tokens.flags[token]), token - first[at])  # type: ignore[arg-type]
            if token < stop[at] - 1:
                stems, spelling = mix(stems, tokens.hashes[token, STEM]), mix(spelling, tokens.hashes[token, 0])
                beginnings[n_begun] = stems
                n_begun += 1
        name.key = name_key(stems, tokens.hashes[stop[at] - 1, name.cut])
        name.spelling, name.case = spelling >> np.uint64(48), case
    return beginnings


@compiled
def _enter_keys(keys: np.ndarray, n_names: int, bits: int, sizes: np.ndarray, sieve: np.ndarray) -> None:
    """The keys after the first `n_names` are those of beginnings."""
    for at in range(len(keys)):
        byte, bit = sieve_bit(keys[at], bits)
        byte &= len(sieve) - 1
        sieve[byte] |= bit
        sizes[byte + 1] += at < n_names


@compiled
def _worth_keeping(names: np.ndarray, sureness: np.ndarray) -> np.ndarray:
    """Which of the sorted names to keep. Their `ahead` and `rivals` are filled in."""
    keep = np.zeros(len(names), np.bool_)
    start = key_start = ahead = 0
    while start < len(names):
        key, stop, n_kept = names[start].key, start, 0
        while stop < len(names) and names[stop].key == key and sureness[stop] == sureness[start]:
            stop += 1
        ahead *= sureness[start] <= TAIL + 1
        if stop - start <= (_MOST_A_KEY if sureness[start] <= SHORT else FEW - ahead):
            for at in range(start, stop):
                keep[at] = _is_distinctive(
                    names, keep, at, start if names[at].kind == LABEL else key_start, start, stop
                )
                n_kept += keep[at]
            for at in range(start, stop):
                names[at].ahead, names[at].rivals = min(ahead, _MOST_A_KEY), max(n_kept - 1, 0)
        ahead += n_kept or stop - start
        if stop < len(names) and names[stop].key != key:
            key_start, ahead = stop, 0
        start = stop
    return keep


@inlined
def _is_distinctive(names: np.ndarray, keep: np.ndarray, at: int, key_start: int, start: int, stop: int) -> bool:
    """Whether few of `names[start:stop]` are spelled like this one, and its page has not got it already."""
    name, namesakes = names[at], 0
    for other in range(key_start, stop):
        if names[other].spelling == name.spelling:
            if keep[other] and names[other].page == name.page:
                return False
            namesakes += other >= start
    return namesakes <= _MOST_NAMESAKES
