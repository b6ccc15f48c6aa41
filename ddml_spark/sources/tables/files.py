"""Finds the files of a table, and picks each one's format."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import unquote

from ddml_spark.config.tables import TableSettings
from ddml_spark.engine.frames import materialise
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.sources.files import encoding_of
from ddml_spark.sources.tables.blocks import unpack
from ddml_spark.sources.tables.columns import Columns
from ddml_spark.sources.tables.delimited import delimited_pieces
from ddml_spark.sources.tables.documents import are_documents, document_pieces
from ddml_spark.sources.tables.graph_formats import NETWORKX_HEAD, matrix_market_pieces, networkx_pieces
from ddml_spark.sources.tables.json_lines import json_pieces
from ddml_spark.sources.tables.numbers import with_decimal_mark
from ddml_spark.sources.tables.parquet import parquet_pieces
from ddml_spark.sources.tables.sample import HEAD_BYTES
from ddml_spark.sources.tables.source import File, Piece, Source, Spread, decompressed, format_suffix

_RESULT_TABLES = {
    "categories": ("communities", "labels"),
    "labels": ("labels", "communities"),
    "vectors": ("features",),
}
_FEW_BYTES = 1 << 20  # read sooner than a task is started


def find_pieces(engine: Engine, columns: Columns, path: str, settings: TableSettings, split_bytes: int) -> list[Piece]:
    given = Location.of(materialise(engine, path))
    matches = given.glob()
    if not matches:
        raise DdmlError(f"{path} does not exist. Check the path of the table of {columns.kind.name}.")
    files = {file: each for match in matches for file, each in _files(match, columns.kind.name).items()}
    if columns.kind.name == "docs" and given not in files and are_documents(files):
        return document_pieces(given, files, settings, split_bytes)
    pieces, texts, n_bytes = [], [], 0
    for file, (name, size) in files.items():
        if file != given and any(step.startswith("_") and "=" not in step for step in name.split("/")):
            continue
        source = Source(file, columns, settings, split_bytes)
        with decompressed(file) as read:
            mark = read(4)
        if mark == b"PAR1" or format_suffix(file) == ".parquet":
            steps = (unquote(step).partition("=") for step in name.split("/")[:-1])
            found = parquet_pieces(source, {key: value for key, equals, value in steps if equals})
            pieces += with_decimal_mark(engine.map, found, settings)
        elif mark in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise DdmlError(f"{file} is a workbook or a zip archive. Save the sheet as CSV, or unpack it.")
        else:
            texts.append(replace(source, encoding=encoding_of(mark, settings), copy=engine.scratch()))
            n_bytes += size
    spread = _in_turn if n_bytes <= min(split_bytes, _FEW_BYTES) else engine.map
    spread(unpack, [source for source in texts if source.is_packed])
    # Tasks share the files where there are many, and otherwise each file's ranges.
    outer, inner = (spread, _in_turn) if len(texts) > 1 and len(texts) >= engine.workers else (_in_turn, spread)
    return pieces + [piece for found in outer(partial(_text_pieces, inner), texts) for piece in found]


def _in_turn(task: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    return list(map(task, items))


def _files(match: Location, kind: str) -> dict[Location, File]:
    if not match.is_folder():
        return {match: File(match.name, match.size())}
    if (match / "_delta_log").exists() or (match / ".hoodie").exists():
        raise DdmlError(f"{match} holds old versions of its rows too. Read it through Spark, as table:DATABASE.NAME.")
    if (match / "manifest.json").exists():
        match = next((match / name for name in _RESULT_TABLES.get(kind, ()) if (match / name).exists()), match)
    return {file: File(file.relative_to(match), size) for file, size in match.walk().items()}


def _text_pieces(spread: Spread, source: Source) -> list[Piece]:
    with source.text.open() as file:
        head = file.read(HEAD_BYTES)
    start = head.removeprefix("\ufeff".encode()).lstrip()
    if start.startswith(b"```"):
        raise DdmlError(f"{source.location} starts with a Markdown code fence (```). Delete both fences.")
    if start.lower().startswith(b"%%matrixmarket"):
        pieces = matrix_market_pieces(source, head)
    elif start.startswith(b'{"') or (start and format_suffix(source.location) in (".json", ".jsonl", ".ndjson")):
        pieces = json_pieces(spread, source)
    elif source.columns.kind.name == "links" and (networkx := NETWORKX_HEAD.match(head)):
        pieces = networkx_pieces(spread, source, networkx[1].decode())
    else:
        pieces = delimited_pieces(spread, source, head)
    return with_decimal_mark(spread, pieces, source.settings)
