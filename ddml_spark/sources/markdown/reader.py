"""Reads a collection as the parts of a corpus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.location import Location
from ddml_spark.engine.processes import processes
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.strings import contiguous
from ddml_spark.sources.files import grouped
from ddml_spark.sources.markdown.collection import Collection, printable
from ddml_spark.sources.markdown.directory import composed, folder_of, upwards
from ddml_spark.sources.markdown.rounds import ENTRIES, Group, columns_of, link_group, parse_group, table_in
from ddml_spark.sources.note import Note
from ddml_spark.sources.part import Part, Reading

_BYTES_FOR_A_PROCESS = 8 << 20  # less is parsed in the time that one takes to start
_BYTES_PER_FILE = 1 << 10  # what opening a note costs, beside its size
_MOST_NAMED = 20
_PAIRS = pa.schema(dict.fromkeys(("category", "parent"), pa.string()))


def read_notes(engine: Engine, collection: Collection, split_bytes: int, has_others: bool = False) -> Reading:
    """With `has_others`, a link that finds no note is left for the pages of a dump or a table."""
    rules = collection.rules
    files = [(file, name, collection.sizes[file]) for file, name in collection.names.items()]
    costs = [size + _BYTES_PER_FILE for _, _, size in files]
    groups = [Group(some, engine.scratch()) for some in grouped(files, costs, split_bytes // 8)]
    stores, directory = [group.store for group in groups], engine.scratch()
    unread = pa.table(columns_of([rules.entry(path, None, Note()) for path in collection.unread], ENTRIES))
    with processes(engine, sum(costs) // _BYTES_FOR_A_PROCESS) as run:
        parsed = run(partial(parse_group, rules), groups, "Reading notes")
        broken = {file: reason for each in parsed for file, reason in each.broken.items()}
        facts = _facts(collection, broken, sum((each.languages for each in parsed), Counter[str]()))
        engine.call(partial(_write_directory, stores, unread, directory))
        unlinked = run(partial(link_group, rules, directory, has_others), stores, "Following links")
    dropped = sum([*(each.dropped for each in parsed), *unlinked], collection.skipped + Counter(broken.values()))
    return Reading([*(partial(_notes, store) for store in stores), partial(_aliases, directory, dropped)], facts)


def _facts(collection: Collection, broken: dict[str, str], languages: Counter[str]) -> dict[str, Any]:
    """For the manifest. The notes that need the user's eye are also named on the terminal."""
    root, dialect = collection.rules.root, collection.dialect
    if 2 * len(broken) > len(collection.names):
        file, reason = next(iter(broken.items()))
        raise DdmlError(f"Most notes in {root} cannot be read. {file} is one of the {reason}. Correct or exclude them.")
    renamed = [printable(file) for file, name in collection.names.items() if name.rstrip("'") == composed(file)]
    noted = broken | dict.fromkeys(renamed, "notes whose name another has, so that they keep their ending")
    named = dict(islice(noted.items(), _MOST_NAMED))
    for file, reason in named.items():
        note(f"{file} is one of the {reason}")
    facts = {"root": root, "dialect": dialect.name, "noted": named, "n_noted": len(noted)}
    language = dialect.language or (next(iter(languages)) if len(languages) == 1 and dialect.name == "html" else None)
    return facts | ({"language": language.replace("_", "-").partition("-")[0].lower()} if language else {})


def _write_directory(stores: Sequence[Location], unread: pa.Table, directory: Location) -> None:
    entries = pa.concat_tables([*(table_in(store / "entries") for store in stores), unread])
    directory.save_arrays(**dict(zip(entries.column_names, entries.columns, strict=True)))


def _aliases(directory: Location, dropped: Counter[str]) -> Iterator[Part]:
    """The further names that only one page has, and that are no page's own."""
    entries = table_in(directory).select(["name", "aliases"]).drop_null()
    owners, aliases = _flattened(entries, "aliases")
    pairs = pa.table({"name": aliases, "target": owners})
    pairs = pairs.group_by("name").aggregate([("target", "min"), ("target", "max")])
    name, has_one_owner = pc.field("name"), pc.field("target_min") == pc.field("target_max")
    own = pairs.filter(has_one_owner & (name != "") & ~name.isin(entries["name"]))
    redirects = pa.table({"name": own["name"], "target": own["target_min"]}).sort_by("name")
    yield Part(redirects=redirects, dropped=dropped, closed=True)


def _notes(store: Location) -> Iterator[Part]:
    pages, links, found = (table_in(store / name) for name in ("pages", "links", "found"))
    links = links.append_column("src", pages["name"].take(links["owner"])).append_column("dst", found["dst"])
    broken = links.filter(found["is_broken"]).select(["src", "target", "line", "column"])
    members, categories = _flattened(pages, "categories")
    # `a/b/c` lies in `a/b`, which lies in `a`.
    levels = {level for category in pc.unique(categories).to_pylist() for level in upwards(category)}
    nested = [(level, folder_of(level)) for level in sorted(levels) if folder_of(level)]
    yield Part(
        pages=pages.drop_columns("categories"),
        links=links.drop_columns(["owner", "target", "kind"]).drop_null(),
        broken_links=broken.rename_columns({"src": "name"}),
        categories=pa.table({"name": members, "category": categories}),
        subcategories=pa.table(columns_of(nested, _PAIRS)),
        closed=True,
    )


def _flattened(notes: pa.Table, column: str) -> tuple[pa.ChunkedArray, pa.Array]:
    lists = contiguous(notes[column])
    return notes["name"].take(pc.list_parent_indices(lists)), lists.flatten()
