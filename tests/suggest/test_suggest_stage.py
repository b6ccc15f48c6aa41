from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit

from ddml_spark.config import load_settings
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.stages.suggest import Request, suggest
from ddml_spark.store.model import Model
from ddml_spark.store.output import Draft

TOPICS, SIZE = 8, 25


def small_wiki(seed=0):
    """Pages in topics, each mentioning five of its own topic, which it links to, and two others, which it does not."""
    generator = np.random.default_rng(seed)
    names = [f"Page{number:03}" for number in range(TOPICS * SIZE)]
    docs, links = {}, set()
    for number, name in enumerate(names):
        topic = number // SIZE
        mates = [each for each in names[topic * SIZE : (topic + 1) * SIZE] if each != name]
        targets = generator.choice(mates, 5, replace=False).tolist()
        others = generator.choice(names[: topic * SIZE] + names[(topic + 1) * SIZE :], 2).tolist()
        words = [f"topic{topic}word{word}" for word in generator.integers(15, size=12)]
        docs[name] = " ".join(generator.permutation(words + targets + others))
        links |= {(name, target) for target in targets}
    return docs, links


def run(engine, corpus, pages=None, model=None, targets=None, pairs=None, **settings):
    out, model = Draft.in_scratch(engine.scratch(), "suggestions"), model and Model.open(model.location, "suggestions")
    request = Request(pages=pages, targets=targets, pairs=pairs, model=model)
    suggest(engine, corpus, load_settings({"suggest": {"training_links": 1500} | settings}), out, request)
    return out.seal()


def pairs_of(rows, least=0.0):
    return {(row["src"], row["dst"]) for row in rows if row["probability"] >= least}


def rows_of(result):
    return result.table("suggestions").to_pylist()


@pytest.fixture(scope="module")
def wiki(make_corpus):
    """A corpus that lacks every tenth link, and the lacking links."""
    docs, links = small_wiki()
    hidden = set(sorted(links)[::10])
    return make_corpus(docs=docs, links=sorted(links - hidden)), hidden


def test_missing_links_come_first_and_no_row_is_useless(engine, wiki):
    corpus, hidden = wiki
    rows = rows_of(run(engine, corpus, top=3))
    assert len(hidden & pairs_of(row for row in rows if row["rank"] == 1)) >= 0.95 * len(hidden)
    assert len(pairs_of(rows)) == len(rows) == 3 * corpus.n_pages
    assert pairs_of(rows).isdisjoint(small_wiki()[1] - hidden)
    for first in range(0, len(rows), 3):
        page = rows[first : first + 3]
        assert [row["rank"] for row in page] == [1, 2, 3]
        assert page[0]["score"] >= page[1]["score"] >= page[2]["score"]
    for row in rows:
        assert row["src"] != row["dst"]
        assert row["probability"] == pytest.approx(expit(row["score"]))
        assert row["reason"].startswith(f'mentions "{row["dst"]}"') or (row["src"], row["dst"]) not in hidden


def test_last_weeks_model_links_new_pages_in_every_direction(engine, make_corpus):
    docs, links = small_wiki()
    new = {*sorted(docs)[::20], *min(links)}
    known = sorted(link for link in links if new.isdisjoint(link))
    last_week = run(engine, make_corpus(docs={name: docs[name] for name in docs.keys() - new}, links=known))
    corpus = make_corpus(docs=docs, links=known, block_bytes=4000)
    result = run(engine, corpus, sorted(new), last_week, top=20)
    rows, missing = rows_of(result), links - set(known)
    likely = pairs_of(rows, 0.5)
    assert 2 * len(likely & missing) / (len(likely) + len(missing)) > 0.9
    assert {(src in new, dst in new) for src, dst in likely & missing} == {(True, True), (True, False), (False, True)}
    assert len(pairs_of(rows)) == len(rows)
    assert all((row["direction"] == "out") == (row["src"] in new) for row in rows)
    assert max(Counter(row["dst"] for row in rows if row["direction"] == "in").values()) == 20
    assert result.manifest["model"] == last_week.manifest["model"]


def test_given_pairs_get_the_scores_that_suggestions_have(engine, wiki):
    corpus, hidden = wiki
    result = run(engine, corpus, min_probability=0.01)
    table = result.table("suggestions")
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    linked, itself = min(small_wiki()[1] - hidden), ("Page000", "Page000")
    asked = pa.concat_tables([table.select(["src", "dst"])] * 2).to_pylist()
    asked += [dict(zip(("src", "dst"), pair, strict=True)) for pair in (linked, itself, ("Page000", "Page199"))]
    rows = rows_of(run(engine, corpus, pairs=pa.Table.from_pylist(asked)))
    found = {(row["src"], row["dst"]): row for row in rows}
    assert len(rows) == len(found) == len({(row["src"], row["dst"]) for row in asked})
    for row in table.to_pylist():
        assert row["probability"] >= 0.01
        assert found[row["src"], row["dst"]]["score"] == pytest.approx(row["score"], abs=1e-4)
    assert [found[pair]["anchor"] for pair in (linked, itself)] == [None, None]


def test_only_listed_targets_are_suggested(engine, wiki):
    targets = [f"Page{number:03}" for number in range(0, 200, 9)]
    rows = rows_of(run(engine, wiki[0], targets=targets, top=4))
    assert {row["dst"] for row in rows} <= set(targets)
    assert len(rows) == 4 * wiki[0].n_pages
    assert {pair for pair in wiki[1] if pair[1] in targets} <= pairs_of(rows)


def test_the_metric_finds_links_between_unlike_vectors(engine, make_corpus):
    """Each group links to the next, so cosine misleads, and a page without links has no paths."""
    generator, group = np.random.default_rng(0), np.arange(600) % 6
    vectors = dict(enumerate((np.eye(6)[group] + 0.1 * generator.normal(size=(600, 6))).tolist()))
    links = [(a, int(b)) for a in range(30, 600) for b in 6 * generator.integers(5, 100, 4) + (a + 1) % 6]
    without = ["similar_pages", "paths", "diffusion", "diffused_vectors", "diffused_metric", "similar_diffusion"]
    rows = rows_of(run(engine, make_corpus(links=links, vectors=vectors), list(range(30)), top=5, without=without))
    rows = [row for row in rows if row["direction"] == "out"]
    assert len(rows) == 150
    assert np.mean([row["dst"] % 6 == (row["src"] + 1) % 6 for row in rows]) > 0.9
    assert {row["reason"] for row in rows} == {"close in the learned metric"}


def test_categories_and_weights_move_the_scores(engine, make_corpus):
    generator = np.random.default_rng(0)
    links = [(a, int(b)) for a in range(400) for b in a // 20 * 20 + generator.integers(20, size=2)]
    members = [(page, f"c{page // 20}") for page in range(400)]
    corpus = make_corpus(links=[*links, (400, 200), (401, 400)], categories=[*members, (400, "c0")])
    inside, outside = rows_of(run(engine, corpus, pairs=pa.table({"src": [400, 400], "dst": [0, 399]})))
    assert (inside["dst"], outside["dst"]) == (0, 399)
    assert inside["score"] > outside["score"] + 1
    assert inside["reason"].startswith("shares category: c0")

    forks = [(400, 401, 9.0), (400, 402, 0.1), (401, 404, 9.0), (402, 403, 9.0)]
    weighted = make_corpus(links=[*((a, b, 1.0) for a, b in links), *forks])
    strong, weak = rows_of(run(engine, weighted, pairs=pa.table({"src": [400, 400], "dst": [403, 404]})))
    assert (strong["dst"], weak["dst"]) == (404, 403)
    assert strong["score"] > weak["score"]


def test_blocks_and_spark_change_nothing(engine, spark_engine, wiki, make_corpus):
    corpus, hidden = wiki
    docs, links = small_wiki()
    in_blocks = make_corpus(docs=docs, links=sorted(links - hidden), block_bytes=8000)
    assert in_blocks.n_blocks > corpus.n_blocks
    options = {"pages": [f"Page{number:03}" for number in range(0, 200, 7)], "training_links": 300}
    assert rows_of(run(spark_engine, in_blocks, **options)) == rows_of(run(engine, corpus, **options))


def test_an_undirected_graph_with_integer_keys_learns_from_neighbours(engine, make_corpus):
    cliques = [(a, b) for a in range(300) for b in range(a // 10 * 10, a)]
    tenth = np.random.default_rng(0).permutation(cliques)[:135].tolist()
    hidden = {pair for a, b in tenth for pair in ((a, b), (b, a))}
    known = sorted({pair for a, b in cliques for pair in ((a, b), (b, a))} - hidden)
    rows = rows_of(run(engine, make_corpus(links=known)))
    assert pairs_of(rows, 0.25) == hidden
    assert all("common neighbours, such as" in row["reason"] for row in rows)


def test_a_pair_of_an_undirected_graph_has_one_score_whichever_end_is_named_first(engine, make_corpus):
    drawn = np.random.default_rng(0).integers(100, size=(400, 2)).tolist()
    corpus = make_corpus(links=sorted({pair for a, b in drawn if a != b for pair in ((a, b), (b, a))}))
    asked = pa.Table.from_pylist([{"src": a, "dst": b} for a in range(12) for b in range(12)])
    scores = {(row["src"], row["dst"]): row["score"] for row in rows_of(run(engine, corpus, pairs=asked))}
    assert len(set(scores.values())) > 50
    assert all(score == pytest.approx(scores[b, a], abs=1e-5) for (a, b), score in scores.items())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"links": [("a", "b")]}, {("b", "a")}),
        ({"links": [("a", "b"), ("b", "a")]}, set()),
        ({"links": [("a", "b"), ("b", "a")], "docs": {"a": "", "b": "", "c": "see a"}}, {("c", "a")}),
        (
            {"links": [("a", "b"), ("b", "a")], "word_counts": [("a", "x", 1.0), ("c", "x", 2.0)]},
            {("a", "c"), ("c", "a")},
        ),
    ],
)
def test_the_smallest_corpora(engine, make_corpus, content, expected):
    corpus = make_corpus(**content)
    assert expected <= pairs_of(rows := rows_of(run(engine, corpus, top=10**9)))
    assert bool(rows) == bool(expected)
    assert pairs_of(rows_of(run(engine, corpus, corpus.names().to_pylist()))) == pairs_of(rows)


def test_nothing_to_learn_from_is_refused(engine, make_corpus):
    with pytest.raises(MissingInput, match="no links to learn from"):
        run(engine, make_corpus(docs={"a": "b", "b": "a"}))


def test_a_model_of_other_evidence_is_refused(engine, wiki, make_corpus):
    model = run(engine, make_corpus(links=[("a", "b")]))
    with pytest.raises(DdmlError, match="learned from links alone, but the corpus has links and words"):
        run(engine, wiki[0], model=model)
