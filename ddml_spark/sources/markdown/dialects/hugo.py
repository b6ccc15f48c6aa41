"""Hugo's sites: sections, bundles, languages, permalinks and `ref`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ddml_spark.engine.location import Location
from ddml_spark.sources.markdown.dialects import config
from ddml_spark.sources.markdown.dialects.plain import stem_of
from ddml_spark.sources.markdown.dialects.site import Site, date_fields, filled
from ddml_spark.sources.markdown.directory import Directory, Entry, Miss, folder_of, joined, upwards
from ddml_spark.sources.markdown.endings import HTML, MARKDOWN, without_ending
from ddml_spark.sources.note import Note

_FORMATS = ("toml", "yaml", "yml", "json")
_DEFAULTS = "config/_default"


class _Page(NamedTuple):
    language: str
    path: str  # in lower case, with no language, ending or `index`
    kind: str  # `_index` for a section, `index` for a bundle, or empty


@dataclass(frozen=True)
class Hugo(Site):
    name = "hugo"
    markers = (*(f"{stem}.{each}" for stem in ("hugo", "config") for each in _FORMATS), _DEFAULTS)
    endings = MARKDOWN + HTML

    languages: tuple[tuple[str, str], ...] = ()  # a code and its folder; the default language comes first
    default_has_prefix: bool = False
    permalinks: tuple[tuple[str, str], ...] = ()  # by section
    ugly_sections: tuple[str, ...] = ()  # whose pages end in `.html`; `*` is all

    @classmethod
    def configured(cls, home: Location, marker: str) -> Self | None:
        files = list((home / marker).walk())
        # Many programs have a file called `config`.
        if marker.startswith("config") and not any(
            re.search("(?i)baseurl", config.config_text(file)) for file in files
        ):
            return None
        site = _merged([*files, *(() if marker == _DEFAULTS else (home / _DEFAULTS).walk())])
        content = config.text(site, "contentDir") or "content"
        default = config.text(site, "defaultContentLanguage").lower() or "en"
        known = {code.lower(): each for code, each in config.table(config.setting(site, "languages")).items()}
        languages = {
            code: config.folder(config.text(known.get(code), "contentDir") or content) for code in (default, *known)
        }
        mounts = config.setting(site, "module", "mounts")
        for mount in reversed(mounts) if isinstance(mounts, list) else ():
            if config.text(mount, "target").strip("/") == "content":
                languages[config.text(mount, "lang").lower() or default] = config.folder(config.text(mount, "source"))
        patterns = config.table(config.setting(site, "permalinks", "page") or config.setting(site, "permalinks"))
        taxonomies = config.table(config.setting(site, "taxonomies")).values() or ("tags", "categories")
        # Each folder at the top is served as a list of its pages.
        tops = sorted({each.name for folder in languages.values() for each in (home / folder).listing(recursive=False)})
        codes, lists, sections = ("|".join(map(re.escape, map(str, names))) for names in (languages, taxonomies, tops))
        locale = config.text(site, "languageCode") or config.text(site, "defaultContentLanguage")
        ugly = config.table(config.setting(site, "uglyURLs")) or {"*": config.text(site, "uglyURLs")}
        return cls(
            ugly_sections=tuple(section for section, is_ugly in ugly.items() if str(is_ugly).lower() == "true"),
            folders=tuple(dict.fromkeys(languages.values())),
            base_urls=tuple(config.texts(site, "baseURL")),
            language=(locale or None) if len(languages) == 1 else None,
            generated=rf"(?:(?:{codes})(?:/|$))?(?:(?:{lists})(?:/.*)?|{sections})?",
            languages=tuple(languages.items()),
            default_has_prefix=config.text(site, "defaultContentLanguageInSubdir").lower() == "true",
            permalinks=tuple((section.lower(), each) for section, each in patterns.items() if isinstance(each, str)),
        )

    def select(self, paths: Sequence[str]) -> list[str]:
        """The other files in a bundle are its resources."""
        pages = super().select(paths)
        bundles = {folder_of(path) for path in pages if self._page(path).kind == "index" and self._page(path).path}
        return [path for path in pages if self._page(path).kind == "index" or bundles.isdisjoint(upwards(path))]

    def addresses(self, path: str, note: Note) -> list[str]:
        page = self._page(path)
        is_default = page.language == self.languages[0][0] and not self.default_has_prefix
        prefix = "" if is_default else f"/{page.language}"
        own = note.first("url") or self._permalink(page, note)
        own = own if note.first("url").startswith("/") else f"{prefix}/{own.lstrip('/')}"
        own = own if own.endswith(("/", ".html")) else f"{own}/"
        aliases = (f"/{joined(folder_of(own.strip('/')), alias)}" for alias in note.every("aliases"))
        name = page.path.rpartition("/")[2]
        return [own, *aliases, f"ref:{page.language}:/{page.path}", f"name:{page.language}:{name}"]

    def find_file(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        """In a site of several languages, Hugo looks for any path among its pages. Most themes do for a file's."""
        is_looked_up = path.endswith(MARKDOWN) or (len(self.languages) > 1 and not source.path.endswith(HTML))
        return self._find_page(directory, source, path) if is_looked_up else None

    def find_call(self, directory: Directory, source: Entry, call: str, path: str) -> Entry | Miss:
        """`ref` also finds a page by its last name alone."""
        if not path:
            return Miss.EXTERNAL
        name = f"name:{self._page(source.path).language}:{self._split(path.lower().strip('/')).path}"
        return self._find_page(directory, source, path) or directory.at(name) or Miss.BROKEN

    def _find_page(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        """From the page's folder, and then from the root."""
        page, target = self._page(source.path), self._split(path.lower().rstrip("/") or "/")
        language = target.language or page.language
        folders = [page.path, folder_of(page.path)] if page.kind else [folder_of(page.path)]
        for folder in folders if path.startswith(".") else [*folders, ""]:
            if found := directory.at(f"ref:{language}:/{joined(folder, '/' * path.startswith('/') + target.path)}"):
                return found
        return None

    def _page(self, path: str) -> _Page:
        page, folder = self._split(self.inside(path).lower()), path.removesuffix(self.inside(path))
        return page._replace(language=page.language or next(code for code, own in self.languages if own == folder))

    def _split(self, path: str) -> _Page:
        stem = without_ending(path, self.endings)
        language = next((code for code, _ in self.languages if stem.endswith(f".{code}")), "")
        stem = stem.removesuffix(f".{language}") if language else stem
        index = stem_of(stem) if stem_of(stem) in ("index", "_index") else ""
        return _Page(language, folder_of(stem) if index else stem, index)

    def _permalink(self, page: _Page, note: Note) -> str:
        folder, _, name = page.path.rpartition("/")
        section, slug, title = folder.partition("/")[0], note.first("slug"), note.first("title")
        if page.kind == "_index" or not page.path:
            return _urlised(page.path)
        pattern = dict(self.permalinks).get(section or "/")
        fields = {"section": section, "sections": folder, "title": title, "slug": slug or title}
        fields |= dict.fromkeys(("filename", "contentbasename"), name) | date_fields(note.first("date") or name)
        fields |= dict.fromkeys(("slugorfilename", "slugorcontentbasename"), slug or name)
        address = _urlised(filled(pattern, fields) if pattern else f"{folder}/{slug or name}")
        return f"{address.rstrip('/')}.html" if {section, "*"}.intersection(self.ugly_sections) else address


def _urlised(path: str) -> str:
    return re.sub(r"[^\w./+~@#-]", "", re.sub(r"\s+", "-", path.strip())).lower()


def _merged(files: list[Location]) -> dict[str, Any]:
    """In a folder of configuration, `languages.fr.toml` holds the table `languages.fr`."""
    site: dict[str, Any] = {}
    for file in files:
        key, *language, ending = file.name.split(".") if "." in file.name else ("", "")
        if ending not in _FORMATS:
            continue
        if key in ("hugo", "config") and not language:
            site |= config.read_config(file)
        elif key in ("languages", "module", "permalinks", "taxonomies"):
            content = config.read_config(file)
            site[key] = config.table(site.get(key)) | ({language[0]: content} if language else content)
    return site
