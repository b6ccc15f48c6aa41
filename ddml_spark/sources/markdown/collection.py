"""A folder of notes or a site: which files are its pages, how each is parsed, and where its links lead."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ddml_spark.config.tables import TableSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.walking import local_bytes
from ddml_spark.sources.files import encoding_of, grouped
from ddml_spark.sources.html import parse_page
from ddml_spark.sources.markdown.dialects import Dialect, detect
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss, composed
from ddml_spark.sources.markdown.endings import HTML, ending_of
from ddml_spark.sources.markdown.front_matter import FrontMatter, front_matter_of
from ddml_spark.sources.markdown.globs import matcher
from ddml_spark.sources.markdown.parse import parse_template, parse_unplaced, with_places
from ddml_spark.sources.markdown.places import Unplaced
from ddml_spark.sources.markdown.source import Source
from ddml_spark.sources.note import MAX_NOTE_BYTES, BrokenNote, Link, LinkKind, Note
lazy from ddml_spark.config import Settings

_BYTES_AT_ONCE = 128 << 10


@dataclass(frozen=True)
class Rules:
    """All that a task needs of a collection. A `file` is a path from the root."""

    root: Location
    dialect: Dialect
    prefix: str  # the root's path from the dialect's home
    settings: TableSettings

    def parse(self, file: str, content: bytes) -> Note:
        """Raises BrokenNote."""
        broken: dict[str, str] = {}
        notes = self._parse_many({file: content}, broken)
        if broken:
            raise BrokenNote(broken[file])
        return with_places(*notes[file])

    def read(self, file: str, size: int) -> Note:
        return self.parse(file, self._content(file, size))

    def read_many(self, sizes: Mapping[str, int], broken: dict[str, str]) -> Iterator[tuple[Note, Unplaced | None]]:
        """An empty note for each one that cannot be read, which `broken` gets with the reason."""
        for some in grouped(list(sizes.items()), sizes.values(), _BYTES_AT_ONCE):
            notes = self._parse_many(_each(self._content, dict(some), broken), broken)
            yield from (notes.get(file) or (Note(), None) for file, _ in some)

    def _parse_many(
        self, contents: dict[str, bytes], broken: dict[str, str]
    ) -> dict[str, tuple[Note, Unplaced | None]]:
        """Each step takes all the notes before the next starts, so that its code stays in the processor's cache."""
        if self.dialect.name == "html":
            return _each(lambda _, content: (parse_page(content), None), contents, broken)
        sources = _each(self._source, contents, broken)
        opened = {file: (source, front_matter_of(source.text)) for file, source in sources.items()}
        return _each(self._note, opened, broken)

    def _source(self, _: str, content: bytes) -> Source:
        encoding = encoding_of(content, self.settings)
        try:
            return Source(content.decode(encoding))
        except UnicodeError:
            raise BrokenNote(f"notes that are not {encoding.upper()} text (see tables.encoding)") from None

    def _note(self, file: str, opened: tuple[Source, FrontMatter]) -> tuple[Note, Unplaced | None]:
        if file.lower().endswith(HTML):
            note, unplaced = parse_template(*opened), None
        else:
            note, unplaced = parse_unplaced(*opened, self.dialect.syntax_of(file))
        note.redirect = note.first("redirect_to") or None  # Jekyll's
        return note, unplaced

    def _content(self, file: str, size: int) -> bytes:
        if size > MAX_NOTE_BYTES:
            raise BrokenNote(f"notes over the limit of {MAX_NOTE_BYTES >> 20} MiB")
        if self.root.is_local and len(content := local_bytes(f"{self.root.uri}/{file}", 0, size + 1)) == size:
            return content
        return (self.root / file).read_bytes()  # remote, or changed since it was listed

    def path(self, file: str) -> str:
        return printable(self.prefix + file)

    def entry(self, path: str, name: str | None, note: Note) -> Entry:
        if note.redirect:
            return Entry(path, None, [], self.dialect.addresses(path, note), note.redirect)
        return Entry(path, name, self.dialect.aliases(path, note), self.dialect.addresses(path, note))

    def resolve(self, directory: Directory, source: Entry, target: str, kind: str, hops: int = 5) -> str | Miss:
        """`hops` is how many redirects may still be followed."""
        found = self.dialect.resolve(directory, source, target, kind)
        if not isinstance(found, Entry):
            return found
        if found.redirect and hops:
            return self.resolve(directory, found, found.redirect, LinkKind.HTML, hops - 1)
        return found.name or Miss.OUTSIDE


@dataclass
class Collection:
    rules: Rules
    sizes: dict[str, int]  # of the pages' files
    names: dict[str, str]  # of the pages, by file
    unread: list[str]  # paths of the notes that were not asked for, so that a link to one is not broken
    skipped: Counter[str]  # the other files, by reason

    @classmethod
    def open(cls, root: Location, settings: Settings, files: Mapping[Location, int] | None = None) -> Self:
        """All below `root`, or only these files, which come with their sizes."""
        sizes = {file.relative_to(root): size for file, size in (root.walk() if files is None else files).items()}
        dialect, prefix = detect(root, list(sizes))
        dialect = replace(dialect, base_urls=(*settings.notes.base_urls, *dialect.base_urls))
        pages = [path[len(prefix) :] for path in dialect.select([prefix + file for file in sizes])]
        excluded = set(filter(matcher(tuple(settings.notes.exclude)), pages)) if settings.notes.exclude else set()
        skipped = Counter(_why_skipped(file, dialect) for file in sorted(sizes.keys() - pages))
        skipped["excluded notes"] = len(excluded)
        rules = Rules(root, dialect, prefix, settings.tables)
        kept = {file: sizes[file] for file in pages if file not in excluded}
        unread = [*map(rules.path, sorted(excluded)), *_around(rules)]
        return cls(rules, kept, unique_names({file: file for file in kept}), unread, +skipped)

    @property
    def dialect(self) -> Dialect:
        return self.rules.dialect

    def parse(self, file: str, content: bytes) -> Note:
        """The note that these bytes would be at this path from the root. Raises BrokenNote."""
        return self.rules.parse(file, content)

    def resolve(self, link: Link, file: str) -> str | Miss:
        """The name of the page that a link in this file leads to. The first call reads every note."""
        return self.rules.resolve(self.directory, self.entry(file), link.target, link.kind)

    def entry(self, file: str) -> Entry:
        """A page's aliases and addresses."""
        return self.directory.by_path[composed(self.rules.path(file))]

    @cached_property
    def directory(self) -> Directory:
        entries = [self.rules.entry(path, None, Note()) for path in self.unread]
        notes = self.rules.read_many({file: self.sizes[file] for file in self.names}, {})
        for (file, name), (note, _) in zip(self.names.items(), notes, strict=True):
            entries.append(self.rules.entry(self.rules.path(file), name, note))
        return Directory(entries)


def _each[Given, Made](
    step: Callable[[str, Given], Made], by_file: dict[str, Given], broken: dict[str, str]
) -> dict[str, Made]:
    made = {}
    for file, given in by_file.items():
        try:
            made[file] = step(file, given)
        except BrokenNote as error:
            broken[file] = str(error)
    return made


def unique_names(paths: Mapping[str, str]) -> dict[str, str]:
    """Each file's name: the path given for it, without the ending. Where that is taken, the file's whole path."""
    names: dict[str, str] = {}
    for file in sorted(paths, key=lambda file: not file.endswith(".md")):
        name = composed(printable(paths[file].rpartition(".")[0]))
        if name in names:
            name = composed(printable(file))
        while name in names:
            name += "'"
        names[name] = file
    return dict(sorted((file, name) for name, file in names.items()))


def printable(path: str) -> str:
    """A file's name need not be UTF-8."""
    return path if path.isascii() else path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _why_skipped(file: str, dialect: Dialect) -> str:
    ending = ending_of(file)
    if ending in dialect.endings:
        return f"{ending} files that are no pages in {dialect.name}"
    return f"files ending in {ending}" if ending else "files with no ending"


def _around(rules: Rules) -> list[str]:
    """The paths of the pages outside the root, where that is only a part of a vault or a site."""
    home = Location(rules.root.uri.removesuffix(f"/{rules.prefix}".rstrip("/")) or "/")
    folders = [folder for folder in rules.dialect.folders if not folder.startswith((rules.prefix, "../"))]
    paths = [file.relative_to(home) for folder in folders for file in Location.of(str(home / folder)).walk()]
    return [printable(path) for path in rules.dialect.select(paths) if not path.startswith(rules.prefix)]
