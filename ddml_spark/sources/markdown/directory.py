"""A collection's pages, by each kind of key that a link may give. Paths start at the collection's home."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from ddml_spark.sources.markdown.endings import HTML, MARKDOWN, without_ending


class Entry(NamedTuple):
    path: str
    name: str | None  # of the page; None for a note that was not asked for
    aliases: list[str]
    addresses: list[str]  # its URL from the site's root, and then whatever else its dialect finds it by
    redirect: str | None = None  # where a web page with no content of its own leads


class Miss(Enum):
    """Why a link leads to no other page. A value that is not empty is how such links are counted."""

    BROKEN = "links to missing pages"
    ATTACHMENT = "links to attachments"
    OUTSIDE = "links to pages outside the collection"
    UNWRITTEN = "links to pages that have no file"
    EXTERNAL = ""  # to another site, or to a heading of the same page


class Directory:
    """Each table is made when it is first asked. Of the pages that share a key, the shallowest has it."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = sorted(entries, key=lambda entry: (entry.path.count("/"), entry.path))
        self.by_path = {composed(entry.path): entry for entry in reversed(self.entries)}
        self._nearest: dict[str, dict[str, Entry]] = {}

    def file(self, path: str | None) -> Entry | None:
        return None if path is None else self.by_path.get(path)

    def like(self, path: str | None) -> Entry | None:
        """The note at a path, in any letter case, with or without its ending."""
        if path is None:
            return None
        return self.by_path.get(path) or self.by_path.get(f"{path}.md") or self._by_stem.get(_stem(path))

    def only(self, name: str) -> Entry | None:
        """The note of a bare name that no other has, which is where most wikilinks lead."""
        namesakes = self._by_tail.get(name.casefold(), ())
        return namesakes[0] if len(namesakes) == 1 and "." not in name else None

    def nearest(self, tail: str, folder: str) -> Entry | None:
        """Of the notes whose paths end so, the one that shares the most folders with `folder`."""
        key = _stem(tail)
        namesakes = self._by_tail.get(key, ())
        if len(namesakes) < 2:
            return namesakes[0] if namesakes else None
        if key not in self._nearest:
            self._nearest[key] = {up: each for each in reversed(namesakes) for up in upwards(folder_of(each.path))}
        return next(self._nearest[key][up] for up in upwards(folder) if up in self._nearest[key])

    def called(self, alias: str) -> Entry | None:
        return self._by_alias.get(folded(alias))

    def at(self, address: str) -> Entry | None:
        """Servers add `.html` and `index.html` where they are left off."""
        key = _served(address)
        return self._by_address.get(key) or self._by_address.get(f"{composed(address)}.html")

    @cached_property
    def _by_stem(self) -> dict[str, Entry]:
        return {_stem(entry.path): entry for entry in reversed(self.entries)}

    @cached_property
    def _by_tail(self) -> dict[str, list[Entry]]:
        tails = defaultdict(list)
        for entry in self.entries:
            tail = _stem(entry.path)
            while tail:
                tails[tail].append(entry)
                tail = tail.partition("/")[2]
        return tails

    @cached_property
    def _by_alias(self) -> dict[str, Entry]:
        return _first_claims([(entry, [folded(each) for each in entry.aliases]) for entry in self.entries])

    @cached_property
    def _by_address(self) -> dict[str, Entry]:
        return _first_claims([(entry, [_served(each) for each in entry.addresses]) for entry in self.entries])


def composed(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def folded(name: str) -> str:
    return composed(name).casefold()


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def joined(folder: str, path: str) -> str | None:
    """Where a path leads from a folder, or from the home if it starts with a slash. None if that is above the home."""
    whole = posixpath.normpath(path.lstrip("/") if path.startswith("/") or not folder else f"{folder}/{path}")
    return None if f"{whole}/".startswith("../") else "" if whole == "." else whole


def _stem(path: str) -> str:
    return without_ending(folded(path), MARKDOWN + HTML)


def _served(address: str) -> str:
    path = composed(address)
    return (path.removesuffix("index.html") if path.endswith("/index.html") else path).rstrip("/")


def upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder_of(folder)
    yield ""


def _first_claims(keyed: list[tuple[Entry, list[str]]]) -> dict[str, Entry]:
    """A page's first key beats any page's further ones."""
    further = {key: entry for entry, keys in reversed(keyed) for key in keys[1:]}
    return further | {keys[0]: entry for entry, keys in reversed(keyed) if keys}
