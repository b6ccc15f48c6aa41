"""Formats that only links come in: Matrix Market, and the edge lists of NetworkX."""

import re
from collections.abc import Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.delimited import ALL_COMMENTS, SPACE, Dialect
from ddml_spark.sources.tables.blocks import Range, even_ranges, on_lines, read_blocks
from ddml_spark.sources.tables.delimited import parse, read_rows
from ddml_spark.sources.tables.sample import Layout
from ddml_spark.sources.tables.source import Piece, Source, Spread

_MATRIX_HEAD = re.compile(
    rb"\A(?:\xef\xbb\xbf)?\s*%%MatrixMarket\s+matrix\s+coordinate\s+(pattern|integer|real|double)\s+(general|symmetric)"
    rb"\s+(?:%[^\r\n]*[\r\n]\s*)*+(\d+)\s+(\d+)\s+(\d+)",
    re.IGNORECASE,
)
NETWORKX_HEAD = re.compile(rb"\A(?:\xef\xbb\xbf)?(?:#.*\n|\s)*+[^{\n]+([ \t,;|])\{(?:'.*)?\}[ \t\r]*(?:\n|\Z)")


def matrix_market_pieces(source: Source, head: bytes) -> list[Piece]:
    """Entry (i, j) is a link from node i to node j, numbered from 1 as in the file."""
    found = _MATRIX_HEAD.match(head)
    if not found or source.columns.kind.name != "links":
        raise DdmlError(
            f"{source.location}: a Matrix Market file is read as --links only, and must be a coordinate matrix, "
            "general or symmetric, of pattern, integer or real entries."
        )
    n_rows, n_columns, n_entries = map(int, found.groups()[2:])
    if n_rows != n_columns:
        raise DdmlError(f"{source.location} has {n_rows} rows and {n_columns} columns. A graph's matrix is square.")
    layout = _layout(" ", found.end(), weighted=found[1].lower() != b"pattern")
    read = partial(_read_entries, source, layout, n_rows, n_entries)
    symmetric, roles = found[2].lower() == b"symmetric", tuple(layout.positions)
    return [Piece(source.location, source.text.size(), read, roles, symmetric=symmetric, n_nodes=n_rows)]


def networkx_pieces(spread: Spread, source: Source, delimiter: str) -> list[Piece]:
    """Rows such as `a b {'weight': 2}`. As in NetworkX, a link without the attribute weighs 1."""
    chosen = source.columns.choice("weight")
    key = f"'{chosen or 'weight'}': "
    ranges, has_key = zip(*spread(partial(_find, source, key), even_ranges(source, 0)), strict=True)
    if chosen and not any(has_key):
        raise DdmlError(f"{source.location}: no link has the attribute {chosen!r}. Check --column weight={chosen}.")
    layout = _layout(delimiter, 0, weighted=any(has_key))
    read = partial(_read_edges, source, layout, key)
    return [
        Piece(source.location, rows.stop - rows.start, partial(read, rows), (*layout.positions,)) for rows in ranges
    ]


def _layout(delimiter: str, start: int, weighted: bool) -> Layout:
    roles = ["src", "dst", "weight"] if weighted else ["src", "dst"]
    return Layout(delimiter, start, len(roles), {role: [at] for at, role in enumerate(roles)})


def _read_entries(source: Source, layout: Layout, n_rows: int, n_entries: int) -> Iterator[pa.Table]:
    seen, rows = 0, Range(layout.start, source.text.size())
    for table in read_rows(source, layout, Dialect(SPACE, comments=ALL_COMMENTS), rows):
        if not all(_numbered_up_to(table[end], n_rows) for end in ("src", "dst")):
            raise DdmlError(f"{source.location}: rows and columns must be numbered from 1 to {n_rows:,}.")
        seen += len(table)
        yield table
    if seen != n_entries:
        raise DdmlError(f"{source.location} declares {n_entries:,} entries but holds {seen:,}. Is it cut off?")


def _numbered_up_to(cells: pa.ChunkedArray, last: int) -> bool:
    whole = pc.all(pc.match_substring_regex(cells, r"^[1-9]\d{0,17}$"), min_count=0).as_py()
    return bool(whole and (pc.max(cells.cast(pa.int64())).as_py() or 0) <= last)


def _find(source: Source, key: str, rows: Range) -> tuple[Range, bool]:
    rows = on_lines(source, 0, rows)
    return rows, any(key.encode() in block for block in read_blocks(source, rows))


def _read_edges(source: Source, layout: Layout, key: str, rows: Range) -> Iterator[pa.Table]:
    gap, end, weighted = rf"\Q{layout.delimiter}\E", r"\}[ \t\r]*$", "weight" in layout.positions
    edits = {
        r"^#(.*[^}\s])?[ \t\r]*$": "",
        # NumPy's numbers are written as np.float64(0.5).
        rf"{gap}\{{(?:.*, )?\Q{key}\E(?:np\.\w+\()?([^,)}}\n]*).*{end}": rf"{layout.delimiter}\1",
        rf"{gap}\{{(?:'.*)?{end}": f"{layout.delimiter}1" * weighted,
    }
    for block in read_blocks(source, rows):
        # RE2 through Arrow is faster than `re`, and releases the GIL.
        text = pa.scalar(block, pa.binary())
        for pattern, replacement in edits.items():
            text = pc.replace_substring_regex(text, f"(?m){pattern}", replacement)
        yield parse(source, layout, Dialect(ord(layout.delimiter)), text.as_py())
