"""Triplet steps, against F computed from its definition."""

import numpy as np
import pytest

from ddml_spark.kernels.ddml import encoding
from ddml_spark.kernels.ddml.encoding import Encoding, Nodes
from ddml_spark.kernels.ddml.parameters import Parameters, Preference, nearest_psd
from ddml_spark.kernels.ddml.synthetic import generate
from ddml_spark.kernels.ddml.triplets import MOVED_TARGET, TrainingLinks, Triplets, draw, falls, svm_steps, swap_steps

_, VECTORS, GRAPHS = generate("degree-preferences", 2, 9, dimensions=3, seed=1)
NODES = Encoding.fit(VECTORS, topics=False).nodes(VECTORS, GRAPHS.bounds)
ADJACENCY = GRAPHS.links.to_scipy(len(VECTORS)).toarray().astype(int)
TRIPLETS = draw(TrainingLinks.of(GRAPHS), np.arange(ADJACENCY.sum()), 40, np.random.default_rng(0))


def unpack(theta):
    sides = theta[9:].reshape(2, 2, 4)
    return Parameters(theta[:9].reshape(3, 3), *(Preference(side[:1], side[1]) for side in sides))


def pack(parameters):
    return np.concatenate([array.ravel() for array in parameters.arrays().values()])


def graph_score(parameters, adjacency):
    points, traits = (part.astype(float) for part in NODES)
    total = (adjacency * (points @ parameters.metric @ points.T)).sum()
    for side, degrees in ((parameters.outgoing, adjacency.sum(1)), (parameters.incoming, adjacency.sum(0))):
        for node, degree in enumerate(degrees):
            total += sum((side.steps[0] - side.decay * np.log(c)) @ traits[node] for c in range(1, degree + 1))
    return total


def fall(theta, triplet):
    stays, moves, negative, side = triplet
    swapped = ADJACENCY.copy()
    rows = swapped if side == MOVED_TARGET else swapped.T
    assert (rows[stays, moves], rows[stays, negative]) == (1, 0)
    rows[stays, [moves, negative]] = 0, 1
    return graph_score(unpack(theta), ADJACENCY) - graph_score(unpack(theta), swapped)


def test_a_triplet_moves_a_link_within_its_graph():
    stays, moves, negative, side = TRIPLETS.nodes.T

    assert set(side) == {0, 1}
    assert (stays != negative).all()
    assert (stays // 9 == moves // 9).all()
    assert (stays // 9 == negative // 9).all()


def test_falls_are_the_change_in_the_graphs_score():
    theta = np.random.default_rng(0).random(25)

    assert falls(unpack(theta), NODES, TRIPLETS) == pytest.approx([fall(theta, t) for t in TRIPLETS.nodes], abs=1e-4)


@pytest.mark.parametrize("index", range(12))
def test_a_step_follows_the_finite_difference_gradient_of_the_hinge(index):
    theta, rate = np.random.default_rng(index).uniform(0.1, 1.5, 25), 0.01
    triplet = Triplets(*(part[index : index + 1] for part in TRIPLETS))

    def hinge(at):
        return max(0, 1 - fall(at, triplet.nodes[0]))

    gradient = np.array([(hinge(theta + nudge) - hinge(theta - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(25)])
    stepped, _ = swap_steps(unpack(theta), NODES, triplet, rate=rate, degrees=True)

    assert (theta - pack(stepped)) / rate == pytest.approx(gradient, abs=1e-3)


def test_preferences_stay_concave_and_the_baselines_learn_none():
    start = unpack(np.zeros(25))

    ddml, _ = swap_steps(start, NODES, TRIPLETS, rate=0.5, degrees=True)
    metric_only, _ = swap_steps(start, NODES, TRIPLETS, rate=0.5, degrees=False)
    svm = svm_steps(start, NODES, TRIPLETS, rate=0.5)

    assert min(ddml.outgoing.decay.min(), ddml.incoming.decay.min()) >= 0
    assert metric_only.metric.any()
    assert not pack(metric_only)[9:].any()
    assert np.array_equal(svm.metric != 0, np.eye(3))


def test_psd_projection_drops_the_negative_and_the_skew_parts():
    assert nearest_psd(np.array([[2.0, 1], [-1, -3]])) == pytest.approx(np.diag([2.0, 0]))


@pytest.mark.parametrize("size", [1, 21, 70, 128])
def test_steps_in_batches_are_those_taken_one_by_one(size):
    random, flat = np.random.default_rng(size), Preference.flat(1)
    points = random.normal(size=(30, size)).astype(np.float32) / np.float32(size**0.5)
    drawn = np.column_stack([random.integers(30, size=(101, 3)), random.integers(2, size=101)]).astype(np.int32)
    metric, expected = np.eye(size), []
    for stays, moves, negative, side in drawn:
        step = np.outer(points[stays], points[moves] - points[negative])
        step = step if side == MOVED_TARGET else step.T
        expected.append((metric * step).sum())
        metric = metric + 0.3 * step * (expected[-1] < 1)
    nodes, triplets = Nodes(points, np.ones((30, 1), np.float32)), Triplets(drawn, np.zeros((101, 2), np.float32))
    stepped, met = swap_steps(Parameters(np.eye(size), flat, flat), nodes, triplets, rate=0.3, degrees=False)
    np.testing.assert_allclose(met, expected, atol=1e-4)
    np.testing.assert_allclose(stepped.metric, metric, atol=1e-4)


@pytest.mark.parametrize("topics", [False, True])
def test_graphs_encoded_a_few_at_a_time_are_those_encoded_alone(monkeypatch, topics):
    monkeypatch.setattr(encoding, "_NODES_AT_ONCE", 7)
    vectors, bounds = np.random.default_rng(0).normal(size=(40, 3)), np.array([0, 2, 5, 9, 30, 31, 40])
    fitted = Encoding.fit(vectors, topics)
    alone = [fitted.nodes(graph, np.array([0, len(graph)])) for graph in np.split(vectors, bounds[1:-1])]
    for found, pieces in zip(fitted.nodes(vectors, bounds), zip(*alone, strict=True), strict=True):
        np.testing.assert_array_equal(found, np.concatenate(pieces))
