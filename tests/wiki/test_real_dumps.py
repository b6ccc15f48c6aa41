"""Real dumps, against mwparserfromhell and the standard library's XML parser."""

import bz2
import html
import io
import lzma
import re
from contextlib import suppress
from functools import cache
from statistics import fmean
from xml.etree import ElementTree

import mwparserfromhell
import pytest
from wiki_samples import spans_of

from ddml_spark.config import load_settings
from ddml_spark.engine.location import Location
from ddml_spark.sources.mediawiki import read_dumps
from ddml_spark.sources.mediawiki.files import DumpFile
from ddml_spark.sources.mediawiki.site import Site

COMPARED = [
    "smallwiki-latest-pages-articles.xml",
    "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2",
    "zhwiki-test-pages.xml",
    "bgwiki-shortened.xml.bz2",
    "enwiki-20090902-pages-articles-sample.xml",
    "truncated/elwiki-truncated-100k.xml.xz",
    "truncated/jawiki-truncated-100k.xml.xz",
]
REFUSED = {
    "itwiki-categories.xml.gz": "other namespaces",
    "pages-articles-p2566p2583.multistream-index.xml.bz2": "index of a multistream dump",
    "mwbzutils-sample-stubs.xml.gz": "stub dump",
    "elwiki-truncated-100k.xml.xz": "cut off",
    "jawiki-truncated-100k.xml.xz": "cut off",
    "wp2txt-en-a.xml.bz2": "cut off",
    "wp2txt-en-b.xml.bz2": "cut off",
    "aawiki-20260101": "without `page` and `linktarget`",
    "dewiki-20240901-excerpt": "cut off",
}
HATNOTES = ("main", "main article", "see also", "κύριο", "δείτε επίσης", "主条目", "参见")
PROSE_TAGS = (
    "b i u em strong big font small span p div center blockquote poem ul ol li dd dt table tr td th onlyinclude"
)
OTHER_WIKI = re.compile(r"(?:[a-z]{1,3}|[a-z]+-[a-z-]+|simple|wik[a-z]+|commons|species|meta|arxiv) ?:")


def elements(path, budget):
    """Those in the first bytes of XML."""
    opener = {".bz2": bz2.open, ".xz": lzma.open}.get(path.suffix, open)
    with opener(path, "rb") as file, suppress(ElementTree.ParseError):
        for _, element in ElementTree.iterparse(io.BytesIO(file.read(budget))):
            element.tag = element.tag.partition("}")[2]
            yield element


def targets(wikitext):
    code = mwparserfromhell.parse(wikitext, skip_style_tags=True)
    # It leaves the insides of these tags unread, though a reader can click their links.
    unread = [str(tag.contents) for tag in code.ifilter_tags() if str(tag.tag) in ("gallery", "imagemap")]
    titles = [re.sub("<!--.*?-->", "", str(link.title)) for link in code.ifilter_wikilinks()]
    hatnotes = [each for each in code.ifilter_templates() if each.name.strip().lower().replace("_", " ") in HATNOTES]
    fields = [field for each in hatnotes for field in each.params if field.name.strip().isdecimal()]
    titles += [f":{field.value}" for field in fields if "[" not in field]
    return titles + [title for inside in unread for title in targets(inside)]


def reference(path, budget):
    names, links, members = set(), set(), set()
    prefixes = {"image": 6, "file": 6, "category": 14, "user": 2, "template": 10, "help": 12, "special": -1}
    prefixes |= {"分类": 14, "分類": 14, "カテゴリ": 14, "画像": 6, "文件": 6, "εικόνα": 6}
    for element in elements(path, budget):
        if element.tag == "namespace" and element.text:
            prefixes[element.text.lower()] = int(element.get("key"))
        if element.tag != "page" or element.findtext("ns", "0") != "0" or element.find("redirect") is not None:
            continue
        names.add(name := element.findtext("title"))
        for written in targets(element.findtext("revision/text")):
            title = " ".join(html.unescape(written).replace("_", " ").replace("\u200e", "").partition("#")[0].split())
            prefix, colon, rest = (part.strip() for part in title.lstrip(": ").partition(":"))
            namespace, bare = (
                (prefixes[prefix.lower()], rest) if colon and prefix.lower() in prefixes else (0, title.lstrip(": "))
            )
            if bare and "{" not in bare and not (namespace == 0 and OTHER_WIKI.match(bare)):
                found = links if namespace == 0 else members if namespace == 14 and title[0] != ":" else set()
                found.add((name, bare[0].upper() + bare[1:]))
    return names, links, members


def agreement(engine, path, budget):
    """For links and for memberships: how many both find, and how many either finds."""
    names, *expected = reference(path, budget)
    reading = read_dumps(engine, [Location.of(path)], load_settings({"wiki": {"allow_truncated": True}}))
    parts = [part for split in reading.splits for part in split() if part.pages]
    assert names <= {name for part in parts for name in part.pages["name"].to_pylist()}
    for table, theirs in zip(("links", "categories"), expected, strict=True):
        rows = (tuple(row.values())[:2] for part in parts for row in getattr(part, table).to_pylist())
        ours = {row for row in rows if row[0] in names}
        yield len(ours & theirs), len(ours | theirs)


@pytest.mark.parametrize("name", COMPARED)
def test_links_and_categories_agree_with_mwparserfromhell(engine, shared_data, name):
    for both, either in agreement(engine, shared_data / "mediawiki-xml" / name, budget=2_000_000):
        assert both >= 0.99 * either > 0


def in_prose(path, budget):
    """Writes a link into each span. For each page, the share of those that are links in running text."""
    for element in elements(path, budget):
        if element.tag == "page" and element.findtext("ns", "0") == "0" and element.find("redirect") is None:
            wikitext, linked, done = element.findtext("revision/text"), "", 0
            spans = [(words, at) for words, at in spans_of(wikitext, site_of(path)) if any(map(str.isalpha, words))]
            for words, at in spans:
                letter = at + next(i for i, each in enumerate(words) if each.isalpha())
                linked, done = f"{linked}{wikitext[done:letter]}[[PLACED]]", letter
            if spans:
                yield placed(mwparserfromhell.parse(linked + wikitext[done:])) / len(spans)


@cache
def site_of(path):
    return Site.described_by(DumpFile.open(Location.of(path), allow_truncated=True)[1]).facts()


def placed(code):
    tags = [tag for tag in code.ifilter_tags(recursive=False) if str(tag.tag).lower() in PROSE_TAGS.split()]
    own = sum(link.title == "PLACED" for link in code.ifilter_wikilinks(recursive=False))
    return own + sum(placed(tag.contents) for tag in tags)


@pytest.mark.parametrize("name", COMPARED)
def test_spans_are_running_prose_to_mwparserfromhell(shared_data, name):
    """By page, since it cannot read the cells of a `{|` table that are written as `<td>`."""
    assert fmean(in_prose(shared_data / "mediawiki-xml" / name, budget=500_000)) >= 0.99


def test_every_dump_is_read_or_refused_for_its_own_reason(ddml, shared_data, tmp_path):
    xml = sorted(path for path in (shared_data / "mediawiki-xml").rglob("*") if path.is_file())
    for source in [*xml, *(shared_data / "mediawiki-sql").iterdir()]:
        result = ddml("ingest", source, "--out", tmp_path / source.name)
        assert result.exit_code == (source.name in REFUSED), result.stderr
        if result.exit_code:
            assert source.name in result.stderr
            assert REFUSED[source.name] in result.stderr
