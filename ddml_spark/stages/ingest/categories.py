"""Memberships, and choosing categories with their subcategories."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config.ingest import IngestSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.engine.shuffle import shuffle
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.distinct import distinct_pairs
from ddml_spark.kernels.names import count_before, encode_sorted
from ddml_spark.kernels.rows import take_rows
from ddml_spark.kernels.strings import as_strings
from ddml_spark.stages.ingest.ranges import NameSample, range_ends
from ddml_spark.stages.ingest.resolve import Resolver
from ddml_spark.stages.ingest.spool import Spool
from ddml_spark.store.corpus import Categories, nearest

_MEMBERSHIPS = pa.schema({"id": pa.int32(), "category": pa.large_string()})
_PAGES = pa.schema({"category": pa.large_string(), "key": pa.large_string()})
_TREE = pa.schema({"category": pa.large_string(), "parent": pa.large_string()})


def group_memberships(
    engine: Engine, spools: Sequence[Spool], samples: Sequence[NameSample], resolver: Resolver, block_bytes: int
) -> list[Location]:
    """Files of `Categories`, one for each range of their sorted names."""
    if not samples:
        (file := engine.scratch()).save_arrays(**_grouped(0, _MEMBERSHIPS.empty_table()))
        return [file]
    ends = range_ends(samples, block_bytes)
    pages = engine.scratch() if any(spool.has("category_pages") for spool in spools) else None
    if pages:
        engine.call(partial(_save_category_pages, spools, pages))
    senders = [partial(_send, resolver, ends, pages, spool) for spool in spools if spool.has("categories")]
    return shuffle(engine, senders, _grouped, len(ends) + 1)


def choose_categories(
    files: Sequence[Location], spools: Sequence[Spool], settings: IngestSettings, chosen: Location, kept: Location
) -> None:
    """Save the chosen categories, each with the pages of its subcategories too, and the numbers of all those pages."""
    pieces = list(map(Categories.load, files))
    pages = _category_pages(spools)
    branches = [
        _respelled(spool.table("subcategories"), "parent", pages) for spool in spools if spool.has("subcategories")
    ]
    tree = pa.concat_tables([_TREE.empty_table(), *(branch.select(_TREE.names).cast(_TREE) for branch in branches)])
    known = pc.unique(pa.chunked_array([*(piece.names for piece in pieces), *tree["parent"].chunks]))
    found = []
    for typed in settings.categories:
        name = _as_stored(typed, known)
        family = _descendants(name, tree, settings.depth)
        ids = np.concatenate([_members(piece, family) for piece in pieces])
        if not len(ids):
            raise DdmlError(f"The category {name!r} has no pages to depth {settings.depth}. Try a greater --depth.")
        found.append(pa.table([ids, as_strings(pa.repeat(name, len(ids)))], _MEMBERSHIPS.names))
    memberships = pa.concat_tables(found)
    numbers, ids = np.unique(memberships["id"].to_numpy(), return_inverse=True)
    chosen.save_arrays(**_grouped(0, memberships.set_column(0, "id", [ids])))
    kept.save_arrays(kept=numbers)


def without_hidden(pieces: list[Categories], spools: Sequence[Spool]) -> tuple[list[Categories], int]:
    """The categories that no spool calls hidden, and the number of memberships in the others."""
    lists = [spool.table("hidden_categories") for spool in spools if spool.has("hidden_categories")]
    if not lists:
        return pieces, 0
    hidden, shown, n_hidden = as_strings(pa.concat_tables(lists)["category"]), [], 0
    for names, members in pieces:
        rows = np.flatnonzero(pc.invert(pc.is_in(names, hidden)))
        shown.append(Categories(names.take(rows), take_rows(members, rows)))
        n_hidden += len(members.indices) - len(shown[-1].members.indices)
    return shown, n_hidden


def _category_pages(spools: Sequence[Spool]) -> pa.Table:
    """Sorted, so that the choice among pages with one key does not depend on the split."""
    tables = [spool.table("category_pages") for spool in spools if spool.has("category_pages")]
    return pa.concat_tables([_PAGES.empty_table(), *tables]).sort_by("category")


def _save_category_pages(spools: Sequence[Spool], file: Location) -> None:
    file.save_arrays(**dict(zip(_PAGES.names, _category_pages(spools).columns, strict=True)))


def _respelled(rows: pa.Table, column: str, pages: pa.Table) -> pa.Table:
    """On a wiki with several scripts, a category without a page stands for the one whose page has the same key."""
    if "key" not in rows.column_names:
        return rows
    namesakes = pages["category"].take(pc.index_in(rows["key"], pages["key"]))
    names = pc.if_else(pc.is_in(rows[column], pages["category"]), rows[column], pc.coalesce(namesakes, rows[column]))
    return rows.set_column(rows.column_names.index(column), column, names)


def _send(resolver: Resolver, ends: pa.Array, pages: Location | None, spool: Spool) -> tuple[pa.Table, np.ndarray]:
    rows = spool.table("categories")
    if pages:
        rows = _respelled(rows, "category", pa.table(pages.load_arrays()))
    ids = resolver.resolve(spool).as_owner[rows["name"].to_numpy()]
    rows = pa.table([ids, as_strings(rows["category"])], _MEMBERSHIPS.names).filter(ids >= 0)
    return rows, count_before(ends, rows["category"])


def _grouped(_: int, memberships: pa.Table) -> dict[str, Any]:
    names, rows = encode_sorted(memberships["category"])
    return Categories(names, distinct_pairs(rows, memberships["id"].to_numpy(), len(names))).arrays()


def _members(categories: Categories, wanted: pa.Array) -> np.ndarray:
    return take_rows(categories.members, np.flatnonzero(pc.is_in(categories.names, wanted))).indices


def _as_stored(typed: str, known: pa.Array) -> str:
    """Users paste names from a wiki's address bar, with underscores and a namespace."""
    spaced = typed.replace("_", " ")
    for name in (typed, spaced, spaced.partition(":")[2]):
        if pc.index(known, name).as_py() >= 0:
            return name
    raise DdmlError(f"The input has no category {typed!r}.{nearest(typed, known)}")


def _descendants(root: str, tree: pa.Table, depth: int) -> pa.Array:
    reached = frontier = pa.array([root], pa.large_string())
    for _ in range(depth):
        children = pc.unique(tree["category"].filter(pc.is_in(tree["parent"], frontier)))
        frontier = children.filter(pc.invert(pc.is_in(children, reached)))
        if not len(frontier):
            break
        reached = pa.concat_arrays([reached, frontier])
    return reached
