"""Which software a collection is written for. Its own files tell, so there is no setting."""

import re
from collections.abc import Iterator, Sequence

from ddml_spark.engine.location import Location
from ddml_spark.sources.markdown.dialects.books import SUMMARY, LooseBook, MdBook, MkDocs
from ddml_spark.sources.markdown.dialects.docusaurus import Docusaurus
from ddml_spark.sources.markdown.dialects.hugo import Hugo
from ddml_spark.sources.markdown.dialects.jekyll import Jekyll
from ddml_spark.sources.markdown.dialects.logseq import Logseq
from ddml_spark.sources.markdown.dialects.plain import Dialect
from ddml_spark.sources.markdown.dialects.site import BuiltSite
from ddml_spark.sources.markdown.dialects.vaults import NOTION_ID, Notion, Obsidian

__all__ = ["Dialect", "configuration_files", "detect"]

_CONFIGURED = (Logseq, MkDocs, MdBook, Docusaurus, Hugo, Obsidian, Jekyll)
_MOST_LEVELS = 6


def detect(root: Location, files: Sequence[str]) -> tuple[Dialect, str]:
    """The dialect of these files below `root`, and the path of `root` from its home, with a last slash.

    The nearest configuration at or above the root holds, if it makes a page of any of the files.
    """
    for home in _homes(root):
        prefix = f"{root.relative_to(home)}/".lstrip("/")
        for kind in _CONFIGURED:
            marker = next((each for each in kind.markers if (home / each).exists()), None)
            dialect = kind.configured(home, marker) if marker else None
            if dialect and dialect.select([prefix + file for file in files]):
                return dialect, prefix
    return _unconfigured(root, files), ""


def configuration_files(root: Location) -> list[Location]:
    """The files that may decide how the notes in a folder are read, and Obsidian's folder, whose presence does."""
    markers = [SUMMARY, *(marker for kind in _CONFIGURED for marker in kind.markers)]
    found = [file for home in _homes(root) for marker in markers if (file := home / marker).exists()]
    return [file for each in found for file in ([each] if each.name == ".obsidian" else each.walk())]


def _homes(root: Location) -> Iterator[Location]:
    """Up to the top of a repository or a bucket."""
    for _ in range(_MOST_LEVELS):
        yield root
        if root.parent == root or root.parent.uri.endswith(":/") or (root / ".git").exists():
            return
        root = root.parent


def _unconfigured(root: Location, files: Sequence[str]) -> Dialect:
    notes, web_pages = Dialect().select(files), BuiltSite().select(files)
    # Some generators publish each page's Markdown beside it.
    if len(web_pages) > len(notes) or (len(web_pages) == len(notes) and "index.html" in web_pages):
        return BuiltSite.of(files)
    if 2 * len(re.findall(rf"(?m) {NOTION_ID}\.md$", "\n".join(notes))) > len(notes):
        return Notion()
    if SUMMARY in notes and 2 * len((book := LooseBook.summarised(root)).chapters.intersection(notes)) > len(notes):
        return book
    return Dialect()
