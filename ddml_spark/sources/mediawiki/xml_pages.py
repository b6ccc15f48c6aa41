"""A run of whole <page> elements as tables of pages, links, redirects and categories."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.dumps.export_xml import find_pages, read_field
from ddml_spark.kernels.scanning import ABSENT, byte_array
from ddml_spark.kernels.wikitext.dialect import DISAMBIGUATION, HIDDEN_CATEGORY
from ddml_spark.kernels.wikitext.parse import Links
from ddml_spark.kernels.wikitext.titles import CATEGORY, MAIN, MAX_TITLE_BYTES, split_titles
from ddml_spark.sources.mediawiki import languages, reasons
from ddml_spark.sources.mediawiki.articles import ArticleReader, is_membership, sources_of
from ddml_spark.sources.mediawiki.files import DumpFile
from ddml_spark.sources.mediawiki.site import Site, hidden_categories
from ddml_spark.sources.part import Part

# Old schemas do not name a redirect's target, or do not mark redirects at all.
_UNMARKED_REDIRECT = r"^\s*(?i:%s)\s*:?\s*\[\[[^\]\n]+\]\]"
_REDIRECT_TARGET = r"^[^\[]*\[\[(?P<target>[^\]|\n]+)"
_LONGEST_TITLE = 8 * MAX_TITLE_BYTES  # escaped, and with its prefix; each link to a subpage repeats it


class _Pages(NamedTuple):
    records: np.ndarray
    namespace: np.ndarray
    title: pa.Array  # without the prefix
    name: pa.Array

    def take(self, chosen: np.ndarray) -> _Pages:
        return _Pages(self.records[chosen], self.namespace[chosen], self.title.filter(chosen), self.name.filter(chosen))


class PageReader:
    def __init__(self, dump: DumpFile, site: Site) -> None:
        self.dump, self.site, self.articles = dump, site, ArticleReader(site)
        self.rules = self.articles.dialect.titles
        self.redirect = _UNMARKED_REDIRECT % "|".join(map(re.escape, languages.words_of_any_language("redirect")))

    def read(self, content: bytes) -> Part:
        xml, part = byte_array(content), Part(closed=True)
        pages = self._wanted(self._find(content), part.dropped)
        wikitext = self._field(xml, pages.records, "text")
        is_redirect = pages.records["is_redirect"] | np.asarray(pc.match_substring_regex(wikitext, self.redirect))
        is_chosen = self.site.has_chosen(pages.namespace)
        redirects, articles = is_chosen & is_redirect, is_chosen & ~is_redirect
        part.redirects = self._redirects(xml, pages.take(redirects), wikitext.filter(redirects), part.dropped)

        parsed = self.articles.parse(wikitext)
        text, prose, links, properties = parsed.text, parsed.prose, parsed.links, self.articles.properties(parsed)
        columns = {"name": pages.name, "text": text, "title": pages.title, "revision": pages.records["revision"]}
        columns |= {"prose": prose.to_arrow(), "is_target": properties & DISAMBIGUATION == 0}
        part.pages = pa.table(columns).filter(articles)
        joins, is_category = is_membership(links), pages.namespace == CATEGORY
        part.categories = _pairs(pages.name, links, joins & articles[links.page], ["name", "category"])
        part.subcategories = _pairs(pages.title, links, joins & is_category[links.page], ["category", "parent"])
        categories = pa.table({"category": pages.title.filter(is_category)})
        marked = categories.filter(properties[is_category] & HIDDEN_CATEGORY != 0)
        part.hidden_categories = pa.concat_tables([marked, hidden_categories(part.subcategories).cast(marked.schema)])
        part.links, part.fallbacks = self.articles.links(pages.name, links, ~joins & articles[links.page], part.dropped)
        if transliteration := self.articles.transliteration:
            part.categories, part.subcategories, part.category_pages = (
                table.append_column("key", transliteration.apply(table.columns[-1]))
                for table in (part.categories, part.subcategories, categories)
            )
        return part

    def sources(self, content: bytes, names: pa.Array) -> pa.Table:
        """name, wikitext and revision of each page that has one of the names."""
        pages = self._find(content)
        pages = pages.take(np.asarray(pc.is_in(pages.name, names)))
        wikitext = self._field(byte_array(content), pages.records, "text")
        return pa.table({"name": pages.name, "wikitext": wikitext, "revision": pages.records["revision"]})

    def _find(self, content: bytes) -> _Pages:
        if b"\0" in content:
            raise self.dump.damaged("it holds zero bytes, which XML cannot")
        xml = byte_array(content)
        records = find_pages(xml)
        names = self._field(xml, records, "title")
        if not records["is_whole"].all():
            name = names[int(records["is_whole"].argmin())].as_py()[:100]
            raise self.dump.damaged(f"the XML of the page {name!r} is broken" if name else "a page has no title")
        if (records["title_end"] - records["title_start"] > _LONGEST_TITLE).any():
            raise self.dump.damaged(f"a title is far longer than MediaWiki's {MAX_TITLE_BYTES} bytes")
        namespace, listed = records["namespace"], list(self.site.names)
        if (unstated := namespace == ABSENT).any():
            by_prefix, _ = split_titles(names.filter(unstated), self.rules)
            namespace[unstated] = np.where(np.isin(by_prefix, listed), by_prefix, MAIN)
        unprefixed = pc.replace_substring_regex(names, "^[^:]*:", "", max_replacements=1)
        titles = pc.if_else(namespace == MAIN, names, unprefixed)
        # A title may use another form of its prefix, such as the feminine of User, than the links to it get.
        names = pc.if_else(np.isin(namespace, listed), self.site.full_names(namespace, titles), names)
        return _Pages(records, namespace, titles, names)

    def _field(self, xml: np.ndarray, records: np.ndarray, field: str) -> pa.Array:
        strings = read_field(xml, records, field)
        try:
            strings.validate(full=True)
        except pa.ArrowInvalid:
            raise self.dump.damaged(f"a page's {field} is not UTF-8") from None
        return strings

    def _wanted(self, pages: _Pages, dropped: Counter[str]) -> _Pages:
        """The pages of the chosen namespaces and of the category tree, each in its latest revision."""
        ids = pages.name.dictionary_encode().indices.to_numpy()
        order = np.lexsort([pages.records["revision"], ids])
        is_latest = np.empty(len(ids), bool)
        is_latest[order] = np.diff(ids[order], append=-1) != 0
        is_chosen, is_wikitext = self.site.has_chosen(pages.namespace), pages.records["is_wikitext"]
        dropped += reasons.tally(
            {
                reasons.OTHER_NAMESPACE_PAGE: ~is_chosen,
                reasons.OLDER_REVISION: is_chosen & ~is_latest,
                reasons.NOT_WIKITEXT: is_chosen & is_latest & ~is_wikitext,
            }
        )
        return pages.take((is_chosen | (pages.namespace == CATEGORY)) & is_latest & is_wikitext)

    def _redirects(self, xml: np.ndarray, pages: _Pages, wikitext: pa.Array, dropped: Counter[str]) -> pa.Table:
        targets = self._field(xml, pages.records, "redirect")
        unnamed = pages.records["redirect_start"] == pages.records["redirect_end"]
        if unnamed.any():
            written = pc.struct_field(pc.extract_regex(wikitext, _REDIRECT_TARGET), "target")
            targets = pc.if_else(unnamed, written, targets)
        namespace, titles = split_titles(targets, self.rules)
        inside = self.site.has_chosen(namespace) & (pc.binary_length(titles).to_numpy() > 0)
        dropped += reasons.tally({reasons.REDIRECT_ELSEWHERE: ~inside})
        # One that leads nowhere still replaces an earlier revision of its page.
        targets = pc.if_else(inside, self.site.full_names(namespace, titles), "")
        return pa.table({"name": pages.name, "target": targets, "revision": pages.records["revision"]})


def _pairs(names: pa.Array, links: Links, chosen: np.ndarray, columns: list[str]) -> pa.Table:
    return pa.table([sources_of(names, links, chosen), links.title.filter(chosen)], columns)
