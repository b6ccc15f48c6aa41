from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark.config.ingest import IngestSettings
from ddml_spark.errors import DdmlError
from ddml_spark.sources.part import Part
from ddml_spark.stages.ingest import build_corpus, derive_corpus
from ddml_spark.stages.ingest.coalescing import coalesced
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

NAMES = st.sampled_from(["NaN", "null", "NA", "007", "7", "é", "猫", "a b", "A", "a"])
LINKS = st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=30)


def built(engine, parts, one_split=False, **settings):
    out = Draft.in_scratch(engine.scratch(), "corpus")
    splits = [lambda: parts] if one_split else [lambda part=part: [part] for part in parts]
    build_corpus(engine, splits, IngestSettings(**settings), out)
    return Corpus.open(out.seal().location)


def rows(columns, *values):
    return pa.Table.from_pylist([dict(zip(columns.split(), row, strict=True)) for row in values])


def links_of(corpus):
    names = dict(zip(*corpus.table("nodes").to_pydict().values(), strict=True))
    return {(names[row["src"]], names[row["dst"]]): row["weight"] for row in corpus.table("edges").to_pylist()}


def texts_of(corpus):
    texts = [text for block in range(corpus.n_blocks) for text in corpus.text(block).to_pylist()]
    return dict(zip(corpus.names().to_pylist(), texts, strict=True))


def members_of(corpus):
    names = corpus.names().to_pylist()
    return {(names[row["id"]], row["category"]) for row in corpus.table("categories").to_pylist()}


@given(LINKS, st.sampled_from([1, 2, 7, 20]), st.sampled_from([100, 1 << 20]))
def test_any_partitioning_gives_sorted_names_and_distinct_links(engine, links, n_parts, block_bytes):
    parts = [Part(links=rows("src dst", *links[part::n_parts])) for part in range(n_parts)]
    corpus = built(engine, parts, block_bytes=block_bytes)
    assert corpus.names().to_pylist() == sorted({name for link in links for name in link})
    assert links_of(corpus) == {(a, b): 1 for a, b in links if a != b}
    loops = np.concatenate([corpus.self_loops(block) for block in range(corpus.n_blocks)])
    assert loops.tolist() == [(name, name) in links for name in corpus.names().to_pylist()]
    assert corpus.n_links + corpus.n_self_loops + sum(corpus.manifest["dropped"].values()) == len(links)


@given(LINKS, st.booleans())
def test_blocks_match_a_dense_matrix(make_corpus, links, weighted):
    corpus = make_corpus([(*link, i + 0.5) if weighted else link for i, link in enumerate(links)], block_bytes=100)
    dense = np.zeros((corpus.n_pages,) * 2)
    for i, link in enumerate(links):
        a, b = corpus.find(link)
        dense[a, b] = 0 if a == b else dense[a, b] + i + 0.5 if weighted else 1
    assert (corpus.all_links().to_scipy(corpus.n_pages).toarray() == dense).all()
    assert (corpus.all_undirected().to_scipy(corpus.n_pages).toarray() == np.maximum(dense, dense.T)).all()
    assert (corpus.degrees() == np.maximum(dense, dense.T).sum(axis=1)).all()


WIKI_NAMES = st.sampled_from("abcdefghijkl")
WIKI_PARTS = st.fixed_dictionaries(
    {
        "pages": st.dictionaries(WIKI_NAMES, st.integers(1, 3), min_size=1, max_size=3),
        "redirects": st.lists(st.tuples(WIKI_NAMES, WIKI_NAMES), max_size=4),
        "links": st.lists(st.tuples(WIKI_NAMES, WIKI_NAMES), max_size=12),
        "categories": st.lists(st.tuples(WIKI_NAMES, st.sampled_from("VWXYZ")), max_size=6),
    }
)


@given(st.lists(WIKI_PARTS, min_size=1, max_size=4), st.sampled_from([1, 60, 1 << 20]))
def test_a_wiki_in_any_number_of_ranges_agrees_with_dictionaries(engine, wiki, block_bytes):
    newest = {}
    for number, part in enumerate(wiki):
        for name, revision in part["pages"].items():
            newest[name] = max(newest.get(name, (0, 0)), (revision, number))
    onward = {name: target for part in wiki for name, target in part["redirects"] if name not in newest}

    def page_of(name):
        for _ in onward:
            name = onward.get(name, name)
        return name if name in newest else None

    def counted(table):
        for number, part in enumerate(wiki):
            for name, other in part[table]:
                if name in newest and (name not in part["pages"] or newest[name][1] == number):
                    yield name, other

    columns = {"redirects": "name target", "links": "src dst", "categories": "name category"}
    parts = [
        Part(
            pages=rows("name revision", *part["pages"].items()),
            closed=True,
            **{table: rows(names, *part[table]) for table, names in columns.items()},
        )
        for part in wiki
    ]
    corpus = built(engine, parts, block_bytes=block_bytes)
    names = corpus.names().to_pylist()
    assert names == sorted(newest)
    assert set(links_of(corpus)) == {(a, page_of(b)) for a, b in counted("links") if page_of(b) not in (a, None)}
    assert members_of(corpus) == set(counted("categories"))
    categories, members = corpus.categories()
    stored = zip(members.indices, categories.take(members.entry_rows()).to_pylist(), strict=True)
    assert [(category, names[page]) for page, category in stored] == sorted((c, n) for n, c in members_of(corpus))
    assert [[*names, None][page] for page in corpus.find("abcdefghijkl")] == list(map(page_of, "abcdefghijkl"))


def test_a_task_that_runs_twice_changes_nothing(engine, monkeypatch):
    parts = [Part(links=rows("src dst", "ab", "bb", "ar"), redirects=rows("name target", "rc"), categories=members)
             for members in (rows("name category", "cX"), rows("name category", "aY"))]  # fmt: skip
    once, run = built(engine, parts, block_bytes=1), engine.map
    monkeypatch.setattr(engine, "map", lambda task, items, *_: run(lambda item: [task(item), task(item)][1], items))
    twice = built(engine, parts, block_bytes=1)
    assert links_of(twice) == links_of(once) == {("a", "b"): 1, ("a", "c"): 1}
    assert twice.manifest["dropped"] == once.manifest["dropped"]


def test_redirect_chains_resolve_and_loops_are_counted(engine):
    chain = [(f"r{i}", f"r{i + 1}") for i in range(9)] + [("r9", "B")]
    part = Part(
        pages=rows("name", ["A"], ["B"], ["C"]),
        links=rows("src dst", ("A", "r0"), ("A", "x"), ("A", "red"), ("r0", "C")),
        redirects=rows("name target", *chain, ("x", "y"), ("y", "x"), ("z", "nowhere"), ("C", "A")),
        closed=True,
    )
    corpus = built(engine, [part, Part(links=rows("src dst", ("new", "r5")))])
    assert corpus.names().to_pylist() == ["A", "B", "C", "new"]
    assert links_of(corpus) == {("A", "B"): 1, ("new", "B"): 1}
    assert corpus.find(["r3", "x", "C"]).tolist() == [1, -1, 2]
    assert corpus.manifest["dropped"] == {
        "links from outside the corpus": 1,
        "links to missing pages": 2,
        "redirects in a loop": 2,
        "redirects to missing pages": 1,
    }


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("one_split", [False, True])
def test_only_the_newest_copy_of_a_page_counts(engine, order, one_split):
    def copy(revision, text, target):
        return Part(
            pages=rows("name text revision", ("A", text, revision), (target, "", 1)),
            links=rows("src dst", ("A", target)),
            categories=rows("name category", ("A", text)),
            closed=True,
        )

    corpus = built(engine, [copy(5, "old", "B"), copy(9, "new", "C")][::order], one_split)
    assert texts_of(corpus)["A"] == "new"
    assert links_of(corpus) == {("A", "C"): 1}
    assert members_of(corpus) == {("A", "new")}


def test_more_splits_than_tasks_are_all_read(engine):
    parts = [Part(pages=rows("name text", (f"p{number % 3}", str(number)))) for number in range(700)]
    assert texts_of(built(engine, parts))["p1"].split() == sorted(map(str, range(1, 700, 3)))


def test_parts_are_joined_only_where_they_are_alike():
    plain, weighted = Part(links=rows("src dst", "ab"), dropped=Counter(x=1)), Part(links=rows("src dst weight", "ab1"))
    parts = [plain, Part(pages=rows("name", "c")), plain, weighted, Part(links=weighted.links, closed=True)]
    joined = list(coalesced(parts))
    assert [{name: len(table) for name, table in part.tables().items()} for part in joined] == [
        {"pages": 1, "links": 2},
        {"links": 1},
        {"links": 1},
    ]
    assert joined[0].dropped == {"x": 2}


def test_rows_of_one_document_are_joined_and_titles_default_to_names(engine):
    parts = [Part(pages=rows("name text", ("a", "one"), ("a", "two"))), Part(pages=rows("name title", ("x/b", "b")))]
    corpus = built(engine, parts)
    assert texts_of(corpus) == {"a": "one\ntwo", "x/b": ""}
    assert corpus.titles(0).to_pylist() == ["a", "b"]


@pytest.mark.parametrize(("depth", "pages"), [(0, "a"), (1, "ab"), (2, "abc"), (50, "abc")])
def test_a_category_takes_in_subcategories_through_a_cycle(engine, depth, pages):
    part = Part(
        links=rows("src dst", "ab", "bc", "cd"),
        categories=rows("name category", ("a", "Top one"), ("b", "Mid"), ("c", "Low"), ("d", "Other")),
        subcategories=rows("category parent", ("Mid", "Top one"), ("Low", "Mid"), ("Top one", "Low")),
    )
    corpus = built(engine, [part], categories=["Category:Top_one"], depth=depth)
    assert members_of(corpus) == {(page, "Top one") for page in pages}
    assert corpus.n_links == len(pages) - 1
    with pytest.raises(DdmlError, match="Did you mean 'Other'"):
        built(engine, [part], categories=["Othre"])


@pytest.mark.parametrize(
    ("text_key", "names"), [("7", [2, 7, 10]), ("007", ["007", "10", "2"]), ("x", ["10", "2", "x"])]
)
@pytest.mark.parametrize("one_split", [False, True])
def test_integer_keys_stay_integers_unless_that_would_change_a_name(engine, text_key, names, one_split):
    parts = [Part(links=rows("src dst", (10, 2))), Part(categories=rows("name category", (text_key, "c")))]
    assert built(engine, parts, one_split).names().to_pylist() == names


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_integer_keys_are_sorted_and_found_as_numbers(engine, block_bytes):
    keys = [-(2**63), -10, -9, 0, 9, 10, 2**63 - 1]
    wiki = Part(links=rows("src dst", ("9", "10"), ("9", "ten"), ("9", "010")), closed=True)
    corpus = built(engine, [Part(pages=pa.table({"name": keys[::-1]})), wiki], block_bytes=block_bytes)
    assert corpus.names().to_pylist() == keys
    assert links_of(corpus) == {(9, 10): 1}
    assert corpus.find([*keys, "-0", "09", 2**63, 11]).tolist() == [*range(7), -1, -1, -1, -1]


def test_given_word_counts_replace_those_of_the_text(make_corpus):
    corpus = make_corpus(docs={"a": "cat cat", "b": "dog"}, word_counts=[("b", "emu", 2), ("b", "emu", 1)])
    vocabulary, counts = corpus.words(0)
    entries = zip(counts.entry_rows(), vocabulary.take(counts.indices).to_pylist(), counts.weights, strict=True)
    assert Counter({(row, word): count for row, word, count in entries}) == {(0, "cat"): 2, (1, "emu"): 3}


def test_vectors_must_agree(make_corpus, engine):
    assert make_corpus([("a", "b")], vectors={"b": [1, -2]}).vectors(0).tolist() == [[0, 0], [1, -2]]
    with pytest.raises(DdmlError, match="one length"):
        make_corpus(vectors={"a": [1.0], "b": [1.0, 2.0]})
    with pytest.raises(DdmlError, match="'a' two different vectors"):
        built(engine, [Part(vectors=rows("name vector", ("a", [1.0]), ("a", [2.0])))])


def test_a_misspelt_name_gets_the_nearest_of_many(make_corpus):
    corpus = make_corpus(pages=["Albert Einstein", *(f"Page {i}" for i in range(5000))])
    with pytest.raises(
        DdmlError, match=r"--query: the corpus has no page 'albert einstien'\. Did you mean 'Albert Ein"
    ):
        corpus.require(["Page 1", "albert einstien"], "--query")


def test_a_derived_corpus_lacks_what_was_held_out(make_corpus, engine):
    docs = {name: f"about {name}" for name in "abcd"}
    links, categories = ["ab", "ba", "bd", "ac"], [("a", "x"), ("c", "y")]
    corpus = make_corpus(links, docs, categories, redirects=[("bee", "b"), ("sea", "c")], block_bytes=60)
    hidden = (np.array([1]), np.array([0]))
    derived = derive_corpus(engine, corpus, engine.scratch(), keep_pages=np.array([0, 1, 3]), hidden_links=hidden)
    assert links_of(derived) == {("a", "b"): 1, ("b", "d"): 1}
    assert texts_of(derived) == {name: docs[name] for name in "abd"}
    assert members_of(derived) == {("a", "x")}
    assert derived.table("aliases").to_pylist() == [{"id": 1, "alias": "bee"}]
