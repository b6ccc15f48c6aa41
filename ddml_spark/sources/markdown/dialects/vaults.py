"""Obsidian's vaults, and what Notion exports."""

import re
from dataclasses import dataclass

from ddml_spark.sources.markdown.dialects.plain import NOTION_ID, Dialect, split_url
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss, folder_of, joined
from ddml_spark.sources.note import Note

_ID_IN_URL = re.compile(r"([\da-f]{32})(?:[?#]|$)")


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
    """A file's name ends with its page's id, which a link to the workspace gives too."""

    name = "notion"

    def addresses(self, path: str, note: Note) -> list[str]:
        return [*super().addresses(path, note), *(f"id:{each}" for each in NOTION_ID.findall(path))]

    def resolve(self, directory: Directory, source: Entry, target: str, kind: str) -> Entry | Miss:
        if split_url(target)[0].endswith(("notion.so", "notion.site", "notion.com")):
            page = _ID_IN_URL.search(target)
            return (page and directory.at(f"id:{page[1]}")) or Miss.EXTERNAL
        return super().resolve(directory, source, target, kind)
