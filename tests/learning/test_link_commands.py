"""`ddml train`, `ddml score` and `ddml paper`, as users run them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ddml_spark.kernels.ddml.synthetic import generate
from ddml_spark.stages.score import batches


def wiki(seed, sizes):
    """Pages of made-up words. A page links to the pages of its category that it names."""
    rng = np.random.default_rng(seed)

    def word():
        return "".join(rng.choice(list("bcdfglmnprst"), 7))

    common, docs, links, categories = [word() for _ in range(80)], {}, [], []
    for number, size in enumerate(sizes):
        titles, own = [word().title() for _ in range(size)], [word() for _ in range(10)]
        for title in titles:
            named = [other for other in titles if other != title and rng.random() < min(0.4, 3 / size)]
            docs[title] = " ".join(rng.permutation([*rng.choice(common, 20), *rng.choice(own, 10), *named]))
            links += [(title, other) for other in named]
            categories.append((title, f"Category {number}"))
    return {"docs": docs, "links": links, "categories": categories}


@pytest.fixture(scope="module")
def run(ddml, tmp_path_factory):
    """Runs a command that must succeed, and returns its output folder."""

    def to_folder(command, corpus, *options):
        out = tmp_path_factory.mktemp(command) / "out"
        result = ddml(command, corpus.location, *options, "--out", out)
        assert result.exit_code == 0, result.stderr
        return out

    return to_folder


@pytest.fixture(scope="module")
def known(make_corpus):
    return make_corpus(**wiki(0, [25] * 16))


@pytest.fixture(scope="module")
def model(run, known):
    return run("train", known)


NEW = wiki(1, [30, 12, 2, 1])


@pytest.fixture(scope="module")
def new(make_corpus):
    return make_corpus(docs=NEW["docs"], categories=NEW["categories"])


def rows_of(out):
    return pq.read_table(out / "links").to_pylist()


def predicted(out):
    return {(row["src"], row["dst"]) for row in rows_of(out) if row["predicted"]}


def manifest(out):
    return json.loads((out / "manifest.json").read_text())


def test_a_model_finds_the_links_of_a_corpus_that_it_never_saw(run, model, new):
    out = run("score", new, "--model", model, "--top", "all")

    rows = rows_of(out)
    assert len({(row["src"], row["dst"]) for row in rows}) == len(rows) == 30 * 29 + 12 * 11 + 2
    assert predicted(out) == set(NEW["links"])
    for row in rows:
        assert (row["score"] > 0) == row["predicted"] == (row["probability"] > 0.5)
        assert row["reason"].startswith(f'mentions "{row["dst"]}"') == row["predicted"]
    assert pq.read_table(out / "links").schema.field("src").type == pa.string()
    assert manifest(out)["exact"]


@pytest.mark.parametrize("top", [0, 2])
def test_top_keeps_each_predicted_link_and_each_pages_best(run, model, new, top):
    everything = rows_of(run("score", new, "--model", model, "--top", "all"))

    rows = rows_of(run("score", new, "--model", model, "--top", top))

    for page in NEW["docs"]:
        own = [row for row in everything if row["src"] == page]
        assert [row["score"] for row in own] == sorted((row["score"] for row in own), reverse=True)
        expected = [row["score"] for place, row in enumerate(own) if row["predicted"] or place < top]
        assert [row["score"] for row in rows if row["src"] == page] == expected


def test_the_corpus_own_links_change_nothing(run, model, new, make_corpus):
    linked = make_corpus(**NEW)

    assert rows_of(run("score", linked, "--model", model)) == rows_of(run("score", new, "--model", model))


def test_a_large_category_is_solved_on_candidates_and_says_so(run, model, new, monkeypatch):
    monkeypatch.setattr(batches, "_ROWS_AT_ONCE", 100)
    limits = "--set", "score.all_pairs_up_to=20", "--set", "score.candidates=10"

    out = run("score", new, "--model", model, "--category", "Category 0", "--top", "all", *limits)

    assert len(rows_of(out)) == 30 * 29
    assert predicted(out) == {link for link in NEW["links"] if (link[0], "Category 0") in NEW["categories"]}
    assert manifest(out)["solved_on_candidates"] == {"count": 1, "names": ["Category 0"]}
    assert not manifest(out)["exact"]


@pytest.mark.parametrize("sizes", [[2, 3, 4, 5] * 3, [3, 2]])
def test_a_tiny_wiki_gets_a_sound_model(run, make_corpus, new, sizes):
    model = run("train", make_corpus(**wiki(2, sizes)))

    found, true = predicted(run("score", new, "--model", model)), set(NEW["links"])

    assert 2 * len(found & true) / (len(found) + len(true)) > 0.9


def test_the_paper_preset_explains_by_topics(run, known, new):
    out = run("score", new, "--model", run("train", known, "--preset", "paper"))

    assert {row["reason"].partition(":")[0] for row in rows_of(out)} <= {"shares topic", "no shared topic"}
    assert not manifest(out)["signals"]


def test_pages_without_text_fall_back_on_their_vectors(run, model, make_corpus):
    counts = [(name, word, 1) for name, text in wiki(0, [25])["docs"].items() for word in set(text.split())]

    out = run("score", make_corpus(word_counts=counts), "--model", model)

    assert not manifest(out)["signals"]
    assert predicted(out)


def vector_corpus(make_corpus, vectors, links=()):
    return make_corpus(vectors=dict(enumerate(vectors)), links=list(zip(*(end.tolist() for end in links), strict=True)))


def test_own_signed_vectors_on_one_graph_without_categories(run, make_corpus):
    vectors = np.random.default_rng(0).normal(size=(300, 4)) * 50
    linked = (vectors @ np.roll(np.eye(4), 1, axis=1) @ vectors.T > 7000) & ~np.eye(300, dtype=bool)
    model = run("train", vector_corpus(make_corpus, vectors[:200], np.nonzero(linked[:200, :200])))

    out = run("score", vector_corpus(make_corpus, vectors[200:]), "--model", model)

    found, true = predicted(out), set(zip(*np.nonzero(linked[200:, 200:]), strict=True))
    assert 2 * len(found & true) / (len(found) + len(true)) > 0.9
    assert pq.read_table(out / "links").schema.field("src").type == pa.int64()


def test_the_wikipedia_protocol_is_one_command(run, known):
    split = "--train", "Category 0", "--train", "Category 1", "--test", "Category 2", "--test", "Category 3"

    out = run("paper", known, *split, "--set", "train.cutting_plane.max_iterations=5", "--set", "features.rank=4")

    metrics = {(row["solver"], row["learner"]): row for row in pq.read_table(out / "metrics").to_pylist()}
    assert len(metrics) == 7
    densities = [len(wiki(0, [25] * (n + 1))["links"]) - len(wiki(0, [25] * n)["links"]) for n in (2, 3)]
    assert metrics["none", "fully connected"]["f1"] == pytest.approx(np.mean([2 * n / (n + 600) for n in densities]))
    assert (out / "report.html").read_text().count("<figure") == 6


def test_bad_input_is_named(ddml, run, model, known, new, make_corpus, tmp_path):
    _, vectors, graphs = generate("full-metric", 1, 30)
    of_vectors = run("train", vector_corpus(make_corpus, vectors, graphs.link_pairs()))
    cases = {
        "no links to learn from": ("train", new),
        "links alone": ("train", make_corpus(links=[("a", "b")])),
        "Did you mean 'Category 1'": ("train", known, "--category", "category 1"),
        "train.learner cannot be 'trees'": ("train", known, "--learner", "trees"),
        "no category 'Birds'": ("score", new, "--model", model, "--category", "Birds"),
        "has two pages": ("score", new, "--model", model, "--category", "Category 3"),
        "score.top cannot be 'many'": ("score", new, "--model", model, "--top", "many"),
        "holds corpus, not model": ("score", new, "--model", known.location),
        "made from given vectors": ("score", new, "--model", of_vectors),
        "have 2 dimensions": ("score", vector_corpus(make_corpus, vectors[:, :2]), "--model", of_vectors),
        "with --test": ("paper", known, "--train", "Category 0"),
    }
    for message, (command, corpus, *options) in cases.items():
        result = ddml(command, corpus.location, *options, "--out", tmp_path / "out")

        assert result.exit_code == 1
        assert message in result.stderr
        assert not (tmp_path / "out" / "manifest.json").exists()


def test_a_kind_of_page_that_never_links_gets_no_links(run, make_corpus):
    kinds = np.arange(30) % 3
    linked = (kinds[:, None] == kinds) & (kinds > 0) & ~np.eye(30, dtype=bool)
    corpus = vector_corpus(make_corpus, np.eye(3)[kinds], np.nonzero(linked))

    assert predicted(run("score", corpus, "--model", run("train", corpus))) == set(
        zip(*np.nonzero(linked), strict=True)
    )


@pytest.mark.parametrize("solver", ["sgd", "cutting-plane"])
@pytest.mark.parametrize(
    ("links", "categories"),
    [
        (["ab"], []),
        (["ab", "ba", "ac", "ca", "bc", "cb"], ["a1", "b1", "c1"]),
        (["ab", "bc"], ["a1", "c1", "b2"]),
    ],
    ids=["one link", "every link", "no link inside a category"],
)
def test_the_smallest_corpora_train_and_score(run, make_corpus, solver, links, categories):
    docs = {"a": "red green", "b": "green blue", "c": ""}
    corpus = make_corpus(docs=docs, links=list(map(tuple, links)), categories=list(map(tuple, categories)))

    rows = rows_of(run("score", corpus, "--model", run("train", corpus, "--solver", solver)))

    assert all(np.isfinite(row["score"]) and 0 < row["probability"] < 1 for row in rows)
    assert all(row["predicted"] for row in rows) or len(links) < 6
