"""The layout of a delimited file in which no row names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from ddml_spark.errors import DdmlError
from ddml_spark.sources.tables.numbers import NUMBER, without_text
from ddml_spark.sources.tables.sample import (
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

_UNIX_TIME = re.compile(r"[3-9]\d{8}|1\d{9}(\d{3})?")


def without_header(source: Source, lines: Sequence[str]) -> Layout | None:
    kind = source.columns.kind
    samples = {delimiter: split(source, lines, delimiter) for delimiter in delimiters_of(source)}
    data = {delimiter: _below_comments(rows) for delimiter, rows in samples.items()}
    delimiter = max(data, key=lambda each: _regularity(data[each]))
    rows = data[delimiter]
    if not rows:
        return None
    if kind.name == "vectors" and len(rows) > 1 and rows[0].cells[1:] == [str(len(rows[1].cells) - 1)] != ["1"]:
        rows = rows[1:]  # word2vec's first line gives the number of rows and of dimensions
    first = rows[0].cells
    commented = any(row.is_comment for row in samples[delimiter] if row.line < rows[0].line)
    if not source.settings.headerless:
        _require_data(source, rows, presumed=commented or kind.is_presumed_data)
    used = max(at for row in rows[:100] for at, cell in enumerate(row.cells) if cell)
    positions = without_text(_by_position(source, first[: used + 1]), partial(column_of, rows))
    if "weight" in positions and all(_UNIX_TIME.fullmatch(row.cells[-1]) for row in rows):
        raise DdmlError(
            f"{source.location}: the third column ({first[2]}) looks like a time, not a weight. "
            "Add a header that says which, such as: src dst time."
        )
    comments, padded = comments_among(source, rows, commented), f"{delimiter} " in lines[rows[0].line]
    return Layout(delimiter, offset_of(lines, rows[0].line), len(first), positions, (), comments, padded)


def _below_comments(rows: Sequence[Row]) -> list[Row]:
    """The rows that are not blank, from the first that is no comment. `#tag,#other` among like rows is data."""
    filled = [row for row in rows if row.filled]
    plain = [row for row in filled if not row.is_comment]
    width = len((plain or filled)[-1].cells) if filled else 0
    numbered = bool(plain) and plain[0].cells[0].isdigit()
    for at, row in enumerate(filled):
        tag = re.match(r"[#%]\w", row.cells[0]) and len(row.cells) == width and not numbered
        if tag or not row.is_comment:
            return filled[at:]
    return []


def _regularity(rows: Sequence[Row]) -> int:
    """2 if a delimiter cuts nearly all rows into equally many cells, 1 if half. Of equals, the first in order wins."""
    widths = Counter(len(row.cells) for row in rows if not row.is_comment or row is rows[0])
    share = max((count / widths.total() for width, count in widths.items() if width > 1), default=0)
    return (share >= 0.5) + (share >= 0.9)


def _require_data(source: Source, rows: Sequence[Row], presumed: bool) -> None:
    """Refuse a first row that is a header with unknown names, or that might be one."""
    kind, first, below = source.columns.kind, rows[0].cells, [row.cells for row in rows[1:]]
    keys = first[:2] if kind.required[0] == "src" else first[:1]
    recurs = not set(keys).isdisjoint(cell for cells in below for cell in cells[: len(keys)])
    if same_shape(first[:2], below[0][:2] if below else []) or all(map(NUMBER.fullmatch, keys)):
        return
    above_numbers = any(
        name and not NUMBER.fullmatch(name) and all(NUMBER.fullmatch(cell) for cell in column)
        for name, *column in (zip(first, *below, strict=False) if len(below) > 1 else [])
    )
    if (source.columns.recognised(first) or above_numbers) and not recurs:
        source.columns.match(first, source.location)
    # The dimensions of a vector are often headed 0, 1, 2, ...
    numeric = any(map(NUMBER.fullmatch, first)) and first[1:3] not in (["0", "1"], ["1", "2"])
    shared = kind.name == "categories" and any(cells[1:2] == first[1:2] for cells in below)
    if not (presumed or recurs or numeric or shared):
        raise DdmlError(
            f"{source.location}: line {rows[0].line + 1} ({', '.join(first)[:80]}) could be a header or data. "
            f"If it is a header, name the columns {', '.join(kind.required)} with --column {kind.required[0]}=NAME "
            "and so on; if it is data, pass --set tables.headerless=true."
        )


def _by_position(source: Source, cells: Sequence[str]) -> dict[str, list[int]]:
    kind = source.columns.kind
    if kind.name == "vectors" and len(cells) > 1:
        return {"name": [0], "vector": list(range(1, len(cells)))}
    if not len(kind.required) <= len(cells) <= len(kind.positional):
        raise DdmlError(
            f"{source.location} has no header that names its columns, and its first row ({', '.join(cells)[:80]}) "
            f"has {len(cells)}. A table of {kind.name} needs {', '.join(kind.required)}: add a header."
        )
    return {role: [at] for at, role in enumerate(kind.positional[: len(cells)])}
