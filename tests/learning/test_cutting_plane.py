"""Algorithm 1: its oracle against brute force, its programme against SciPy, and the paper's synthetic result."""

import itertools

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from ddml_spark.config import load_settings
from ddml_spark.kernels.ddml.cutting_plane import Loss, ParameterLayout, solve, violations, worst_constraint
from ddml_spark.kernels.ddml.encoding import Encoding
from ddml_spark.kernels.ddml.graphs import Graphs, all_pairs
from ddml_spark.kernels.ddml.synthetic import generate
from ddml_spark.kernels.metrics import f1
from ddml_spark.stages.paper.protocols import synthetic_comparison


@pytest.mark.parametrize("seed", range(5))
def test_the_oracle_finds_the_most_violated_constraint(seed):
    rng, layout, bounds = (
        np.random.default_rng(seed),
        ParameterLayout(dimensions=2, traits=5, degrees=2),
        np.array([0, 4]),
    )
    vectors, pairs = rng.normal(size=(4, 2)), all_pairs(bounds)
    nodes, true = Encoding.fit(vectors, topics=False).nodes(vectors, bounds), rng.random(12) < 0.4
    theta = np.r_[rng.normal(size=4), -np.sort(-rng.normal(size=(2, 2, 5)), axis=1).ravel()]
    parameters = layout.parameters(theta)
    similarity = (nodes.points @ parameters.metric @ nodes.points.T)[pairs]

    def graph_score(linked):
        total = similarity[linked].sum()
        for side, ends in zip(parameters[1:], pairs.take(linked), strict=True):
            for node, degree in enumerate(np.bincount(ends)):
                total += sum(side.steps[min(c, 1)] @ nodes.traits[node] for c in range(degree))
        return total

    every_graph = np.array(list(itertools.product([False, True], repeat=12)))
    worst = max(graph_score(false) + 0.5 * (false != true).sum() for false in every_graph) - graph_score(true)
    loss = Loss(np.array([0.5]), np.array([3.0]))
    cut = worst_constraint(layout, parameters, nodes, Graphs.of(np.array([4]), pairs.take(true)), pairs, loss)

    assert violations(cut, theta) == pytest.approx(3 * worst, abs=1e-4)


def test_the_programme_agrees_with_a_general_solver():
    rng, layout = np.random.default_rng(0), ParameterLayout(dimensions=1, traits=2, degrees=3)
    cuts, concavity = np.c_[rng.normal(size=(30, 13)), rng.random(30)], layout.concavity()
    rules = [
        LinearConstraint(np.c_[cuts[:, :-1], np.ones(30)], lb=cuts[:, -1]),
        LinearConstraint(np.c_[concavity.toarray(), np.zeros(8)], ub=0),
    ]
    bounds = [(None, None)] * 13 + [(0, None)]
    best = minimize(
        lambda x: x[:-1] @ x[:-1] / 2 + 5 * x[-1], np.zeros(14), constraints=rules, bounds=bounds, tol=1e-10
    )

    found = solve(cuts, 5, concavity)

    assert np.r_[found.theta, found.slack] == pytest.approx(best.x, abs=2e-3)
    assert all((np.diff(side.steps, axis=0) <= 1e-6).all() for side in layout.parameters(found.theta)[1:])


def reconstruct(engine, family, learners, graphs=30, changes=None):
    comparison = synthetic_comparison(
        engine, family, generate(family, graphs + 10, 40), graphs, load_settings(changes or {})
    )
    for learner in learners:
        model, scored = comparison.predict(engine, "cutting-plane", learner)
        yield f1(scored["predicted"].to_numpy(), *comparison.truth(scored)).mean(), model


def test_only_ddml_reconstructs_graphs_with_degree_preferences(engine):
    (ddml, model), *baselines = reconstruct(engine, "degree-preferences", ["ddml", "m-learning", "svm"])

    assert ddml >= 0.95
    assert max(score for score, _ in baselines) < 0.8
    last = model.table("convergence").to_pylist()[-1]
    assert last["violation"] < last["slack"] + load_settings().train.cutting_plane.tolerance


@pytest.mark.parametrize(("family", "learner"), [("inner-product", "svm"), ("full-metric", "m-learning")])
def test_each_baseline_reconstructs_its_own_family(engine, family, learner):
    [(score, model)] = reconstruct(engine, family, [learner], graphs=6)

    assert score >= 0.95
    learned, true = model.table("metric")["value"].to_numpy(), generate(family, 1, 40).truth.metric.ravel()
    assert np.corrcoef(learned, true)[0, 1] > 0.99


@pytest.mark.parametrize("change", [{"psd": True}, {"cutting_plane.concave": False}, {"cutting_plane.loss": "hamming"}])
def test_the_papers_options(engine, change):
    changes = {"train": change, "train.cutting_plane.penalty": 1e4}
    [(score, model)] = reconstruct(engine, "inner-product", ["ddml"], graphs=4, changes=changes)

    assert score > 0.85
    assert model.manifest["solver"]["converged"]
    assert model.manifest["concave"] == ("cutting_plane.concave" not in change)
    metric = model.parameters().metric
    assert np.allclose(metric, metric.T) == ("psd" in change)
