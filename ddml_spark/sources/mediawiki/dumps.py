"""Which files are dumps, and how several of them make one reading."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.dumps.export_xml import revision_id
from ddml_spark.sources.mediawiki import languages
from ddml_spark.sources.mediawiki.cirrus import cirrus_splits
from ddml_spark.sources.mediawiki.files import DumpFile
from ddml_spark.sources.mediawiki.site import Site, language_prefix
from ddml_spark.sources.mediawiki.sql_dump import sql_splits
from ddml_spark.sources.mediawiki.sql_tables import COLUMNS
from ddml_spark.sources.mediawiki.xml_dump import page_runs, xml_splits
from ddml_spark.sources.mediawiki.xml_pages import PageReader
from ddml_spark.sources.part import Reading, Split

_BEGINNINGS = {
    "xml": re.compile(rb"\s*(?:(?:<\?[^>]*>|<!--.*?-->|<!DOCTYPE[^>]*>)\s*){0,8}+<mediawiki[\s>]", re.DOTALL),
    "sql": re.compile(
        rb"\s*(?=--|/\*|[A-Za-z]+ )(?:.{0,200}-- (?:MySQL|MariaDB|phpMyAdmin SQL) [Dd]ump"
        rb"|.*\b(?i:CREATE TABLE|INSERT INTO) [^(]{1,100}\([^;]{0,2000}?"
        rb"\b(?:page_id|lt_id|pp_page|(?:rd|pl|cl)_from)\b)",
        re.DOTALL,
    ),
    "cirrus": re.compile(rb'\s*\{\s*"index"\s*:\s*\{|\s*\{[^\n]*"outgoing_link"\s*:'),
    "index": re.compile(rb"\d+:\d+:"),
}
# Where a file is named as Wikimedia names a dump, failing to read it is an error and no reason to pass it over.
_DUMP_NAME = re.compile(
    r"(\.xml(-p.*)?|\.sql|cirrussearch.*|-\d{8}-\d+\.json)\.(bz2|gz|xz|7z|zip|zst)(\.part)?$"
    rf"|-pages-.*\.xml$|(cirrussearch.*|_(content|general)-\d{{8}}-\d+)\.json$|\b({'|'.join(COLUMNS)})\.sql$"
)
_OTHER_XML = re.compile(rb"(?!(?is:.{0,400}<(?:html|!doctype html|error)\b))\s*<")  # a sitemap, but no error page
_STATED_LANGUAGE = re.compile(rb'"language"\s*:\s*"([a-z-]+)"')


class Revision(NamedTuple):
    title: str  # the page's name in the corpus
    wikitext: str
    id: int  # as the wiki numbers its revisions, or 0 if the dump does not say


class _Found(NamedTuple):
    format: str | None
    dump: DumpFile
    head: bytes


def is_dump(location: Location) -> bool:
    """By its content, or by its name where the content is broken."""
    named_so = bool(_DUMP_NAME.search(location.name))
    try:
        found = _identify(location, allow_truncated=True)
    except DdmlError:
        return named_so or ".xml" in location.name or ".json" in location.name
    is_other_xml = ".xml" in location.name and _OTHER_XML.match(found.head)
    return found.format in ("xml", "sql", "cirrus") or (named_so and not is_other_xml)


def read_dumps(engine: Engine, files: Sequence[Location], settings: Settings) -> Reading:
    if not settings.wiki.allow_truncated and (unfinished := [each for each in files if each.name.endswith(".part")]):
        raise DdmlError(f"{unfinished[0]} is an unfinished download. Run `ddml fetch` again to finish it.")
    found = [_identify(location, settings.wiki.allow_truncated) for location in files]
    _refuse_unreadable(found)
    xml, sql, cirrus = ([each for each in found if each.format == name] for name in ("xml", "sql", "cirrus"))
    (sites, shared), split_bytes = _sites(found, settings), settings.ingest.split_bytes

    splits: list[Split] = []
    for each in xml:
        splits += xml_splits(each.dump, each.head, sites[each.dump], split_bytes)
    for each in cirrus:
        splits += cirrus_splits(each.dump, shared, split_bytes)
    if sql:
        splits += sql_splits(engine, {each.dump: each.head for each in sql}, shared, alone=not xml and not cirrus)

    wikis = sorted({site.name for site in sites.values() if site.name})
    if len(wikis) > 1:
        note(f"The dumps come from several wikis ({', '.join(wikis)}). Pages that share a name become one.")
    facts: dict[str, object] = {"wiki": shared.name, "page_url": shared.page_url} if len(wikis) <= 1 else {}
    facts |= {"site": shared.facts()}
    if shared.language and all(site.language == shared.language for site in sites.values()):
        facts["language"] = languages.primary_code(shared.language)
    return Reading(splits, {key: value for key, value in facts.items() if value})


def read_revisions(
    engine: Engine, files: Sequence[Location], titles: Collection[str], settings: Settings
) -> Iterator[Revision]:
    """The latest revision of each title that the XML dumps among the files hold, in the order of the titles' names."""
    found = [_identify(location, settings.wiki.allow_truncated) for location in files]
    _refuse_unreadable(found)
    sites, _ = _sites(found, settings)
    spans = [(dump, site, span) for dump, site in sites.items() for span in dump.spans(settings.ingest.split_bytes)]
    search = partial(_find_titles, pa.array(list(titles), pa.large_string()))
    rows = [row for some in engine.map(search, spans, "Reading pages") for row in some]
    latest = {row["name"]: row for row in sorted(rows, key=lambda row: (row["name"], row["revision"]))}
    for name, row in latest.items():
        yield Revision(name, row["wikitext"], revision_id(row["revision"]))


def _find_titles(titles: pa.Array, task: tuple[DumpFile, Site, range]) -> list[dict]:
    dump, site, span = task
    reader = PageReader(dump, site)
    return [row for pages in page_runs(dump, span) for row in reader.sources(pages, titles).to_pylist()]


def _sites(found: Sequence[_Found], settings: Settings) -> tuple[dict[DumpFile, Site], Site]:
    """The site of each XML dump, and the first that is described. Other dumps name no namespaces, and borrow those."""
    described = {each.dump: _site_of(each) for each in found if each.format == "xml"}
    shared = next(filter(None, described.values()), Site())
    if not shared.language:
        shared = replace(shared, language=next(filter(None, map(_language_of, found)), None))
    sites = {
        dump: replace(site, language=site.language or shared.language) if site else shared
        for dump, site in described.items()
    }
    return {dump: site.read_as(settings) for dump, site in sites.items()}, shared.read_as(settings)


def _language_of(found: _Found) -> str | None:
    """CirrusSearch states it for each page, and Wikimedia's files start with the name of their wiki."""
    stated = _STATED_LANGUAGE.search(found.head) if found.format == "cirrus" else None
    return stated[1].decode() if stated else language_prefix(found.dump.location.name)


def _identify(location: Location, allow_truncated: bool) -> _Found:
    dump, head = DumpFile.open(location, allow_truncated)
    return _Found(next((name for name, start in _BEGINNINGS.items() if start.match(head)), None), dump, head)


def _refuse_unreadable(found: Sequence[_Found]) -> None:
    for kind, dump, head in found:
        if head.startswith((b"7z\xbc\xaf", b"PK\x03\x04", b"\x28\xb5\x2f\xfd")):
            raise DdmlError(f"{dump.location} is packed as 7z, zip or zstd. Unpack it, or use the bz2 or gz dump.")
        if kind is None:
            content = f"starts with {head[:60].decode(errors='replace')!r}" if head else "is empty"
            raise DdmlError(f"{dump.location} is no MediaWiki dump: it {content}. Download or export it again.")
    if all(each.format == "index" for each in found):
        raise DdmlError(
            f"{found[0].dump.location} is the index of a multistream dump, and holds no pages. "
            "Name the dump itself, which needs no index."
        )


def _site_of(found: _Found) -> Site | None:
    try:
        return Site.described_by(found.head)
    except (ParseError, ValueError) as error:
        raise found.dump.damaged(f"its <siteinfo> is broken ({error})") from None
