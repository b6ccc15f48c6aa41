"""MkDocs and mdBook, which serve each page at the path of its file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import unquote

from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.sources.markdown.dialects import config
from ddml_spark.sources.markdown.dialects.plain import stem_of
from ddml_spark.sources.markdown.dialects.site import Site
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss, composed, folder_of, joined
from ddml_spark.sources.markdown.endings import without_ending
from ddml_spark.sources.markdown.globs import matcher
from ddml_spark.sources.markdown.parse import parse_markdown
from ddml_spark.sources.markdown.syntax import SITE, Syntax, bracketed_labels, bracketed_references, templates
from ddml_spark.sources.note import BrokenNote, LinkKind, Note

SUMMARY = "SUMMARY.md"


@dataclass(frozen=True)
class MkDocs(Site):
    name = "mkdocs"
    markers = ("mkdocs.yml", "mkdocs.yaml")
    syntax = replace(SITE, autolinks=False)

    has_directory_urls: bool = True
    excluded: tuple[str, ...] = ()
    drafts: tuple[str, ...] = ()

    @classmethod
    def configured(cls, home: Location, marker: str) -> Self:
        site = config.read_config(home / marker)
        return cls(
            folders=(config.folder(config.text(site, "docs_dir") or "docs"),),
            base_urls=tuple(config.texts(site, "site_url")[:1]),
            language=config.text(site, "theme", "language") or config.text(site, "theme", "locale") or None,
            has_directory_urls=config.text(site, "use_directory_urls").lower() != "false",
            excluded=("/templates/", *config.text(site, "exclude_docs").splitlines()),
            drafts=tuple(config.text(site, "draft_docs").splitlines()),
        )

    def select(self, paths: Sequence[str]) -> list[str]:
        """A README gives way to an index beside it."""
        is_excluded = matcher(self.excluded)
        pages = [path for path in super().select(paths) if not is_excluded(self.inside(path))]
        indexed = {folder_of(path) for path in pages if stem_of(path) == "index"}
        return [path for path in pages if stem_of(path) != "README" or folder_of(path) not in indexed]

    def addresses(self, path: str, note: Note) -> list[str]:
        page = f"/{without_ending(self.inside(path))}"
        if stem_of(path) in ("index", "README"):
            return [f"{folder_of(page)}/"]
        return [f"{page}/" if self.has_directory_urls else f"{page}.html"]

    def is_target(self, path: str, note: Note) -> bool:
        return super().is_target(path, note) and not matcher(self.drafts)(self.inside(path))

    def find_file(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        """With `absolute_links: relative_to_docs`, a file's path may also start at the folder of pages."""
        return directory.file(joined(self.folders[0] if path[0] == "/" else folder_of(source.path), path.lstrip("/")))


@dataclass(frozen=True)
class MdBook(Site):
    """Only the chapters that the summary lists are built. The summary itself is the menu."""

    name = "mdbook"
    markers = ("book.toml",)
    syntax = Syntax((templates, bracketed_labels, bracketed_references), autolinks=False)

    chapters: frozenset[str] = frozenset()
    redirects: tuple[tuple[str, str], ...] = ()  # an old address, and where it leads

    @classmethod
    def configured(cls, home: Location, marker: str) -> Self | None:
        book = config.read_config(home / marker)
        source = config.folder(config.text(book, "book", "src") or "src")
        if not (home / f"{source}{SUMMARY}").exists():
            return None
        moved = config.table(config.setting(book, "output", "html", "redirect")).items()
        return replace(
            cls.summarised(home, source),
            base_urls=tuple(config.texts(book, "output", "html", "site-url")),
            language=config.text(book, "book", "language") or None,
            redirects=tuple(
                (old, f"/{joined(folder_of(old).strip('/'), str(new).partition('#')[0])}") for old, new in moved
            ),
        )

    @classmethod
    def summarised(cls, home: Location, source: str = "") -> Self:
        summary = home / f"{source}{SUMMARY}"
        try:
            links = parse_markdown(config.config_text(summary), cls.syntax).links
        except BrokenNote as error:
            raise DdmlError(f"{summary} lists the book's chapters, but is one of the {error}. Correct it.") from None
        paths = (
            joined(source.rstrip("/"), composed(unquote(link.target))) for link in links if link.kind != LinkKind.HTML
        )
        return cls(folders=(source,), chapters=frozenset(filter(None, paths)), generated=r"|index\.html|print\.html")

    def select(self, paths: Sequence[str]) -> list[str]:
        return [path for path in super().select(paths) if composed(path) in self.chapters]

    def addresses(self, path: str, note: Note) -> list[str]:
        page = f"/{without_ending(self.inside(path))}"
        own = f"{folder_of(page)}/index.html" if stem_of(path).lower() == "readme" else f"{page}.html"
        return [own, *(old for old, new in self.redirects if new == own)]

    def find_file(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        """It only turns `.md` into `.html`, so a link to a README, which is served as an index, is dead."""
        return self.find_address(directory, source, f"{path[:-3]}.html") if path.endswith(".md") else None


@dataclass(frozen=True)
class LooseBook(MdBook):
    """A summary and its chapters with no `book.toml`, which may be GitBook's or any version of mdBook's."""

    def select(self, paths: Sequence[str]) -> list[str]:
        return [path for path in Site.select(self, paths) if path != SUMMARY]

    def find_path(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        """GitBook finds a README by its file. Before mdBook 0.2, a path started at the book's root."""
        found = Site.find_file(self, directory, source, path) or super().find_path(directory, source, path)
        return found or (None if path.startswith(".") else super().find_path(directory, source, f"/{path}"))

    def missing_path(self, source: Entry, path: str) -> Miss:
        return Miss.OUTSIDE if path.startswith("../") and path.endswith(".html") else super().missing_path(source, path)
