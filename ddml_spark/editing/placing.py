"""Finding an edit's words in a page as it is now, and linking them so that nothing else changes."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from ddml_spark.editing.edits import Edit, Outcome

_BYTES_OF_CONTEXT = 40


class PlacedLink(NamedTuple):
    start: int  # of its label in the visible text
    stop: int
    page: str | None  # that it leads to


@dataclass(frozen=True)
class Rendering:
    """What a page's source shows. Each row of `prose` has the start, stop, line and column of a span."""

    text: bytes
    prose: np.ndarray
    links: Sequence[PlacedLink] = ()
    metadata: Hashable = None  # whatever else a link must not change, such as tags

    def offset(self, line: int, column: int) -> int | None:
        """Where in the text the prose at this place of the source is."""
        for start, stop, _, first in self.prose[self.prose[:, 2] == line].tolist():
            words = self.text[start:stop].decode()
            if 0 <= column - first < len(words):
                return int(start + len(words[: column - first].encode()))
        return None

    def column(self, line: int, start: int, stop: int) -> int | None:
        """Where text[start:stop] begins in this line of the source, if it is prose there."""
        for first, last, _, column in self.prose[self.prose[:, 2] == line].tolist():
            if first <= start and stop <= last:
                return int(column + len(self.text[first:start].decode()))
        return None


class Markup(Protocol):
    """How one page is written."""

    def render(self, source: str) -> Rendering | None:
        """None if the source cannot be read or stored."""

    def spellings(self, anchor: str, dst: str) -> Iterable[str]:
        """The anchor with the markup of a link around it, in each way that may work, the best first."""


def with_links(source: str, ingested: Rendering, edits: Sequence[Edit], markup: Markup) -> tuple[str, dict[Edit, str]]:
    """The source with the links that can be written, and what became of each. `source` has no byte-order mark."""
    if (rendering := markup.render(source)) is None:
        return source, dict.fromkeys(edits, "the page cannot be read")
    placing = Placing(source, rendering, ingested, edits, markup)
    return placing.finish(markup.render(placing.draft) if placing.draft != source else None)


class _Change(NamedTuple):
    edit: Edit
    link: PlacedLink
    column: int
    spelling: str


class Placing:
    """Rendering is the cost, and nearly always every link works in its first spelling. So `draft` has them all: the
    first edit for each target that has a place and a spelling. `finish` takes its rendering."""

    def __init__(self, source: str, now: Rendering, ingested: Rendering, edits: Sequence[Edit], markup: Markup) -> None:
        self._source, self._now, self._ingested, self._edits, self._markup = source, now, ingested, edits, markup
        firsts: dict[str, _Change] = {}
        for edit in edits:
            if not self._links_to(edit.dst) and (place := _find(edit, ingested, now)):
                for spelling in islice(markup.spellings(edit.anchor, edit.dst), 1):
                    firsts.setdefault(edit.dst, _Change(edit, *place, spelling))
        self._drafted = list(firsts.values())
        self.draft = self._changed(self._drafted)

    def finish(self, draft: Rendering | None) -> tuple[str, dict[Edit, str]]:
        """As `with_links`. Unless the draft is sound, the links are tried one by one."""
        written = {change.edit for change in self._drafted} if self._keep(self._drafted, self.draft, draft) else set()
        outcomes = {edit: Outcome.WRITTEN if edit in written else self._link(edit) for edit in self._edits}
        return self._source, outcomes

    def _link(self, edit: Edit) -> str:
        if self._links_to(edit.dst):
            return Outcome.PRESENT
        if not (place := _find(edit, self._ingested, self._now)):
            return Outcome.MOVED
        for spelling in self._markup.spellings(edit.anchor, edit.dst):
            source = self._changed(changes := [_Change(edit, *place, spelling)])
            if self._keep(changes, source, self._markup.render(source)):
                return Outcome.WRITTEN
        return Outcome.UNSAFE

    def _links_to(self, page: str) -> bool:
        return any(link.page == page for link in self._now.links)

    def _changed(self, changes: list[_Change]) -> str:
        lines = self._source.split("\n")
        for edit, _, column, spelling in sorted(changes, key=lambda change: -change.column):
            line = lines[edit.line - 1]
            lines[edit.line - 1] = line[: column - 1] + spelling + line[column - 1 + len(edit.anchor) :]
        return "\n".join(lines)

    def _keep(self, changes: list[_Change], source: str, edited: Rendering | None) -> bool:
        """Keep the changed source if the page gains their links and nothing else."""
        if edited is None or not _only_gains(self._now, edited, {change.link for change in changes}):
            return False
        self._source, self._now = source, edited
        return True


def _find(edit: Edit, ingested: Rendering, page: Rendering) -> tuple[PlacedLink, int] | None:
    """The link that the edit would make, and the column at which its words now stand. They must be in the same line.

    Earlier links shift columns but not the visible text, so where that is unchanged up to the words, it leads to them.
    Otherwise they must be in their old column, after the same words.
    """
    start, anchor = ingested.offset(edit.line, edit.column), edit.anchor.encode()
    if start is None or not ingested.text.startswith(anchor, start):
        return None
    stop, old, new = start + len(anchor), ingested.text + b"\n", page.text + b"\n"
    nearby = max(start - _BYTES_OF_CONTEXT, old.rfind(b"\n", 0, start) + 1)
    for now, since in ((start, 0), (page.offset(edit.line, edit.column), nearby)):
        # One more byte shows that the words still end there.
        if now is None or not new.endswith(old[since : stop + 1], 0, now + len(anchor) + 1):
            continue
        if column := page.column(edit.line, now, now + len(anchor)):
            return PlacedLink(now, now + len(anchor), edit.dst), column
    return None


def _only_gains(page: Rendering, edited: Rendering, links: set[PlacedLink]) -> bool:
    others = [each for each in edited.links if each not in links]
    is_same = (edited.text, edited.metadata, others) == (page.text, page.metadata, list(page.links))
    return is_same and sorted(each for each in edited.links if each in links) == sorted(links)
