"""Where words begin and end in UTF-8 text of any script.

A word is a run of letters and digits with their combining marks. Scripts written without spaces (Chinese, Japanese,
Thai, Lao, Khmer, Burmese) have no such runs, so there each character with its marks is a token of its own.
"""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.compiled import inlined
from ddml_spark.kernels.scanning import continuation_bytes

SEPARATOR, LETTER, UNSPACED, MARK = range(4)

# Soft hyphens, joiners, direction marks and variation selectors sit inside words without changing them.
INVISIBLE = "[\u00ad\u200c-\u200f\u2060\ufe00-\ufe0f]"
_UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\x{30FC}\x{FF70}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_IDEOGRAPHIC_PLANES = range(0x20000, 0x40000)
_SEED = np.uint64(0xCBF29CE484222325)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@cache
def character_table() -> np.ndarray:
    """For each code point, `lower-case code point << 2 | class`, as uint32. Invisible marks have code point 0."""
    points = np.arange(_IDEOGRAPHIC_PLANES.start, dtype=np.uint32)
    points[0] = points[0xD800:0xE000] = ord(" ")  # NumPy drops NUL, and surrogates have no UTF-8 form
    characters = pa.array(points.view("U1"))

    def matching(pattern: str) -> np.ndarray:
        return pc.match_substring_regex(characters, pattern).to_numpy(zero_copy_only=False)

    lower_text = "".join(pc.utf8_lower(characters).to_pylist())
    lower = np.frombuffer(lower_text.encode("utf-32-le"), np.uint32)
    letter, invisible = matching(r"[\pL\pN]"), matching(INVISIBLE)
    classes = np.select(
        [invisible | matching(r"\pM"), letter & matching(_UNSPACED_SCRIPTS), letter], [MARK, UNSPACED, LETTER]
    )
    ideographs = np.arange(_IDEOGRAPHIC_PLANES.start, _IDEOGRAPHIC_PLANES.stop) << 2 | UNSPACED
    return np.concatenate([np.where(invisible, 0, lower) << 2 | classes, ideographs]).astype(np.uint32)


@inlined
def mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """The hash of a sequence, given the hash of all but its last value. Its high bits are the best mixed."""
    return ((state << np.uint64(5) | state >> np.uint64(59)) ^ value) * _MULTIPLIER


@inlined
def read_character(data: np.ndarray, position: int, table: np.ndarray) -> tuple[int, int]:
    """The table entry of the character at a byte position of valid UTF-8, and the position after it."""
    lead = data[np.uint64(position)]
    if lead < 0x80:
        return np.int64(table[lead]), position + 1  # type: ignore[return-value]
    length = 1 + continuation_bytes(lead)
    point = lead & 0x7F >> length
    for following in range(position + 1, min(position + length, len(data))):
        point = point << 6 | data[following] & 0x3F
    return np.int64(table[point] if point < len(table) else SEPARATOR), position + length  # type: ignore[return-value]


@inlined
def next_token(data: np.ndarray, position: int, stop: int, table: np.ndarray) -> tuple[int, int, np.uint64, int]:
    """The first token in `data[position:stop]`: its start and end in bytes, a hash that ignores case, and its class.

    The class is LETTER or UNSPACED, or SEPARATOR when no token is left. `table` is `character_table()`.
    """
    start, kind, entry = position, SEPARATOR, 0
    while kind != LETTER and kind != UNSPACED:
        if position >= stop:
            return stop, stop, _SEED, SEPARATOR
        start = position
        entry, position = read_character(data, position, table)
        kind = entry & 3
    state = mix(_SEED, np.uint64(entry))
    while position < stop:
        entry, after = read_character(data, position, table)
        if entry & 3 != MARK and (entry & 3 != LETTER or kind == UNSPACED):
            break
        if entry != MARK:
            state = mix(state, np.uint64(entry))
        position = after
    return start, position, state, kind
