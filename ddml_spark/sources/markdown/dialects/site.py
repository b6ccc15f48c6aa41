"""What generated sites share: a browser follows a link from the address at which its page is served."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ddml_spark.sources.markdown.dialects.plain import FOLDER_PAGES, Dialect, split_url, stem_of
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss, folder_of, joined
from ddml_spark.sources.markdown.endings import HTML
from ddml_spark.sources.markdown.syntax import SITE
from ddml_spark.sources.note import Note

# The pages that a generator adds, by a file that it always writes beside them.
_ADDED = {
    "_static/documentation_options": r"genindex[^/]*|py-modindex|search|_static/.*|_modules/.*",  # Sphinx
    "css/chrome": r"print|toc",  # mdBook
    "search/search_index": r"search",  # MkDocs
}


@dataclass(frozen=True)
class Site(Dialect):
    syntax = SITE
    missing_name = Miss.EXTERNAL  # without a plugin, `[[bin]]` is only text

    generated: str = "(?!)"  # a pattern of the addresses that are served with no file of their own

    def title(self, path: str, note: Note) -> str:
        return note.title or stem_of(path)

    def aliases(self, path: str, note: Note) -> list[str]:
        """A site's `aliases` are addresses, not names."""
        stem = stem_of(path)
        return [self.title(path, note)] if stem.casefold() in FOLDER_PAGES else [stem, self.title(path, note)]

    def find_path(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        return self.find_file(directory, source, path) or self.find_address(directory, source, path)

    def find_file(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        """The generator turns a relative path to a page's source into the page's address."""
        return None if path.startswith("/") else directory.file(joined(folder_of(source.path), path))

    def find_address(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        found = (directory.at(each + "/" * path.endswith("/")) for each in self._addresses(source, path))
        return next(filter(None, found), None)

    def missing_path(self, source: Entry, path: str) -> Miss:
        addresses = self._addresses(source, path)
        if not addresses:
            return Miss.OUTSIDE
        return (
            Miss.UNWRITTEN if any(re.fullmatch(self.generated, each.strip("/")) for each in addresses) else Miss.BROKEN
        )

    def inside(self, path: str) -> str:
        """The path from the folder of pages that holds it."""
        return path[max(len(each) for each in self.folders if path.startswith(each)) :]

    def _addresses(self, source: Entry, path: str) -> list[str]:
        """Where the path may lead. A site below its host's root may be linked with that part or without."""
        bases = [split_url(url)[1].strip("/") for url in self.base_urls]
        page = folder_of(source.addresses[0]).strip("/")
        wholes = [(f"{base}/", joined(f"{base}/{page}", path)) for base in bases if base]
        below = [whole[len(base) :] for base, whole in wholes if whole and f"{whole}/".startswith(base)]
        return [f"/{each}" for each in (*below, joined(page, path)) if each is not None]


@dataclass(frozen=True)
class BuiltSite(Site):
    name = "html"
    endings = HTML

    @classmethod
    def of(cls, paths: Sequence[str]) -> BuiltSite:
        added = ["404", *(pages for start, pages in _ADDED.items() if any(path.startswith(start) for path in paths))]
        return cls(generated=rf"(?:{'|'.join(added)})(?:\.html|/index\.html)?")

    def select(self, paths: Sequence[str]) -> list[str]:
        return [path for path in super().select(paths) if not re.fullmatch(self.generated, path)]

    def addresses(self, path: str, note: Note) -> list[str]:
        return [f"/{path}"]


def filled(pattern: str, fields: dict[str, str]) -> str:
    """A permalink such as `/:year/:title/`, with its fields put in."""
    return re.sub("/{2,}", "/", re.sub(r":([a-z]+(?:_[a-z]+)?)", lambda found: fields.get(found[1], ""), pattern))


def date_fields(date: str) -> dict[str, str]:
    found = re.match(r"(\d{2,4})-(\d\d?)-(\d\d?)", date)
    if not found:
        return {}
    year, month, day = found[1], int(found[2]), int(found[3])
    padded = {"year": year, "month": f"{month:02}", "day": f"{day:02}"}
    return padded | {"short_year": year[-2:], "i_month": str(month), "i_day": str(day)}
