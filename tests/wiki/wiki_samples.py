"""Small dumps written here, and a corpus as plain Python values."""

from dataclasses import dataclass
from itertools import accumulate
from xml.sax.saxutils import escape, quoteattr

import pyarrow as pa

from ddml_spark.kernels.wikitext.parse import parse_wikitext
from ddml_spark.sources.mediawiki import parse_article
from ddml_spark.sources.mediawiki.site import Site
from ddml_spark.store.corpus import Corpus

GERMAN = {1: "Diskussion", 2: "Benutzer", 6: "Datei", 10: "Vorlage", 14: "Kategorie", 118: "Entwurf"}
DIALECT = Site(names=Site().names | GERMAN).dialect()
_TOKENS = """
    [[ ]] [ ] {{ }} {{{ {| |} |- |+ | || ! <ref> </ref> <nowiki> </nowiki> <gallery> </gallery> <pre> <br> <code>
    </code> <x> </x> <!-- --> < > &# ; & &lt; -{ }- :: [[a| [[File:a| [[Category: {{Main| {{!}} en: http:// __A
"""
MARKS = [*_TOKENS.split(), *"\n\r :'=_%#*/aɐ猫", "\n|", "[//a "]


def spans_of(wikitext, site=None):
    """Each span of prose and its position in the source, which must hold it at its line and column."""
    article, source = parse_article(wikitext, site), wikitext.removeprefix("\ufeff")
    text, line_starts = article.text.encode(), [0, *accumulate(len(line) + 1 for line in source.split("\n"))]
    spans = []
    for start, stop, line, column in zip(*(each.tolist() for each in article.prose[1:]), strict=True):
        words, at = text[start:stop].decode(), line_starts[line - 1] + column - 1
        assert words
        assert source[at : min(at + len(words), line_starts[line] - 1)] == words
        spans.append((words, at))
    return spans


def parsed(wikitext):
    """The text, and each link as (namespace, title)."""
    text, _, links, _ = parse_wikitext(pa.array([wikitext]), DIALECT)
    return text[0].as_py(), list(zip(links.namespace.tolist(), links.title.to_pylist(), strict=True))


def revision(text, number=1, year=2020, model="wikitext"):
    return (
        f"<revision><id>{number}</id><timestamp>{year}-01-01T00:00:00Z</timestamp>"
        f"<contributor><username>U</username><id>999999</id></contributor><comment>[[Summary]]</comment>"
        f'<model>{model}</model><text xml:space="preserve">{escape(text)}</text></revision>'
    )


def page(title, text="", ns=0, redirect=None, revisions=None):
    namespace = "" if ns is None else f"<ns>{ns}</ns>"
    mark = "" if redirect is None else f"<redirect title={quoteattr(redirect)} />" if redirect else "<redirect />"
    return (
        f"  <page>\n<title>{escape(title)}</title>{namespace}<id>7</id>{mark}{revisions or revision(text)}\n</page>\n"
    )


def export(*pages, case="first-letter", language="de"):
    names = "".join(f'<namespace key="{key}" case="{case}">{name}</namespace>' for key, name in GERMAN.items())
    return (
        f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="{language}">\n'
        f"<siteinfo><dbname>testwiki</dbname><base>https://wiki.example/wiki/Start</base><case>{case}</case>"
        f'<namespaces><namespace key="0" case="{case}" />{names}</namespaces></siteinfo>\n'
        f"{''.join(pages)}</mediawiki>\n"
    ).encode()


@dataclass
class Contents:
    text: dict
    links: set
    categories: set
    aliases: dict
    dropped: dict
    no_targets: set

    @classmethod
    def of(cls, folder):
        corpus = Corpus.open(str(folder))
        names = corpus.names().to_pylist()
        blocks = range(corpus.n_blocks)
        text = [each for block in blocks for each in corpus.text(block).to_pylist()] if corpus.has_text else None
        rows = {table: corpus.table(table).to_pylist() for table in ("edges", "categories", "aliases")}
        return cls(
            dict(zip(names, text or [""] * len(names), strict=True)),
            {(names[row["src"]], names[row["dst"]]) for row in rows["edges"]},
            {(names[row["id"]], row["category"]) for row in rows["categories"]},
            {row["alias"]: names[row["id"]] for row in rows["aliases"]},
            corpus.manifest["dropped"],
            {name for name, is_target in zip(names, corpus.is_target(), strict=True) if not is_target},
        )
