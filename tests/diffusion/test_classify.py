from itertools import pairwise

import numpy as np
import pytest
from graphs import communities_graph, corpus_of, dense_kernel, random_links
from sklearn.semi_supervised import LabelSpreading

from ddml_spark.errors import DdmlError
from ddml_spark.stages.classify import spreading

PLANS = ["local", "replicated", "partitioned"]
PLAIN = {"classify.method": "diffusion", "classify.balance": False}


def labels_of(result):
    table = result.table("labels")
    return dict(zip(table["name"].to_pylist(), table["label"].to_pylist(), strict=True))


def accuracy(result, truth):
    return np.mean(np.array(result.table("labels")["label"].to_pylist()) == truth)


@pytest.mark.parametrize("plan", PLANS)
def test_labels_and_scores_agree_with_label_spreading(classified, make_corpus, plan):
    links = random_links(1, n=61, density=0.08)[:60, :60]
    seeds = {page: page % 3 for page in range(9)}
    given = np.array([seeds.get(page, -1) for page in range(60)])
    peer = LabelSpreading(kernel=lambda *_: np.maximum(links, links.T), alpha=0.9, max_iter=1000, tol=1e-10)
    shares = peer.fit(np.zeros((60, 1)), given).label_distributions_
    settings = {"diffusion.plan": plan, "classify": {"class_scores": True, "balance": False}}
    result = classified(corpus_of(make_corpus, links, block_bytes=4000), seeds, settings)
    table = result.table("labels")
    assert table["label"].to_pylist() == np.where(given >= 0, given, peer.transduction_).tolist()
    assert table["seed"].to_pylist() == (given >= 0).tolist()
    np.testing.assert_allclose(table["score"], np.where(given >= 0, 1, shares.max(axis=1)), atol=1e-4)
    by_class = result.table("class_scores").sort_by([("name", "ascending"), ("label", "ascending")])
    np.testing.assert_allclose(by_class["score"], shares.ravel(), atol=1e-4)


@pytest.mark.parametrize("plan", PLANS)
def test_a_path_far_longer_than_the_solve_splits_in_the_middle(classified, make_corpus, plan):
    path = np.random.default_rng(0).permutation(5000).tolist()
    corpus = make_corpus(links=[*pairwise(path), (5000, 5001)], pages=[5002], block_bytes=200_000)
    result = classified(corpus, {path[0]: "left", path[-1]: "right"}, {"diffusion.plan": plan})
    expected = dict(zip(path, ["left"] * 2500 + ["right"] * 2500, strict=True)) | dict.fromkeys([5000, 5001, 5002])
    assert labels_of(result) == expected
    assert result.manifest["sweeps"] < 50
    assert result.table("labels")["score"].null_count == result.manifest["counts"]["pages_without_a_label"] == 3


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("solver", ["conjugate-gradients", "paper"])
def test_ties_go_to_the_first_class_and_nothing_oscillates(classified, make_corpus, plan, solver):
    corpus = make_corpus(links=[("a", "b"), ("b", "c"), ("c", "a"), ("x", "y"), ("y", "x")])
    settings = {"diffusion": {"plan": plan, "solver": solver, "alpha": 0.5}}
    found = labels_of(
        classified(corpus, {"a": "two", "b": "one", "x": "three"}, settings | {"classify.balance": False})
    )
    assert found == {"a": "two", "b": "one", "c": "one", "x": "three", "y": "three"}


def test_many_far_pages_get_a_finer_solve(classified, make_corpus, monkeypatch):
    corpus, seeds = make_corpus(links=list(pairwise(range(60)))), {0: "left", 59: "right"}
    assert classified(corpus, seeds).manifest["far_pages"] > 0
    monkeypatch.setattr(spreading, "MOST_FAR_LINKS", 0)
    finer = classified(corpus, seeds)
    assert finer.manifest["far_pages"] == 0
    assert list(labels_of(finer).values()) == ["left"] * 30 + ["right"] * 30


def test_a_seed_keeps_its_label_against_its_neighbours(classified, make_corpus):
    corpus = make_corpus(links=[("odd", page) for page in "abcdefgh"])
    seeds = dict.fromkeys("abcdefgh", "usual") | {"odd": "rare"}
    assert labels_of(classified(corpus, seeds, {"classify.balance": False})) == seeds


def test_one_seed_holds_its_own_against_a_hundred(classified, make_corpus):
    links, truth = communities_graph(0, n_classes=2, size=300, inside=0.05, across=0.002)
    corpus, seeds = corpus_of(make_corpus, links), {page: int(truth[page]) for page in [*range(100), 300]}
    assert accuracy(classified(corpus, seeds), truth) > 0.95
    assert accuracy(classified(corpus, seeds, {"classify.balance": False}), truth) < 0.6


def test_a_thousand_classes_are_solved_in_batches(classified, make_corpus):
    links = random_links(2, n=1500, density=0.004)
    result = classified(
        corpus_of(make_corpus, links), {page: page for page in range(1000)}, {"classify.balance": False}
    )
    scores = dense_kernel(links, 0.9)[1000:-1, :1000]
    assert result.table("labels")["label"].to_pylist()[1000:] == [*scores.argmax(axis=1).tolist(), None]


def with_words(make_corpus, links, topics, **options):
    random = np.random.default_rng(0)
    docs = {
        page: " ".join(
            [*(f"own{topic}x{word}" for word in random.choice(15, 4)), *(f"any{word}" for word in random.choice(60, 8))]
        )
        for page, topic in enumerate(topics)
    }
    return corpus_of(make_corpus, links, docs=docs, **options)


@pytest.mark.parametrize("plan", PLANS)
def test_words_label_what_links_cannot(classified, make_corpus, plan):
    links, truth = communities_graph(1, inside=0.03, across=0.004)
    corpus = with_words(make_corpus, links, truth, block_bytes=20_000)
    seeds = {page: int(truth[page]) for page in range(0, 120, 10)}
    by_links = classified(corpus, seeds, {"classify.links_only": True})
    by_both = classified(corpus, seeds, {"diffusion.plan": plan})
    assert accuracy(by_links, truth) < 0.7 < 0.85 < accuracy(by_both, truth)
    assert labels_of(by_both) == labels_of(classified(with_words(make_corpus, links, truth), seeds))


def test_words_that_say_nothing_do_no_harm(classified, make_corpus):
    links, _ = communities_graph(2, size=100, inside=0.08)
    links[-1], links[:, -1] = 0, 0
    corpus, seeds = with_words(make_corpus, links, np.zeros(300, int)), {0: 0, 100: 1, 200: 2}
    by_links, by_both = labels_of(classified(corpus, seeds, {"classify.links_only": True})), classified(corpus, seeds)
    assert by_both.manifest["words"] == "last resort"
    assert labels_of(by_both) | {299: None} == by_links
    assert labels_of(by_both)[299] is not None


def test_a_few_pages_with_words_and_no_links(classified, make_corpus):
    docs = {"bee": "honey hive", "wasp": "sting hive", "oak": "leaf bark", "elm": "leaf root", "blank": ""}
    found = labels_of(classified(make_corpus(docs=docs), {"bee": "insect", "oak": "tree"}))
    assert found == {"bee": "insect", "wasp": "insect", "oak": "tree", "elm": "tree", "blank": None}


@pytest.mark.parametrize("plan", PLANS)
def test_alpha_is_chosen_from_the_seeds(classified, make_corpus, plan):
    """One class is far denser, so scores that travel far let it swamp the other."""
    links, truth = communities_graph(0, n_classes=2, size=200, inside=0.03, across=0.01)
    links[:200, :200] = np.triu(np.random.default_rng(0).random((200, 200)) < 0.3, 1)
    corpus = corpus_of(make_corpus, links)
    seeds = {page: int(truth[page]) for page in np.random.default_rng(0).choice(400, 200, replace=False).tolist()}
    chosen = classified(corpus, seeds, PLAIN | {"diffusion": {"alpha": "auto", "plan": plan}})
    assert chosen.manifest["alpha"] == chosen.manifest["alpha_choice"]["alpha"] < 0.9
    assert accuracy(chosen, truth) > accuracy(classified(corpus, seeds, PLAIN), truth)


def test_one_seed_a_class_leaves_alpha_at_its_default(classified, make_corpus):
    links, truth = communities_graph(1)
    result = classified(with_words(make_corpus, links, truth), {0: 0, 40: 1, 80: 2}, {"diffusion.alpha": "auto"})
    assert (result.manifest["alpha"], result.manifest["alpha_choice"]["trials"]) == (0.9, 0)
    assert accuracy(result, truth) > 0.9


def test_seeds_that_cannot_be_spread_are_refused(ddml, classified, make_corpus, tmp_path):
    corpus = make_corpus(links=[("a", "b"), ("b", "c")])
    with pytest.raises(DdmlError, match="no page 'gone'"):
        classified(corpus, {"a": "x", "c": "y", "gone": "y"})
    labels = tmp_path / "labels.tsv"
    labels.write_text("name\tlabel\na\tx\na\tx\nc\ty\ngone\ty\n")
    command = (
        "classify",
        corpus.location,
        "--labels",
        labels,
        "--skip-unknown",
        "--out",
        tmp_path / "out",
        "--overwrite",
    )
    assert "Left out: 1 seeds not in the corpus" in ddml(*command).stdout
    assert "less than 1" in ddml(*command, "--alpha", 1).stderr
    labels.write_text("name\tlabel\na\tx\na\ty\nc\ty\nc\tz\n")
    refusal = ddml(*command).stderr
    assert "'a' has both labels 'x' and 'y', 'c' has both labels 'y' and 'z'" in refusal
    assert "--multi-label" in refusal
    assert ddml(*command, "--multi-label").exit_code == 0


@pytest.mark.parametrize(("name", "least"), [("cora", 0.79), ("citeseer", 0.72), ("pubmed", 0.8)])
def test_validation_accuracy_on_citation_graphs(ddml, shared_data, tmp_path, name, least):
    from ddml_spark.store.output import Stored

    source = shared_data / "citation" / name
    ddml(
        "ingest",
        "--links",
        source / "links.tsv",
        "--word-counts",
        source / "word_counts.parquet",
        "--out",
        tmp_path / "c",
    )
    ddml("classify", tmp_path / "c", "--labels", source / "train.tsv", "--out", tmp_path / "out")
    found = labels_of(Stored.open(tmp_path / "out"))
    held_out = [line.split("\t") for line in (source / "validation.tsv").read_text().splitlines()[1:]]
    assert np.mean([found[page] == label for page, label in held_out]) >= least
