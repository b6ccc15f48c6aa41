import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from graphs import FIGURE_3, dense_kernel, dense_pagerank, directed_graphs, matrix_of, undirected_graphs
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion import diffuse, pagerank
from ddml_spark.kernels.diffusion.choice import ALPHAS, choose_alpha
from ddml_spark.kernels.diffusion.equation import Equation, Rows
from ddml_spark.kernels.diffusion.memory import MemoryVectors
from ddml_spark.kernels.diffusion.push import Search, push
from ddml_spark.kernels.diffusion.solvers import iterate, scores_at_alphas

alphas = st.sampled_from([0.05, 0.5, 0.9, 0.99])


@given(undirected_graphs, alphas, st.sampled_from(["conjugate-gradients", "paper"]), st.sampled_from([1, 3, 17]))
def test_diffusion_is_within_its_tolerance_of_a_dense_solve(graph, alpha, solver, width):
    y = np.random.default_rng(0).normal(size=(len(graph), width))
    y[:, 1:2] = 0
    errors = np.linalg.norm(diffuse(graph, y, alpha, solver=solver) - dense_kernel(graph, alpha) @ y, axis=0)
    assert (errors <= 1e-6 * np.linalg.norm(y, axis=0)).all()


@pytest.mark.parametrize(
    ("links", "alpha", "entries"),
    [
        (FIGURE_3, 0.9, {"AB": 0.9882, "AC": 0.8671, "AD": 1.3281, "AE": 0.5586}),
        (FIGURE_3[:-1], 0.9, {"CD": 0.5190, "AB": 0.4757, "AE": 0.2945, "DE": 0.1824}),
        (FIGURE_3[:-1], 0.95, {"AB": 1.2651, "CD": 1.1581, "AE": 0.9348, "DE": 0.6907}),
    ],
)
def test_figure_3_of_the_paper(links, alpha, entries):
    names, graph = matrix_of(links)
    inverse = diffuse(graph, np.eye(len(names)), alpha) / (1 - alpha)
    assert {a + b: inverse[names.index(a), names.index(b)] for a, b in entries} == pytest.approx(entries, abs=6e-5)


@given(directed_graphs)
def test_any_number_of_cores_gives_the_pagerank_of_one(links):
    expected = pagerank(links)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ddml_spark.kernels.diffusion.matrices._PART_ENTRIES", 1)
        patch.setattr("os.process_cpu_count", lambda: 5)
        assert pagerank(links) == pytest.approx(expected, abs=1e-12)


@given(directed_graphs, st.booleans())
def test_pagerank_agrees_with_networkx_and_sums_to_one(links, personalised):
    y = np.arange(len(links)) % 3 if personalised else None
    restart = dict(enumerate(y)) if personalised else None
    expected = nx.pagerank(nx.DiGraph(links), personalization=restart, tol=1e-12, max_iter=1000)
    found = pagerank(links, y)
    assert np.abs(found - list(expected.values())).sum() <= 1e-6
    assert found.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("factor", [1e-200, 1e308])
def test_sources_may_be_of_any_size(factor):
    graph, y = matrix_of(FIGURE_3)[1], np.arange(11) % 2
    np.testing.assert_allclose(diffuse(graph, y * factor), diffuse(graph, y) * factor, rtol=1e-6)
    np.testing.assert_allclose(pagerank(graph, y * factor), pagerank(graph, y), rtol=1e-6)


@given(undirected_graphs)
def test_one_solve_serves_every_alpha(graph):
    y, probes = np.eye(len(graph))[:, :2], np.arange(0, len(graph), 2)
    equation = Equation(max(ALPHAS), tolerance=1e-10)
    rows = Rows(0, [Csr.from_scipy(sp.csr_array(graph))], graph.sum(axis=1), equation)
    finish = iterate(MemoryVectors([rows], lambda _: y, 2), equation, probes)
    found = scores_at_alphas(finish, equation.alpha, np.array(ALPHAS), len(probes)) * rows.score_scale[probes]
    np.testing.assert_allclose(found, [(dense_kernel(graph, alpha) @ y)[probes] for alpha in ALPHAS], atol=1e-8)


def test_alpha_changes_only_on_evidence():
    random = np.random.default_rng(0)
    results = np.tile(random.random(200) < 0.7, (len(ALPHAS), 1)).astype(float)
    results[0, np.flatnonzero(results[0] == 0)[:3]], results[0, np.flatnonzero(results[1])[:2]] = 1, 0
    assert choose_alpha(results, 0.9, "").alpha == 0.9
    results[2, :60] = 1
    assert choose_alpha(results, 0.9, "").alpha == ALPHAS[2]


@given(directed_graphs, st.sampled_from(["diffusion", "pagerank"]), st.sampled_from([10, 10**7]))
def test_push_keeps_to_its_error_bound_even_when_its_budget_runs_out(links, method, budget):
    graph = links if method == "pagerank" else np.maximum(links, links.T)
    y = np.vstack([np.eye(len(links))[[0, -1]], np.r_[0.25, 0, 0.75, np.zeros(len(links) - 3)]])
    exact = (
        np.array([dense_pagerank(links, each, 0.9) for each in y])
        if method == "pagerank"
        else y @ dense_kernel(links, 0.9)
    )
    graph_rows, queries = Csr.from_scipy(sp.csr_array(graph)), Csr.from_scipy(sp.csr_array(y))
    found = push(
        graph_rows, graph.sum(axis=1), queries, Equation(0.9, method), Search(4, 1e-4, budget, method == "diffusion")
    )
    assert (np.abs(found.scores - exact[found.queries, found.pages]) <= found.errors + 1e-12).all()
    if budget > 10:
        best = -np.sort(-exact * ((y == 0) | (method == "pagerank")))[:, :4]
        np.testing.assert_allclose(found.scores, best[best > 1e-14], rtol=1e-2)


def test_a_solve_that_misses_its_tolerance_is_an_error():
    path = sp.diags_array([np.ones(99)] * 2, offsets=[-1, 1])
    with pytest.raises(DdmlError, match=r"after 5 sweeps.*max_sweeps"):
        diffuse(path, np.eye(100)[0], max_sweeps=5)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ([[0, 1], [0, 0]], {}, "symmetric"),
        ([[0, -1], [-1, 0]], {}, "negative"),
        ([[0, np.nan], [np.nan, 0]], {}, "finite"),
        ([[0, 1], [1, 0]], {"alpha": 1.0}, "between 0 and 1"),
        ([[0, 1], [1, 0]], {"alpha": 0.5, "mu": 1}, "not both"),
        ([[0, 1], [1, 0]], {"solver": "newton"}, "conjugate-gradients"),
        (np.zeros((3, 3)), {}, "a row for each"),
    ],
)
def test_bad_arguments_are_named(graph, options, message):
    with pytest.raises(DdmlError, match=message):
        diffuse(np.array(graph), np.ones(2), **options)
