"""Docusaurus's sites: documents with their versions and translations, a blog, and single pages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from ddml_spark.engine.location import Location
from ddml_spark.sources.markdown.dialects import config
from ddml_spark.sources.markdown.dialects.plain import stem_of
from ddml_spark.sources.markdown.dialects.site import Site
from ddml_spark.sources.markdown.directory import Directory, Entry, folder_of, joined
from ddml_spark.sources.markdown.endings import MARKDOWN, without_ending
from ddml_spark.sources.markdown.syntax import Syntax, bracketed_labels, bracketed_references, containers, mdx
from ddml_spark.sources.note import Note

_NUMBER = re.compile(r"(?<![^/])(?!\d+[-_.]\d)\d+\s*[-_.]+\s*(?=[^-_.\s/])")
_POST = re.compile(r"(.*?)(\d{4})[-/](\d\d?)[-/](\d\d?)[-/]?(.*)")
_PLUGIN = re.compile(r"""\b(docs|blog):\s*\{|content-(docs|blog)['"],\s*(?:/\*\*.*?\*/\s*)?\(?\{""")
_TOKEN = re.compile(r"""[{}]|//.*|(?:(\w+):\s*)?(['"`])(.*?)\2""")


class _Content(NamedTuple):
    folder: str
    route: str
    plugin: str  # docs, blog or pages


@dataclass(frozen=True)
class Docusaurus(Site):
    name = "docusaurus"
    markers = tuple(f"{site}docusaurus.config.{each}" for site in ("", "website/") for each in ("js", "ts", "mjs"))
    syntax = Syntax((containers, mdx, bracketed_labels, bracketed_references))

    contents: tuple[_Content, ...] = ()
    site: str = ""  # the folder of the configuration
    has_last_slash: bool = False

    @classmethod
    def configured(cls, home: Location, marker: str) -> Self:
        """The configuration is a program, of which only plain strings are read."""
        program, site = config.config_text(home / marker), config.folder(folder_of(marker))
        contents = list(_contents(home, site, program))
        url, base, locale = (_string(program, key) for key in ("url", "baseUrl", "defaultLocale"))
        translations = home / f"{site}i18n"
        locales = [each.name for each in translations.listing(recursive=False) if each.name != locale]
        translated = [each for code in locales for each in _translated(contents, site, code)]
        # Pages that are programs, and the lists that the plugins make.
        programs = (
            without_ending(file.relative_to(home / f"{site}src/pages"), (".js", ".jsx", ".tsx"))
            for file in (home / f"{site}src/pages").walk()
        )
        routes = {re.sub(r"/?\bindex$", "", each) for each in programs} | {
            each.route for each in contents if each.plugin == "blog"
        }
        return cls(
            folders=tuple(each.folder for each in (*contents, *translated)),
            base_urls=(url.rstrip("/") + base,),
            language=None if translated else locale or None,
            generated="|".join([*map(re.escape, sorted(routes)), r"(?:.*/)?(?:category|tags)(?:/.*)?"]),
            contents=(*contents, *translated),
            site=site,
            has_last_slash=bool(re.search(r"trailingSlash:\s*true", program)),
        )

    def select(self, paths: Sequence[str]) -> list[str]:
        """A name that starts with an underscore is a part of other pages."""
        return [path for path in super().select(paths) if not re.search("/(_|node_modules/)", f"/{self.inside(path)}")]

    def syntax_of(self, path: str) -> Syntax:
        return self.syntax

    def addresses(self, path: str, note: Note) -> list[str]:
        content, inside = self._content(path), without_ending(self.inside(path))
        slug, stem, folder = note.first("slug"), stem_of(path), folder_of(inside)
        if content.plugin == "docs":
            is_index = stem.lower() in ("index", "readme", folder.rpartition("/")[2].lower())
            last = slug or ("" if is_index else note.first("id") or _NUMBER.sub("", stem))
            page = (joined(_NUMBER.sub("", folder), last) or "") + "/" * (not last or last.endswith("/"))
        else:
            page = folder if stem == "index" else inside
            post = _POST.fullmatch(page) if content.plugin == "blog" else None
            page = slug or (post.expand(r"\2/\3/\4/\1\5") if post else page)
        return [re.sub("/+", "/", f"/{content.route}/{page}{'/' * self.has_last_slash}")]

    def find_file(self, directory: Directory, source: Entry, path: str) -> Entry | None:
        """From the page's folder, and unless the path starts with a dot, from its content's folder and the site's."""
        roots = [] if path.startswith(("./", "../")) else [self._content(source.path).folder, self.site]
        folders = roots if path.startswith(("/", "@site/")) else [folder_of(source.path), *roots]
        files = (directory.file(joined(folder, path.removeprefix("@site").lstrip("/"))) for folder in folders)
        return next(filter(None, files), None) if path.endswith(MARKDOWN) else None

    def _content(self, path: str) -> _Content:
        return self.contents[self.folders.index(path.removesuffix(self.inside(path)))]


def _string(program: str, key: str) -> str:
    found = re.search(rf"""\b{key}\s*[:=]\s*['"]([^'"]*)""", program)
    return found[1] if found else ""


def _options(program: str, start: int) -> dict[str, str]:
    """The plain strings of the object that opens just before `start`."""
    options, depth = {}, 1
    for token in _TOKEN.finditer(program, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            break
        if depth == 1 and token[1]:
            options[token[1]] = token[3]
    return options


def _contents(home: Location, site: str, program: str) -> Iterator[_Content]:
    plugins = {(plugin, ""): dict[str, str]() for plugin in ("docs", "blog")}
    for found in _PLUGIN.finditer(program):
        options = _options(program, found.end())
        plugins.setdefault((found[1] or found[2], options.get("id", "")), {}).update(options)
    for (plugin, instance), options in plugins.items():
        route, versions = options.get("routeBasePath", plugin).strip("/"), []
        if plugin == "docs" and not instance and (home / f"{site}versions.json").exists():
            versions = re.findall(r'"([^"]+)"', config.config_text(home / f"{site}versions.json"))
        latest = options.get("lastVersion") or next(iter(versions), "current")
        for version in ("current", *versions):
            path = options.get("path", plugin) if version == "current" else f"versioned_docs/version-{version}"
            own = "" if version == latest else "/next" if version == "current" else f"/{version}"
            yield _Content(config.folder(path, site), route + own, plugin)
    yield _Content(f"{site}src/pages/", "", "pages")


def _translated(contents: list[_Content], site: str, locale: str) -> Iterator[_Content]:
    for folder, route, plugin in contents:
        version = folder.partition("versioned_docs/")[2] or "current/"
        below = f"{site}i18n/{locale}/docusaurus-plugin-content-{plugin}/{version * (plugin == 'docs')}"
        yield _Content(below, f"{locale}/{route}", plugin)
