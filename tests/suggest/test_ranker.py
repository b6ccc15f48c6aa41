import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.boosting import DEPTH, from_dump
from ddml_spark.kernels.trees import forest_of
from ddml_spark.linking.ranker import Examples, Ranker
from ddml_spark.linking.signals import Signal

SIGNALS = [Signal("test", ("a", "b", "c", "d"), compute=list, needs=[], prior={"a": 1.0})]


def examples(n, seed):
    generator = np.random.default_rng(seed)
    rows = generator.normal(size=(n, 4)).astype(np.float32)
    chance = expit(2 * rows[:, 0] + 2 * (rows[:, 1] > 0.5) - 3)
    return rows, generator.random(n) < chance, chance


def test_compiled_trees_give_lightgbms_own_scores():
    rows, labels, _ = examples(3000, 0)
    parameters = {"objective": "binary", "max_depth": DEPTH, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(rows, labels), 30)
    forest = forest_of(*from_dump([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]))
    assert forest.sum_leaves(rows) == pytest.approx(booster.predict(rows, raw_score=True), abs=1e-4)


@given(st.integers(0, 1000), st.sampled_from([0, 1, 2049]), st.sampled_from([1, 2, 50]))
def test_trees_agree_with_a_walk_down_each_even_at_ties(seed, n_rows, n_values):
    generator = np.random.default_rng(seed)
    columns, thresholds, leaves = generator.integers([[[4]], [[9]], [[n_values]]], size=(3, 5, 1 << DEPTH))
    rows = generator.integers(9, size=(n_rows, 4)) - 4.0
    nodes, trees = np.ones((n_rows, 5), np.int64), np.arange(5)
    for _ in range(DEPTH):
        nodes = 2 * nodes + (np.take_along_axis(rows, columns[trees, nodes], 1) > thresholds[trees, nodes] - 4)
    forest = forest_of(columns.astype(np.uint32), (thresholds - 4).astype(np.float32), leaves.astype(np.float32))
    assert np.array_equal(forest.sum_leaves(rows), leaves[trees, nodes - (1 << DEPTH)].sum(axis=1))


def fitted(rows, labels, offsets=0.0, seed=0):
    return Ranker.fit(SIGNALS, Examples(rows, labels, np.ones(len(labels)), np.full(len(labels), offsets)), seed, 100)


def test_probabilities_are_calibrated_when_offsets_undo_sampling():
    rows, labels, _ = examples(120_000, 0)
    kept = labels | (np.arange(len(labels)) % 4 == 0)
    unseen, _, chance = examples(5000, 1)
    assert np.abs(expit(fitted(rows[kept], labels[kept], np.log(4)).log_odds(unseen)) - chance).mean() < 0.02


def test_one_seed_gives_one_ranker():
    rows, labels, _ = examples(2000, 0)
    first, again, other = (fitted(rows, labels, seed=seed).log_odds(rows) for seed in (3, 3, 4))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("labels", [[], [0, 0, 0], [1, 0, 0, 0, 1, 0]])
def test_with_too_few_examples_the_prior_ranks(labels):
    ranker, unseen = fitted(examples(len(labels), 0)[0], np.array(labels, bool)), examples(50, 1)[0]
    assert np.array_equal(np.argsort(ranker.log_odds(unseen)), np.argsort(unseen[:, 0]))


def test_the_mean_of_rankers_gives_the_mean_of_their_log_odds():
    rankers, unseen = [fitted(*examples(3000, seed)[:2]) for seed in (0, 1)], examples(100, 2)[0]
    expected = np.mean([ranker.log_odds(unseen) for ranker in rankers], axis=0)
    assert Ranker.mean(rankers).log_odds(unseen) == pytest.approx(expected, abs=1e-4)


def test_rows_that_are_too_narrow_and_unknown_signals_are_refused():
    rows, labels, _ = examples(2000, 0)
    ranker = fitted(rows, labels)
    with pytest.raises(ValueError, match="1 columns"):
        ranker.log_odds(rows[:, :1])
    with pytest.raises(DdmlError, match="'a', a signal that this release lacks"):
        Ranker.of(ranker.stored())
