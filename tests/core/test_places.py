import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark.kernels.places import lines_as_prose, pages_of
from ddml_spark.sources.part import Part
from ddml_spark.stages.ingest import derive_corpus
from tests.core.test_ingest import built, links_of, members_of, rows, texts_of

SOURCES = {"a": "sée [b] and [gone] or [c]", "b": "[a][b] twice [a]", "c": "plain"}
LINK_COLUMNS = "src dst start stop line column in_prose"


def note(name, source, **columns):
    """A one-line page in which `[x]` links to x."""
    text, prose, links = b"", [], []
    for piece in re.finditer(r"\[(\w+)\]|[^[]+", source):
        start, text = len(text), text + (piece[1] or piece[0]).encode()
        place = {"start": start, "stop": len(text), "line": 1, "column": piece.start() + 1}
        links.append((name, piece[1], *place.values(), True)) if piece[1] else prose.append(place)
    pages = pa.Table.from_pylist([{"name": name, "text": text.decode(), "prose": prose, **columns}])
    return Part(pages=pages, links=rows(LINK_COLUMNS, *links[::-1]), closed=True)


def quoted(corpus, read):
    """(page, words) for each span, and the target too for each link."""
    found, names = [], corpus.names().to_pylist()
    for block in range(corpus.n_blocks):
        places, texts = read(block), corpus.text(block).to_pylist()
        for at, page in enumerate(pages_of(places.offsets)):
            words = texts[page].encode()[places.start[at] : places.stop[at]].decode()
            target = [[*names, None][places.target[at]]] if hasattr(places, "target") else []
            found.append((names[corpus.ids(block)[page]], words, *target))
    return found


@pytest.mark.parametrize("one_split", [False, True])
def test_places_reach_their_pages_beside_plain_text(engine, one_split):
    parts = [note(name, source, file=f"{name}.md", is_target=name != "c") for name, source in SOURCES.items()]
    parts += [note("a", "a copy [c]", revision=3), Part(pages=rows("name text", ("d", "one\n\ntwo")))]
    parts[0].broken_links = rows("name target line column", ("a", "gone", 1, 13), ("a", "b", 1, 5))
    corpus = built(engine, parts[::-1], one_split, block_bytes=100, language="fr")
    assert corpus.n_blocks > 1
    assert (corpus.has_places, corpus.language, corpus.n_self_loops) == (True, "fr", 0)
    assert texts_of(corpus)["a"] == "sée b and gone or c\na copy c"
    prose = [("a", "sée "), ("a", " and "), ("a", " or "), ("b", " twice "), ("c", "plain"), ("d", "one"), ("d", "two")]
    assert quoted(corpus, corpus.prose) == prose
    links = [("a", "b", "b"), ("a", "gone", None), ("a", "c", "c"), ("b", "a", "a"), ("b", "b", "b"), ("b", "a", "a")]
    assert quoted(corpus, corpus.link_places) == links
    assert corpus.link_places(0).column[:3].tolist() == [5, 13, 23]
    assert corpus.is_target().tolist() == [True, True, False, True]
    assert corpus.table("files")["file"].to_pylist() == ["a.md", "b.md", "c.md"]
    assert corpus.table("broken_links").to_pylist() == [{"id": 0, "target": "gone", "line": 1, "column": 13}]


def test_a_hidden_link_reads_as_if_it_had_never_been_made(engine):
    weighted = Part(links=rows("src dst weight", ("a", "c", 2.0), ("c", "c", 5.0)))
    parts = [note(name, source, is_target=name != "c") for name, source in SOURCES.items()]
    corpus = built(engine, [*parts, weighted], language="fr")
    derived = derive_corpus(engine, corpus, engine.scratch(), hidden_links=(np.array([0, 1]), np.array([1, 0])))
    unlinked = {"a": "sée b and [gone] or [c]", "b": "a[b] twice a", "c": "plain"}
    expected = built(engine, [*(note(*each) for each in unlinked.items()), weighted])
    assert quoted(derived, derived.prose) == quoted(expected, expected.prose)
    assert quoted(derived, derived.link_places) == quoted(expected, expected.link_places)
    assert links_of(derived) == {("a", "c"): 3}
    assert (derived.language, derived.self_loops(0).tolist()) == ("fr", [0, 0, 5])
    assert derived.is_target().tolist() == [True, True, False]
    bare = derive_corpus(engine, corpus, engine.scratch(), keep_pages=np.array([0]), links=[])
    assert (quoted(bare, bare.prose), quoted(bare, bare.link_places)) == ([("a", "sée b and gone or c")], [])


@given(st.lists(st.text("aé\n", max_size=5), max_size=5))
def test_plain_text_has_a_span_for_each_line(texts):
    prose = lines_as_prose(pa.array(["x\n", *texts, "\ny"], pa.large_string())[1:-1])
    spans = zip(pages_of(prose.offsets), prose.line, prose.start, prose.stop, strict=True)
    lines = [(page, n + 1, line) for page, text in enumerate(texts) for n, line in enumerate(text.split("\n")) if line]
    assert [(page, n, texts[page].encode()[start:stop].decode()) for page, n, start, stop in spans] == lines


@pytest.mark.parametrize("one_split", [False, True])
@pytest.mark.parametrize("revisions", [(1, 2, 3), (3, 1, 2), (2, 3, 1)])
def test_the_latest_of_an_article_and_its_redirects_holds(engine, revisions, one_split):
    article, to_b, to_c = revisions
    others = rows("name text revision", *((name, "", 9) for name in "bcd"))
    parts = [
        Part(pages=rows("name text revision", ("a", "old", article)), links=rows("src dst", "ab"), closed=True),
        Part(redirects=rows("name target revision", ("a", "b", to_b)), closed=True),
        Part(redirects=rows("name target revision", ("a", "c", to_c)), closed=True),
        Part(pages=others, links=rows("src dst", "da"), closed=True),
    ]
    expected = {article: {("a", "b"), ("d", "a")}, to_b: {("d", "b")}, to_c: {("d", "c")}}[3]
    assert set(links_of(built(engine, parts, one_split))) == expected


@pytest.mark.parametrize("one_split", [False, True])
def test_a_fallback_serves_only_a_name_that_nothing_else_claims(engine, one_split):
    fallbacks = [("x", "gone"), ("x", "c"), ("x", "b"), ("x", "x"), ("y", "r"), ("z", "gone"), ("a", "b"), ("r", "a")]
    parts = [Part(fallbacks=rows("name target", each), closed=True) for each in fallbacks]
    redirects, links = rows("name target", "rc", ("out", "")), rows("src dst", "ax", "by", "cz", "ca", "ar")
    parts.append(Part(pages=rows("name", "a", "b", "c"), links=links, redirects=redirects, closed=True))
    corpus = built(engine, parts, one_split)
    assert set(links_of(corpus)) == {("a", "b"), ("b", "c"), ("c", "a"), ("a", "c")}
    assert corpus.table("aliases")["alias"].to_pylist() == ["r"]
    assert corpus.manifest["dropped"] == {"links to missing pages": 1}


def test_a_hidden_category_is_left_out_unless_it_is_chosen(engine):
    parts = [Part(categories=rows("name category", "ax", "bx", "by")), Part(hidden_categories=rows("category", "x"))]
    corpus = built(engine, parts)
    assert (members_of(corpus), corpus.manifest["dropped"]) == ({("b", "y")}, {"memberships of hidden categories": 2})
    assert members_of(built(engine, parts, categories=["x"])) == {("a", "x"), ("b", "x")}


def test_a_listed_node_does_not_shadow_a_redirect(engine):
    wiki = Part(
        pages=rows("name", "a", "b"), links=rows("src dst", "ar"), redirects=rows("name target", "rb"), closed=True
    )
    corpus = built(engine, [wiki, Part(pages=rows("name", "r", "z"))])
    assert (corpus.names().to_pylist(), set(links_of(corpus))) == (["a", "b", "z"], {("a", "b")})
