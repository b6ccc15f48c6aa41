"""The first rows of a delimited file, as each delimiter would cut them, and the layout that is read from them."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from ddml_spark.kernels.delimited import ALL_COMMENTS, NO_COMMENTS, SPACED_COMMENTS
from ddml_spark.sources.tables.source import Source, format_suffix
from ddml_spark.sources.tables.spelling import BLANKS

HEAD_BYTES = 128_000  # just under the csv module's limit for one field
DELIMITERS = "\t;,| "
_SAMPLE_ROWS = 2000
_FEW_ROWS = 100


@dataclass(frozen=True)
class Layout:
    delimiter: str  # a space stands for any run of spaces and tabs
    start: int  # the offset of the first row of data
    width: int
    positions: dict[str, list[int]]
    header: tuple[str, ...] = ()
    comments: int = NO_COMMENTS  # among the rows
    padded: bool = False  # a space follows each delimiter, even before a quote


@dataclass(frozen=True)
class Row:
    cells: list[str]
    line: int  # from 0
    next_line: int
    is_comment: bool

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def delimiters_of(source: Source) -> str:
    """A list of names is cut only where a tab or the extension says so, as titles hold spaces and commas."""
    if len(source.columns.kind.required) > 1:
        return DELIMITERS
    return "\t;," if format_suffix(source.location) == ".csv" else "\t"


def split(source: Source, lines: Sequence[str], delimiter: str) -> list[Row]:
    cleaned = (line.removeprefix("\ufeff").replace("\0", " ") for line in lines)
    cleaned = ("\n" if re.fullmatch(r"sep=.\s*", line) else line for line in cleaned)  # Excel's hint
    if delimiter == " ":
        cleaned = (line.replace("\t", " ").strip() for line in cleaned)
    # A stray quote in a comment must not swallow the rows below it.
    cleaned = (line.replace('"', "") if line.startswith(("# ", "% ")) else line for line in cleaned)
    # Nor may one that a backslash escapes end its field.
    escaped = re.compile(rf'\\"(?![{delimiter}\r\n]|$)')
    cleaned = (escaped.sub('""', line) for line in cleaned)
    reader = csv.reader(cleaned, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    for cells in islice(reader, _SAMPLE_ROWS):
        cells = [cell.strip(BLANKS) for cell in cells]
        is_comment = bool(cells) and cells[0].startswith(("#", "%")) and cells[0] not in source.columns.pages
        rows.append(Row(cells, rows[-1].next_line if rows else 0, reader.line_num, is_comment))
    return rows


def column_of(rows: Sequence[Row], at: int) -> list[str]:
    return [row.cells[at] for row in rows[:_FEW_ROWS] if at < len(row.cells)]


def offset_of(lines: Sequence[str], line: int) -> int:
    if line == 0:
        return len("\ufeff".encode()) * lines[0].startswith("\ufeff")
    return len("".join(lines[:line]).encode("utf-8", "surrogateescape"))


def same_shape(cells: Sequence[str], others: Sequence[str]) -> bool:
    """Whether two rows differ only in their digits, as `node1 node2` and `node2 node7` do."""
    shape, other = (re.sub(r"\d+", "0", "\t".join(each)) for each in (cells, others))
    return "0" in shape and shape == other


def comments_among(source: Source, rows: Sequence[Row], commented: bool) -> int:
    """Among numbered nodes any `#` starts a comment. Elsewhere `#tag` is a name."""
    if any(name.startswith(("# ", "% ")) for name in source.columns.pages):
        return NO_COMMENTS
    plain = [row.cells[0] for row in rows[:_FEW_ROWS] if row.filled and not row.is_comment]
    if plain and all(cell.isdigit() for cell in plain) and not source.columns.pages:
        return ALL_COMMENTS
    return SPACED_COMMENTS if commented else NO_COMMENTS
