import lightgbm
import numpy as np
import pytest
from ddml_spark.kernels.ranker import DEPTH, Ranker, fit_ranker, from_trees
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from ddml_spark.engine.location import Location


def examples(n, seed):
    generator = np.random.default_rng(seed)
    rows = generator.normal(size=(n, 4)).astype(np.float32)
    chance = expit(2 * rows[:, 0] + 2 * (rows[:, 1] > 0.5) - 3)
    return rows, generator.random(n) < chance, chance


def test_compiled_trees_give_lightgbms_own_scores():
    rows, labels, _ = examples(3000, 0)
    parameters = {"objective": "binary", "max_depth": DEPTH, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(parameters, lightgbm.Dataset(rows, labels), 30)
    ranker = from_trees([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
    assert ranker.log_odds(rows) == pytest.approx(booster.predict(rows, raw_score=True), abs=1e-4)


@given(st.integers(0, 1000), st.sampled_from([0, 1, 2049]), st.sampled_from([1, 2, 50]))
def test_trees_agree_with_a_walk_down_each_even_at_ties(seed, n_rows, n_values):
    generator = np.random.default_rng(seed)
    columns, thresholds, leaves = generator.integers([[[4]], [[9]], [[n_values]]], size=(3, 5, 1 << DEPTH))
    rows = generator.integers(9, size=(n_rows, 4)) - 4.0
    nodes, trees = np.ones((n_rows, 5), np.int64), np.arange(5)
    for _ in range(DEPTH):
        nodes = 2 * nodes + (np.take_along_axis(rows, columns[trees, nodes], 1) > thresholds[trees, nodes] - 4)
    ranker = Ranker(columns.astype(np.uint32), (thresholds - 4).astype(np.float32), leaves.astype(np.float32))
    assert np.array_equal(ranker.log_odds(rows), leaves[trees, nodes - (1 << DEPTH)].sum(axis=1))


def test_probabilities_are_calibrated_when_weights_undo_sampling():
    rows, labels, _ = examples(40_000, 0)
    kept = labels | (np.arange(len(labels)) % 4 == 0)
    ranker = fit_ranker(rows[kept], labels[kept], weights=np.where(labels, 1.0, 4.0)[kept])
    unseen, _, chance = examples(5000, 1)
    assert np.abs(expit(ranker.log_odds(unseen)) - chance).mean() < 0.025


def test_one_seed_gives_one_ranker_which_survives_storage(tmp_path):
    rows, labels, _ = examples(2000, 0)
    file = Location.of(tmp_path / "ranker.arrows")
    file.save_arrays(**fit_ranker(rows, labels, seed=3)._asdict())
    assert np.array_equal(Ranker(**file.load_arrays()).log_odds(rows), fit_ranker(rows, labels, seed=3).log_odds(rows))


@pytest.mark.parametrize("labels", [[], [0, 0, 0], [1, 0, 0, 0, 1, 0], [1] * 100])
def test_too_few_examples_give_the_share_of_positives(labels):
    rows, labels = examples(len(labels), 0)[0], np.array(labels)
    unseen = examples(5, 1)[0]
    assert expit(fit_ranker(rows, labels).log_odds(unseen)) == pytest.approx((labels.sum() + 1) / (len(labels) + 2))


def test_offsets_that_are_all_too_low_are_made_up_for():
    rows, labels = np.zeros((1000, 1), np.float32), np.arange(1000) % 2
    assert fit_ranker(rows, labels, offsets=np.full(1000, -5.0)).log_odds(rows) == pytest.approx(5, abs=0.02)


def test_rows_that_are_too_narrow_are_refused():
    rows, labels, _ = examples(2000, 0)
    with pytest.raises(ValueError, match="1 columns"):
        fit_ranker(rows, labels).log_odds(rows[:, :1])
