"""Tables for the terminal."""

import sys
import textwrap

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ddml_spark.errors import printable
from ddml_spark.report.views import PAGE_COLUMNS

_PIPED_WIDTH = 100_000  # so that a row stays one line for grep
_VECTOR_ENTRIES = 6


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH, highlight=False)


def print_line(text: str = "", style: str = "") -> None:
    _console().print(Text(printable(text), style))


def print_table(title: str, rows: pa.Table) -> None:
    print_line()
    print_line(title, "bold")
    if not len(rows):
        return
    # Beside a probability, the score and the rank would take the room that names and reasons need.
    spare = (
        ("score", "rank") if "probability" in rows.column_names and rows["probability"].null_count < len(rows) else ()
    )
    rows = rows.select(
        [name for name in rows.column_names if name not in spare and not _says_nothing(rows[name], name)]
    )
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for field in rows.schema:
        numeric = field.name not in PAGE_COLUMNS and (
            pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        )
        # A heading of several words is stacked, so that a column of numbers stays narrow.
        heading = textwrap.fill(printable(field.name), 9, break_long_words=False)
        fixed = numeric or field.name == "at" or pa.types.is_boolean(field.type)
        table.add_column(Text(heading), justify="right" if numeric else "left", overflow="fold", no_wrap=fixed)
    for row in zip(*(_formatted(column) for column in rows.columns), strict=True):
        table.add_row(*map(Text, row))
    with (console := _console()).capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def _says_nothing(column: pa.ChunkedArray, name: str) -> bool:
    return name in ("query", "direction", "reason", "probability") and set(column.to_pylist()) <= {None, "", "out"}


def _formatted(column: pa.ChunkedArray) -> list[str]:
    """Numbers get one format a column, so that their points line up."""
    values = column.to_pylist()
    small = pa.types.is_floating(column.type) and 0 < max(abs(value or 0) for value in values) < 0.1
    return [_cell(value, "#.3g" if small else ".3f") for value in values]


def _cell(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format(value, number_format)
    if isinstance(value, list):
        shown = " ".join(_cell(entry, ".2f") for entry in value[:_VECTOR_ENTRIES])
        return shown + " …" * (len(value) > _VECTOR_ENTRIES)
    return "" if value is None else printable(str(value))
