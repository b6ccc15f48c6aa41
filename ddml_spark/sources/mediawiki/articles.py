"""The links of parsed wikitext, under the names of the pages that they lead to."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.places import Prose
from ddml_spark.kernels.strings import as_strings, contiguous
from ddml_spark.kernels.wikitext.dialect import DISAMBIGUATION
from ddml_spark.kernels.wikitext.parse import Links, Parsed, parse_wikitext
from ddml_spark.kernels.wikitext.titles import CATEGORY, INVALID, OTHER_LANGUAGE, OTHER_WIKI, SPECIAL, split_titles
from ddml_spark.sources.mediawiki import languages, reasons
from ddml_spark.sources.mediawiki.site import Site

_PLACE_COLUMNS = ("start", "stop", "line", "column", "in_prose")
# Rare kinds of link return early, since for one page each call to Arrow costs more than parsing it.
_NO_FALLBACKS = pa.schema(dict.fromkeys(("name", "target"), pa.large_string())).empty_table()


class Article(NamedTuple):
    text: str
    prose: Prose  # of one page
    links: pa.Table  # dst, start, stop, line, column, in_prose: a row for each occurrence
    fallbacks: pa.Table  # name, target: where a link goes on to if its `dst` is no page and no redirect
    categories: list[str]


def parse_article(wikitext: str, site: Mapping[str, Any] | None = None, title: str = "") -> Article:
    """One text, read as the pages of a corpus were. `site` is that key of its manifest.

    >>> article = parse_article("== Life ==\\nMost [[bee]]s sting.")
    >>> article.text, article.links.to_pylist()
    ('Life\\nMost bees sting.', [{'dst': 'Bee', 'start': 10, 'stop': 14, 'line': 2, 'column': 6, 'in_prose': True}])
    """
    return parse_articles([wikitext], site, [title])[0]


def parse_articles(wikitexts: Sequence[str], site: Mapping[str, Any] | None, titles: Sequence[str]) -> list[Article]:
    """A short text alone takes several times as long as among others. Each gets the `fallbacks` of all."""
    reader, names = _reader_for(json.dumps(site)), as_strings(pa.array(titles))
    parsed = reader.parse(pa.array([each.removeprefix("\ufeff") for each in wikitexts], pa.large_string()))
    joins = is_membership(parsed.links)
    links, fallbacks = reader.links(names, parsed.links, ~joins, Counter())
    places, categories = links.drop_columns("src"), parsed.links.title.filter(joins).to_pylist()

    def runs(pages: np.ndarray) -> Iterator[slice]:
        return starmap(slice, pairwise(np.searchsorted(pages, np.arange(len(titles) + 1)).tolist()))

    own_links, own_categories = runs(contiguous(links["src"]).indices.to_numpy()), runs(parsed.links.page[joins])
    return [
        Article(text, parsed.prose.of_page(page), places[next(own_links)], fallbacks, categories[next(own_categories)])
        for page, text in enumerate(parsed.text.to_pylist())
    ]


@lru_cache(maxsize=4)
def _reader_for(site: str) -> ArticleReader:
    """Its tables take longer to build than an article takes to parse."""
    facts = json.loads(site)
    return ArticleReader(Site.from_facts(facts) if facts else Site())


def is_membership(links: Links) -> np.ndarray:
    return (links.namespace == CATEGORY) & ~links.leading_colon


def sources_of(names: pa.Array, links: Links, chosen: np.ndarray) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(links.page[chosen], names)


class ArticleReader:
    def __init__(self, site: Site) -> None:
        self.site, self.dialect = site, site.dialect()
        self.transliteration = languages.transliteration(site.language)

    def parse(self, wikitext: pa.Array) -> Parsed:
        parsed = parse_wikitext(wikitext, self.dialect)
        return parsed._replace(links=self._past_my_language(parsed.links))

    def properties(self, parsed: Parsed) -> np.ndarray:
        """The parser's, but a page in a category of disambiguation pages is one, too."""
        links, joins, found = parsed.links, is_membership(parsed.links), parsed.properties.copy()
        found[links.page[joins][self.site.disambiguates(links.title.filter(joins))]] |= DISAMBIGUATION
        return found

    def links(
        self, names: pa.Array, links: Links, chosen: np.ndarray, dropped: Counter[str]
    ) -> tuple[pa.Table, pa.Table]:
        """`Part.links` for those that stay in the chosen namespaces, and `Part.fallbacks` for their other readings."""
        inside = self.site.has_chosen(links.namespace)
        outside, chosen = links.namespace[chosen & ~inside], chosen & inside
        dropped += reasons.tally(
            {
                reasons.OTHER_NAMESPACE_LINK: outside > OTHER_LANGUAGE,
                reasons.OTHER_WIKI_LINK: np.isin(outside, [OTHER_LANGUAGE, OTHER_WIKI]),
                reasons.INVALID_LINK: outside == INVALID,
            }
        )
        sources = sources_of(names, links, chosen)
        targets = self.site.full_names(links.namespace[chosen], links.title.filter(chosen))
        targets, subpages = _with_subpages(sources, targets)
        fallbacks = pa.concat_tables([subpages, self._annotations(targets), self._other_scripts(targets, names)])
        places = {name: getattr(links, name)[chosen] for name in _PLACE_COLUMNS}
        return pa.table({"src": sources, "dst": targets, **places}), fallbacks

    def _past_my_language(self, links: Links) -> Links:
        """`[[Special:MyLanguage/X]]` leads to X, or to a translation of it."""
        leads_on = links.namespace == SPECIAL
        if not leads_on.any():
            return links
        names = (re.escape(word.replace("_", " ")) for word in languages.words(self.site.language, "my_language"))
        rest = pc.extract_regex(links.title.filter(leads_on), f"(?i)^(?:{'|'.join(names)})/(?P<title>.+)")
        leads_on[leads_on] = np.asarray(rest.is_valid())
        links.namespace[leads_on], titles = split_titles(rest.drop_null().field("title"), self.dialect.titles)
        links.leading_colon[leads_on] = True
        return links._replace(title=pc.replace_with_mask(links.title, leads_on, titles))

    def _annotations(self, targets: pa.Array) -> pa.Table:
        """`[[Located in::Peru]]` links to Peru under Semantic MediaWiki. Elsewhere `Std::map` may be a title."""
        written = targets.filter(pc.match_substring(targets, "::"))
        if not len(written):
            return _NO_FALLBACKS
        namespaces, titles = split_titles(pc.replace_substring_regex(written, "^.*::", ""), self.dialect.titles)
        return _fallbacks(written, self.site.full_names(namespaces, titles)).filter(self.site.has_chosen(namespaces))

    def _other_scripts(self, targets: pa.Array, names: pa.Array) -> pa.Table:
        """A link and a page that differ in script meet at their common spelling."""
        if not self.transliteration:
            return _NO_FALLBACKS
        written = pc.unique(targets)
        onward = _fallbacks(written, self.transliteration.apply(written))
        both = pa.concat_tables([onward, _fallbacks(self.transliteration.apply(names), names)])
        return both.filter(pc.not_equal(both["name"], both["target"]))


def _fallbacks(names: pa.Array, targets: pa.Array) -> pa.Table:
    return pa.table({"name": as_strings(names), "target": as_strings(targets)})


def _with_subpages(sources: pa.Array, targets: pa.Array) -> tuple[pa.Array, pa.Table]:
    """Dumps do not say whether `[[/Sub]]` and `[[../Other]]` are relative, so that falls back on the literal."""
    is_relative = pc.or_(pc.starts_with(targets, "/"), pc.starts_with(targets, "../"))
    written = targets.filter(is_relative)
    if not len(written):
        return targets, _NO_FALLBACKS
    pairs = zip(sources.filter(is_relative).to_pylist(), written.to_pylist(), strict=True)
    resolved = pa.array([posixpath.normpath(f"{source}/{target}") for source, target in pairs], targets.type)
    return pc.replace_with_mask(targets, is_relative, resolved), _fallbacks(resolved, written)
