"""The two rounds over a group of notes: the first parses them, and the second resolves links, once all are known."""

import threading
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from cachetools import LRUCache, cached

from ddml_spark.engine.location import Location
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.places import Prose
from ddml_spark.sources.markdown.collection import Rules, printable
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss, composed, folder_of
from ddml_spark.sources.markdown.endings import without_ending
from ddml_spark.sources.markdown.places import Unplaced, placed
from ddml_spark.sources.note import LinkKind, Note

_STRINGS = pa.list_(pa.string())
ENTRIES = pa.schema(
    {"path": pa.string(), "name": pa.string(), "aliases": _STRINGS, "addresses": _STRINGS, "redirect": pa.string()}
)
_PAGES = pa.schema(
    dict.fromkeys(("name", "title", "text", "file"), pa.large_string())
    | {"is_target": pa.bool_(), "categories": _STRINGS}
)
_LINKS = pa.schema(
    dict.fromkeys(("target", "kind"), pa.string())
    | {"start": pa.int32(), "stop": pa.int32(), "in_prose": pa.bool_(), "line": pa.int32(), "column": pa.int32()}
)
_LONGEST_TAG = 256  # as each level of a nested tag is a category too
_NOWHERE = "/"  # no page has this name


class Group(NamedTuple):
    files: Sequence[tuple[str, str, int]]  # each with its page's name and its size
    store: Location


class Parsed(NamedTuple):
    broken: dict[str, str]  # why, by file
    dropped: Counter[str]
    languages: Counter[str]


def parse_group(rules: Rules, group: Group) -> Parsed:
    """A note that cannot be read stays as an empty page, so that the links to it hold."""
    parsed = Parsed({}, Counter(), Counter())
    entries, pages, notes, broken = [], [], [], dict[str, str]()
    read = rules.read_many({file: size for file, _, size in group.files}, broken)
    for (file, name, _), (note, unplaced) in zip(group.files, read, strict=True):
        if note.has_invalid_properties:
            parsed.dropped["front matter that is not valid YAML or TOML"] += 1
        if language := note.first("lang"):
            parsed.languages[language] += 1
        path, dialect = rules.path(file), rules.dialect
        entries.append(rules.entry(path, name, note))
        if note.redirect:
            parsed.dropped["pages that only redirect"] += 1
            continue
        categories = _categories(rules, note, folder_of(name))
        pages.append(
            (name, dialect.title(path, note), note.text, printable(file), dialect.is_target(path, note), categories)
        )
        notes.append((note, unplaced))
    parsed.broken.update((printable(file), broken[file]) for file in sorted(broken))
    prose, links = _prose_and_links(notes)
    (group.store / "entries").save_arrays(**columns_of(entries, ENTRIES))
    (group.store / "pages").save_arrays(**columns_of(pages, _PAGES), prose=prose.to_arrow())
    (group.store / "links").save_arrays(**dict(zip(links.column_names, links.columns, strict=True)))
    return parsed


def _prose_and_links(notes: Sequence[tuple[Note, Unplaced | None]]) -> tuple[Prose, pa.Table]:
    """Those that the notes hold already, and then those that are yet to be placed. `owner` numbers a link's note."""
    waiting = np.flatnonzero([unplaced is not None for _, unplaced in notes])
    found, numbers = placed([unplaced for _, unplaced in notes if unplaced]), np.arange(len(notes))
    prose, links = [note.prose for note, _ in notes], [note.links for note, _ in notes]

    owners = np.r_[numbers.repeat(list(map(len, prose))), waiting[found.prose_notes]]
    spans = np.concatenate([*prose, found.prose])[owners.argsort(kind="stable")]
    offsets = offsets_of(np.bincount(owners, minlength=len(notes)))

    held = pa.table(columns_of(list(chain.from_iterable(links)), _LINKS))
    table = pa.concat_tables([held, pa.table(list(found.links), schema=_LINKS)])
    link_owners = np.r_[numbers.repeat(list(map(len, links))), waiting[found.link_notes]]
    return Prose(offsets, *np.ascontiguousarray(spans.T)), table.append_column("owner", [link_owners])


def link_group(rules: Rules, directory: Location, has_others: bool, store: Location) -> Counter[str]:
    """Writes each link's `dst`, null for one that is left out, and whether it is broken."""
    pages, entries = _load(directory), [entry for entry in _entries_in(store / "entries") if entry.name is not None]
    links = table_in(store / "links").select(["owner", "target", "kind"]).to_pydict()
    dst: list[str | None] = []
    is_broken, misses, broken = np.zeros(len(links["owner"]), bool), list[Miss](), Miss.BROKEN
    for owner, target, kind in zip(*links.values(), strict=True):
        found = rules.resolve(pages, entries[owner], target, kind)
        if isinstance(found, str):
            dst.append(found)
        elif found is broken or (has_others and found is Miss.UNWRITTEN):
            is_broken[len(dst)] = found is broken
            dst.append(_wiki_title(target, kind) if has_others else _NOWHERE)
        else:
            dst.append(None)
            misses.append(found)
    (store / "found").save_arrays(dst=pa.array(dst, pa.string()), is_broken=is_broken)
    return Counter({miss.value: misses.count(miss) for miss in Miss if miss.value and miss in misses})


def columns_of(rows: Sequence[tuple[Any, ...]], schema: pa.Schema) -> dict[str, pa.Array]:
    """The first fields of each row."""
    return {field.name: pa.array(list(map(itemgetter(at), rows)), field.type) for at, field in enumerate(schema)}


def table_in(file: Location) -> pa.Table:
    return pa.table(file.load_arrays())


def _categories(rules: Rules, note: Note, folder: str) -> list[str]:
    written = note.every("tags", "tag") + note.tags
    tags = [tag for each in written if 0 < len(tag := each.strip("# ").lower()) <= _LONGEST_TAG]
    chosen = {"auto": tags or [folder], "tags": tags, "folders": [folder], "both": [*tags, folder]}
    return [category for category in dict.fromkeys(chosen[rules.settings.note_categories]) if category]


def _entries_in(file: Location) -> list[Entry]:
    return list(map(Entry, *table_in(file).to_pydict().values(), strict=True))


@cached(LRUCache(1), condition=threading.Condition())
def _load(directory: Location) -> Directory:
    """Once in a process, however many groups it links."""
    return Directory(_entries_in(directory))


def _wiki_title(target: str, kind: str) -> str:
    """As MediaWiki spells it, so that a draft's `[[honey_bee]]` finds the article. ß and Georgian keep their case."""
    name = target.partition("#")[0]
    name = without_ending(name if kind == LinkKind.WIKILINK else unquote(name))
    title = composed(" ".join(name.replace("_", " ").split()))
    return title[:1].title() + title[1:] if len(title[:1].title()) == 1 else title
