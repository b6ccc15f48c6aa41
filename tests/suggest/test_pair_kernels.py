import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from ddml_spark.kernels.signals.content import side_by_side
from ddml_spark.kernels.signals.habits import SOURCE_SIGNALS, RatedMentions, source_columns
from ddml_spark.kernels.signals.hiding import Hiding
from ddml_spark.kernels.signals.mentions import DETAILS, PLACE_LOW, TOKENS_A_PLACE
from ddml_spark.kernels.signals.neighbours import common_neighbours
from ddml_spark.kernels.signals.paths import PATH_SIGNALS, explore
from ddml_spark.kernels.signals.similarity import dot_rows, keyword_index, most_similar, tf_idf
from ddml_spark.kernels.signals.walks import Graph
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

from ddml_spark.kernels.csr import Csr, from_pairs
from ddml_spark.kernels.rows import NO_WEIGHTS, best_pairs, find_entries, transpose


def random_links(n, density, seed):
    dense = np.random.default_rng(seed).random((n, n)) < density
    np.fill_diagonal(dense, False)
    return dense


def rows_of(dense):
    return from_pairs(*np.nonzero(dense), None, len(dense))


def no_rows(n):
    return Csr(np.zeros(n + 1, np.int64), np.empty(0, np.int32), NO_WEIGHTS)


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
    nearest = most_similar(vectors, keyword_index(vectors, 30), 0, 40, 3)
    for page in range(40):
        assert nearest.row(page).tolist() == ([] if page == 7 else np.argsort(-expected[page])[:3].tolist())


@pytest.mark.parametrize("seed", range(3))
def test_path_signals_agree_with_matrix_products(seed):
    n, generator = 25, np.random.default_rng(seed)
    links = random_links(n, 0.15, seed)
    alike = normalize(random_links(n, 0.2, seed + 9) * generator.random((n, n)), "l1").astype(np.float32)
    graph = Graph(rows_of(links), rows_of(links.T), Csr.from_scipy(sp.csr_array(alike)))
    found, signals = explore(graph, np.arange(n), rows_of(~np.eye(n, dtype=bool)), 0)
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
        assert signals[:, PATH_SIGNALS.index(name)] == pytest.approx(wanted, abs=1e-5), name


def test_the_closest_pages_are_distinct_unlinked_and_few_even_around_a_hub():
    n = 200_000
    leaves, hub = np.arange(1, n), np.zeros(n - 1, int)
    out = from_pairs(np.concatenate([leaves, hub[::2]]), np.concatenate([hub, leaves[::2]]), None, n)
    sources = np.array([0, 1, 2, n - 1])
    found, _ = explore(Graph(out, transpose(out, n), no_rows(n)), sources, no_rows(4), 20)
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


def test_nearby_links_are_counted_within_one_text():
    details = np.zeros((4, len(DETAILS)), np.uint8)
    details[:, PLACE_LOW] = np.array([0, 4, 100, 0]) // TOKENS_A_PLACE
    rows = Csr(np.array([0, 3, 4]), np.array([5, 6, 7, 5], np.int32), np.full(4, 0.5, np.float32))
    mentions = RatedMentions(rows, details, np.array([False, True, True, False]))
    columns = side_by_side(source_columns(mentions, np.array([0, 1, 0]), np.array([0, 3, -1])))
    counts = [SOURCE_SIGNALS.index(f"links_within_{reach}") for reach in (8, 32, 160)]
    assert columns[:, counts].tolist() == [[1, 1, 2], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("symmetric", [False, True])
def test_hiding_takes_scattered_links_and_whole_pages(symmetric):
    links = random_links(1500, 0.02, 0)
    links |= links.T
    hiding = Hiding((0,), scattered=0.1, new_pages=0.04, orphans=0.01, stubs=0.02)
    kept = hiding.applied(rows_of(links), symmetric=symmetric).to_scipy(1500).toarray() > 0
    assert not (kept & ~links).any()
    assert 1 - kept.sum() / links.sum() == pytest.approx(hiding.expected_share, abs=0.04)
    assert 30 < np.count_nonzero(~kept.any(axis=0) & ~kept.any(axis=1)) < 120
    assert np.array_equal(kept, kept.T) == symmetric
    later = hiding.applied(rows_of(links.T[700:]), 700, symmetric=symmetric, incoming=True)
    assert np.array_equal(later.to_scipy(1500).toarray() > 0, kept.T[700:])
