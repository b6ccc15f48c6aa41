"""Which software a collection is written for. Its own files tell, so there is no setting."""

from collections.abc import Iterator, Sequence

from ddml_spark.engine.location import Location
from ddml_spark.sources.markdown.dialects.books import SUMMARY, LooseBook, MdBook, MkDocs
from ddml_spark.sources.markdown.dialects.docusaurus import Docusaurus
from ddml_spark.sources.markdown.dialects.hugo import Hugo
from ddml_spark.sources.markdown.dialects.jekyll import Jekyll
from ddml_spark.sources.markdown.dialects.logseq import Logseq
from ddml_spark.sources.markdown.dialects.plain import NOTION_ID, Dialect
from ddml_spark.sources.markdown.dialects.site import BuiltSite
from ddml_spark.sources.markdown.dialects.vaults import Notion, Obsidian

__all__ = ["Dialect", "configuration_files", "detect"]

_CONFIGURED = (Logseq, MkDocs, MdBook, Docusaurus, Hugo, Obsidian, Jekyll)
_MARKERS = (SUMMARY, *(marker for kind in _CONFIGURED for marker in kind.markers))
_MOST_LEVELS = 6


def detect(root: Location, files: Sequence[str]) -> tuple[Dialect, str]:
    """The dialect of these files below `root`, and the path of `root` from its home, with a last slash.

    The nearest configuration at or above the root holds, if it makes a page of any of the files.
    """
    for home, markers in _homes(root):
        prefix = f"{root.relative_to(home)}/".lstrip("/")
        for kind in _CONFIGURED:
            marker = next((each for each in kind.markers if each in markers), None)
            dialect = kind.configured(home, marker) if marker else None
            if dialect and dialect.select([prefix + file for file in files]):
                return dialect, prefix
    return _unconfigured(root, files), ""


def configuration_files(root: Location) -> list[Location]:
    """The files that may decide how the notes in a folder are read, and Obsidian's folder, whose presence does."""
    found = [home / marker for home, markers in _homes(root) for marker in markers]
    return [file for each in found for file in ([each] if each.name == ".obsidian" else each.walk())]


def _homes(root: Location) -> Iterator[tuple[Location, list[str]]]:
    """Each folder up to the top of a repository or a bucket, with the markers that it holds."""
    for _ in range(_MOST_LEVELS):
        try:
            markers = _found(root, [*_MARKERS, ".git"])
        except OSError:  # the user may have no right to what lies above the notes
            return
        yield root, [each for each in markers if each != ".git"]
        if ".git" in markers or root.parent == root or root.parent.uri.endswith(":/"):
            return
        root = root.parent


def _found(folder: Location, paths: list[str]) -> list[str]:
    if not folder.is_local:  # one request, in place of one for each path
        names = {each.name for each in folder.listing(recursive=False)}
        paths = [path for path in paths if path.partition("/")[0] in names]
    return [path for path in paths if (folder / path).exists()]


def _unconfigured(root: Location, files: Sequence[str]) -> Dialect:
    notes, web_pages = Dialect().select(files), BuiltSite().select(files)
    # Some generators publish each page's Markdown beside it.
    if len(web_pages) > len(notes) or (len(web_pages) == len(notes) and "index.html" in web_pages):
        return BuiltSite.of(files)
    if 2 * len(NOTION_ID.findall("\n".join(notes))) > len(notes):
        return Notion()
    if SUMMARY in notes and 2 * len((book := LooseBook.summarised(root)).chapters.intersection(notes)) > len(notes):
        return book
    return Dialect()
