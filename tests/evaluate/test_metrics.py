from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve

from ddml_spark.kernels import metrics

SCORES = st.sampled_from([-np.inf, -1.5, 0, 1e-300, 1, 1 + 1e-12, 7])
ROWS = st.lists(st.tuples(SCORES, st.booleans(), st.integers(0, 2)), min_size=1, max_size=40)


def columns(rows):
    scores, links, groups = map(np.array, zip(*rows, strict=True))
    return np.nan_to_num(scores, neginf=-99), metrics.places_of(scores), links, groups


@given(ROWS)
def test_each_groups_figures_agree_with_scikit_learn(rows):
    scores, places, links, groups = columns(rows)
    ranking = metrics.Ranking(places, links, groups)
    for group in np.unique(groups):
        true, score = links[groups == group], scores[groups == group]
        if not true.any():
            assert np.isnan([ranking.auc()[group], ranking.average_precision()[group]]).all()
            continue
        assert ranking.average_precision()[group] == pytest.approx(oracle.average_precision_score(true, score))
        assert metrics.f1(scores > 0, links, groups)[group] == pytest.approx(oracle.f1_score(true, score > 0))
        if not true.all():
            assert ranking.auc()[group] == pytest.approx(oracle.roc_auc_score(true, score))


@given(st.lists(st.tuples(SCORES, st.booleans(), st.just(0)), min_size=1, max_size=5), st.integers(1, 6))
def test_links_in_the_best_k_average_over_every_order_of_ties(rows, k):
    _, places, links, groups = columns(rows)
    hits = [sum(link for _, link, _ in sorted(order, key=lambda row: -row[0])[:k]) for order in permutations(rows)]
    assert metrics.Ranking(places, links, groups).links_in_best(k)[0] == pytest.approx(np.mean(hits))


@given(st.lists(st.tuples(SCORES, st.booleans(), st.integers(0, 1)), min_size=1, max_size=6), st.integers(1, 4))
def test_mrr_and_hits_rank_each_link_among_the_false_pairs_in_every_order_of_ties(rows, k):
    _, places, links, groups = columns(rows)
    ranking = metrics.Ranking(places, links, groups)
    for group in np.unique(groups):
        ranks = []
        for order in permutations(row for row in rows if row[2] == group):
            ranked = [link for _, link, _ in sorted(order, key=lambda row: -row[0])]
            ranks += [1 + ranked[:at].count(False) for at, link in enumerate(ranked) if link]
        expected = [np.mean(1 / np.array(ranks)), np.mean(np.array(ranks) <= k)] if ranks else [np.nan] * 2
        np.testing.assert_allclose([ranking.mrr()[group], ranking.hits_at(k)[group]], expected)


@pytest.mark.parametrize("k", [20, 50, 100])
def test_hits_are_the_links_above_the_kth_negative_as_in_ogb(k):
    random = np.random.default_rng(k)
    true, false = random.normal(1, 1, 300), random.normal(0, 1, 500)
    ranking = metrics.Ranking(metrics.places_of(np.append(true, false)), np.arange(800) < 300, np.zeros(800, int))
    assert ranking.hits_at(k)[0] == pytest.approx(np.mean(true > np.sort(false)[-k]))


@given(ROWS)
def test_best_cut_beats_every_other(rows):
    _, places, links, groups = columns(rows)
    assume(links.any())

    def mean_f1(cut):
        return metrics.f1(places <= cut, links, groups)[np.unique(groups[links])].mean()

    assert mean_f1(metrics.best_cut(places, links, groups)) == pytest.approx(max(map(mean_f1, np.unique(places))))


def test_a_pairs_own_half_does_not_choose_its_threshold():
    places, half = np.tile(np.arange(4), 2), np.arange(8) < 4
    links = np.array([1, 0, 0, 0, 1, 1, 1, 0], bool)
    assert metrics.cross_fitted_decisions(places, links, np.zeros(8, int), half).tolist() == [1, 1, 1, 0, 1, 0, 0, 0]


def test_curves_agree_with_scikit_learn_and_keep_their_shape_when_thinned():
    random = np.random.default_rng(0)
    probabilities = random.random(20_000)
    links = random.random(20_000) < probabilities**2
    ranking = metrics.Ranking(metrics.places_of(probabilities), links, np.zeros(20_000, int))
    np.testing.assert_allclose(ranking.roc(), oracle.roc_curve(links, probabilities, drop_intermediate=False)[:2])
    assert len(ranking.roc().thinned(100).x) <= 100
    assert oracle.auc(*ranking.roc().thinned(100)) == pytest.approx(ranking.auc()[0], abs=1e-3)
    assert oracle.auc(*ranking.precision_recall().thinned(100)) == pytest.approx(ranking.average_precision()[0], 0.01)
    curve, gap = metrics.calibration(probabilities, links)
    np.testing.assert_allclose(curve, calibration_curve(links, probabilities, n_bins=10, strategy="uniform")[::-1])
    assert gap == pytest.approx(0.18, abs=0.01)  # the mean of p − p² over [0.1, 1]
