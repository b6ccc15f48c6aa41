"""Obsidian's vaults, and what Notion exports."""

import re
from dataclasses import dataclass

from ddml_spark.sources.markdown.dialects.plain import Dialect, split_url, stem_of
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss, folder_of, joined
from ddml_spark.sources.note import Note

NOTION_ID = r"([\da-f]{32})"
_ID_IN_NAME = re.compile(rf" {NOTION_ID}$")
_ID_IN_URL = re.compile(rf"{NOTION_ID}(?:[?#]|$)")


@dataclass(frozen=True)
class Obsidian(Dialect):
    name = "obsidian"
    markers = (".obsidian",)

    def find_name(self, directory: Directory, source: Entry, name: str) -> Entry | None:
        """A path starts at the vault's root unless it starts with a dot. An alias is no link's target."""
        folder = folder_of(source.path)
        if name.startswith(("./", "../", "/")):
            return directory.like(joined(folder, name))
        return directory.like(name) or directory.nearest(name, folder)

    def find_path(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        return self.find_name(directory, source, path) or (directory.at(path) if path.startswith("/") else None)


@dataclass(frozen=True)
class Notion(Dialect):
    """A file is named by the start of its title and its id. The heading has the whole title."""

    name = "notion"

    def title(self, path: str, note: Note) -> str:
        return note.title or _ID_IN_NAME.sub("", stem_of(path))

    def aliases(self, path: str, note: Note) -> list[str]:
        return [self.title(path, note)]

    def addresses(self, path: str, note: Note) -> list[str]:
        return [*super().addresses(path, note), *(f"id:{each}" for each in _ID_IN_NAME.findall(stem_of(path)))]

    def resolve(self, directory: Directory, source: Entry, target: str, kind: str) -> Entry | Miss:
        if split_url(target)[0].endswith(("notion.so", "notion.site", "notion.com")):
            page = _ID_IN_URL.search(target)
            return (page and directory.at(f"id:{page[1]}")) or Miss.EXTERNAL
        return super().resolve(directory, source, target, kind)
