"""CSV, TSV and space-separated files, parsed by Arrow."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa
from pyarrow import csv

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.delimited import QUOTE, SPACE, Dialect, decimal_pairs, standardise
from ddml_spark.sources.tables.blocks import Range, read_blocks, whole_lines
from ddml_spark.sources.tables.columns import NUMERIC
from ddml_spark.sources.tables.layout import find_layout
from ddml_spark.sources.tables.quoting import survey
from ddml_spark.sources.tables.sample import Layout
from ddml_spark.sources.tables.source import Piece, Source, Spread, ignored_columns, roles_of, wrong_encoding
from ddml_spark.sources.tables.spelling import BLANKS, trimmed


def delimited_pieces(spread: Spread, source: Source, head: bytes) -> list[Piece]:
    layout, kind = find_layout(source, head), source.columns.kind
    if layout is None:
        return []
    needed = (max(each) for role, each in layout.positions.items() if not kind.may_be_left_off(role))
    fewest = 1 + max(needed, default=0)
    dialect = Dialect(
        ord(layout.delimiter), comments=layout.comments, padded=layout.padded, fewest=fewest, width=layout.width
    )
    found = survey(spread, source, dialect, layout.start, has_numbers=not NUMERIC.isdisjoint(layout.positions))
    required = [layout.positions[role][0] for role in kind.required]
    is_pairs = layout.width == 2 and layout.positions.keys() == {"src", "dst"}
    return [
        Piece(
            source.location,
            size=rows.stop - rows.start,
            read=partial(read_rows, source, layout, found.dialect, rows),
            roles=tuple(layout.positions),
            ignored=ignored_columns(layout.header, layout.positions),
            header=tuple(layout.header[at] for at in required) if layout.header else (),
            semicolons=layout.delimiter == ";",
            has_commas=found.has_commas,
            read_decimals=partial(read_rows, source, layout, found.dialect, rows, decimals=True) if is_pairs else None,
        )
        for rows in found.ranges
    ]


def read_rows(
    source: Source, layout: Layout, dialect: Dialect, rows: Range, decimals: bool = False
) -> Iterator[pa.Table]:
    for block in read_blocks(source, rows, partial(_whole_rows, dialect)):
        if decimals and (columns := decimal_pairs(block, dialect.delimiter)) is not None:
            yield pa.table({role: columns[layout.positions[role][0]] for role in ("src", "dst")})
        else:
            yield parse(source, layout, dialect, block)


def _whole_rows(dialect: Dialect, data: bytes) -> tuple[bytes, int]:
    """Most blocks are standard as they are."""
    marks = b'"' * (dialect.quote == QUOTE) + b"#%" * bool(dialect.comments)
    if dialect.delimiter == SPACE or dialect.padded or any(mark in data for mark in marks):
        rows = standardise(data, dialect)
        return rows.data, rows.last_end
    return whole_lines(data)


def parse(source: Source, layout: Layout, dialect: Dialect, block: bytes, filled: bool = False) -> pa.Table:
    """The columns that are read, by role. Short rows are `filled` only once one has been met."""
    names = [str(at) for at in range(layout.width)]
    wanted = [names[at] for positions in layout.positions.values() for at in positions]
    quoted, is_ascii = dialect.quote == QUOTE and b'"' in block, block.isascii()
    faulty: list[csv.InvalidRow] = []

    def judge(row: csv.InvalidRow) -> str:
        is_comment = row.text.startswith(("#", "%") if row.actual_columns == 1 else ("# ", "% "))
        if (filled or dialect.fewest == dialect.width) and is_comment:
            return "skip"
        if not row.text.strip(f'{layout.delimiter}{BLANKS}"'):
            return "skip"
        faulty.append(row)
        return "error"

    try:
        if not is_ascii:
            # Checked here, since Arrow cannot hand `judge` a row that is not UTF-8.
            pa.scalar(block, pa.binary()).cast(pa.string())
        table = csv.read_csv(
            pa.BufferReader(block),
            csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=layout.delimiter,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                invalid_row_handler=judge,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted, check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        if not faulty:
            raise wrong_encoding(source.location, source.encoding) from None
        if not filled and dialect.fewest < dialect.width:
            return parse(source, layout, dialect, standardise(block, dialect._replace(escape=QUOTE)).data, filled=True)
        raise DdmlError(
            f"{source.location}: the row {faulty[0].text[:80]!r} has {faulty[0].actual_columns} fields, where the "
            f"first has {layout.width}. Fill in what is missing, and quote a field that holds {layout.delimiter!r}."
        ) from None
    table = table.rename_columns(roles_of(layout.positions))
    is_bare = is_ascii and not quoted and not any(blank in block for blank in set(b" \t") - {dialect.delimiter})
    return table if is_bare else trimmed(table)
