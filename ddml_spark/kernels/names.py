"""Numbering and finding names, which are strings or 64-bit integers. Strings are read eight bytes at a time."""

import sys
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from llvmlite import ir
from numba import types

from ddml_spark.kernels.compiled import compiled, inlined, intrinsic
from ddml_spark.kernels.prefetch import prefetch
from ddml_spark.kernels.strings import as_strings, contiguous, string_buffers

Strings = tuple[np.ndarray, np.ndarray]  # as `string_buffers` gives them
_LOW_HALF = np.uint64(0xFFFFFFFF)
_BATCH = 64
_DENSE = 3  # numbers below this many times their count need no hash
_ZERO, _MOST_DIGITS = ord("0"), 9


def encode(names: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct names in order of appearance, and each name's int32 position among them."""
    is_integer = pa.types.is_integer(names.type)
    names = contiguous(names) if is_integer else as_strings(names)
    firsts, positions = np.empty(len(names), np.int32), np.empty(len(names), np.int32)
    largest = _copy_numbers(names.to_numpy(), positions) if is_integer else _read_decimals(_buffers(names), positions)
    if 0 <= largest < _DENSE * len(names):
        n_distinct = _encode_small(np.full(largest + 1, -1, np.int32), firsts, positions)
    else:
        offsets, data = _buffers(_keys(names))
        room = 1 + 2 * len(names) + (offsets[-1] - offsets[0]) // 8  # memory that stays untouched costs nothing
        slots, known = np.zeros(3 * len(names) // 2, np.uint64), np.empty(room, np.uint64)
        n_distinct = _encode((offsets, data), slots, known, firsts, positions)
    return _keys(names.take(firsts[:n_distinct])), positions


def encode_sorted(names: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """As `encode`, with the distinct names in sorted order."""
    distinct, positions = encode(names)
    order = pc.sort_indices(distinct).to_numpy()
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return distinct.take(order), ranks.take(positions)


def grouped(names: pa.Array, groups: np.ndarray, n_groups: int) -> pa.Array:
    """The strings in the order of their groups. One pass deals them out, where `take` would miss the cache for each."""
    offsets, data = string_buffers(names)
    new_offsets, content = np.zeros(len(offsets), np.int32), np.empty(offsets[-1] - offsets[0], np.uint8)
    _deal((offsets, data), groups, n_groups, new_offsets, content)
    return pa.StringArray.from_buffers(len(names), pa.py_buffer(new_offsets), pa.py_buffer(content))


def count_before(ordered: pa.Array, wanted: pa.Array) -> np.ndarray:
    """For each wanted name, how many of the `ordered` ones are smaller, as int32."""
    if pa.types.is_integer(ordered.type):
        return np.searchsorted(ordered.to_numpy(), wanted.to_numpy()).astype(np.int32)
    first, last = (ordered[end].as_py().encode() if len(ordered) else b"" for end in (0, -1))
    shared = sum(takewhile(bool, map(eq, first, last, strict=False)))
    return _count_before(string_buffers(ordered), string_buffers(wanted), shared)


def find(ordered: pa.Array, wanted: pa.Array) -> np.ndarray:
    """The int32 position of each wanted name among the `ordered` ones, or -1. A null is not found."""
    if not len(ordered):
        return np.full(len(wanted), -1, np.int32)
    positions = np.minimum(count_before(ordered, wanted.fill_null(ordered[0])), len(ordered) - 1)
    return np.where(pc.equal(ordered.take(positions), wanted).fill_null(False), positions, -1)


def _keys(names: pa.Array | pa.ChunkedArray) -> pa.Array:
    return contiguous(names.cast(pa.int64())) if pa.types.is_integer(names.type) else as_strings(names)


def _buffers(names: pa.Array) -> Strings:
    """To be told apart, integers may as well be strings of eight bytes."""
    if not pa.types.is_integer(names.type):
        return string_buffers(names)
    offsets = np.arange(0, 8 * len(names) + 1, 8)
    offsets.flags.writeable = False
    return offsets, names.to_numpy().view(np.uint8)


def _copy_numbers(names: np.ndarray, numbers: np.ndarray) -> int:
    """As `_read_decimals`, for integers."""
    if not len(names) or names.min() < 0 or (largest := int(names.max())) >= 10**_MOST_DIGITS:
        return -1
    numbers[:] = names
    return largest


@compiled
def _read_decimals(names: Strings, numbers: np.ndarray) -> int:
    """Fill in the numbers that the names spell, and return the largest, or -1 if one spells none."""
    (offsets, data), largest = names, -1
    for row in range(len(numbers)):
        start, stop, value = offsets[row], offsets[row + 1], 0
        # 007 and 7 are two names.
        if not 0 < stop - start <= _MOST_DIGITS or (data[start] == _ZERO and stop - start > 1):
            return -1
        for at in range(np.uint64(start), np.uint64(stop)):
            digit = int(np.int64(data[at])) - _ZERO
            if not 0 <= digit <= 9:
                return -1
            value = 10 * value + digit
        numbers[row], largest = value, max(largest, value)
    return largest


@compiled
def _encode_small(table: np.ndarray, firsts: np.ndarray, numbers: np.ndarray) -> int:
    """As `_encode`, in place, for numbers that are positions in the table and so need no hash."""
    n_distinct = 0
    for row in range(len(numbers)):
        value = numbers[row]
        if table[value] < 0:
            table[value], firsts[n_distinct] = n_distinct, row
            n_distinct += 1
        numbers[row] = table[value]
    return n_distinct


@compiled
def _encode(names: Strings, slots: np.ndarray, known: np.ndarray, firsts: np.ndarray, numbers: np.ndarray) -> int:
    """Fill in each row's number and each number's first row, and return how many numbers there are.

    `known` gets a copy of each distinct name: its length above its number, and then its words. A slot holds the high
    half of a name's hash above its place there, or 0 while it is free. A look-up misses the cache twice in a row, so a
    batch takes each step together, and its misses overlap.
    """
    (offsets, data), tags, n_distinct, n_known = names, np.empty(_BATCH, np.uint64), 0, 1
    for start in range(0, len(numbers), _BATCH):
        rows = range(np.uint64(start), np.uint64(min(start + _BATCH, len(numbers))))
        for row in rows:
            tags[row - rows.start] = tag = _hash(data, offsets[row], offsets[row + np.uint64(1)]) & ~_LOW_HALF
            prefetch(slots, _home(tag, len(slots)))
        for tag in tags:
            prefetch(known, np.int64(slots[np.uint64(_home(tag, len(slots)))] & _LOW_HALF))
        for row in rows:
            tag, first, end = tags[row - rows.start], offsets[row], offsets[row + np.uint64(1)]
            slot = _home(tag, len(slots))
            while slots[np.uint64(slot)]:
                entry = slots[np.uint64(slot)]
                if entry & ~_LOW_HALF == tag and _is_copy(known, entry & _LOW_HALF, data, first, end):
                    numbers[row] = known[entry & _LOW_HALF] & _LOW_HALF
                    break
                slot = slot + 1 if slot + 1 < len(slots) else 0
            else:
                slots[slot], numbers[row], firsts[n_distinct] = tag | np.uint64(n_known), n_distinct, row
                known[n_known], n_distinct, n_known = end - first << 32 | n_distinct, n_distinct + 1, n_known + 1
                for byte in range(first, end, 8):
                    known[n_known], n_known = _word(data, byte, end), n_known + 1
    return n_distinct


@inlined
def _is_copy(known: np.ndarray, place: np.uint64, data: np.ndarray, start: int, end: int) -> bool:
    if known[place] >> np.uint64(32) != np.uint64(end - start):
        return False
    for at in range(start, end, 8):
        place += np.uint64(1)
        if known[place] != _word(data, at, end):
            return False
    return True


@inlined
def _home(tag: np.uint64, n_slots: int) -> int:
    return int(np.int64((tag >> np.uint64(32)) * np.uint64(n_slots) >> np.uint64(32)))


@compiled
def _deal(names: Strings, groups: np.ndarray, n_groups: int, new_offsets: np.ndarray, content: np.ndarray) -> None:
    (offsets, data), rows, ends = names, np.zeros(n_groups + 1, np.int64), np.zeros(n_groups + 1, np.int64)
    for row in range(len(groups)):
        rows[groups[row] + 1] += 1
        ends[groups[row] + 1] += offsets[row + 1] - offsets[row]
    rows, ends = np.cumsum(rows), np.cumsum(ends)
    for row in range(len(groups)):
        group, start, length = groups[row], offsets[row], offsets[row + 1] - offsets[row]
        end = ends[group]
        for byte in range(length):
            content[np.uint64(end + byte)] = data[np.uint64(start + byte)]
        rows[group] += 1
        new_offsets[rows[group]] = ends[group] = end + length


@compiled
def _count_before(ordered: Strings, wanted: Strings, shared: int) -> np.ndarray:
    """All of `ordered` begin with the same `shared` bytes, so the eight after those decide most comparisons."""
    n_ordered, counts = len(ordered[0]) - 1, np.zeros(len(wanted[0]) - 1, np.int32)
    # Where many names are sought among few, the few are read only once.
    known = np.array([_head(ordered, i, shared) for i in range(n_ordered if n_ordered <= len(counts) else 0)])
    heads = np.empty(_BATCH, np.uint64)
    for start in range(0, len(counts), _BATCH):
        batch, possible = counts[start : start + _BATCH], n_ordered + 1
        for i in range(len(batch)):
            heads[i] = _head(wanted, start + i, shared)
        # A batch takes each step together, so that no step waits for the one before it.
        while possible > 1:
            half = possible >> 1
            for i in range(len(batch)):
                middle = batch[i] + half - 1
                head = known[np.uint64(middle)] if len(known) else _head(ordered, middle, shared)
                is_before = head < heads[i] if head != heads[i] else _compare(ordered, middle, wanted, start + i) < 0
                batch[i] += half * is_before
            possible -= half
        # A name that begins otherwise lies beyond one end.
        for i in range(len(batch) if shared else 0):
            if _compare(ordered, 0, wanted, start + i) >= 0:
                batch[i] = 0
            elif _compare(ordered, n_ordered - 1, wanted, start + i) < 0:
                batch[i] = n_ordered
    return counts


@inlined
def _head(names: Strings, i: int, skipped: int) -> np.uint64:
    end = names[0][i + 1]
    return _word(names[1], min(names[0][i] + skipped, end), end)


@inlined
def _hash(data: np.ndarray, start: int, end: int) -> np.uint64:
    value = np.uint64(end - start)
    for at in range(start, end, 8):
        value = (value ^ _word(data, at, end)) * np.uint64(0x9E3779B97F4A7C15)
        value ^= value >> np.uint64(32)
    return value * np.uint64(0xD6E8FEB86659FD93)


@inlined
def _compare(these: Strings, i: int, those: Strings, j: int) -> int:
    """Negative, zero or positive, as string i of `these` sorts before, with or after string j of `those`."""
    here, here_end, there, there_end = these[0][i], these[0][i + 1], those[0][j], those[0][j + 1]
    while True:
        this, that = _word(these[1], here, here_end), _word(those[1], there, there_end)
        if this != that:
            return int(this > that) - int(this < that)
        here, there = here + 8, there + 8
        if here >= here_end or there >= there_end:
            return (here_end - here) - (there_end - there)


@inlined
def _word(data: np.ndarray, at: int, end: int) -> np.uint64:
    """Up to eight bytes before `end` as a number that sorts as they do."""
    length = min(end - at, 8)
    if length and at + 8 <= len(data):
        return _eight_bytes(data, at) & (~np.uint64(0) << np.uint64(64 - 8 * length))
    word = np.uint64(0)
    for byte in range(length):
        word |= np.uint64(data[at + byte]) << np.uint64(56 - 8 * byte)
    return word


@intrinsic
def _eight_bytes(_: Any, data: types.Array, at: types.Integer) -> Any:
    """`data[at : at + 8]` with the first byte highest, in one unaligned load."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
        start = builder.gep(context.make_array(data)(context, builder, values[0]).data, [values[1]])
        word = builder.load(builder.bitcast(start, ir.IntType(64).as_pointer()), align=1)
        return builder.bswap(word) if sys.byteorder == "little" else word

    return types.uint64(data, types.int64), generate
