"""Calibration against scikit-learn, and candidates against a search of all pairs."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from ddml_spark.kernels.ddml.calibration import LabelledPairs, calibrate, fit_odds
from ddml_spark.kernels.ddml.candidates import best_candidates
from ddml_spark.kernels.ddml.encoding import Encoding
from ddml_spark.kernels.ddml.graphs import Graphs, all_pairs
from ddml_spark.kernels.ddml.parameters import Parameters, Preference


def cosine_model(n, topics=True):
    vectors, bounds = np.random.default_rng(0).dirichlet(np.full(10, 0.2), n), np.array([0, n])
    nodes = Encoding.fit(vectors, topics).nodes(vectors, bounds)
    flat = Preference.flat(nodes.traits.shape[1])
    return Parameters(np.eye(10), flat, flat), nodes, bounds


def test_odds_are_those_of_logistic_regression():
    rng = np.random.default_rng(0)
    gains = rng.normal(-40, 30, 20_000)
    labels = rng.logistic(size=len(gains)) < 0.1 * gains + 1
    expected = LogisticRegression(alpha=0, tol=1e-8).fit(gains[:, None], labels)

    assert fit_odds(gains, labels) == pytest.approx([expected.coef_.item(), expected.intercept_.item()], rel=0.01)


def test_a_baseline_gets_its_best_threshold_and_promises_no_more_than_it_found():
    parameters, nodes, bounds = cosine_model(150)
    pairs = all_pairs(bounds)
    weights = parameters.similarity(nodes, *pairs)
    labels = (weights > 0.7 * weights.max()) & (np.random.default_rng(0).random(len(weights)) < 0.5)
    precision, recall, _ = precision_recall_curve(labels, weights)
    examples = LabelledPairs.of(Graphs.of(np.diff(bounds), pairs.take(labels)), pairs)

    decision, f1 = calibrate(parameters, nodes, examples, weights, degrees=False)

    assert f1 == pytest.approx((2 * precision * recall / (precision + recall + 1e-12)).max(), abs=0.01)
    assert decision.probabilities(decision.predict(nodes, pairs, weights).gains(pairs, weights)).max() < 0.6


def test_slopes_are_found_where_every_node_has_the_same_degree():
    parameters, nodes, bounds = cosine_model(100)
    pairs = all_pairs(bounds)
    weights = parameters.similarity(nodes, *pairs)
    nearest = (weights.reshape(100, 99) >= np.sort(weights.reshape(100, 99))[:, -3:-2]).ravel()
    examples = LabelledPairs.of(Graphs.of(np.diff(bounds), pairs.take(nearest)), pairs)

    with_slopes, without = (calibrate(parameters, nodes, examples, weights, degrees=each)[1] for each in (True, False))

    assert with_slopes > 0.9 > 0.8 > without


def test_candidates_hold_nearly_all_of_each_nodes_best_targets():
    parameters, nodes, _ = cosine_model(8000)
    scores = nodes.points[:200] @ nodes.points.T
    np.fill_diagonal(scores, -1)

    src, dst = best_candidates(parameters, nodes, 20)

    assert (np.bincount(src) == 20).all()
    assert (src != dst).all()
    found = [np.isin(np.argsort(-row)[:5], dst[src == node]).mean() for node, row in enumerate(scores)]
    assert np.mean(found) > 0.9
