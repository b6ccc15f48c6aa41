"""The ways in which a link in one note may name another."""

import posixpath
from collections.abc import Callable
from typing import NamedTuple

from ddml_spark.sources.markdown.dialects import Dialect
from ddml_spark.sources.markdown.dialects.site import Site
from ddml_spark.sources.markdown.directory import Entry, folder_of
from ddml_spark.sources.markdown.endings import HTML, MARKDOWN, without_ending


class Ends(NamedTuple):
    dialect: Dialect
    src: Entry
    dst: Entry

    @property
    def path(self) -> str:
        """From the folder of pages."""
        return self.dialect.inside(self.dst.path) if isinstance(self.dialect, Site) else self.dst.path

    @property
    def relative_path(self) -> str:
        return _relative(self.dst.path, folder_of(self.src.path))

    @property
    def url(self) -> str:
        return self.dst.addresses[0]

    @property
    def relative_url(self) -> str:
        return _relative(self.url, folder_of(self.src.addresses[0])) + "/" * self.url.endswith("/")


Form = Callable[[Ends], list[str]]


def _relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path.lstrip('/')}", f"/{folder.lstrip('/')}")


def _dotted(path: str) -> str:
    return path if path.startswith("../") else f"./{path}"


def _tails(path: str) -> list[str]:
    steps = path.split("/")
    return ["/".join(steps[first:]) for first in reversed(range(len(steps)))]


def _bare(form: Form) -> Form:
    return lambda ends: [without_ending(each, MARKDOWN + HTML).rstrip("/") or each for each in form(ends)]


_WHOLE: dict[str, Form] = {
    "relative path": lambda ends: [ends.relative_path],
    "dotted path": lambda ends: [_dotted(ends.relative_path)],
    "rooted path": lambda ends: [f"/{ends.path}"],
    "path": lambda ends: [ends.path],
    "name": lambda ends: _tails(ends.dst.path),
    "url": lambda ends: [ends.url],
    "relative url": lambda ends: [ends.relative_url],
    "dotted url": lambda ends: [_dotted(ends.relative_url)],
}
# Each gives the addresses to try, the shortest first. A bare one has no ending and no last slash.
FORMS: dict[str, Form] = {
    **_WHOLE,
    **{f"bare {name}": _bare(form) for name, form in _WHOLE.items()},
    "title": lambda ends: ends.dst.aliases,
}
