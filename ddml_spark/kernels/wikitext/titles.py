"""Link targets to page titles, in the order of MediaWiki's `splitTitleString`."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels import scanning as scan
from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.scanning import ABSENT, COLON, DOT, HASH, PERCENT, SPACE, look_up, lookup_table, peek, step
from ddml_spark.kernels.strings import string_buffers, strings_from

SPECIAL, MAIN, FILE, TEMPLATE, CATEGORY = -1, 0, 6, 10, 14
# Targets that lie in no namespace of this wiki.
OTHER_LANGUAGE, OTHER_WIKI, INVALID = -100, -101, -102
THIS_WIKI = -103  # a prefix that means nothing, as `en:` on English Wikipedia
MAX_TITLE_BYTES = 255

_ILLEGAL = scan.byte_set(b"<>[]{}|\x7f" + bytes(range(SPACE)))
_MEDIA_ENDINGS = "jpg jpeg png svg gif tif tiff webp xcf djvu pdf ogg oga ogv webm"
_MEDIA_TYPES = lookup_table({scan.key_of(ending): FILE for ending in _MEDIA_ENDINGS.split()})
_HASH_FACTOR, _HASH_MASK = 1_000_003, (1 << 42) - 1
_DOTTED_I = ord("İ")


class TitleRules(NamedTuple):
    """One wiki's namespaces and letter case, as tables."""

    prefixes: np.ndarray  # hash of a prefix -> namespace
    case_sensitive: np.ndarray  # the namespaces whose titles may start with a small letter
    capitals: np.ndarray  # code point -> its capital

    @classmethod
    def build(cls, prefixes: Mapping[str, int], case_sensitive: Collection[int], dotted_i: bool) -> TitleRules:
        """`dotted_i` is for the Turkic wikis, where the capital of i is İ."""
        capitals = _capitals(dotted_i)
        return cls(name_table(prefixes), lookup_table(dict.fromkeys([*case_sensitive, INVALID], 1)), capitals)


def name_table(values: Mapping[str, int]) -> np.ndarray:
    """For `look_up_name`. Of two names that differ only in case, the later counts."""
    return lookup_table({-1: ABSENT} | {_name_hash(name): value for name, value in values.items()})


@cache
def _name_hash(name: str) -> int:
    key = 0
    for character in " ".join(name.replace("_", " ").split()):
        key = _mixed(key, ord(character), _capitals(False))
    return key


@step
def look_up_name(table: np.ndarray, name: np.ndarray, capitals: np.ndarray) -> int:
    """The value of a name, whatever its case and spacing, or ABSENT."""
    key = at = 0
    gap = False
    while at < len(name):
        code, at = _read_character(name, at)
        if code > SPACE:
            key, gap = _mixed(_mixed(key, SPACE, capitals) if gap else key, code, capitals), False
        elif code != ABSENT:
            gap = key != 0
    return look_up(table, key)


@cache
def _capitals(dotted_i: bool) -> np.ndarray:
    """Title case leaves Georgian alone. Wikimedia also spares letters that would become two, such as ß and ﬁ."""
    capitals = np.arange(0x10500, dtype=np.int32)
    spared = {0x345, *range(0x2170, 0x2180), *range(0x24D0, 0x24EA)}  # an accent, Roman numerals, circled letters
    for code in (*range(0x2E00), *range(0xA640, 0xAC00), *range(0xFF00, 0x10500)):
        if len(capital := chr(code).title()) == 1 and code not in spared:
            capitals[code] = ord(capital)
    if dotted_i:
        capitals[ord("i")] = _DOTTED_I
    return capitals


def split_titles(targets: pa.Array, rules: TitleRules) -> tuple[np.ndarray, pa.LargeStringArray]:
    """Each target's namespace, and its normalised title without the prefix."""
    offsets, data = string_buffers(targets)
    namespaces, ends = np.empty(len(targets), np.int64), np.zeros(len(targets) + 1, np.int64)
    out = np.empty(len(data) + 2 * len(targets) + MAX_TITLE_BYTES, np.uint8)
    _split_titles(offsets, data.copy(), rules, namespaces, ends, out)
    return namespaces, strings_from(ends, out)


@compiled
def _split_titles(
    offsets: np.ndarray, data: np.ndarray, rules: TitleRules, namespaces: np.ndarray, ends: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(namespaces)):
        namespaces[i], length, _ = normalise(data[offsets[i] : offsets[i + 1]], rules, out[ends[i] :])
        ends[i + 1] = ends[i] + length


@step
def normalise(target: np.ndarray, rules: TitleRules, out: np.ndarray) -> tuple[int, int, bool]:
    """Writes the title without its prefix. Returns its namespace, its length, and whether a colon led the target."""
    namespace, at, leading_colon = MAIN, 0, False
    if scan.find_byte(target, at, COLON) < len(target):
        namespace, at, leading_colon = _read_prefix(target, rules)
    capitalise = look_up(rules.case_sensitive, namespace) == ABSENT
    length, gap = 0, False
    while at < len(target):
        code, at = _read_character(target, at)
        if code == HASH:
            break
        if code == SPACE:
            gap = length > 0
        elif code != ABSENT:
            if (code < 0x80 and _ILLEGAL[code]) or length > MAX_TITLE_BYTES:
                return INVALID, 0, leading_colon
            if gap:
                length, gap = scan.write_character(out, length, SPACE), False
            if capitalise and length == 0 and code < len(rules.capitals):
                code = rules.capitals[code] + 0
            length = scan.write_character(out, length, code)
    return (namespace, length, leading_colon) if length <= MAX_TITLE_BYTES else (INVALID, 0, leading_colon)


@step
def _read_prefix(target: np.ndarray, rules: TitleRules) -> tuple[int, int, bool]:
    """The namespace, where the rest starts, and whether a colon led the target."""
    start, leading_colon = 0, False
    while scan.find_byte(target, start, COLON) < len(target):
        colon, first, at = scan.find_byte(target, start, COLON), SPACE, start
        while at < colon and first in (SPACE, ABSENT):
            first, at = _read_character(target, at)
        namespace = look_up_name(rules.prefixes, target[start:colon], rules.capitals)
        # A dump does not list its interwiki prefixes, so only a small letter tells `it:Roma` from `It: Part Two`.
        if namespace <= OTHER_LANGUAGE and first < scan.LOWER_A:
            namespace = ABSENT
        if namespace == THIS_WIKI or (first in (SPACE, ABSENT) and start == 0):
            start, leading_colon = colon + 1, True
        elif namespace != ABSENT:
            return namespace, colon + 1, leading_colon
        elif _is_media(target):  # a wiki may have further names for File, but the type of file shows them
            return FILE, colon + 1, leading_colon
        else:
            break
    return MAIN, start, leading_colon


@step
def _mixed(key: int, code: int, capitals: np.ndarray) -> int:
    """The hash of a prefix that grew by one character, whatever its case."""
    capital = int(capitals[code]) if code < len(capitals) else code
    return (key * _HASH_FACTOR + (0x49 if capital == _DOTTED_I else capital)) & _HASH_MASK


@step
def _is_media(target: np.ndarray) -> bool:
    dot = len(target) - 1
    while dot > 0 and target[dot] != DOT:
        dot -= 1
    return look_up(_MEDIA_TYPES, scan.name_key(target, dot + 1, scan.LOWER_CASE)[0]) == FILE


@step
def _read_character(target: np.ndarray, at: int) -> tuple[int, int]:
    """The next code point and the position after it: SPACE for any space, ABSENT for a direction mark, 0 if broken."""
    code, at = _read_byte(target, at)
    if code < 0x80:
        return SPACE if code == scan.UNDERSCORE else code, at
    more = scan.continuation_bytes(code)
    code &= 0x3F >> more
    for _ in range(more):
        byte, at = _read_byte(target, at)
        code = code << 6 | byte & 0x3F if byte >> 6 == 2 else 0
    if code < 0x80 or not scan.is_character(code):
        return 0, at
    if 0x200E <= code <= 0x200F or 0x202A <= code <= 0x202E:
        return ABSENT, at
    wide = 0x2000 <= code <= 0x200A or code in (0xA0, 0x1680, 0x180E, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
    return SPACE if wide else code, at


@step
def _read_byte(target: np.ndarray, at: int) -> tuple[int, int]:
    """Targets pasted from an address bar are percent-encoded."""
    byte = peek(target, at)
    if byte == PERCENT:
        high, low = scan.hex_digit(peek(target, at + 1)), scan.hex_digit(peek(target, at + 2))
        if high >= 0 and low >= 0:
            return high << 4 | low, at + 3
    return byte, at + 1
