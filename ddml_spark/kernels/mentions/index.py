"""An index of names, in flat arrays that tasks map.

A name's key hashes the first letters of its words but the last, and then one form of it. A text is matched by computing
the same keys at each of its tokens, so a token takes a few look-ups however many names there are. Nearly all of those
end at a Bloom filter, the sieve, in which the keys that are tried together share a cache line.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.tokens import mix

# Kinds of name, surest first. SHORT lacks a qualifier, as in "Mercury (planet)" or "Boston, Massachusetts".
# HEAD and TAIL are a title's first or last words, as in "English language" or "William Shakespeare".
# A LABEL is what an author called the page in a link. Labels have keys of their own, so they change no other name.
TITLE, REDIRECT, SHORT, HEAD, TAIL, LABEL = range(6)
SIEVE_ONLY = 255  # no name, but words that a longer one starts with, or the base of a name's word
FEW = 6  # a guessed name that more pages share than this points to none of them
_CUT = LABEL + 1  # the rank of a name whose last word is cut short
_MOST_NAMESAKES, _MOST_WITH_A_LABEL = 32, 8
_MOST_A_KEY = 250  # whole names of one kind
_CELLS_A_LINE = 16

NAME = np.dtype(
    [
        ("key", np.uint64),  # its lowest three bits are spare
        ("page", np.int32),
        ("spelling", np.uint16),  # a hash of the whole words before the last
        ("case", np.uint16),  # see `with_case`
        ("gaps", np.uint8),  # the traits of the punctuation between its words
        ("before", np.uint8),  # a symbol that it starts with, as in $PATH
        ("after", np.uint8),  # or ends with, as in A*
        ("ending", np.uint8),  # of its last word; see `Words`
        ("kind", np.uint8),
        ("cut", np.uint8),  # letters cut from the last word
        ("ahead", np.uint8),  # surer names with the same key
        ("rivals", np.uint8),  # equally sure ones
    ]
)


class NameIndex(NamedTuple):
    """The names whose keys fall in cell c are `names[starts[c]:starts[c + 1]]`, by key and then surest first."""

    names: np.ndarray  # the bytes of NAME records
    starts: np.ndarray  # uint32 (2^bits + 1,)
    sieve: np.ndarray  # uint32 (2^bits,): two bits for each key
    bits: int


def index_bits(n_names: int) -> int:
    """The `bits` of an index of so many titles, redirects and labels."""
    return min(max(12, (3 * n_names).bit_length()), 32)


def index_names(names: np.ndarray, bits: int, n_parts: int = 1) -> NameIndex:
    """The index of NAME records, or one of its parts, given the records whose keys fall in that range.

    `n_parts` is a power of two, up to 2^(bits - 4).
    """
    is_name, n_cells = names["kind"] != SIEVE_ONLY, (1 << bits) // n_parts
    kept, sieve = _unambiguous(names.compress(is_name)), np.zeros(n_cells, np.uint32)
    cells = _enter_keys(np.concatenate([kept["key"], names["key"][~is_name]]), bits, sieve)[: len(kept)]
    starts = np.bincount(cells + 1, minlength=n_cells + 1).cumsum(dtype=np.uint32)
    return NameIndex(kept.take(np.argsort(cells, kind="stable")).view(np.uint8), starts, sieve, bits)


def join_parts(parts: Iterable[NameIndex]) -> NameIndex:
    """The whole index, given its parts in the order of their keys."""
    names, starts, sieves, bits = zip(*parts, strict=True)
    sizes = np.concatenate([np.zeros(1, np.uint32), *map(np.diff, starts)])
    return NameIndex(np.concatenate(names), sizes.cumsum(out=sizes), np.concatenate(sieves), int(bits[0]))


@inlined
def name_key(prefixes: np.uint64, onset: np.uint64, form: np.uint64) -> np.uint64:
    """The key of a form of a name, given the PREFIX hashes of its words but the last and that word's ONSET.

    Those two alone choose the cache line, except for single words, of which too many share an onset.
    """
    line, half = mix(prefixes, onset if prefixes else form), np.uint64(32)
    return (line >> half << half | mix(line, form) >> half) & ~np.uint64(7)


@inlined
def sieve_cell(key: np.uint64, bits: int) -> tuple[np.uint64, np.uint64]:
    """A key's cell, and its bits there."""
    one, low = np.uint64(1), np.uint64(31)
    cell = key >> np.uint64(64 - bits) ^ key >> np.uint64(18) & np.uint64(_CELLS_A_LINE - 1)
    return cell, one << (key >> np.uint64(22) & low) | one << (key >> np.uint64(27) & low)


@inlined
def may_hold(sieve: np.ndarray, bits: int, key: np.uint64) -> bool:
    cell, mask = sieve_cell(key, bits)
    return sieve[cell] & mask == mask


@compiled
def _enter_keys(keys: np.ndarray, bits: int, sieve: np.ndarray) -> np.ndarray:
    """Set the keys' bits in one part's sieve, and return their cells there."""
    cells = np.empty(len(keys), np.int64)
    for at in range(len(keys)):
        cell, mask = sieve_cell(keys[at], bits)
        cells[at] = cell & np.uint64(len(sieve) - 1)
        sieve[cells[at]] |= mask
    return cells


def _unambiguous(names: np.ndarray) -> np.ndarray:
    """Names by key and then surest first, once for each page, without those that too many pages share."""
    keys = names["key"] | np.where(names["cut"] > 0, _CUT, names["kind"]).astype(np.uint8)
    # Ties are broken so that it makes no difference how the names were shared out.
    details = np.ndarray((len(names), 3), np.uint64, names)[:, 1:]
    scrambled = (details[:, 0] >> np.uint64(32) ^ details[:, 1] << np.uint64(16)) * np.uint64(0x9E3779B97F4A7C15)
    ties = (
        (names["kind"].astype(np.uint64) << 2 | names["cut"]) << 31 | names["page"].astype(np.uint64)
    ) << 28 | scrambled >> 36
    order = np.lexsort((ties, keys))
    keys, ties = keys[order], ties[order]
    is_new = np.ones(len(keys), np.bool_)
    is_new[1:] = (keys[1:] != keys[:-1]) | (ties[1:] != ties[:-1])
    names, keep = names.take(order[is_new]), np.zeros(np.count_nonzero(is_new), np.bool_)
    _choose(names, (keys[is_new] & np.uint64(7)).astype(np.uint8), keep)
    return names.compress(keep)


@compiled
def _choose(names: np.ndarray, ranks: np.ndarray, keep: np.ndarray) -> None:
    """Mark which of the sorted names to keep, and fill in their `ahead` and `rivals`."""
    start = key_start = ahead = 0
    while start < len(names):
        key, rank, stop, n_kept = names[start].key, ranks[start], start, 0
        while stop < len(names) and names[stop].key == key and ranks[stop] == rank:
            stop += 1
        if stop - start <= (_MOST_A_KEY if rank <= SHORT or rank == LABEL else FEW - ahead):
            for at in range(start, stop):
                keep[at], is_first = _is_distinctive(names, keep, at, key_start, start, stop)
                n_kept += keep[at] and is_first
            for at in range(start, stop):
                names[at].ahead, names[at].rivals = min(ahead, _MOST_A_KEY), max(n_kept - 1, 0)
        ahead += n_kept or stop - start
        if stop < len(names) and names[stop].key != key:
            key_start, ahead = stop, 0
        start = stop


@inlined
def _is_distinctive(
    names: np.ndarray, keep: np.ndarray, at: int, key_start: int, start: int, stop: int
) -> tuple[bool, bool]:
    """Whether a name is new to its page and few pages of `names[start:stop]` have it, and whether its words are new."""
    name, namesakes, page, is_first = names[at], 0, -1, True
    for position in range(key_start, stop):
        other = names[position]
        if other.spelling != name.spelling:
            continue
        if keep[position] and other.page == name.page:
            if other.gaps == name.gaps and other.before == name.before and other.after == name.after:
                return False, False
            is_first = False
        if position >= start and other.page != page:
            namesakes, page = namesakes + 1, other.page
    return namesakes <= (_MOST_WITH_A_LABEL if name.kind == LABEL else _MOST_NAMESAKES), is_first
