"""Numbers that are written as text: the decimal mark of a whole file, and the value of each cell."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config.tables import TableSettings
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.strings import contiguous
from ddml_spark.sources.tables.columns import NUMERIC
from ddml_spark.sources.tables.source import Piece, Spread

_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \xa0\u202f'\u2019"  # group thousands, and are no decimal mark anywhere
_WRITTEN_WITH = {
    mark: rf"^[-+]?([1-9]\d{{0,2}}([{group}{_SPACERS}]\d{{3}})+|\d*)(\{mark}\d*)?([eE][-+]?\d+)?$"
    for mark, group in _OTHER_MARK.items()
}
_PLAIN = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:nan|inf|infinity))$"
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_NUMBER_OR_LIST = re.compile(r"[\s\[(]*[-+]?[.,]?\d(?:[\d.,;'\s\])]|[eE][-+]?\d|(?<!\d)[-+])*|(?i:[-+]?(nan|inf))")
_FIX = "--set tables.decimal=point or --set tables.decimal=comma."


def is_text(values: pa.Array | pa.Field) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def with_decimal_mark(spread: Spread, pieces: Sequence[Piece], settings: TableSettings) -> list[Piece]:
    """One file's pieces, with the mark that its numbers settle. `1,234` and, between semicolons, `1.234` do not."""
    if settings.decimal != "auto":
        return [replace(piece, decimal="." if settings.decimal == "point" else ",") for piece in pieces]
    if not any(NUMERIC & {*piece.roles} and (piece.has_commas or piece.semicolons) for piece in pieces):
        return list(pieces)
    found = {sign: cell for each in spread(_examples, pieces)[::-1] for sign, cell in each.items()}
    where, semicolons = pieces[0].location, pieces[0].semicolons
    if "." in found and "," in found:
        raise DdmlError(f"{where} has both {found['.']!r} and {found[',']!r}. Use one decimal mark throughout.")
    if "," in found or ("." not in found and semicolons and ",?" in found):
        return [replace(piece, decimal=",") for piece in pieces]
    if "." not in found and (doubt := found.get(".?" if semicolons else ",?")):
        raise DdmlError(
            f"{where}: the mark in {doubt!r} could start decimals or group thousands. Name the decimal mark: {_FIX}"
        )
    return list(pieces)


def _examples(piece: Piece) -> dict[str, str]:
    """A number that can only have the decimal mark "." or ",", and under ".?" or ",?" one that has a doubtful one."""
    found: dict[str, str] = {}
    for cells in _number_cells(piece):
        for mark in ".,":
            marked = cells.filter(pc.match_substring(cells, mark))
            point, comma = (pc.match_substring_regex(marked, pattern) for pattern in _WRITTEN_WITH.values())
            signs = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point), f"{mark}?": pc.and_(point, comma)}
            found = {sign: each[0].as_py() for sign, mask in signs.items() if len(each := marked.filter(mask))} | found
    return found


def _number_cells(piece: Piece) -> Iterator[pa.Array]:
    for table in piece.read():
        for role, column in zip(table.column_names, table.columns, strict=True):
            if role in NUMERIC and is_text(cells := contiguous(column)):
                if role == "vector" and table.column_names.count(role) == 1:
                    cells = entries(cells.filter(_keeps_commas(cells, piece)), piece).flatten()
                yield cells


def entries(vectors: pa.Array, piece: Piece) -> pa.Array:
    """The lists of cells in strings such as `[1.5, 2]` or `1,5 2`."""
    spaced = pc.if_else(_keeps_commas(vectors, piece), vectors, pc.replace_substring(vectors, ",", " "))
    return pc.utf8_split_whitespace(pc.utf8_trim(pc.replace_substring(spaced, ";", " "), "[]() \t\r\n"))


def _keeps_commas(vectors: pa.Array, piece: Piece) -> pa.Array:
    """Commas are part of the numbers where spaces or semicolons alone stand between those."""
    keeps = pc.match_substring_regex(vectors, r"\d[\s;]+[-+]?\d")
    return pc.or_(keeps, pc.invert(pc.match_substring(vectors, "["))) if piece.semicolons else keeps


def parse_numbers(cells: pa.Array, piece: Piece, role: str) -> pa.Array:
    """Float64, with null for an empty cell."""
    cells = pc.if_else(pc.equal(pc.binary_length(cells), 0), None, cells)
    if piece.decimal == ".":
        try:
            return cells.cast(pa.float64())
        except pa.ArrowInvalid:
            pass
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), "\u2212", "-")
    fits = pc.match_substring_regex(cells, _WRITTEN_WITH[piece.decimal])
    if len(stray := cells.filter(pc.and_not(pc.match_substring_regex(cells, r"^[-+]?[\d.,]*\d$"), fits))):
        raise DdmlError(f"{piece.location}: the {role} {stray[0].as_py()!r} lacks the decimal mark {piece.decimal!r}.")
    ungrouped = pc.replace_substring_regex(cells, f"[{_OTHER_MARK[piece.decimal]}{_SPACERS}]", "")
    plain = pc.if_else(fits, pc.replace_substring(ungrouped, piece.decimal, "."), cells)
    if len(odd := cells.filter(pc.invert(pc.match_substring_regex(plain, _PLAIN)))):
        raise DdmlError(f"{piece.location}: the {role} {odd[0].as_py()[:80]!r} is not a plain number.")
    return plain.cast(pa.float64())


def without_text(positions: dict[str, list[int]], sample: Callable[[int], Iterable[object]]) -> dict[str, list[int]]:
    """Beside a vector's dimensions, a column whose `sample` is mostly not numbers describes the page."""
    if len(positions.get("vector", ())) < 2:
        return positions
    numeric = [at for at in positions["vector"] if _mostly_numbers(sample(at))]
    return positions | {"vector": numeric or positions["vector"]}


def _mostly_numbers(cells: Iterable[object]) -> bool:
    numeric = [bool(_NUMBER_OR_LIST.fullmatch(str(cell))) for cell in cells if cell not in (None, "")]
    return 2 * sum(numeric) >= len(numeric) > 0
