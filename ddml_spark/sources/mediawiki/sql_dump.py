"""A wiki's SQL tables as splits.

Compressed SQL cannot be split, so one task a file copies its rows to scratch in batches. One more task builds what
turns ids into names. Each batch is then a split. No task holds more than a batch and the names of the wiki's pages.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import starmap
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.sources.mediawiki import reasons
from ddml_spark.sources.mediawiki.files import DumpFile
from ddml_spark.sources.mediawiki.site import Site
from ddml_spark.sources.mediawiki.sql_names import PROPERTIES, READERS, Names, save_names
from ddml_spark.sources.mediawiki.sql_tables import COLUMNS, SqlReader, first_table, table_of
from ddml_spark.sources.part import Part, Split

_ONE_TABLE_FILE = re.compile(r"-(?:\d{8}|latest)-\w+\.sql")  # as Wikimedia names them
_BATCH_ROWS = 1 << 19


class _Staged(NamedTuple):
    batches: dict[str, list[Location]]  # for every table that the file creates
    by_target_id: set[str]  # the tables with rows that only `linktarget` can explain
    is_cut_off: bool


def sql_splits(engine: Engine, heads: Mapping[DumpFile, bytes], site: Site, alone: bool) -> list[Split]:
    """`alone`: no other dump gives pages and redirects."""
    declared = {dump: first_table(head) for dump, head in heads.items() if _ONE_TABLE_FILE.search(dump.location.name)}
    if len(declared) == len(heads):
        # Reading the links takes minutes, so say at once what is missing.
        tables = {table: dump for dump, first in declared.items() if (table := table_of(*first))}
        untitled = [table for table in ("pagelinks", "categorylinks") if table in tables]
        untitled = [table for table in untitled if not {"pl_title", "cl_to"} & set(declared[tables[table]][1])]
        _require_companions(tables, untitled, next(iter(heads)))
    dumps = [dump for dump in heads if dump not in declared or not declared[dump][1] or table_of(*declared[dump])]
    staged = engine.map(_stage, [(dump, engine.scratch()) for dump in dumps], "Reading SQL tables")

    tables = {table: dump for dump, each in zip(dumps, staged, strict=True) for table in each.batches}
    _require_companions(tables, [table for each in staged for table in each.by_target_id], next(iter(heads)))
    batches = {table: [batch for each in staged for batch in each.batches.get(table, [])] for table in COLUMNS}
    names = engine.scratch()
    n_redirects = engine.call(partial(save_names, batches["page"], batches["linktarget"], site, names))
    if n_redirects and alone and "pagelinks" in tables and "redirect" not in tables:
        raise _missing("redirect", tables["page"], f"{n_redirects:,} of its pages are redirects")

    cuts = +Counter({reasons.CUT_OFF: sum(each.is_cut_off for each in staged)})
    splits: list[Split] = [partial(_read, table, batch, names, site) for table in READERS for batch in batches[table]]
    return [*splits, partial(list, [Part(dropped=cuts, closed=True)])] if cuts else splits


def _require_companions(tables: Mapping[str, DumpFile], by_target_id: Collection[str], first: DumpFile) -> None:
    if not tables:
        raise DdmlError(f"{first.location} holds none of the MediaWiki tables that make a graph: {', '.join(COLUMNS)}.")
    lacks_targets = by_target_id and "linktarget" not in tables
    if "page" not in tables:
        user = next(tables[table] for table in reversed(COLUMNS) if table in tables)
        raise _missing("page` and `linktarget" if lacks_targets else "page", user, "it gives pages by number")
    if lacks_targets:
        raise _missing("linktarget", tables[min(by_target_id)], "it gives the targets of links by number")


def _missing(table: str, user: DumpFile, why: str) -> DdmlError:
    return DdmlError(
        f"{user.location} cannot be read without `{table}`, because {why}. "
        "Add what is missing from the same dump, or name the folder that holds them all."
    )


def _stage(task: tuple[DumpFile, Location]) -> _Staged:
    dump, folder = task
    reader, by_target_id = SqlReader(dump), set()
    batches: dict[str, list[Location]] = defaultdict(list)
    for table, rows in _joined(reader.batches()):
        batches[table].append(folder / f"{table}-{len(batches[table])}.parquet")
        batches[table][-1].write_table(rows, use_dictionary=False, write_statistics=False)
        if "target" in rows.column_names and Names.by_target_id(rows).any():
            by_target_id.add(table)
    tables = filter(None, starmap(table_of, reader.created.items()))
    return _Staged({table: batches[table] for table in tables}, by_target_id, reader.is_cut_off)


def _joined(batches: Iterator[tuple[str, pa.Table]]) -> Iterator[tuple[str, pa.Table]]:
    """Batches large enough to be worth a task each."""
    waiting: dict[str, list[pa.Table]] = defaultdict(list)
    counts = Counter[str]()
    for table, rows in batches:
        if table == "page_props":
            rows = rows.filter(pc.is_in(rows["title"], pa.array(PROPERTIES)))
        waiting[table].append(rows)
        counts[table] += len(rows)
        if counts[table] >= _BATCH_ROWS:
            del counts[table]
            yield table, pa.concat_tables(waiting.pop(table))
    yield from ((table, pa.concat_tables(rows)) for table, rows in waiting.items() if counts[table])


def _read(table: str, batch: Location, names: Location, site: Site) -> list[Part]:
    return [READERS[table](batch.read_table(), Names(names.load_arrays(), site))]
