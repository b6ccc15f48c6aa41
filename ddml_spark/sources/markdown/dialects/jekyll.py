"""Jekyll's sites: pages, posts, collections and permalinks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from ddml_spark.engine.location import Location
from ddml_spark.sources.markdown.dialects import config
from ddml_spark.sources.markdown.dialects.plain import stem_of
from ddml_spark.sources.markdown.dialects.site import Site, date_fields, filled
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss, folder_of, joined
from ddml_spark.sources.markdown.endings import HTML, MARKDOWN, without_ending
from ddml_spark.sources.markdown.globs import matcher
from ddml_spark.sources.markdown.syntax import SITE
from ddml_spark.sources.note import Note

_STYLES = {
    "date": "/:categories/:year/:month/:day/:title:output_ext",
    "pretty": "/:categories/:year/:month/:day/:title/",
    "none": "/:categories/:title:output_ext",
}
_ALWAYS_EXCLUDED = ("node_modules", "vendor/bundle", "vendor/cache", "vendor/gems", "vendor/ruby", "gemfiles")
_DATED = re.compile(r"\d{2,4}-\d\d?-\d\d?-")
_IN_COLLECTION = re.compile(r"(?:(.*?)/)??_([^/]+)/(.*)")


@dataclass(frozen=True)
class Jekyll(Site):
    name = "jekyll"
    markers = ("_config.yml", "_config.yaml", "_config.toml")
    endings = MARKDOWN + HTML
    syntax = replace(SITE, autolinks=False)

    permalink: str = _STYLES["date"]
    collections: tuple[tuple[str, str], ...] = ()  # those that are written out, each with its own permalink if any
    excluded: tuple[str, ...] = ()

    @classmethod
    def configured(cls, home: Location, marker: str) -> Self | None:
        site = config.read_config(home / marker)
        # Hexo and Jupyter Book have a file of the same name.
        if "source_dir" in site or (home / "_toc.yml").exists():
            return None
        collections = {"posts": "", "drafts": ""} | {
            label: config.text(each, "permalink")
            for label, each in config.table(site.get("collections")).items()
            if label == "posts" or config.text(each, "output").lower() == "true"
        }
        for default in site["defaults"] if isinstance(site.get("defaults"), list) else ():
            label = config.text(default, "scope", "type") or config.text(default, "scope", "path").strip("_/")
            if label in collections:
                collections[label] = config.text(default, "values", "permalink") or collections[label]
        style = config.text(site, "permalink") or "date"
        return cls(
            folders=(config.folder(config.text(site, "source")),),
            base_urls=(config.text(site, "url").rstrip("/") + config.text(site, "baseurl"),),
            language=config.text(site, "lang") or config.text(site, "locale") or None,
            permalink=_STYLES.get(style, style),
            collections=tuple(collections.items()),
            excluded=tuple(f"/{each.lstrip('/')}" for each in (*_ALWAYS_EXCLUDED, *config.texts(site, "exclude"))),
        )

    def select(self, paths: Sequence[str]) -> list[str]:
        is_excluded = matcher(self.excluded)
        return [path for path in super().select(paths) if self._is_written(path) and not is_excluded(self.inside(path))]

    def title(self, path: str, note: Note) -> str:
        return note.title or _DATED.sub("", stem_of(path), count=1)

    def is_target(self, path: str, note: Note) -> bool:
        return super().is_target(path, note) and self._parts(path)[1] != "drafts"

    def addresses(self, path: str, note: Note) -> list[str]:
        above, label, inside = self._parts(path)
        stem, is_post = stem_of(path), label in ("posts", "drafts")
        suffix = "/" if self.permalink.endswith("/") else ":output_ext" * self.permalink.endswith(":output_ext")
        usual = self.permalink if is_post else f"/:collection/:path{suffix}"
        if not label and stem == "index":
            usual = f"/{folder_of(inside)}/"
        title = note.first("slug") or _DATED.sub("", stem, count=1)
        categories = [*above.split("/"), *note.every("categories", "category")]
        fields = date_fields(note.first("date") or stem) | {
            "collection": label,
            "path": without_ending(inside, self.endings),
            "categories": "/".join(dict.fromkeys(each.lower() for each in categories)),
            "title": re.sub(r"[^\w.~!$&'()+,;=@]+", "-", title).strip("-"),
            "slug": _slug(title),
            "name": _slug(stem),
            "basename": stem,
            "output_ext": ".html",
        }
        own = filled("/" + (note.first("permalink") or dict(self.collections).get(label) or usual), fields)
        # GitHub Pages serves a README as its folder's index.
        further = [f"{folder_of(inside)}/"] if stem.lower() == "readme" else []
        return [own, *(f"/{each.lstrip('/')}" for each in (*note.every("redirect_from"), *further))]

    def find_file(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        """GitHub Pages turns the path of a Markdown file into its address."""
        folder = self.folders[0] if path.startswith("/") else folder_of(source.path)
        return directory.file(joined(folder, path.lstrip("/"))) if path.endswith(MARKDOWN) else None

    def find_call(self, directory: Directory, source: Entry, call: str, path: str) -> Entry | Miss:
        if call == "link" and path.endswith(self.endings):
            return directory.file(joined(self.folders[0], path.lstrip("/"))) or Miss.BROKEN
        return super().find_call(directory, source, call, path)

    def _parts(self, path: str) -> tuple[str, str, str]:
        """The folders above its collection, the collection's label, and the path in it."""
        found = _IN_COLLECTION.fullmatch(self.inside(path))
        return (found[1] or "", found[2], found[3]) if found else ("", "", self.inside(path))

    def _is_written(self, path: str) -> bool:
        _, label, inside = self._parts(path)
        if label == "posts":
            return bool(_DATED.match(stem_of(path)))
        return "/_" not in f"/{inside}" and (not label or label in dict(self.collections))


def _slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text).strip("-").lower()
