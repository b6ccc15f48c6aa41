"""Small steps that compiled parsers take over UTF-8 bytes."""

from collections.abc import Callable, Mapping
from typing import cast

import numpy as np
from numba.extending import register_jitable

NEWLINE, RETURN, SPACE, BANG, HASH, PERCENT, AMPERSAND, APOSTROPHE = b"\n\r !#%&'"
COMMA, DASH, DOT, SLASH, COLON, SEMICOLON, LESS, EQUALS, GREATER, UNDERSCORE = b",-./:;<=>_"
OPEN_SQUARE, CLOSE_SQUARE, OPEN_BRACE, PIPE, CLOSE_BRACE = b"[]{|}"
ZERO, NINE, UPPER_A, UPPER_Z, LOWER_A, LOWER_F, LOWER_X, LOWER_Z = b"09AZafxz"
LOWER_CASE = 0x20  # the bit that tells an ASCII letter's case
ABSENT = -(1 << 30)


def step[Kernel: Callable[..., object]](function: Kernel) -> Kernel:
    """A piece of a kernel that allocates nothing.

    Numba then keeps no reference counts for its arrays, which would cost more than the parsing does.
    """
    return cast(Kernel, register_jitable(_nrt=False, error_model="numpy")(function))


def hot_step[Kernel: Callable[..., object]](function: Kernel) -> Kernel:
    """As `step`, but always inlined: a call copies the description of every array that it is given."""
    return cast(Kernel, register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function))


def byte_array(content: bytes) -> np.ndarray:
    return np.frombuffer(content, np.uint8)


def byte_set(members: bytes) -> np.ndarray:
    return np.isin(np.arange(256), byte_array(members))


def key_of(name: str) -> int:
    """What `name_key` gives for this name."""
    return int.from_bytes(name.encode()[:8])


def lookup_table(values: Mapping[int, int]) -> np.ndarray:
    """Rows of (key, value) for `look_up`."""
    return np.array(sorted(values.items()), np.int64)


@step
def look_up(table: np.ndarray, key: int) -> int:
    low, high = 0, len(table) - 1
    while low < high:
        middle = (low + high) >> 1
        if table[middle, 0] < key:
            low = middle + 1
        else:
            high = middle
    return table[low, 1] if table[low, 0] == key else ABSENT


@step
def peek(data: np.ndarray, at: int) -> int:
    """The byte at a position, or 0 past the end."""
    return np.int64(data[at]) if at < len(data) else 0  # type: ignore[return-value]


@step
def looking_at(data: np.ndarray, at: int, pattern: np.ndarray) -> bool:
    same = 0
    while same < len(pattern) and peek(data, at + same) == pattern[same]:
        same += 1
    return same == len(pattern)


@step
def find_byte(data: np.ndarray, at: int, byte: int) -> int:
    """The first position of the byte from `at` on, or the end of the data."""
    while at < len(data) and data[np.uint64(at)] != byte:
        at += 1
    return at


@step
def find(data: np.ndarray, at: int, pattern: np.ndarray) -> int:
    """The first position of the pattern from `at` on, or the end of the data."""
    first = np.int64(pattern[0])
    at = find_byte(data, at, first)  # type: ignore[arg-type]
    while at < len(data) and not looking_at(data, at, pattern):
        at = find_byte(data, at + 1, first)  # type: ignore[arg-type]
    return at


@step
def skip(data: np.ndarray, at: int, members: np.ndarray) -> int:
    """The first position from `at` on whose byte is not in a `byte_set`."""
    while at < len(data) and members[data[np.uint64(at)]]:
        at += 1
    return at


@step
def is_digit(byte: int) -> bool:
    return ZERO <= byte <= NINE


@step
def is_letter(byte: int) -> bool:
    return LOWER_A <= byte | LOWER_CASE <= LOWER_Z


@step
def hex_digit(byte: int) -> int:
    """The digit's value, or -1."""
    if is_digit(byte):
        return byte - ZERO
    return (byte | LOWER_CASE) - LOWER_A + 10 if LOWER_A <= byte | LOWER_CASE <= LOWER_F else -1


@step
def name_key(data: np.ndarray, at: int, case: int) -> tuple[int, int]:
    """The first eight bytes of the ASCII name at a position as one integer, and the name's end.

    `case` is LOWER_CASE to ignore the letters' case, or 0.
    """
    key, end = 0, at
    while is_letter(peek(data, end)) or is_digit(peek(data, end)):
        if end - at < 8:
            key = key << 8 | peek(data, end) | case
        end += 1
    return key, end


@step
def continuation_bytes(lead: int) -> int:
    return 0 if lead < 0xC0 else 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3


@step
def is_character(code: int) -> bool:
    return 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF


@step
def read_character(data: np.ndarray, at: int) -> tuple[int, int]:
    """The code point at a position of valid UTF-8, and the position after it."""
    code = peek(data, at)
    more = continuation_bytes(code)
    if more:
        code &= 0x3F >> more
        for i in range(1, more + 1):
            code = code << 6 | peek(data, at + i) & 0x3F
    return code, at + more + 1


@step
def write_character(out: np.ndarray, at: int, code: int) -> int:
    """Appends a code point as UTF-8 and returns the new end."""
    if code < 0x80:
        out[at] = code
        return at + 1
    more = 1 if code < 0x800 else 2 if code < 0x10000 else 3
    out[at] = (0xFF80 >> more) & 0xFF | code >> 6 * more
    for i in range(1, more + 1):
        out[at + i] = 0x80 | (code >> 6 * (more - i)) & 0x3F
    return at + more + 1
