"""Reads the layout of a delimited file from its first rows: delimiter, comments, header, and where data starts."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import takewhile

from ddml_spark.errors import DdmlError
from ddml_spark.sources.tables.headerless import without_header
from ddml_spark.sources.tables.numbers import without_text
from ddml_spark.sources.tables.sample import (
    DELIMITERS,
    HEAD_BYTES,
    Layout,
    Row,
    column_of,
    comments_among,
    delimiters_of,
    offset_of,
    same_shape,
    split,
)
from ddml_spark.sources.tables.source import Source

_MAX_TITLE_ROWS = 50
_HEADER_LINES = 150
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def find_layout(source: Source, head: bytes) -> Layout | None:
    """The layout of a file that starts with `head`, or None if it has no rows."""
    text = head.decode("utf-8", "surrogateescape")
    if "\0" in text[:200].partition("\n")[0]:
        raise DdmlError(f"{source.location} is not a text table, nor Parquet. Save it as CSV in UTF-8.")
    lines = _LINE.findall(text)
    if len(head) == HEAD_BYTES and len(lines) > 2:
        lines.pop()
    if not text.strip("\ufeff \t\r\n"):
        return None
    return _with_header(source, lines[:_HEADER_LINES]) or without_header(source, lines)


def _with_header(source: Source, lines: Sequence[str]) -> Layout | None:
    """The layout below the first row that names every required column."""
    samples = {
        each: split(source, lines, each) for each in dict.fromkeys(delimiters_of(source) + DELIMITERS.strip(" "))
    }
    for at in range(_MAX_TITLE_ROWS):
        named = [(each, rows) for each, rows in samples.items() if _is_header(source, rows, at, each)]
        if not named:
            continue
        delimiter, rows = max(named, key=lambda pair: _fit(source, pair[0], pair[1][at]))
        if not _only_titles_above(rows, at):
            if source.settings.headerless or source.columns.kind.is_presumed_data:
                return None
            raise DdmlError(
                f"{source.location}: line {rows[at].line + 1} looks like a header, but the lines above it look like "
                "data. Delete them, or if the file has no header pass --set tables.headerless=true."
            )
        header = _names(rows[at], delimiter)
        positions = without_text(source.columns.match(header, source.location), partial(column_of, rows[at + 1 :]))
        _require_header(source, rows[at])
        commented = any(row.is_comment for row in rows[: at + 1])
        comments = comments_among(source, rows[at + 1 :], commented)
        start, padded = offset_of(lines, rows[at].next_line), f"{delimiter} " in lines[rows[at].line]
        return Layout(delimiter, start, len(header), positions, tuple(header), comments, padded)
    return None


def _fit(source: Source, delimiter: str, header: Row) -> tuple[int, int]:
    """Of delimiters that find as many columns, one that is left over in a name, as in `name,`, is the file's."""
    return source.columns.recognised(header.cells), len(header.cells) * (delimiter != " ")


def _require_header(source: Source, row: Row) -> None:
    """Refuse a list whose first line could name its column or a page."""
    pages = source.columns.pages
    if row.filled == 1 and (name := "".join(row.cells)) in pages and name != source.columns.choice("name"):
        header = next(each for each in ("name", "NAME", "_name_") if each not in pages)
        raise DdmlError(
            f"{source.location}: line {row.line + 1} ({name}) could be a header or the page of that name. "
            f"If it is the page, add the line {header!r} above it. If it is a header, change it to {header!r}."
        )


def _names(row: Row, delimiter: str) -> list[str]:
    """The cells of a header, which SNAP writes as a comment."""
    return row.cells[1:] if delimiter == " " and row.cells[:1] in (["#"], ["%"]) else row.cells


def _is_header(source: Source, rows: Sequence[Row], at: int, delimiter: str) -> bool:
    if at >= len(rows):
        return False
    row = rows[at]
    names = _names(row, delimiter)
    if not source.columns.is_complete(names) or row.filled < len(source.columns.kind.required):
        return False
    below = next((each for each in rows[at + 1 :] if each.filled and not each.is_comment), None)
    if below is None:
        return True
    # Prose in a title or a comment can hold the words "from" and "to".
    if (row.is_comment or delimiter == " ") and len(names) != len(below.cells):
        return False
    return not same_shape(row.cells[:2], below.cells[:2])


def _only_titles_above(rows: Sequence[Row], at: int) -> bool:
    if at and rows[at].filled == 1 and rows[at - 1].filled and not rows[at - 1].is_comment:
        return False
    adjoining = takewhile(lambda row: row.filled, reversed(rows[:at]))
    return all(row.is_comment or row.filled < rows[at].filled for row in adjoining)
