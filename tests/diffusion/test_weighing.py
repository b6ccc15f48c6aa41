"""`classify` where diffusion alone goes wrong, on generated graphs whose true labels are known."""

import logging

import numpy as np
import pyarrow as pa
import pytest
from graphs import communities_graph, corpus_of
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import logsumexp
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, roc_auc_score

from ddml_spark.config import load_settings
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.diffusion.linear import fit_linear, one_hot
from ddml_spark.kernels.diffusion.stacking import Targets, fit_stack, probabilities, select_terms
from ddml_spark.stages.classify import classify, folds
from ddml_spark.store.output import Draft

PLAIN = {"classify.method": "diffusion"}


def linked_by_class(random, truth, chances, n_links):
    """Random links, each kept with the chance that `chances` gives the classes at its ends."""
    src, dst = random.integers(len(truth), size=(2, n_links))
    kept = random.random(n_links) < chances[truth[src], truth[dst]]
    return list(zip(src[kept].tolist(), dst[kept].tolist(), strict=True))


def seeds_among(truth, count):
    return dict(enumerate(truth[:count].tolist()))


def guesses(result):
    rows = result.table("labels").to_pandas()
    return rows[~rows.seed]


def accuracy(result, truth):
    rows = guesses(result)
    return np.mean(rows.label == truth[rows.name])


@pytest.fixture(scope="module")
def cycle(make_corpus):
    """Each class links to the next, and never to itself. Vectors tell a little."""
    random = np.random.default_rng(0)
    truth = random.integers(3, size=900)
    links = linked_by_class(random, truth, np.roll(np.eye(3), 1, axis=1), 8000)
    vectors = dict(enumerate((np.eye(3)[truth] + random.normal(size=(900, 3))).tolist()))
    return make_corpus(links=links, vectors=vectors, block_bytes=30_000), truth


def test_links_to_unlike_pages_are_read_by_direction_and_the_command_says_so(classified, cycle, caplog):
    (corpus, truth), seeds = cycle, seeds_among(cycle[1], 300)
    with caplog.at_level(logging.INFO):
        weighed = classified(corpus, seeds)
    plain, held_out = classified(corpus, seeds, PLAIN), weighed.manifest["held_out"]
    assert accuracy(plain, truth) < 0.7 < 0.9 < accuracy(weighed, truth)
    assert held_out["value"] == pytest.approx(accuracy(weighed, truth), abs=0.04)
    assert held_out["commonest_label"] == pytest.approx(np.bincount(truth[:300]).max() / 300, abs=1e-4)
    assert "neighbours' labels" in caplog.text
    assert f"accuracy is {held_out['value']:.3f}; always guessing" in caplog.text
    assert guesses(plain).probability.isna().all()


@pytest.mark.parametrize("plan", ["replicated", "partitioned"])
def test_every_plan_weighs_alike(classified, cycle, plan):
    seeds, quick = seeds_among(cycle[1], 300), {"diffusion.alpha": 0.3}
    local, other = (guesses(classified(cycle[0], seeds, quick | {"diffusion.plan": each})) for each in ("local", plan))
    assert other.label.tolist() == local.label.tolist()
    np.testing.assert_allclose(other.probability, local.probability, atol=1e-4)


@pytest.mark.parametrize(
    "settings", [{}, {"classify.max_examples": 1000}, None], ids=["all seeds", "a sample by class", "one fold"]
)
def test_a_rare_label_gets_honest_probabilities(classified, make_corpus, monkeypatch, settings):
    if settings is None:
        monkeypatch.setattr(folds, "_CHEAP_SWEEP_SECONDS", 0)
    random = np.random.default_rng(0)
    bad = random.permutation(np.arange(12_000) < 400)
    ring = random.choice(np.flatnonzero(bad), size=(1400, 2)).tolist()
    corpus = make_corpus(links=[*random.integers(12_000, size=(50_000, 2)).tolist(), *ring], pages=list(range(12_000)))
    rows = guesses(classified(corpus, seeds_among(bad.astype(int), 4000), settings)).dropna()
    flagged, true = rows.label == 1, bad[rows.name]
    assert f1_score(true, flagged) > 0.6
    assert rows.probability[flagged].mean() == pytest.approx(true[flagged].mean(), abs=0.1)
    assert np.where(flagged, rows.probability, 1 - rows.probability).sum() == pytest.approx(true.sum(), rel=0.25)


def test_vectors_in_any_units_label_pages_whose_links_are_random(classified, make_corpus):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=400)
    vectors = (4 * np.eye(4)[truth] + random.normal(size=(400, 4)) + 50) * [1e-3, 1, 1e3, 1e6]
    corpus = make_corpus(links=random.integers(400, size=(2000, 2)).tolist(), vectors=dict(enumerate(vectors.tolist())))
    assert accuracy(classified(corpus, seeds_among(truth, 60)), truth) > 0.95
    assert accuracy(classified(corpus, seeds_among(truth, 60), {"classify.links_only": True}), truth) < 0.5


def test_few_seeds_give_diffusions_labels_and_no_probability(classified, make_corpus, caplog):
    links, truth = communities_graph(0, inside=0.06)
    corpus, seeds = corpus_of(make_corpus, links), {page: int(truth[page]) for page in range(0, 120, 9)}
    with caplog.at_level(logging.INFO):
        result = classified(corpus, seeds)
    assert result.table("labels") == classified(corpus, seeds, PLAIN).table("labels")
    assert guesses(result).probability.isna().all()
    assert "too few to calibrate" in caplog.text


@pytest.mark.parametrize("n_seeds", [1, 25])
@pytest.mark.parametrize("evidence", ["links", "words", "both"])
def test_positive_seeds_score_every_page_by_likeness(classified, make_corpus, n_seeds, evidence):
    links, truth = communities_graph(0, n_classes=4, size=60, across=0.003)
    random = np.random.default_rng(0)
    docs = {page: " ".join(f"w{word}" for word in 8 * topic + random.choice(12, 6)) for page, topic in enumerate(truth)}
    docs = None if evidence == "links" else docs
    corpus = make_corpus(docs=docs) if evidence == "words" else corpus_of(make_corpus, links, docs=docs)
    rows = guesses(classified(corpus, dict.fromkeys(range(n_seeds), "spam")))
    alike = truth[rows.name] == 0
    assert len(rows) == 240 - n_seeds
    assert roc_auc_score(alike, rows.score) > (0.95 if n_seeds > 1 else 0.75)
    assert (rows.label.notna() == (rows.score > 0.5)).all()
    assert rows.label[~alike].notna().mean() < 0.2 < rows.label[alike].notna().mean()
    assert rows.probability.isna().all()


@pytest.mark.parametrize("plan", ["local", "partitioned"])
def test_each_of_several_labels_gets_its_own_probability(run_stage, make_corpus, plan):
    """Pages are red or blue by their links, and large or not by their vectors. The last page has neither."""
    random = np.random.default_rng(0)
    blue, large = random.integers(2, size=(2, 600))
    vectors = dict(enumerate((4 * large + random.normal(size=600))[:, None].tolist()))
    corpus = make_corpus(links=linked_by_class(random, blue, np.eye(2), 6000), vectors=vectors, pages=[600])
    true = {(page, ["red", "blue"][blue[page]]) for page in range(600)}
    true |= {(page, "large") for page in range(600) if large[page]}
    seeds = pa.Table.from_pylist([{"name": page, "label": label} for page, label in sorted(true) if page < 200])
    settings = {"classify": {"multi_label": True, "class_scores": True}, "diffusion": {"plan": plan, "alpha": 0.5}}
    result = run_stage(lambda engine, chosen, out: classify(engine, corpus, seeds, chosen, out), settings)
    rows = result.table("labels").to_pandas()
    assert len(set(zip(rows.name, rows.label, strict=True)) ^ true) < 0.05 * len(true)
    assert rows[rows.name == 600].label.isna().tolist() == [True]
    assert (rows.probability.dropna() > 0.5).all()
    every = result.table("class_scores").to_pandas().query("name >= 200")
    right = np.array([pair in true for pair in zip(every.name, every.label, strict=True)])
    assert len(every) == 3 * 400
    assert np.mean((every.probability - right) ** 2) < 0.02


def test_hundreds_of_classes_with_words_get_probabilities(classified, make_corpus):
    random, truth = np.random.default_rng(0), np.arange(3000) % 500
    docs = {page: " ".join(f"w{word}" for word in 3 * each + random.choice(6, 3)) for page, each in enumerate(truth)}
    links = [(page, (page + 500 * int(step)) % 3000) for page, step in enumerate(random.integers(1, 6, size=3000))]
    corpus = make_corpus(links=links[::2] + random.integers(3000, size=(1500, 2)).tolist(), docs=docs)
    result = classified(corpus, seeds_among(truth, 1500), {"diffusion.alpha": 0.5})
    assert accuracy(result, truth) > 0.65
    assert guesses(result).probability.mean() == pytest.approx(accuracy(result, truth), abs=0.1)


@given(st.integers(0, 99), st.sampled_from([0.1, 0.6]))
def test_ridge_regression_agrees_with_scikit_learn(seed, density):
    random = np.random.default_rng(seed)
    x = (random.random((30, 6)) * (random.random((30, 6)) < density)).astype(np.float32)
    y, weights = one_hot(random.integers(3, size=30), 3), random.random(30) + 0.1
    expected = Ridge(alpha=0.5).fit(x, y.toarray(), weights).coef_.T
    np.testing.assert_allclose(fit_linear(csr_array(x), y, weights, 0.5, 12).weights, expected, atol=1e-3)


@pytest.mark.parametrize("exclusive", [True, False])
def test_the_stack_finds_the_likeliest_weights_and_leaves_out_noise(exclusive):
    random = np.random.default_rng(0)
    x = random.normal(size=(3, 4, 3000)).astype(np.float32)
    logits = 1.5 * x[0] - x[1]
    noisy = logits + (random.gumbel if exclusive else random.logistic)(size=logits.shape)
    y = noisy == noisy.max(axis=0) if exclusive else noisy > 0

    def loss(weights):
        z = weights[0] * x[0] + weights[1] * x[1]
        return (logsumexp(z, axis=0) if exclusive else np.logaddexp(0, z)).sum() - z[y].sum()

    features, targets = {"a": x[:1], "noise": x[2:], "b": x[1:2]}, Targets(y, exclusive, np.zeros(4), np.zeros(4))
    stack = select_terms(features, ["a"], targets)
    assert stack.terms == ("a", "b")
    np.testing.assert_allclose(stack.weights.ravel(), minimize(loss, [0, 0]).x, atol=0.01)
    by_class = fit_stack(features, stack.terms, targets, by_class=True)
    np.testing.assert_allclose(
        probabilities(by_class.logits(features), exclusive), probabilities(logits, exclusive), atol=0.1
    )


@hypothesis_settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from(["multi-class", "multi-label", "positive-only"]))
def test_any_small_collection_gets_a_sound_row_for_every_page(make_corpus, seed, task):
    random = np.random.default_rng(seed)
    size = int(random.choice([2, 3, 8, 70]))

    def some():
        return random.choice(size, random.integers(size + 1) * random.integers(2), replace=False).tolist()

    links = [(0, 1)] * random.integers(2) + [(page, int(random.integers(size))) for page in some()]
    docs = {page: " ".join(f"w{word}" for word in random.integers(6, size=random.integers(3))) for page in some()}
    vectors = {page: random.integers(2, size=2).astype(float).tolist() for page in [0, *some()]}
    corpus = make_corpus(links=links, docs=docs, vectors=vectors, pages=list(range(size)), block_bytes=3000)
    pages, n_classes = sorted({0, 1, *some()}), 1 if task == "positive-only" else int(random.choice([2, 5]))
    seeds = {(page, page % n_classes) for page in pages} | ({(0, 1)} if task == "multi-label" else set())
    table = pa.Table.from_pylist([{"name": page, "label": label} for page, label in sorted(seeds)])
    settings = load_settings({"classify": {"multi_label": task == "multi-label", "class_scores": True}})
    with Engine(corpus.location.parent) as engine:
        classify(engine, corpus, table, settings, out := Draft.in_scratch(engine.scratch(), "labels"))
        rows = out.seal().table("labels").to_pandas()
    assert set(rows.name) == set(range(size))
    assert set(zip(rows.name[rows.seed], rows.label[rows.seed], strict=True)) == seeds
    assert rows.score[rows.label.notna()].between(0, 1 + 1e-6).all()
    assert rows.probability.dropna().between(0, 1).all()
