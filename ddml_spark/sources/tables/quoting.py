"""Decides how a whole delimited file quotes its fields, and cuts it between rows, even where fields hold line breaks.

Whether a line starts inside quotes depends on all that precedes it. So tasks scan each range in every dialect, from
outside quotes and from inside, and their answers are chained here.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.delimited import BACKSLASH, QUOTE, Dialect, Rows, standardise
from ddml_spark.sources.tables.blocks import Range, even_ranges, holds_any, on_lines, read_range
from ddml_spark.sources.tables.source import Source, Spread


class Survey(NamedTuple):
    dialect: Dialect
    ranges: list[Range]
    has_commas: bool  # whether a number may hold one


class _Lines(NamedTuple):
    start: int
    has_commas: bool
    scans: dict[tuple[int, bool], Rows]  # by escape, and by whether they start inside; none if there is no quote


class _Chain(NamedTuple):
    cuts: list[int]
    escapes: bool
    faulty_row: int | None


def survey(spread: Spread, source: Source, dialect: Dialect, start: int, has_numbers: bool) -> Survey:
    """Spark escapes a quote with a backslash, most programs double it, and many write TSV with no quoting at all."""
    found: list[_Lines] = spread(partial(_scan, source, dialect, start, has_numbers), even_ranges(source, start))
    doubled, backslashed, size = _chained(found, QUOTE), _chained(found, BACKSLASH), source.text.size()
    if backslashed.faulty_row is None and backslashed.escapes:
        dialect, cuts = dialect._replace(quote=QUOTE, escape=BACKSLASH), backslashed.cuts
    elif doubled.faulty_row is None:
        dialect, cuts = dialect._replace(quote=QUOTE), doubled.cuts
    elif dialect.delimiter in b"\t ":
        cuts = [lines.start for lines in found]
    else:
        at = max(doubled.faulty_row, backslashed.faulty_row or 0)
        row = read_range(source, Range(at, min(at + 80, size))).decode(errors="replace").strip().splitlines()[0]
        raise DdmlError(
            f"{source.location}: a quote is not closed at the end of its field, in the row that starts {row!r}. "
            'Write a quote inside a quoted field twice (""), and check that the file is not cut off.'
        )
    ranges = [Range(*ends) for ends in pairwise(sorted({*cuts, size}))]
    return Survey(dialect, ranges, any(lines.has_commas for lines in found))


def _scan(source: Source, dialect: Dialect, first: int, has_numbers: bool, rows: Range) -> _Lines:
    rows, scans = on_lines(source, first, rows), dict[tuple[int, bool], Rows]()
    may_have_commas = has_numbers and dialect.delimiter != ord(",")
    if not holds_any(source, rows, b'",' if may_have_commas else b'"'):
        return _Lines(rows.start, False, scans)
    data = read_range(source, rows)
    quoted = dialect._replace(quote=QUOTE, fewest=0, width=0)
    for inside in (False, True) if b'"' in data else ():
        scans[QUOTE, inside] = scan = standardise(data, quoted, inside)._replace(data=b"")
        if b"\\" in data or scan.escapes:
            scan = standardise(data, quoted._replace(escape=BACKSLASH), inside)._replace(data=b"")
        scans[BACKSLASH, inside] = scan
    return _Lines(rows.start, has_numbers and _has_commas(data, dialect), scans)


def _has_commas(data: bytes, dialect: Dialect) -> bool:
    """A quick look spares most files a search of their numbers."""
    mark, pattern = (b'"', r'"[^",\r\nA-DF-Za-df-z]+,\d') if dialect.delimiter == ord(",") else (b",", r",\d")
    return mark in data and pc.match_substring_regex(pa.scalar(data, pa.binary()), pattern).as_py()


def _chained(found: Sequence[_Lines], escape: int) -> _Chain:
    cuts, inside, escapes, row = [], False, False, 0
    for start, _, scans in found:
        if not inside:
            cuts.append(row := start)
        if scan := scans.get((escape, inside)):
            if inside and scan.first_end:
                cuts.append(start + scan.first_end)
            row = start + scan.last_end if scan.last_end else row
            inside, escapes = scan.inside, escapes or scan.escapes
            if not scan.sound:
                break
    return _Chain(cuts, escapes, row if inside else None)
