"""JSON Lines, parsed by Arrow, with the keys and types of the whole file."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json

from ddml_spark.errors import DdmlError
from ddml_spark.sources.tables.blocks import Range, even_ranges, on_lines, read_blocks
from ddml_spark.sources.tables.columns import NUMERIC, fold, spelled_like
from ddml_spark.sources.tables.numbers import without_text
from ddml_spark.sources.tables.source import Piece, Source, Spread, ignored_columns, roles_of, wrong_encoding
from ddml_spark.sources.tables.spelling import trimmed

Record = dict[str, Any]
_SAMPLE_RECORDS = 1000
_NO_VALUES: tuple[object, ...] = (None, [])


def json_pieces(spread: Spread, source: Source) -> list[Piece]:
    first_block = next(read_blocks(source, Range(0, source.text.size())), b"")
    lines = first_block.replace(b"\r", b"\n").split(b"\n", _SAMPLE_RECORDS)[:_SAMPLE_RECORDS]
    records = [_record(source, line) for line in lines if line.strip()]
    sought = source.columns.sought(list({key: None for record in records for key in _filled(record)}))
    ranges, later = zip(*spread(partial(_search, source, sought), even_ranges(source, 0)), strict=True)
    records += chain.from_iterable(later)
    header = list(dict.fromkeys(key for record in records for key in record))

    def values(at: int) -> list[object]:
        return [record.get(header[at]) for record in records]

    positions = without_text(source.columns.match(header, source.location), values)
    # Left to itself Arrow would read the name "2001-09-11" as a time.
    schema = pa.schema((header[at], _json_type(role, values(at))) for role, each in positions.items() for at in each)
    numbers = [schema.field(header[at]) for role in NUMERIC for at in positions.get(role, ())]
    return [
        Piece(
            source.location,
            size=rows.stop - rows.start,
            read=partial(_read_json, source, rows, schema, positions),
            roles=tuple(positions),
            ignored=ignored_columns(header, positions),
            has_commas=any(field.type == pa.string() for field in numbers),
        )
        for rows in ranges
    ]


def _record(source: Source, line: bytes) -> Record:
    try:
        record = json.loads(line)
    except UnicodeError:
        raise wrong_encoding(source.location, source.encoding) from None
    except (ValueError, RecursionError) as error:
        raise _not_json_lines(source, str(error)) from None
    if not isinstance(record, dict):
        raise _not_json_lines(source, "a line is not an object")
    return record


def _filled(record: Record) -> Record:
    return {key: value for key, value in record.items() if value not in _NO_VALUES}


def _search(source: Source, sought: Sequence[str], rows: Range) -> tuple[Range, list[Record]]:
    """The range on whole lines, and the first value in it of each key that is spelled like a `sought` name."""
    rows, found = on_lines(source, 0, rows), Record()
    pattern = rf'"({"|".join(map(spelled_like, sought))})"\s*:\s*[^n\s]'
    for block in read_blocks(source, rows) if sought else ():
        if not pc.match_substring_regex(pa.scalar(block, pa.binary()), pattern).as_py():
            continue
        lines = pa.array(block.splitlines(), pa.binary())
        for line in lines.filter(pc.match_substring_regex(lines, pattern)).to_pylist():
            found = {key: value for key, value in _filled(_record(source, line)).items() if fold(key) in sought} | found
    return rows, [dict(sorted(found.items()))]


def _json_type(role: str, values: Sequence[object]) -> pa.DataType:
    value = next((each for each in values if each is not None), "")
    if isinstance(value, list):
        return pa.list_(_json_type(role, [item for each in values if isinstance(each, list) for item in each[:1]]))
    if isinstance(value, bool):
        return pa.bool_()
    if isinstance(value, int | float):
        return pa.float64() if role in NUMERIC or isinstance(value, float) else pa.int64()
    return pa.string()


def _read_json(source: Source, rows: Range, schema: pa.Schema, positions: dict[str, list[int]]) -> Iterator[pa.Table]:
    parsing = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    for block in read_blocks(source, rows):
        try:
            reading = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
            table = arrow_json.read_json(pa.BufferReader(block), reading, parsing)
            table.validate(full=True)
        except pa.ArrowInvalid as error:
            raise _not_json_lines(source, str(error)) from None
        # Keys from text files are strings, so that they meet the same keys in a CSV file.
        columns = [each.cast(pa.string()) if each.type == pa.int64() else each for each in table.columns]
        yield trimmed(pa.Table.from_arrays(columns, roles_of(positions)))


def _not_json_lines(source: Source, cause: str) -> DdmlError:
    return DdmlError(
        f"{source.location} cannot be read as JSON Lines ({cause}). "
        "Write one object on each line, with the same type for a key throughout."
    )
