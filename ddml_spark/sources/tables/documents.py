"""A folder of text files, each of which is a page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import PurePosixPath

import pyarrow as pa

from ddml_spark.config.tables import TableSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note
from ddml_spark.sources.files import grouped
from ddml_spark.sources.tables.source import File, Piece, format_suffix, read_text

_TEXT_SUFFIXES = (".txt", ".text", ".md", ".rst", "")
_TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".ndjson")
_MOST_NAMED = 10


def are_documents(files: Mapping[Location, File]) -> bool:
    """Whether most files are plain text. Spark and Hive leave tables in parts without an extension."""
    suffixes = [format_suffix(file) for file in files if not file.name.startswith(("_", "part-"))]
    return sum(each in _TEXT_SUFFIXES for each in suffixes) > sum(each in _TABLE_SUFFIXES for each in suffixes)


def document_pieces(given: Location, files: Mapping[Location, File], settings: TableSettings, size: int) -> list[Piece]:
    texts = [(file, _page(file, each.name)) for file, each in files.items() if format_suffix(file) in _TEXT_SUFFIXES]
    if len(texts) < len(files):
        note(f"Left out of {given}: {len(files) - len(texts):,} files that are not plain text")
    by_page = defaultdict(list)
    for file, page in texts:
        by_page[page].append(file)
    for page, twins in [each for each in by_page.items() if len(each[1]) > 1][:_MOST_NAMED]:
        note(f"{' and '.join(map(str, twins))} are joined as the page {str(page)!r}")
    groups = grouped(texts, [files[file].size for file, _ in texts], size)
    return [Piece(given, size, partial(_read, group, settings), ("name", "text", "title")) for group in groups]


def _page(file: Location, name: str) -> PurePosixPath:
    """A page is named by its file's path below the folder, without the extension."""
    path = PurePosixPath(name.encode(errors="surrogateescape").decode(errors="backslashreplace"))
    compressed = path.suffix.lower() != format_suffix(file)
    return (path.with_suffix("") if compressed else path).with_suffix("")


def _read(files: Sequence[tuple[Location, PurePosixPath]], settings: TableSettings) -> list[pa.Table]:
    texts, pages = pa.array([read_text(file, settings) for file, _ in files], pa.large_string()), [p for _, p in files]
    return [pa.table({"name": list(map(str, pages)), "text": texts, "title": [page.name for page in pages]})]
