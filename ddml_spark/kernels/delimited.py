"""Rewrites delimited text as RFC 4180, which is all that Arrow reads, and finds where its rows end."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled

QUOTE, BACKSLASH, SPACE = b'"\\ '
NO_QUOTE = -1
NO_COMMENTS, SPACED_COMMENTS, ALL_COMMENTS = range(3)  # which lines that start with # or % are comments
_LF, _CR, _TAB, _HASH, _PERCENT, _ZERO, _NINE = b"\n\r\t#%09"
_MOST_DIGITS = 9


class Dialect(NamedTuple):
    delimiter: int  # a space stands for any run of spaces and tabs
    quote: int = NO_QUOTE
    escape: int = QUOTE  # what stands before a quote inside quotes
    comments: int = NO_COMMENTS
    padded: bool = False  # spaces follow each delimiter, even before a quote
    fewest: int = 0  # a row of at least so many fields is filled up to `width`
    width: int = 0


class Rows(NamedTuple):
    data: bytes  # the whole rows, rewritten
    first_end: int  # the offsets in the input just past the first and the last whole row, or 0
    last_end: int
    inside: bool  # whether the input ends inside quotes
    escapes: bool  # whether a quote was escaped
    sound: bool  # false if text follows a closing quote, where the scan stops


def standardise(data: bytes, dialect: Dialect, inside: bool = False) -> Rows:
    r"""The rows of bytes that start a row, or start `inside` a quoted field.

    >>> spark = Dialect(ord(","), QUOTE, BACKSLASH, fewest=2, width=3)
    >>> standardise(b'"a \\"b\\" c",d\ne,', spark)
    Rows(data=b'"a ""b"" c",d,\n', first_end=14, last_end=14, inside=False, escapes=True, sound=True)
    """
    most_gaps = dialect.width - dialect.fewest
    gaps = most_gaps * (data.count(b"\n") + data.count(b"\r")) if most_gaps else 0
    out = np.empty(len(data) + gaps, np.uint8)
    found = _standardise(np.frombuffer(data, np.uint8), *dialect, inside, out)
    return Rows(out[: found[0]].tobytes(), *found[1:])


def decimal_pairs(rows: bytes, delimiter: int) -> np.ndarray | None:
    r"""The two columns as uint32, if each row is just two numbers as Python would print them, of up to nine digits.

    >>> decimal_pairs(b"1,20\r\n3,0\n", ord(",")).tolist(), decimal_pairs(b"1,02\n", ord(","))
    ([[1, 3], [20, 0]], None)
    """
    columns = np.empty((2, len(rows) // 4 + 1), np.uint32)  # memory that stays untouched costs nothing
    n_rows = _read_pairs(np.frombuffer(rows, np.uint8), delimiter, columns) if rows.endswith(b"\n") else -1
    return columns[:, :n_rows] if n_rows >= 0 else None


@compiled
def _read_pairs(data: np.ndarray, delimiter: int, columns: np.ndarray) -> int:
    """Returns the number of rows, or -1. The line feed that ends the data stops every loop."""
    at = row = 0
    while at < len(data):
        for column in range(2):
            start, value = at, 0
            while _ZERO <= data[np.uint64(at)] <= _NINE:
                value, at = 10 * value + data[np.uint64(at)] - _ZERO, at + 1
            if not 0 < at - start <= (1 if data[np.uint64(start)] == _ZERO else _MOST_DIGITS):
                return -1
            if column and data[np.uint64(at)] == _CR:
                at += 1
            if data[np.uint64(at)] != (_LF if column else delimiter):
                return -1
            columns[column, np.uint64(row)], at = value, at + 1
        row += 1
    return row


@compiled
def _standardise(
    data: np.ndarray,
    delimiter: int,
    quote: int,
    escape: int,
    comments: int,
    padded: bool,
    fewest: int,
    width: int,
    inside: bool,
    out: np.ndarray,
) -> tuple[int, int, int, bool, bool, bool]:
    at = size = written = first_end = last_end = delimiters = 0
    spaced, field_start, escapes, remark = delimiter == SPACE, not inside, False, False
    while at < len(data):
        byte = data[at]
        at += 1
        if inside:
            if byte == escape and _peek(data, at) in (QUOTE, escape):
                byte = data[at]
                at += 1
                if byte == QUOTE:
                    out[size], escapes = QUOTE, True
                    size += 1
            elif byte == QUOTE:
                if not _ends_field(data, at, delimiter):
                    return written, first_end, last_end, True, escapes, False
                inside = False
        elif byte in (_LF, _CR):
            if spaced and field_start and delimiters:
                size, delimiters = size - 1, delimiters - 1
            if size > written and fewest <= delimiters + 1 and not remark:
                for _ in range(width - delimiters - 1):
                    out[size] = delimiter
                    size += 1
            written, first_end, last_end = size + 1, first_end or at, at
            field_start, remark, delimiters = True, False, 0
        else:
            if size == written:
                # Joined files have a byte-order mark at each seam.
                if byte == 0xEF and _peek(data, at) == 0xBB and _peek(data, at + 1) == 0xBF:
                    at += 2
                    continue
                remark = byte in (_HASH, _PERCENT) and _peek(data, at) == SPACE
                if byte in (_HASH, _PERCENT) and (comments == ALL_COMMENTS or (comments and remark)):
                    while _peek(data, at) not in (_LF, _CR):
                        at += 1
                    continue
            if spaced and byte == _TAB:
                byte = np.uint8(SPACE)
            if field_start and byte == SPACE and (spaced or padded):
                continue
            inside, field_start = field_start and byte == quote, byte == delimiter
            delimiters += field_start
        out[size] = byte
        size += 1
    return written, first_end, last_end, inside, escapes, True


@compiled
def _peek(data: np.ndarray, at: int) -> int:
    return int(data[at]) if at < len(data) else _LF


@compiled
def _ends_field(data: np.ndarray, at: int, delimiter: int) -> bool:
    while delimiter != SPACE and _peek(data, at) == SPACE:
        at += 1
    return _peek(data, at) in (delimiter, _LF, _CR) or (delimiter == SPACE and data[at] == _TAB)
