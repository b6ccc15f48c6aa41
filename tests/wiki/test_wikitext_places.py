"""Spans of prose and labels of links, against the source that they came from."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wiki_samples import MARKS, export, page, spans_of

from ddml_spark.sources.mediawiki import parse_article, parse_articles
from ddml_spark.sources.mediawiki.site import Site
from ddml_spark.store.corpus import Corpus


def prose_of(wikitext):
    return [words for words, _ in spans_of(wikitext)]


def labels_of(wikitext, language="en"):
    article = parse_article(wikitext, Site(language=language).facts())
    text = article.text.encode()
    rows = article.links.to_pylist()
    return [(text[row["start"] : row["stop"]].decode() if row["start"] >= 0 else None, row["in_prose"]) for row in rows]


@pytest.mark.parametrize(
    ("wikitext", "spans"),
    [
        ("O'Neil & AT&T: wow! a_b = c", ["O'Neil & AT&T: wow! a_b = c"]),
        ("a [[bee]]s b ''c'' d&nbsp;e<!-- x -->f", ["a ", " b ", "c", " d", "e", "f"]),
        ("== Head ==\n* item\n: more\n code\ntext", ["item", "more", "text"]),
        ("a{{box|in [[it]]\n|x=y}}b<ref>note</ref>c", ["a", "b", "c"]),
        ("[[File:x.jpg|thumb|A caption]]a [//x.example site] [mailto:b@x.example Bo]", ["a ", " "]),
        ("<code>x</code>a<nowiki>y & z</nowiki>b<h2>z</h2>c<tabber>t</tabber>d<math>m</math>", ["a", "b", "c", "d"]),
        ('{| class="x"\n|+ Caption\n! Head\n|-\n| a=b | one || two\n|}', [" Head", " one", " two"]),
        ("see http://x.example/a then -{zh-hans:甲}- b", ["see ", " then ", " b"]),
        ("he [the king] said", ["he ", " said"]),
        ("{{unclosed\n\nstill prose", ["unclosed", "still prose"]),
    ],
)
def test_prose_is_where_a_link_could_be_written(wikitext, spans):
    assert prose_of(wikitext) == spans


def test_blocks_end_lines_and_soft_breaks_do_not():
    wikitext = "== H ==\n{{Main|X}}\none\ntwo\n\nthree\n* a\n* b\nc<br>d\n{|\n|e||f\n|}\n[[File:x.jpg|A cat]]\ng"
    assert parse_article(wikitext).text == "H\none two\nthree\na\nb\nc\nd\ne\nf\nA cat\ng"


@pytest.mark.parametrize(
    ("wikitext", "language", "labels"),
    [
        ("[[bee]]s, [[a| ''b'' ]]. [[c]]<nowiki/>d [[e]]F", "en", [(each, True) for each in ("bees", "b", "c", "e")]),
        ("[[кот]]ами, [[a]]b", "ru", [("котами", True), ("ab", True)]),
        ("[[猫]]和[[a]]b", "zh", [("猫", True), ("a", True)]),
        ("==[[a]]==\n[[File:x.jpg|[[b]]]] <code>[[c]]</code>", "en", [("a", False), ("b", False), ("c", False)]),
        ("{{box|[[a]]}}<ref>[[b]]</ref>{{Main|c}}[[d| ]]", "en", [(None, False)] * 4),
        ("[[Located in::Peru]] [[a|b [[c]] d]]", "en", [("Peru", True), (None, False), ("c", False)]),
    ],
)
def test_a_label_is_what_the_wiki_underlines(wikitext, language, labels):
    assert labels_of(wikitext, language) == labels


WORDS = st.text("aéж猫ש😀\u0301", min_size=1, max_size=4).map("P{}".format)
# Each form with what its word is: prose, a label in prose, or neither.
FORMS = {
    "prose": ["%s", "''%s''", "\n* %s\n", "<div a='b'>%s</div>", "\n{|\n|a=b|%s\n|}\n", "\n\n%s", "&eacute;%s", "\n%s"],
    "label": ["[[%s]]", "[[Ж|%s]]", "\n# [[a\u00a0b|''%s'']]\n"],
    "other": ["{{t|\n%s}}", "<ref>%s</ref>", "<!--\n%s-->", "\n==%s==\n", "\n %s\n", "<pre>\n%s</pre>", "[//a %s]"],
}
PIECES = st.tuples(st.sampled_from([(kind, form) for kind in FORMS for form in FORMS[kind]]), WORDS)


@settings(max_examples=150)
@given(st.lists(PIECES, max_size=8), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_generated_wikitext_gives_back_its_prose_and_labels_at_their_places(pieces, line_end, mark):
    wikitext = "".join(f".{form % word}" for (_, form), word in pieces).replace("\n", line_end)
    assert " ".join(prose_of(mark + wikitext)).replace(".", " ").split() == [w for (k, _), w in pieces if k == "prose"]
    assert labels_of(wikitext) == [(word, True) for (kind, _), word in pieces if kind == "label"]
    lines = wikitext.split("\n")
    rows = parse_article(mark + wikitext).links.to_pylist()
    assert len({(row["line"], row["column"]) for row in rows}) == len(rows)
    assert all(lines[row["line"] - 1].startswith("[[", row["column"] - 1) for row in rows)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(MARKS), max_size=30).map("".join))
def test_in_any_markup_each_span_is_the_source_at_its_place(wikitext):
    article = parse_article(wikitext)
    labels = [(row["start"], row["stop"]) for row in article.links.to_pylist() if row["start"] >= 0]
    bounds = [
        edge for each in sorted([*labels, *zip(article.prose.start, article.prose.stop, strict=True)]) for edge in each
    ]
    assert bounds == sorted(bounds)
    assert max(bounds, default=0) <= len(article.text.encode())
    assert not any(set(words) & set("[]{}|<\r\n") for words, _ in spans_of(wikitext))


@given(st.lists(st.lists(st.sampled_from([*MARKS, "[[Category:C]]", "[[/Sub]]"]), max_size=9).map("".join), max_size=5))
def test_articles_parsed_together_are_as_each_alone(wikitexts):
    def facts(article):
        return article.text, [each.tolist() for each in article.prose], article.links.to_pylist(), article.categories

    titles = [f"T{number}" for number in range(len(wikitexts))]
    alone = [facts(parse_article(wikitext, None, title)) for wikitext, title in zip(wikitexts, titles, strict=True)]
    assert list(map(facts, parse_articles(wikitexts, None, titles))) == alone


def test_a_corpus_keeps_the_places_and_reads_a_draft_as_it_read_its_pages(attempt):
    wikitext = "Erst &amp; dann\n[[Kategorie:Tiere]] Zwei [[Bär]]chen, [[Nichts]]."
    _, out = attempt({"w.xml": export(page("A", wikitext), page("Bär"))})
    corpus = Corpus.open(str(out))
    draft = parse_article(wikitext, corpus.manifest["site"])
    assert (corpus.language, draft.categories, draft.text) == ("de", ["Tiere"], corpus.text(0)[0].as_py())
    assert [each.tolist() for each in corpus.prose(0)[1:]] == [each.tolist() for each in draft.prose[1:]]
    links = corpus.link_places(0)
    assert (links.target.tolist(), links.line.tolist(), links.column.tolist()) == ([1, -1], [2, 2], [26, 39])
    assert draft.text.encode()[links.start[0] : links.stop[0]].decode() == "Bärchen"
