import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.distinct import distinct_pairs
from ddml_spark.kernels.logistic import fit_logistic, sigmoid
from ddml_spark.kernels.nearest import CentroidTree
from ddml_spark.kernels.rows import best_pairs, find_entries, no_rows, take_rows, transpose
from ddml_spark.kernels.similarity import dot_rows, keyword_index, most_similar, tf_idf
from ddml_spark.kernels.svd import leading_components
from ddml_spark.kernels.topology.neighbours import common_neighbours
from ddml_spark.kernels.topology.paths import PATH_FEATURES, explore
from ddml_spark.kernels.topology.series import ALPHA, Spreading
from ddml_spark.kernels.topology.walks import Adjacency
from ddml_spark.kernels.vectors import UNIT, diffused, directions_of
from ddml_spark.linking.hiding import NEW, SHOWN, Hiding


def random_links(n, density, seed):
    dense = np.random.default_rng(seed).random((n, n)) < density
    np.fill_diagonal(dense, False)
    return dense


def rows_of(dense):
    return distinct_pairs(*np.nonzero(dense), len(dense))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(-3, 3)), max_size=40), st.integers(1, 6))
def test_best_pairs_agree_with_sorting(items, top):
    groups, scores = np.array(items, int).reshape(-1, 2).T
    ranked = sorted(range(len(items)), key=lambda at: (groups[at], -scores[at], at))
    expected = [at for group in range(5) for at in [each for each in ranked if groups[each] == group][:top]]
    assert best_pairs(groups, scores, top).tolist() == expected


def test_entries_are_found_where_the_dense_matrix_has_them():
    dense = random_links(30, 0.1, 0)
    src, dst = np.indices(dense.shape).reshape(2, -1)
    entries = find_entries(rows_of(dense), src, dst)
    assert np.array_equal(entries >= 0, dense.ravel())
    assert entries[entries >= 0].tolist() == list(range(dense.sum()))


def test_cosines_and_nearest_pages_agree_with_dense_products():
    generator = np.random.default_rng(0)
    counts, idf = generator.poisson(0.4, (40, 30)).astype(np.float32), generator.uniform(1, 4, 30)
    counts[7] = 0
    dense = normalize(np.log1p(counts) * idf)
    expected, vectors = dense @ dense.T, tf_idf(Csr.from_scipy(sp.csr_array(counts)), idf)
    src, dst = generator.integers(40, size=(2, 500))
    zeros = np.zeros(30, np.float32)
    assert dot_rows(vectors, vectors, src, dst, zeros) == pytest.approx(expected[src, dst], abs=1e-6)
    assert not zeros.any()
    np.fill_diagonal(expected, 0)
    nearest = most_similar(vectors, keyword_index(vectors, 30), np.arange(40), 40, 3)
    for page in range(40):
        assert nearest.row(page).tolist() == ([] if page == 7 else np.argsort(-expected[page])[:3].tolist())


@pytest.mark.parametrize("seed", range(3))
def test_path_signals_agree_with_matrix_products(seed):
    n, generator = 25, np.random.default_rng(seed)
    links = random_links(n, 0.15, seed)
    alike = normalize(random_links(n, 0.2, seed + 9) * generator.random((n, n)), "l1").astype(np.float32)
    graph = Adjacency(rows_of(links), rows_of(links.T), Csr.from_scipy(sp.csr_array(alike)))
    found, signals = explore(graph, graph, np.arange(n), rows_of(~np.eye(n, dtype=bool)), 0, np.ones(n, bool))
    a = links.astype(float)
    forward, back = (matrix / np.sqrt(1 + matrix.sum(axis=1, keepdims=True)) for matrix in (a, a.T))
    peers = (a @ back) ** 2 / (5 + a.sum(axis=1)) * (1 - np.eye(n))
    expected = {
        "onward": a @ forward,
        "same_targets": a @ back,
        "same_sources": a.T @ forward,
        "backward": a.T @ back,
        "peers_link": normalize(peers, "l1") @ a,
        "similar_link": alike @ a,
        "links_similar": alike @ a.T,
        "target_similar_linked": a @ alike.T,
        "target_similar_linking": a.T @ alike.T,
        "links_back": a.T,
    }
    for name, matrix in expected.items():
        wanted = matrix[found.entry_rows(), found.indices]
        assert signals[:, PATH_FEATURES.index(name)] == pytest.approx(wanted, abs=1e-5), name


def test_the_closest_pages_are_distinct_unlinked_and_few_even_around_a_hub():
    n = 200_000
    leaves, hub = np.arange(1, n), np.zeros(n - 1, int)
    out = distinct_pairs(np.concatenate([leaves, hub[::2]]), np.concatenate([hub, leaves[::2]]), n)
    sources = np.array([0, 1, 2, n - 1])
    graph = Adjacency(out, transpose(out, n), no_rows(n))
    own = Adjacency(*(take_rows(rows, sources) for rows in graph))
    found, _ = explore(graph, own, sources, no_rows(4), 20, np.arange(n) % 3 > 0)
    assert (found.indices % 3).all()
    for row, source in enumerate(sources):
        pages = set(found.row(row).tolist())
        assert len(found.row(row)) == len(pages) <= 20
        assert pages.isdisjoint([source, *out.row(source).tolist()])
    assert len(found.row(1)) == 20


def test_common_neighbours_agree_with_networkx():
    graph = nx.gnp_random_graph(30, 0.2, seed=1)
    src, dst = np.triu_indices(30, 1)
    found = common_neighbours(rows_of(nx.to_numpy_array(graph)), src, dst)
    for pair, (count, score, rarest) in zip(zip(src, dst, strict=True), zip(*found, strict=True), strict=True):
        common = sorted(nx.common_neighbors(graph, *pair))
        assert (count, rarest) == (len(common), min(common, key=graph.degree, default=-1))
        assert score == pytest.approx(sum(1 / np.log1p(graph.degree(page)) for page in common), abs=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_terms_of_diffusion_agree_with_a_dense_solve(weighted):
    n, links = 40, np.triu(random_links(40, 0.15, 0) | np.eye(40, k=1, dtype=bool))
    weights = links * (np.random.default_rng(0).uniform(0.2, 3, links.shape) if weighted else 1.0)
    weights += weights.T
    graph, degrees = Csr.from_scipy(sp.csr_array(weights)), weights.sum(axis=1)
    spreading = Spreading(graph, degrees, graph, np.arange(n))
    s = weights / np.sqrt(np.outer(degrees, degrees))
    tail = np.linalg.inv(np.eye(n) - ALPHA * s) - np.eye(n) - ALPHA * s
    terms = spreading.terms(rows_of(np.ones((n, n))), 10**6).reshape(n, n, 3)
    assert terms[..., 0] == pytest.approx(s @ s, abs=1e-5)
    assert terms[..., 1] == pytest.approx(s @ s @ s, abs=1e-5)
    # The series stops after 24 terms, which leaves out at most α²⁵ / (1 − α) times the principal eigenvector's part.
    assert terms[..., 2] == pytest.approx(tail, abs=ALPHA**25 / (1 - ALPHA) * degrees.max() / degrees.sum())
    nearest = spreading.nearest(3, np.ones(n, bool), 10**6)
    assert not weights[nearest.entry_rows(), nearest.indices].any()
    best = np.where((weights > 0) | np.eye(n, dtype=bool), 0, tail).argmax(axis=1)
    assert np.mean([best[page] in nearest.row(page) for page in range(n)]) > 0.85


def test_diffused_vectors_agree_with_a_matrix_product():
    links = random_links(30, 0.1, 0)
    weights = (links | links.T) + np.eye(30)
    directions = directions_of(np.random.default_rng(0).normal(size=(30, 16)))
    expected = normalize(weights / np.sqrt(np.outer(weights.sum(axis=1), weights.sum(axis=1))) @ directions)
    found = diffused(rows_of(links | links.T), directions, directions, weights.sum(axis=1) - 1)
    assert found / UNIT == pytest.approx(expected, abs=0.005)


@given(st.integers(1, 300), st.integers(1, 5))
def test_a_wide_beam_finds_the_highest_products(n, top):
    generator = np.random.default_rng(n)
    vectors, queries, allowed = (
        generator.normal(size=(n, 6)).astype("f4"),
        generator.normal(size=(4, 6)),
        np.arange(n) % 4 > 0,
    )
    found = CentroidTree.of(vectors).search(vectors, queries, np.full(4, 1), allowed, top, beam=16)
    for row, products in enumerate(queries @ vectors.T):
        assert found.row(row).tolist() == [j for j in np.argsort(-products) if allowed[j] and j != 1][:top]


def test_a_narrow_beam_finds_the_cluster():
    generator = np.random.default_rng(0)
    cluster = generator.integers(200, size=8000)
    vectors = directions_of(generator.normal(size=(200, 64))[cluster] + 0.5 * generator.normal(size=(8000, 64)))
    found = CentroidTree.of(vectors).search(vectors, vectors[:500], np.arange(500), cluster >= 0, 5, beam=4)
    assert np.mean(cluster[found.entry_rows()] == cluster[found.indices]) > 0.9


def test_components_keep_as_much_as_the_exact_singular_vectors():
    generator = np.random.default_rng(0)
    matrix = generator.normal(size=(200, 60)) * 0.85 ** np.arange(60) @ np.linalg.qr(generator.normal(size=(60, 60)))[0]
    components = leading_components(sp.csr_array(matrix), 8)
    assert components.T @ components == pytest.approx(np.eye(8), abs=1e-5)
    assert np.square(matrix @ components).sum() == pytest.approx(
        np.square(np.linalg.svd(matrix)[1][:8]).sum(), rel=1e-4
    )


def test_logistic_regression_agrees_with_scikit_learn():
    generator = np.random.default_rng(0)
    rows, weights = generator.normal(size=(500, 3)), generator.uniform(0.5, 2, 500)
    labels = generator.random(500) < sigmoid(rows @ [2, -1, 0])
    expected = LogisticRegression(alpha=4, fit_intercept=False, tol=1e-8).fit(rows, labels, weights).coef_[0]
    assert fit_logistic(rows, labels, np.zeros(3), 4.0, weights=weights) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("symmetric", [False, True])
def test_hiding_takes_scattered_links_and_whole_pages(symmetric):
    links = random_links(1500, 0.02, 0)
    links |= links.T
    hiding = Hiding((0,), symmetric, scattered=0.1, new_pages=0.04, orphans=0.01, stubs=0.02)
    kept = hiding.applied(rows_of(links)).to_scipy(1500).toarray() > 0
    new = hiding.page_fates(np.arange(1500)) == NEW
    assert not (kept & ~links).any()
    assert 40 < new.sum() < 80
    assert not kept[new].any()
    assert not kept[:, new].any()
    assert np.array_equal(kept, kept.T) == symmetric
    later = hiding.applied(rows_of(links.T[700:]), 700, incoming=True)
    assert np.array_equal(later.to_scipy(1500).toarray() > 0, kept.T[700:])


def test_in_ten_turns_each_link_is_hidden_once():
    src, dst = np.nonzero(random_links(200, 0.1, 0))
    hidden = [Hiding((3,), False, scattered=0.1, turn=turn).link_fates(src, dst) != SHOWN for turn in range(10)]
    assert (np.sum(hidden, axis=0) == 1).all()
