"""Markdown with no configuration, where a link may be written in any tool's way. The other dialects narrow it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar, Self
from urllib.parse import unquote

from ddml_spark.engine.location import Location
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss, composed, folder_of, joined
from ddml_spark.sources.markdown.endings import HTML, MARKDOWN, ending_of, is_attachment, without_ending
from ddml_spark.sources.markdown.syntax import VAULT, Syntax, mdx
from ddml_spark.sources.note import LinkKind, Note

FOLDER_PAGES = ("index", "_index", "readme")
BY_NAME = frozenset((LinkKind.WIKILINK, LinkKind.IMPLIED))
NOTION_ID = re.compile(r" ([\da-f]{32})(?:\.md)?$", re.MULTILINE)
_SCHEME = re.compile(r"([A-Za-z][A-Za-z\d+.-]*+):(?!\s)|//")
_ORIGIN = re.compile(r"(?:https?:)?//(?:www\.)?([^/]*)", re.IGNORECASE)
_CALLS = ("ref", "link", "post")


@dataclass(frozen=True)
class Dialect:
    """How one kind of software reads a collection. Paths start at its home, the folder of its configuration."""

    name: ClassVar[str] = "markdown"
    markers: ClassVar[tuple[str, ...]] = ()  # any of these in a folder makes it a home
    syntax: ClassVar[Syntax] = VAULT
    endings: ClassVar[tuple[str, ...]] = MARKDOWN
    missing_name: ClassVar[Miss] = Miss.BROKEN  # what a wikilink is that finds no page

    folders: tuple[str, ...] = ("",)  # that hold its pages, each with a last slash
    base_urls: tuple[str, ...] = ()
    language: str | None = None

    @classmethod
    def configured(cls, home: Location, marker: str) -> Self | None:
        """None if the marker turns out to be another program's."""
        return cls()

    def select(self, paths: Sequence[str]) -> list[str]:
        """The files that are pages."""
        return [path for path in paths if path.startswith(self.folders) and path.lower().endswith(self.endings)]

    def syntax_of(self, path: str) -> Syntax:
        return replace(self.syntax, steps=(mdx, *self.syntax.steps)) if path.endswith(".mdx") else self.syntax

    def title(self, path: str, note: Note) -> str:
        stem = stem_of(path)
        if len(stem) > 32 and (exported := NOTION_ID.search(stem, len(stem) - 33)):
            return note.title or stem[: exported.start()]  # the file has only the start of the title
        is_slug = stem.casefold() in FOLDER_PAGES or (stem.islower() and " " not in stem)
        return note.first("title") or (note.heading if is_slug else None) or stem

    def aliases(self, path: str, note: Note) -> list[str]:
        stem = stem_of(path)
        stems = [] if stem.casefold() in FOLDER_PAGES else [stem]
        return [*stems, self.title(path, note), *note.every("aliases", "alias")]

    def addresses(self, path: str, note: Note) -> list[str]:
        own = f"/{folder_of(path)}" if stem_of(path).casefold() in FOLDER_PAGES else f"/{without_ending(path)}"
        return [own, *(f"/{each.lstrip('/')}" for each in note.every("permalink", "url", "slug", "redirect_from"))]

    def is_target(self, path: str, note: Note) -> bool:
        return note.first("draft").lower() != "true" and note.first("published").lower() != "false"

    def resolve(self, directory: Directory, source: Entry, target: str, kind: str) -> Entry | Miss:
        if kind in BY_NAME:
            name = composed(target.partition("#")[0].strip())
            if not name:
                return Miss.EXTERNAL
            found = directory.only(name) or self.find_name(directory, source, name)
            return found or (Miss.ATTACHMENT if is_attachment(name) else self.missing_name)
        address = target.partition("#")[0].partition("?")[0]
        if scheme := _SCHEME.match(address):
            if scheme[1] in _CALLS:
                return self.find_call(directory, source, scheme[1], address[scheme.end() :])
            address = self._from_root(address)
        if not address:
            return Miss.EXTERNAL
        path = composed(unquote(address))
        if found := (self.find_address if scheme else self.find_path)(directory, source, path):
            return found
        if ending_of(path) not in ("", *MARKDOWN, *HTML):
            return Miss.ATTACHMENT
        return self.missing_path(source, path)

    def find_name(self, directory: Directory, source: Entry, name: str) -> Entry | None:
        """Beside the note; from the root; the nearest whose path ends so; by an alias."""
        folder = folder_of(source.path)
        found = directory.like(joined(folder, name))
        if found or name.startswith(("./", "../")):
            return found
        name = name.strip("/")
        return directory.like(name) or directory.nearest(name, folder) or directory.called(name)

    def find_path(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        folder = folder_of(source.path)
        if found := _note_or_folder(directory, joined(folder, path)):
            return found
        if f"{path}/".startswith(("./", "../")):
            # Most sites serve a note as a folder, so that `../other/` is a note beside this one.
            served = joined(without_ending(source.path), path)
            return _note_or_folder(directory, served) if path.endswith("/") else None
        # A site's root may be a folder below the one that is read.
        tail = path.strip("/")
        indexes = (directory.nearest(f"{tail}/{stem}", folder) for stem in FOLDER_PAGES)
        return self.find_name(directory, source, tail) or next(filter(None, indexes), None)

    def find_address(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        """The page that is served at a path."""
        return self.find_path(directory, source, path)

    def find_call(self, directory: Directory, source: Entry, call: str, path: str) -> Entry | Miss:
        """Hugo's `ref`, and Jekyll's `link` and `post_url`."""
        if not path:
            return Miss.EXTERNAL
        found = Dialect.find_path(self, directory, source, f"/{path}" if call == "link" else path)
        return found or (Miss.BROKEN if ending_of(path) in ("", *self.endings) else Miss.ATTACHMENT)

    def missing_path(self, source: Entry, path: str) -> Miss:
        return Miss.OUTSIDE if joined(folder_of(source.path), path) is None else Miss.BROKEN

    def _from_root(self, url: str) -> str:
        """The path of one of the site's own addresses from its root, or the empty string."""
        if self.base_urls:
            host, path = split_url(url)
            for base_host, base_path in map(split_url, self.base_urls):
                if host and host == base_host and f"{path}/".startswith(f"{base_path.rstrip('/')}/"):
                    return path[len(base_path.rstrip("/")) :] or "/"
        return ""


@lru_cache(maxsize=1)  # a page's title, aliases and addresses ask for it in turn
def stem_of(path: str) -> str:
    return composed(without_ending(path.rpartition("/")[2], MARKDOWN + HTML))


def split_url(url: str) -> tuple[str, str]:
    """The host without `www.`, and the path."""
    origin = _ORIGIN.match(url)
    return (origin[1].lower(), url[origin.end() :]) if origin else ("", url)


def _note_or_folder(directory: Directory, path: str | None) -> Entry | None:
    return None if path is None else directory.like(path) or directory.at(f"/{without_ending(path, HTML)}")
