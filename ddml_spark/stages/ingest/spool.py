"""The first round: read each split, and keep its rows with every name swapped for a small number."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.location import Location
from ddml_spark.kernels.names import encode
from ddml_spark.kernels.places import PROSE
from ddml_spark.kernels.strings import as_strings, contiguous
from ddml_spark.sources.part import DECIMAL, Part, Split
from ddml_spark.stages.ingest.coalescing import coalesced
from ddml_spark.stages.ingest.ranges import NameSample

NO_REVISION = np.iinfo(np.int64).min
_NAME_COLUMNS = {
    "pages": ("name",),
    "links": ("src", "dst"),
    "broken_links": ("name",),
    "categories": ("name",),
    "word_counts": ("name",),
    "vectors": ("name",),
    "redirects": ("name", "target"),
    "fallbacks": ("name", "target"),
    "subcategories": (),
    "hidden_categories": (),
    "category_pages": (),
}
# One type for a column, whichever reader made it. Any other holds strings.
_TYPES = {
    **dict.fromkeys(("weight", "count"), pa.float64()),
    **dict.fromkeys(("start", "stop", "line", "column"), pa.int32()),
    **dict.fromkeys(("in_prose", "is_target"), pa.bool_()),
    "revision": pa.int64(),
    "vector": pa.large_list(pa.float32()),
    "prose": PROSE,
}


class Claim(IntEnum):
    """What a part says of a name. The highest claim of any part holds."""

    NONE = 0
    FALLBACK = 1
    LISTED = 2  # a page, unless a dump beside the table knows the name as a redirect
    REDIRECT = 3
    WRITTEN = 4


@dataclass(frozen=True)
class Spool:
    """One part in scratch. Its name columns hold positions in its table `names(name, claim[, revision])`."""

    location: Location
    columns: dict[str, list[str]]
    closed: bool
    has_pages: bool
    has_integer_column: bool
    only_integers: bool
    integer_categories: bool
    vector_lengths: frozenset[int]

    def has(self, table: str, column: str | None = None) -> bool:
        return table in self.columns and (column is None or column in self.columns[table])

    def discard(self, *files: str) -> None:
        """Free files that no later task reads."""
        for file in files:
            (self.location / file).remove()

    def table(self, name: str) -> pa.Table:
        return pa.table((self.location / name).load_arrays())


class Samples(NamedTuple):
    names: list[NameSample]
    categories: list[NameSample]


def spool_splits(
    folder: Location, block_bytes: int, numbered: tuple[int, Sequence[Split]]
) -> tuple[list[Spool], Samples, Counter[str]]:
    number, splits = numbered
    spools, samples, dropped = [], Samples([], []), Counter[str]()
    for index, part in enumerate(coalesced(part for split in splits for part in split())):
        dropped.update(part.dropped)
        if tables := part.tables():
            spools.append(spool := _spool(part, tables, folder / f"{number}-{index}"))
            samples.names.append(NameSample.of(spool.table("names")["name"], block_bytes))
        if "categories" in tables:
            samples.categories.append(NameSample.of(as_strings(tables["categories"]["category"]), block_bytes))
    return spools, samples, dropped


def _spool(part: Part, tables: dict[str, pa.Table], location: Location) -> Spool:
    keys = [(name, column) for name in tables for column in _NAME_COLUMNS[name]]
    names, positions = _encoded([tables[name][column] for name, column in keys])
    encoded = dict(zip(keys, positions, strict=True))
    claims, claimed = np.zeros(len(names), np.int8), [(_claim(*key, part), key) for key in keys]
    # Every name stands in some column, so the lowest claim needs no look at the rows.
    claims[:] = lowest = min((claim for claim, _ in claimed), default=Claim.NONE)
    for claim, key in sorted(each for each in claimed if each[0] > lowest):
        claims[encoded[key]] = claim
    # Most names are short, so wide offsets would be half of all that is exchanged.
    described = {"name": names if pa.types.is_integer(names.type) else names.cast(pa.string()), "claim": claims}
    newest = {}
    for name in part.revised():
        newest[name] = np.full(len(names), NO_REVISION)
        np.maximum.at(newest[name], encoded[name, "name"], tables[name]["revision"].fill_null(0).to_numpy())
    if newest:
        described["revision"] = np.maximum.reduce(list(newest.values()))
    if len(newest) == 2:
        claims[newest["redirects"] > newest["pages"]] = Claim.REDIRECT
    (location / "names").save_arrays(**described)
    for name, table in tables.items():
        own = {column: encoded[name, column] for column in _NAME_COLUMNS[name]}
        rest = {column: _uniform(column, table[column]) for column in table.column_names if column not in own}
        if name == "redirects":
            rest["leads_outside"] = pc.equal(as_strings(table["target"]), "")
        (location / name).save_arrays(**own, **rest)
    lengths = pc.unique(pc.list_value_length(tables["vectors"]["vector"])).to_pylist() if "vectors" in tables else []
    return Spool(
        location,
        columns={name: table.column_names for name, table in tables.items()},
        closed=part.closed,
        has_pages=any(claim in (Claim.LISTED, Claim.WRITTEN) for claim, _ in claimed),
        has_integer_column=any(pa.types.is_signed_integer(tables[name][column].type) for name, column in keys),
        only_integers=pa.types.is_integer(names.type),
        integer_categories="categories" in tables and pa.types.is_integer(tables["categories"]["category"].type),
        vector_lengths=frozenset(lengths),
    )


def _claim(table: str, column: str, part: Part) -> Claim:
    if column == "target":
        return Claim.NONE
    if table in ("redirects", "fallbacks"):
        return Claim.REDIRECT if table == "redirects" else Claim.FALLBACK
    if table == "pages" and (part.closed or "text" in part.tables()[table].column_names):
        return Claim.WRITTEN
    return Claim.NONE if part.closed else Claim.LISTED


def _encoded(columns: list[pa.ChunkedArray]) -> tuple[pa.Array, list[np.ndarray]]:
    """The columns' distinct names, and each row's position among them."""
    if not columns:
        return pa.array([], pa.large_string()), []
    coded = [contiguous(column) if pa.types.is_dictionary(column.type) else None for column in columns]
    values = [
        pa.chunked_array([each.dictionary]) if each else column for each, column in zip(coded, columns, strict=True)
    ]
    if all(each.type == DECIMAL for each in values):
        key_type = DECIMAL
    else:
        key_type = pa.int64() if all(pa.types.is_integer(each.type) for each in values) else pa.large_string()
    names, positions = encode(pa.concat_arrays([chunk for each in values for chunk in each.cast(key_type).chunks]))
    names = as_strings(names) if key_type == DECIMAL else names
    by_column = np.split(positions, np.cumsum(list(map(len, values)))[:-1])
    return names, [own[each.indices.to_numpy()] if each else own for each, own in zip(coded, by_column, strict=True)]


def _uniform(name: str, column: pa.ChunkedArray) -> pa.Array:
    return contiguous(column.cast(_TYPES[name])) if name in _TYPES else as_strings(column)
