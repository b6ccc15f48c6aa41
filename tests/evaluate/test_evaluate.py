import re
import shlex
from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from ddml_spark.store.corpus import Corpus
from tests.evaluate.conftest import QUICK, edges, figures, manifest, table

BASELINES = {"fully connected", "tf-idf cosine", "mention rule", "Adamic-Adar"}
MANUAL = Path(__file__).parents[2] / "docs" / "evaluation.md"


@pytest.fixture(scope="module")
def result(evaluate, corpus):
    return evaluate(corpus, "--keep-corpora")


@pytest.mark.parametrize(("split", "method"), [("categories", "ddml"), ("links", "suggest"), ("pages", "suggest")])
def test_the_model_stands_beside_the_baselines_and_learns(result, split, method):
    found = figures(result, split)
    assert set(found.index) == {method, *BASELINES}
    assert found.auc["fully connected"] == 0.5
    assert found.average_precision[method] > max(found.average_precision["tf-idf cosine"], 0.7)
    assert found.calibration_error.notna().to_dict() == {each: each == method for each in found.index}


@pytest.mark.parametrize("split", ["categories", "links", "pages"])
def test_labels_are_true_and_nothing_held_out_reaches_training(result, wiki, split):
    pairs, known = table(result, "pairs", split), edges(table(result, "training_links", split))
    assert edges(pairs[pairs.link]) == edges(pairs) & set(wiki["links"])
    assert known < set(wiki["links"])
    assert known.isdisjoint(edges(pairs))
    held_out = set(table(result, "pages", split).query("held_out").name)
    assert held_out.isdisjoint(name for link in known for name in link)
    training = Corpus.open(str(result / "corpora" / ("categories" if split == "categories" else "links")))
    assert training.n_links == len(known)
    if split == "categories":
        assert set(pairs.src) == held_out == wiki["docs"].keys() - set(training.names().to_pylist())


@pytest.mark.parametrize(("split", "group"), [("categories", "category"), ("links", "src")])
def test_metrics_follow_from_the_written_pairs(result, split, group):
    groups = [rows for _, rows in table(result, "pairs", split).groupby(group) if rows.link.any()]
    found = table(result, "metrics", split).set_index(["method", "metric"])
    for method in figures(result, split).index:
        for metric, oracle in (("auc", roc_auc_score), ("average_precision", average_precision_score)):
            # scikit-learn counts in the scores' own precision.
            each = [oracle(rows.link, rows[method].astype(float)) for rows in groups]
            assert found.value[method, metric] == pytest.approx(np.mean(each))
            assert found.spread[method, metric] == pytest.approx(np.std(each, ddof=1))
    rule = np.mean([f1_score(rows.link, rows["mention rule"] > 0) for rows in groups])
    assert found.value["mention rule", "f1"] == pytest.approx(rule)


@pytest.mark.parametrize(("split", "method"), [("categories", "ddml"), ("pages", "suggest")])
def test_each_link_is_ranked_among_its_own_sources_false_pairs(result, split, method):
    pairs = table(result, "pairs", split)
    pairs["group"] = pairs.src if split == "pages" else pairs.category
    by_source = []
    for (group, _), rows in pairs.groupby(["group", "src"]):
        false = rows[method][~rows.link]
        ranks = [np.arange((false > each).sum(), (false >= each).sum() + 1) + 1 for each in rows[method][rows.link]]
        by_source += [(group, *np.mean([(np.mean(1 / r), np.mean(r <= 10)) for r in ranks], axis=0))] if ranks else []
    expected = pd.DataFrame(by_source).groupby(0).mean().mean().tolist()
    assert figures(result, split).loc[method, ["mrr", "hits_at_10"]].tolist() == pytest.approx(expected, abs=1e-4)


def test_repeats_are_the_runs_of_successive_seeds(ddml, evaluate, result, corpus, tmp_path):
    out = evaluate(corpus, "--split", "pages", "--repeat", 2)
    pairs, by_seed = table(out, "pairs"), table(out, "by_seed")
    assert edges(pairs.query("seed == 0")) == edges(table(result, "pairs", "pages")) != edges(pairs.query("seed == 1"))
    assert by_seed.query("seed == 0").value.tolist() == table(result, "metrics", "pages").value.tolist()
    expected = by_seed.groupby(["method", "metric"], sort=False).value.agg(["mean", "std", "count"])
    np.testing.assert_allclose(table(out, "metrics")[["value", "spread", "groups"]], expected, atol=1e-12)
    pairs[["src", "dst"]].assign(score=pairs.link * 1.0).to_csv(tmp_path / "mine.csv", index=False)
    done = ddml("evaluate", corpus, "--repeat", 2, "--scores", tmp_path / "mine.csv", "--out", tmp_path / "out")
    assert done.exit_code == 1
    assert "does not say which seed" in done.stderr


def test_baselines_are_what_their_names_say(result, wiki):
    pairs = table(result, "pairs", "links").iloc[::7]
    assert pairs["mention rule"].tolist() == [
        b in wiki["docs"][a].split() for a, b in zip(pairs.src, pairs.dst, strict=True)
    ]
    graph = nx.Graph(edges(table(result, "training_links", "links")))
    pairs = pairs[pairs.src.isin(graph) & pairs.dst.isin(graph)]
    shared = [len(nx.common_neighbors(graph, a, b)) > 0 for a, b in zip(pairs.src, pairs.dst, strict=True)]
    assert (pairs["Adamic-Adar"] > 0).tolist() == shared


def test_a_users_scores_meet_the_same_pairs(evaluate, result, corpus, tmp_path):
    pairs = table(result, "pairs").sample(frac=1, random_state=0)
    keys = pairs[["split", "category", "src", "dst"]]
    keys.assign(score=pairs["tf-idf cosine"].astype(float) - 5).to_csv(tmp_path / "copy.csv", index=False)
    keys[pairs.link].assign(score=1.0).to_parquet(tmp_path / "links.parquet")
    again = evaluate(corpus, "--scores", tmp_path / "copy.csv", "--scores", f"oracle={tmp_path / 'links.parquet'}")
    for split in ("categories", "links", "pages"):
        found = figures(again, split)
        built_in = found.drop(["copy", "oracle"]).dropna(axis="columns", how="all")
        pd.testing.assert_frame_equal(built_in, figures(result, split))
        np.testing.assert_allclose(found.loc["copy"], found.loc["tf-idf cosine"], atol=1e-3)
        assert found.loc["oracle", ["f1", "auc", "average_precision"]].tolist() == [1, 1, 1]
    assert any("oracle has no score for" in remark for remark in manifest(again)["notes"])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (lambda a, b: [("nobody", "nothing", 1)], "none of the held-out pairs"),
        (lambda a, b: [(a, b, 1), (a, b, 2)], "two scores"),
    ],
)
def test_scores_that_do_not_fit_are_refused(ddml, result, corpus, tmp_path, rows, cause):
    first = table(result, "pairs", "pages").iloc[0]
    pd.DataFrame(rows(first.src, first.dst), columns=["src", "dst", "score"]).to_csv(tmp_path / "m.csv", index=False)
    done = ddml(
        "evaluate", corpus, *QUICK, "--split", "pages", "--scores", tmp_path / "m.csv", "--out", tmp_path / "out"
    )
    assert done.exit_code == 1
    assert cause in done.stderr


def test_a_model_trained_on_the_written_corpus_is_judged_and_a_leaky_one_refused(
    ddml, evaluate, result, corpus, tmp_path
):
    assert ddml("train", result / "corpora/categories", "--out", tmp_path / "fair").exit_code == 0
    given = figures(evaluate(corpus, "--model", tmp_path / "fair"), "categories")
    np.testing.assert_allclose(given.loc["given model"], figures(result, "categories").loc["ddml"])
    assert ddml("train", corpus, "--out", tmp_path / "leaky").exit_code == 0
    done = ddml("evaluate", corpus, "--model", tmp_path / "leaky", "--out", tmp_path / "out")
    assert done.exit_code == 1
    assert "has seen whatever is held out" in done.stderr


def test_an_undirected_graph_hides_both_directions_and_skips_what_needs_content(evaluate, make_corpus, wiki):
    out = evaluate(make_corpus(links=wiki["links"] + [link[::-1] for link in wiki["links"]]).location)
    known = edges(table(out, "training_links"))
    assert known == {link[::-1] for link in known}
    assert manifest(out)["skipped"].keys() == {"categories", "pages"}
    assert set(figures(out, "links").index) == {"suggest", "fully connected", "Adamic-Adar"}


def test_a_large_corpus_is_sampled_and_says_so(evaluate, corpus):
    out = evaluate(corpus, "--set", "evaluate.max_pages=120", "--set", "evaluate.max_pairs=400")
    assert table(out, "pages").groupby("split").size().max() <= 120
    assert table(out, "pairs").groupby("split").size().max() <= 400
    notes = " ".join(manifest(out)["notes"])
    assert all(remark in notes for remark in ("120 of 144 pages", "are cut to", "split scores 3 random pages"))


def test_learners_are_compared_on_named_graphs_with_their_own_vectors(ddml, evaluate, make_corpus, wiki, tmp_path):
    random = np.random.default_rng(0)
    vectors = {number: np.eye(3)[number // 8 % 3] + random.normal(0, 0.1, 3) for number in range(144)}
    graphs = make_corpus(
        links=[(int(a[4:]), int(b[4:])) for a, b in wiki["links"]],
        categories=[(number, f"C{number // 24}") for number in vectors],
        vectors=vectors,
    ).location
    out = evaluate(graphs, "--split", "categories", "--category", "C2", "--learner", "ddml", "--learner", "svm")
    assert set(table(out, "pairs").src) == set(range(48, 72))
    assert figures(out, "categories").auc[["ddml", "svm", "vector cosine"]].min() > 0.75
    assert "Did you mean 'C2'" in ddml("evaluate", graphs, "--category", "c2", "--out", tmp_path / "out").stderr


@pytest.mark.parametrize(("inputs", "cause"), [({"docs": {"a": "b"}}, "no links"), ({"links": [(1, 2)]}, "too few")])
def test_a_corpus_with_nothing_to_hold_out_is_refused(ddml, make_corpus, tmp_path, inputs, cause):
    done = ddml("evaluate", make_corpus(**inputs).location, "--out", tmp_path / "out")
    assert done.exit_code == 1
    assert cause in done.stderr


def test_the_manuals_comparison_with_a_users_method_runs(ddml, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    pages = pd.DataFrame([(f"g{n // 25}", n % 25, *random.normal(size=3)) for n in range(100)])
    pages.set_axis(["graph", "name", "x1", "x2", "x3"], axis=1).to_csv("vectors.csv", index=False)
    vectors = pages[[2, 3, 4]].to_numpy()
    linked = [(a, b) for a, b in permutations(range(100), 2) if a // 25 == b // 25 and vectors[a] @ vectors[b] > 2]
    rows = [(f"g{a // 25}", a % 25, b % 25) for a, b in linked]
    pd.DataFrame(rows, columns=["graph", "src", "dst"]).to_csv("links.csv", index=False)
    for language, example in re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(), re.DOTALL)[2:]:
        if language == "python":
            exec(example, {})
        else:
            assert not any(ddml(*shlex.split(line, comments=True)[1:]).exit_code for line in example.splitlines())
    assert figures(tmp_path / "second", "categories").auc[["ddml", "mine"]].min() > 0.9
