"""`evaluate --test-links`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import ddml_spark as api
from tests.evaluate.conftest import QUICK, edges, figures, manifest, table

SPLIT = "test links"


def saved(path, rows):
    pd.DataFrame(list(rows)).rename(columns=dict(enumerate(["src", "dst", "score"]))).to_csv(path, index=False)
    return path


def both_ways(links):
    return {*links, *(link[::-1] for link in links)}


@pytest.fixture(scope="module")
def benchmark(wiki, make_corpus, tmp_path_factory):
    """An undirected graph, whole and without its test links, which are listed one way only."""
    random, folder, names = np.random.default_rng(0), tmp_path_factory.mktemp("benchmark"), list(wiki["docs"])
    links = both_ways(wiki["links"])
    test = [link for link in sorted(links) if link[0] < link[1] and random.random() < 0.2]
    false = sorted({(a, b) for a, b in random.choice(names, (300, 2)).tolist() if a < b} - links)
    return {
        "whole": make_corpus(links=sorted(links), pages=names).location,
        "training": make_corpus(links=sorted(links - both_ways(test)), pages=names).location,
        "test": test,
        "false": false,
        "options": ("--test-links", saved(folder / "test.csv", test), "--negatives", saved(folder / "no.csv", false)),
    }


def test_the_given_pairs_are_judged_alike_whether_or_not_the_corpus_holds_the_test_links(evaluate, benchmark):
    whole, training = (evaluate(benchmark[corpus], *benchmark["options"]) for corpus in ("whole", "training"))
    pairs = table(whole, "pairs")
    pd.testing.assert_frame_equal(pairs, table(training, "pairs"))
    assert (edges(pairs[pairs.link]), edges(pairs[~pairs.link])) == (set(benchmark["test"]), set(benchmark["false"]))
    assert edges(table(whole, "training_links")).isdisjoint(both_ways(benchmark["test"]))
    assert figures(whole, SPLIT).auc["suggest"] == pytest.approx(roc_auc_score(pairs.link, pairs.suggest))
    assert figures(whole, SPLIT).auc["suggest"] > 0.8


def test_a_users_scores_get_the_benchmarks_figures_under_every_seed(ddml, evaluate, benchmark, tmp_path):
    random = np.random.default_rng(1)
    true, false = random.normal(1, 1, len(benchmark["test"])), random.normal(0, 1, len(benchmark["false"]))
    scored = zip(benchmark["test"] + benchmark["false"], np.append(true, false), strict=True)
    mine = saved(tmp_path / "mine.csv", [(dst, src, score) for (src, dst), score in scored])
    out = evaluate(benchmark["whole"], *benchmark["options"], "--scores", mine, "--repeat", 2)
    found = table(out, "metrics").set_index(["method", "metric"])
    for k in (20, 50, 100):
        assert found.value["mine", f"hits_at_{k}"] == pytest.approx(np.mean(true > np.sort(false)[-k]))
    assert found.value["mine", "mrr"] == pytest.approx(np.mean(1 / (1 + (false > true[:, None]).sum(axis=1))))
    assert found.spread["mine", "auc"] == 0 < found.spread["suggest", "auc"]
    assert "MRR" in ddml("show", out).stdout


def test_random_negatives_are_as_many_non_links_and_a_seed_column_matches_them(evaluate, benchmark, wiki, tmp_path):
    options = benchmark["training"], *benchmark["options"][:2], "--repeat", 2
    pairs = table(evaluate(*options), "pairs")
    first, second = (edges(rows) for _, rows in pairs[~pairs.link].groupby("seed"))
    assert first != second
    assert len(both_ways(first)) == 2 * len(benchmark["test"])
    assert (first | second).isdisjoint(both_ways(wiki["links"]))
    pairs[["seed", "src", "dst"]].assign(score=pairs.link ^ (pairs.seed == 1)).astype({"score": float}).to_csv(
        tmp_path / "mine.csv", index=False
    )
    by_seed = table(evaluate(*options, "--scores", tmp_path / "mine.csv"), "by_seed")
    assert by_seed.query("method == 'mine' and metric == 'auc'").value.tolist() == [1, 0]


def test_a_nearly_complete_directed_graph_gives_the_few_non_links_that_it_has(evaluate, make_corpus, tmp_path):
    links = [(a, b) for a in range(6) for b in range(6) if a != b and (a, b) != (4, 5)]
    out = evaluate(make_corpus(links=links).location, "--test-links", saved(tmp_path / "test.csv", [(0, 1), (2, 3)]))
    assert edges(table(out, "pairs").query("not link")) == {(4, 5)}
    assert edges(table(out, "training_links")) == set(links) - {(0, 1), (2, 3)}


def test_unknown_names_and_loops_are_skipped_and_counted(evaluate, benchmark, tmp_path):
    test = saved(tmp_path / "test.csv", [*benchmark["test"], ("Page001", "Nobody"), ("Page001", "Page001")])
    out = evaluate(benchmark["whole"], "--test-links", test, "--skip-unknown")
    assert manifest(out)["counts"]["held_out_links"] == len(benchmark["test"])
    assert list(manifest(out)["dropped"].values()) == [1, 1]


def test_python_takes_the_split_as_dataframes(spark, evaluate, benchmark):
    test, false = (spark.createDataFrame(benchmark[pairs], ["src", "dst"]) for pairs in ("test", "false"))
    settings = dict([QUICK[1].split("=")])
    found = api.evaluate(str(benchmark["whole"]), test_links=test, negatives=false, settings=settings).collect()
    expected = table(evaluate(benchmark["whole"], *benchmark["options"]), "metrics")
    assert [row.value for row in found] == pytest.approx(expected.value.tolist())


def test_a_model_is_refused_only_if_it_saw_the_test_links(ddml, benchmark, tmp_path):
    for name, code in (("training", 0), ("whole", 1)):
        assert ddml("suggest", benchmark[name], *QUICK, "--out", tmp_path / name).exit_code == 0
        options = *benchmark["options"], "--model", tmp_path / name, "--out", tmp_path / f"{name}-out"
        done = ddml("evaluate", benchmark[name], *options)
        assert (done.exit_code, "has seen whatever is held out" in done.stderr) == (code, bool(code))


def test_bad_input_is_named(ddml, benchmark, wiki, tmp_path):
    test = benchmark["options"][:2]
    cases = {
        "'Nobody'": ("--test-links", saved(tmp_path / "a.csv", [*benchmark["test"], ("Page001", "Nobody")])),
        "either true or false": (*test, "--negatives", saved(tmp_path / "b.csv", [benchmark["test"][0][::-1]])),
        "No link is left": ("--test-links", saved(tmp_path / "c.csv", wiki["links"])),
        "all of the random negatives": (
            *test,
            *QUICK,
            "--scores",
            saved(tmp_path / "d.csv", [(*benchmark["test"][0], 1)]),
        ),
        "Give --test-links too": benchmark["options"][2:],
        "a split of its own": (*test, "--split", "pages"),
        "evaluate.repeat cannot be": (*test, "--repeat", 0),
    }
    for message, options in cases.items():
        done = ddml("evaluate", benchmark["whole"], *options, "--out", tmp_path / "out")
        assert done.exit_code == 1
        assert message in done.stderr
