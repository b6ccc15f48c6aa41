"""Reads plain tables as the parts of a corpus, or whole."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config.tables import TableSettings
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.strings import as_strings, contiguous
from ddml_spark.sources.files import grouped
from ddml_spark.sources.part import DECIMAL, Part, Reading
from ddml_spark.sources.tables.cells import Cleaner
from ddml_spark.sources.tables.columns import KINDS, Columns, Kind, lookalikes
from ddml_spark.sources.tables.files import find_pieces
from ddml_spark.sources.tables.numbers import is_text
from ddml_spark.sources.tables.source import Piece
from ddml_spark.sources.tables.spelling import as_in_corpus
lazy from ddml_spark.config.settings import Settings

_NAMES = ("src", "dst", "name")
_NODES_A_PART = 1 << 21


def read_tables(engine: Engine, kind: str, path: str, settings: Settings) -> Reading:
    """Splits for a table of links, docs or another kind in a file, glob, folder or catalog."""
    columns = Columns(KINDS[kind], settings.tables.columns)
    pieces = find_pieces(engine, columns, path, settings.tables, settings.ingest.split_bytes)
    if not pieces:
        raise _no_rows(path, KINDS[kind])
    groups = grouped(pieces, [piece.size for piece in pieces], settings.ingest.split_bytes)
    ignored = list(dict.fromkeys(name for piece in pieces for name in piece.ignored))
    if ignored:
        note(f"Columns of {path} that are not read: {', '.join(ignored[:10])}")
    facts = {f"{kind}_columns_ignored": ignored, f"{kind}_by_graph": any("graph" in piece.roles for piece in pieces)}
    facts = {name: value for name, value in facts.items() if value}
    return Reading([partial(_parts, KINDS[kind], group, settings.tables) for group in groups], facts)


def read_all_tables(engine: Engine, paths: Mapping[str, str], settings: Settings) -> list[Reading]:
    """`read_tables` for the path of each kind, checked to name their pages alike."""
    readings = {kind: read_tables(engine, kind, path, settings) for kind, path in paths.items()}
    by_graph = [kind for kind, reading in readings.items() if f"{kind}_by_graph" in reading.facts]
    # Categories may come from an earlier result, whose names hold their graphs already.
    if by_graph and (plain := [kind for kind in paths if kind not in (*by_graph, "categories")]):
        raise DdmlError(
            f"{paths[plain[0]]} has no graph column, though {paths[by_graph[0]]} has, so their names cannot be "
            "matched. Give every table the column, or none."
        )
    return list(readings.values())


def read_small_table(
    engine: Engine, kind: str | Kind, path: str, settings: Settings, names: pa.Array | None = None
) -> pa.Table:
    """A whole table, with a column for each role of its kind. An optional one is there only if the file has it.

    Given the `names` of the corpus's pages, a first row that names one is never taken for a header or a comment.
    """
    kind, tables, dropped = KINDS[kind] if isinstance(kind, str) else kind, [], Counter[str]()
    columns = Columns(kind, settings.tables.columns, frozenset() if names is None else lookalikes(names))
    for piece in find_pieces(engine, columns, path, settings.tables, settings.ingest.split_bytes):
        cleaner = Cleaner(piece, kind)
        tables += [_qualified(cleaner.clean(raw)) for raw in piece.read()]
        dropped += cleaner.dropped
    for reason, count in dropped.items():
        note(f"Left out of {path}: {count:,} {reason}")
    if not any(map(len, tables)):
        if kind.needs_rows:
            raise _no_rows(path, kind)
        return pa.schema(dict.fromkeys(kind.required, pa.string())).empty_table()
    if any(table.schema != tables[0].schema for table in tables):
        raise DdmlError(f"The files in {path} differ in their columns or types. Write them all alike.")
    table = pa.concat_tables(tables).combine_chunks()
    for at, role in enumerate(table.column_names):
        if role in ("label", "query"):
            _note_near_twins(pc.unique(as_strings(table[role])).drop_null().to_pylist(), path)
        elif role in _NAMES and names is not None and is_text(names) and is_text(table[role]):
            table = table.set_column(at, role, as_in_corpus(contiguous(table[role]), names))
    return table


def _note_near_twins(labels: Sequence[str], path: str) -> None:
    first_spelling: dict[str, str] = {}
    for label in labels:
        twin = first_spelling.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if twin != label:
            note(f"{path} has both {twin!r} and {label!r}, which count as two. Is one misspelt?")


def _no_rows(path: str, kind: Kind) -> DdmlError:
    return DdmlError(f"{path} has no rows. A table of {kind.name} needs rows of {', '.join(kind.required)}.")


def _parts(kind: Kind, pieces: Sequence[Piece], settings: TableSettings) -> Iterator[Part]:
    for piece in pieces:
        for first in range(0, piece.n_nodes, _NODES_A_PART):
            numbers = np.arange(first, min(first + _NODES_A_PART, piece.n_nodes)) + 1
            yield Part(pages=pa.table({"name": pa.array(numbers).cast(pa.string())}))
        for raw in (piece.read_decimals or piece.read)():
            cleaner = Cleaner(piece, kind)
            table = raw if piece.read_decimals and raw["src"].type == DECIMAL else cleaner.clean(raw)
            if "graph" in table.column_names:
                yield _graph_members(table, titled=kind.name != "docs")
                table = _qualified(_titled(table) if kind.name == "docs" else table)
            if kind.name == "links":
                table = _both_ways(table, settings.undirected or piece.symmetric)
            yield Part(**{"pages" if kind.name in ("docs", "nodes") else kind.name: table}, dropped=cleaner.dropped)


def _qualified(table: pa.Table) -> pa.Table:
    """Names as `graph/name` where there is a graph column, so that graphs may reuse names."""
    if "graph" not in table.column_names:
        return table
    # Escaped, so that graph a/b with name c is not graph a with name b/c.
    graphs = pc.replace_substring(pc.replace_substring(as_strings(table["graph"]), "%", "%25"), "/", "%2F")
    slash = pa.scalar("/", pa.large_string())
    columns = {role: table[role] for role in table.column_names if role != "graph"}
    for role in set(_NAMES) & set(columns):
        columns[role] = pc.binary_join_element_wise(graphs, as_strings(table[role]), slash)
    return pa.table(columns)


def _titled(table: pa.Table) -> pa.Table:
    return table if "title" in table.column_names else table.append_column("title", as_strings(table["name"]))


def _graph_members(table: pa.Table, titled: bool) -> Part:
    """Each graph as a category of its pages, whose titles are their bare names."""
    ends = [role for role in _NAMES if role in table.column_names]
    members = pa.concat_tables(pa.table({"graph": table["graph"], "name": as_strings(table[role])}) for role in ends)
    members = members.group_by(["graph", "name"], use_threads=False).aggregate([])
    pages = _qualified(_titled(members))
    categories = pa.table({"name": pages["name"], "category": as_strings(members["graph"])})
    return Part(pages=pages if titled else None, categories=categories)


def _both_ways(links: pa.Table, always: bool) -> pa.Table:
    """With the way back of each link, or of those whose `type` says so."""
    undirected = always or (links["type"] if "type" in links.column_names else False)
    links = links.drop_columns(["type"] if "type" in links.column_names else [])
    if undirected is False:
        return links
    src, dst = links["src"], links["dst"]
    if src.type != dst.type:
        src, dst = as_strings(src), as_strings(dst)
    rest = {role: links[role] for role in links.column_names[2:]}
    back = pa.table({"src": dst, "dst": src, **rest}).filter(pc.and_(pc.not_equal(src, dst), undirected))
    return pa.concat_tables([pa.table({"src": src, "dst": dst, **rest}), back])
