"""Logseq's graphs, where a link names a page's title or alias, and never its path."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self
from urllib.parse import unquote

from ddml_spark.engine.location import Location
from ddml_spark.sources.markdown.dialects.config import config_text
from ddml_spark.sources.markdown.dialects.plain import BY_NAME, Dialect, stem_of
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss
from ddml_spark.sources.markdown.endings import is_attachment
from ddml_spark.sources.markdown.outline import OUTLINE
from ddml_spark.sources.note import Note

_COMMENT = re.compile(r'("(?>(?:[^"\\]|\\.)*)")|;.*')
_JOURNAL = re.compile(r"(\d{4})[_-](\d\d)[_-](\d\d)")
_DATE_FIELD = re.compile(r"do|y+|M+|d+|E+")


@dataclass(frozen=True)
class Logseq(Dialect):
    name = "logseq"
    markers = ("logseq/config.edn",)
    syntax = OUTLINE

    hidden: tuple[str, ...] = ()
    has_lowbars: bool = True  # `a___b.md` is the page `a/b`, which older graphs write `a.b.md`
    journal_title: str = "MMM do, yyyy"

    @classmethod
    def configured(cls, home: Location, marker: str) -> Self:
        config = _COMMENT.sub(lambda found: found[1] or "", config_text(home / marker))
        hidden = re.findall(r'"/?([^"]+?)/?"', "".join(re.findall(r":hidden\s+\[([^\]]*)\]", config)))
        title = re.search(r':journal/page-title-format\s+"([^"]+)"', config)
        return cls(
            hidden=("logseq/", *(f"{path}/" for path in hidden)),
            has_lowbars=":triple-lowbar" in config,
            journal_title=title[1] if title else cls.journal_title,
        )

    def select(self, paths: Sequence[str]) -> list[str]:
        return [path for path in super().select(paths) if not f"{path}/".startswith(self.hidden)]

    def title(self, path: str, note: Note) -> str:
        stem = stem_of(path)
        if day := _JOURNAL.fullmatch(stem):
            try:
                return _spelt(date(*map(int, day.groups())), self.journal_title)
            except ValueError:
                return stem
        return note.first("title") or unquote(
            (stem if self.has_lowbars else stem.replace(".", "/")).replace("___", "/")
        )

    def aliases(self, path: str, note: Note) -> list[str]:
        return [self.title(path, note), *note.every("alias", "aliases")]

    def addresses(self, path: str, note: Note) -> list[str]:
        return [*super().addresses(path, note), *(f"(({block}))" for block in note.every("id"))]

    def resolve(self, directory: Directory, source: Entry, target: str, kind: str) -> Entry | Miss:
        """Naming a page makes it, so only a reference to a block or a file can be broken."""
        if target.startswith("(("):
            return directory.at(target) or Miss.BROKEN
        if kind in BY_NAME or target.startswith("["):
            name = target.strip("[]/ ")
            return directory.called(name) or (Miss.ATTACHMENT if is_attachment(name) else Miss.UNWRITTEN)
        return super().resolve(directory, source, target, kind)


def _spelt(day: date, pattern: str) -> str:
    ordinal = "th" if 11 <= day.day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    fields = {"do": f"{day.day}{ordinal}", "d": str(day.day), "dd": "%d", "M": str(day.month), "MM": "%m", "MMM": "%b"}
    fields |= {"MMMM": "%B", "yy": "%y", "yyyy": "%Y", "EEEE": "%A"}
    return _DATE_FIELD.sub(lambda found: day.strftime(fields.get(found[0], "%a")), pattern)
