"""One parsed note or web page, whatever it was written in."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

MAX_NOTE_BYTES = 16 << 20
MAX_LINKS = 100_000
NO_PROSE = np.empty((0, 4), np.int32)


class BrokenNote(Exception):
    """The note cannot be read. The message is a plural noun phrase, under which such notes are counted."""


class LinkKind(StrEnum):
    WIKILINK = "wikilink"  # [[Rose]], ![[Rose]]
    INLINE = "inline"  # [roses](Rose.md), <https://example.org/rose/>
    REFERENCE = "reference"  # [roses][rose]
    HTML = "html"  # <a href="rose.html">, <Link to="rose">
    IMPLIED = "implied"  # Logseq's #rose, `tags:: rose` and ((block)), which name a page as a wikilink does


class Link(NamedTuple):
    """One occurrence. Template calls are spelt as schemes: `ref:rose.md`, `link:rose.md`, `post:2020-01-31-rose`."""

    target: str  # as written, with any #fragment
    kind: LinkKind
    start: int = -1  # the label is bytes [start, stop) of the note's text, or -1 where it is not shown
    stop: int = -1
    in_prose: bool = False
    line: int = 0  # where `markup` starts, or 0 in built HTML
    column: int = 0
    markup: str = ""


@dataclass(slots=True)
class Note:
    """Lines and columns count from 1, in code points after any byte-order mark."""

    text: str = ""
    # Rows of (start, stop, line, column): bytes [start, stop) of `text` are the source at that place.
    prose: np.ndarray = field(default_factory=lambda: NO_PROSE)
    links: list[Link] = field(default_factory=list)
    heading: str | None = None  # the first-level heading that opens it
    tags: list[str] = field(default_factory=list)  # in its text
    properties: dict[str, list[str]] = field(default_factory=dict)  # by lower-case key
    has_invalid_properties: bool = False
    redirect: str | None = None  # where a web page sends its reader at once

    def first(self, key: str) -> str:
        """A property's first value, or the empty string."""
        values = self.properties.get(key)
        return values[0] if values else ""

    def every(self, *keys: str) -> list[str]:
        values: list[str] = []
        for key in keys:
            values += self.properties.get(key, ())
        return values

    @property
    def title(self) -> str | None:
        return self.first("title") or self.heading
