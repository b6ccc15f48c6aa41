from itertools import pairwise

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from graphs import FIGURE_3, communities_graph, corpus_of, dense_kernel, dense_pagerank, random_links

from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.stages.rank import ordering, related
from ddml_spark.stages.suggest import Request, suggest

PLANS = ["local", "replicated", "partitioned"]
LINKS = random_links(0, n=60, density=0.03)
SETS = pa.table({"name": [0, 5, 7, 59, 5], "query": ["a", "a", "b", "b", "a"], "weight": [1, 2, 0.5, 3, 1.0]})
Y = np.zeros((60, 2))
Y[[0, 5, 7, 59], [0, 0, 1, 1]] = 1, 3, 0.5, 3


@pytest.fixture(scope="module")
def corpus(make_corpus):
    made = corpus_of(make_corpus, LINKS, block_bytes=1500)
    assert 2 < made.n_blocks < 20
    return made


@pytest.fixture
def suggested(run_stage):
    return lambda corpus, settings, pages=None: run_stage(
        lambda engine, chosen, out: suggest(engine, corpus, chosen, out, Request(pages=pages)),
        settings | {"suggest.method": "diffusion"},
    )


def scores_of(result, query):
    rows = [row for row in result.table("ranks").to_pylist() if row["query"] == query]
    assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
    assert rows == sorted(rows, key=lambda row: (-row["score"], row["name"]))
    scores = np.zeros(60)
    scores[[row["name"] for row in rows]] = [row["score"] for row in rows]
    return scores


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("solver", ["conjugate-gradients", "paper"])
def test_weighted_seed_sets_match_a_dense_solve(ranked, corpus, plan, solver):
    result = ranked(corpus, SETS, {"rank.top": "all", "diffusion": {"plan": plan, "solver": solver, "mu": 0.5}})
    expected = dense_kernel(LINKS, 2 / 3) @ Y * (Y == 0)
    np.testing.assert_allclose(np.c_[scores_of(result, "a"), scores_of(result, "b")], expected, atol=4e-6)
    assert len(result.table("ranks")) == 2 * 58
    assert result.manifest["plan"] == plan
    assert result.manifest["sweeps"] > 5
    assert 0 < result.manifest["residual"] <= 1e-6


@pytest.mark.parametrize("plan", PLANS)
def test_pagerank_overall_and_personalised(ranked, corpus, plan):
    settings = {"rank": {"top": "all", "method": "pagerank"}, "diffusion.plan": plan}
    overall = scores_of(ranked(corpus, None, settings), None)
    np.testing.assert_allclose(
        overall, list(nx.pagerank(nx.DiGraph(LINKS), tol=1e-12, max_iter=999).values()), atol=1e-6
    )
    personal = scores_of(ranked(corpus, SETS, settings), "b")
    np.testing.assert_allclose(personal, dense_pagerank(LINKS, Y[:, 1], 0.85), atol=1e-6)
    assert [overall.sum(), personal.sum()] == pytest.approx([1, 1])


def test_the_overall_ranking_is_a_unit_eigenvector_for_the_eigenvalue_one(ranked, corpus):
    scores = scores_of(ranked(corpus, None, {"rank.top": "all"}), None)
    np.testing.assert_allclose(dense_kernel(LINKS, 0.5) @ scores, scores, atol=1e-9)
    assert np.linalg.norm(scores) == pytest.approx(1)


@pytest.mark.parametrize("top", ["all", 25])
@pytest.mark.parametrize("queries", [None, SETS])
def test_a_ranking_too_long_for_one_task_is_the_same(ranked, corpus, monkeypatch, top, queries):
    whole = ranked(corpus, queries, {"rank.top": top}).table("ranks")
    monkeypatch.setattr(ordering, "ROWS_A_TASK", 7)
    assert ranked(corpus, queries, {"rank.top": top}).table("ranks") == whole


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("method", ["diffusion", "pagerank"])
def test_push_finds_what_a_solve_finds(ranked, corpus, plan, method):
    settings, queries = {"rank": {"top": 5, "method": method}, "diffusion.precision": 1e-3}, list(range(40))
    solved = ranked(corpus, queries, settings).table("ranks")
    pushed = ranked(corpus, queries, settings | {"rank.search": "push", "diffusion.plan": plan}).table("ranks")
    assert pushed["query"] == solved["query"]
    np.testing.assert_allclose(pushed["score"], solved["score"], rtol=0.01)
    assert np.mean(pushed["name"].to_numpy() == solved["name"].to_numpy()) > 0.95


SEARCHES = [{"diffusion.plan": plan, "rank.search": search} for plan in PLANS for search in ("solve", "push")]
# With a budget of one link, push finishes only the queries that have no link.
SEARCHES += [{"diffusion.plan": plan, "rank.search": "push", "diffusion.push_budget": 1} for plan in PLANS[::2]]


def assert_best(result, query, expected, top):
    best = np.sort(expected[expected > 1e-12])[::-1][:top]
    found = scores_of(result, query)
    np.testing.assert_allclose(np.sort(expected[found > 0])[::-1], best, rtol=1e-3)
    np.testing.assert_allclose(found[found > 0], expected[found > 0], rtol=1e-2)


@pytest.mark.parametrize("search", SEARCHES, ids=str)
@pytest.mark.parametrize("method", ["diffusion", "pagerank"])
def test_only_unlinked_targets_are_ranked(ranked, corpus, search, method):
    targets = list(range(0, 60, 2))
    settings = search | {"rank.top": 6, "rank.method": method, "rank.unlinked": True, "diffusion.precision": 1e-3}
    result = ranked(corpus, SETS, settings, targets=targets)
    for query, y in zip("ab", Y.T, strict=True):
        walked = LINKS if method == "pagerank" else LINKS + LINKS.T
        exact = dense_pagerank(LINKS, y, 0.85) if method == "pagerank" else dense_kernel(LINKS, 0.9) @ y
        assert_best(result, query, exact * (y + y @ walked == 0) * np.isin(range(60), targets), 6)


def test_targets_narrow_the_overall_ranking_and_must_be_known(ranked, corpus):
    whole, settings = scores_of(ranked(corpus, None, {"rank.top": "all"}), None), {"diffusion.skip_unknown": True}
    result = ranked(corpus, None, settings, targets=[3, 7, 7, 99])
    assert scores_of(result, None).tolist() == (whole * np.isin(range(60), [3, 7])).tolist()
    assert result.manifest["dropped"] == {"targets not in the corpus": 1}
    with pytest.raises(DdmlError, match="The targets: the corpus has no page '99'"):
        ranked(corpus, [0], targets=[3, 99])
    with pytest.raises(DdmlError, match="needs --query"):
        ranked(corpus, None, {"rank.unlinked": True})


@pytest.mark.parametrize("search", SEARCHES, ids=str)
def test_self_loops_are_walked_by_pagerank_and_not_by_diffusion(ranked, make_corpus, search):
    """Page 59 has its loop alone, and so is no sink."""
    links = LINKS + np.diag((np.arange(60) % 3 == 2) * 2.5)
    looped = corpus_of(make_corpus, links, block_bytes=1500)
    settings = search | {"rank.top": 60, "diffusion.precision": 1e-3}
    assert_best(ranked(looped, SETS, settings), "a", dense_kernel(LINKS, 0.9) @ Y[:, 0] * (Y[:, 0] == 0), 60)
    for queries, query, y in ((None, None, np.ones(60)), (SETS, "b", Y[:, 1])):
        expected = nx.pagerank(nx.DiGraph(links), personalization=dict(enumerate(y)), tol=1e-12, max_iter=999)
        found = scores_of(ranked(looped, queries, settings | {"rank.method": "pagerank"}), query)
        np.testing.assert_allclose(found, list(expected.values()), atol=1e-5)


@pytest.mark.parametrize("factor", [1e-200, 1e200, 5e307])
@pytest.mark.parametrize("search", ["solve", "push"])
@pytest.mark.parametrize("method", ["diffusion", "pagerank"])
def test_the_size_of_query_weights_changes_no_ranking(ranked, corpus, factor, search, method):
    settings = {"rank": {"top": 9, "search": search, "method": method}, "diffusion.precision": 1e-4}
    scaled = SETS.set_column(2, "weight", pa.array(SETS["weight"].to_numpy() * factor))
    usual, found = (ranked(corpus, queries, settings).table("ranks") for queries in (SETS, scaled))
    assert found["name"] == usual["name"]
    scores = usual["score"].to_numpy() * (factor if method == "diffusion" else 1)
    np.testing.assert_allclose(found["score"], scores, rtol=1e-3)


@pytest.mark.parametrize("factor", [1e-200, 1e200])
@pytest.mark.parametrize("search", ["solve", "push"])
@pytest.mark.parametrize("method", ["diffusion", "pagerank"])
def test_the_size_of_link_weights_changes_no_ranking(ranked, make_corpus, corpus, factor, search, method):
    settings = {"rank": {"top": 9, "search": search, "method": method}, "diffusion.precision": 1e-4}
    usual, found = (ranked(each, [0, 5], settings) for each in (corpus, corpus_of(make_corpus, LINKS * factor)))
    np.testing.assert_allclose(found.table("ranks")["score"], usual.table("ranks")["score"], rtol=1e-3)


@pytest.mark.parametrize("method", ["diffusion", "pagerank"])
def test_hubs_get_their_exact_lists_though_push_runs_out_of_budget(ranked, make_corpus, method):
    random = np.random.default_rng(0)
    hubby = make_corpus(links=(5000 * random.random((40_000, 2)) ** 3).astype(int).tolist())
    queries = hubby.names().take(np.r_[np.argsort(-hubby.degrees())[:24], 3000:3024]).to_pylist()
    settings = {"rank": {"top": 20, "method": method}}
    exact, pushed = (ranked(hubby, queries, settings | {"rank.search": each}) for each in ("solve", "push"))
    assert pushed.manifest["solved_queries"] > 0
    exact, pushed = exact.table("ranks"), pushed.table("ranks")
    assert pushed.select(["query", "rank"]) == exact.select(["query", "rank"])
    both = exact.join(pushed, ["query", "name"], join_type="inner", right_suffix="_pushed")
    assert len(both) >= 0.99 * len(exact)
    assert (abs(both["score"].to_numpy() - both["score_pushed"].to_numpy()) <= both["error"].to_numpy() + 1e-6).all()


def test_related_pages_are_each_pages_nearest(run_stage, corpus):
    result = run_stage(lambda engine, settings, out: related(engine, corpus, settings, out))
    for page, exact in enumerate(dense_kernel(LINKS, 0.9) * (1 - np.eye(60))):
        assert_best(result, page, exact, 10)


def test_a_star_ranks_its_leaves_in_name_order(ranked, make_corpus):
    star = make_corpus(links=[(0, leaf) for leaf in range(1, 100_001)], block_bytes=1 << 20)
    assert ranked(star, [7], {"rank.search": "push"}).table("ranks")["name"][0].as_py() == 0
    for settings in ({}, {"diffusion.plan": "partitioned"}):
        assert ranked(star, [7], {"rank.top": 4} | settings).table("ranks")["name"].to_pylist() == [0, 1, 2, 3]


@pytest.mark.parametrize("plan", ["local", "partitioned"])
def test_alpha_is_chosen_from_hidden_links(ranked, make_corpus, plan):
    """Here links close triangles, which a short walk finds best."""
    links = nx.to_numpy_array(nx.powerlaw_cluster_graph(500, 4, 0.9, seed=0))
    result = ranked(corpus_of(make_corpus, np.triu(links)), [0], {"diffusion": {"alpha": "auto", "plan": plan}})
    choice = result.manifest["alpha_choice"]
    assert result.manifest["alpha"] == choice["alpha"] < 0.9
    # Links that stayed visible would be left out of the results, and score nothing.
    assert choice["means"][str(choice["alpha"])] > choice["means"]["0.9"] > 0


@pytest.mark.parametrize(("alpha", "pair"), [(0.9, "C"), (0.95, "AB")])
def test_link_prediction_in_figure_3(suggested, make_corpus, alpha, pair):
    toy = make_corpus(links=FIGURE_3[:-1])
    result = suggested(toy, {"diffusion.alpha": alpha})
    best = result.table("best").to_pylist()[0]
    assert set(pair) <= {best["src"], best["dst"]}
    assert best["score"] / (1 - alpha) == pytest.approx({0.9: 0.5190, 0.95: 1.2651}[alpha], abs=6e-5)


@pytest.mark.parametrize("plan", PLANS)
def test_suggestions_are_each_pages_best_unlinked_pages(suggested, make_corpus, plan):
    links, _ = communities_graph(0, size=10, inside=0.5, across=0.1)
    graph, pages = corpus_of(make_corpus, links), np.array([2, 11, 29])
    settings = {"suggest.top": 3, "diffusion.plan": plan}
    result = suggested(graph, settings, pages.tolist())
    unlinked = dense_kernel(links, 0.9) * (links + links.T + np.eye(30) == 0)
    assert result.table("suggestions")["dst"].to_pylist() == np.argsort(-unlinked[pages])[:, :3].ravel().tolist()
    np.testing.assert_allclose(
        result.table("best")["score"], -np.sort(-np.unique(unlinked[pages].round(12)))[:3], rtol=1e-4
    )


def test_probabilities_are_calibrated_on_links_that_are_really_missing(suggested, make_corpus, shared_data):
    whole = nx.read_edgelist(shared_data / "citation" / "cora" / "links.tsv", comments="src")
    random = np.random.default_rng(1)
    graph = make_corpus(links=[link for link in whole.edges if random.random() > 0.1])
    found = suggested(graph, {}).table("suggestions")
    rows = found.sort_by("probability").to_pylist()
    for third in np.array_split([(row["probability"], whole.has_edge(row["src"], row["dst"])) for row in rows], 3):
        # A third holds about a hundred true links, and the fit saw about as few.
        assert third[:, 0].mean() == pytest.approx(third[:, 1].mean(), rel=0.4, abs=0.003)
    for row in rows[::500]:
        shared = set(graph.all_undirected().row(graph.find([row["src"]])[0])) & set(
            graph.all_undirected().row(graph.find([row["dst"]])[0])
        )
        assert row["reason"] == (f"common neighbours: {len(shared)}" if shared else "joined by longer paths")


@pytest.mark.parametrize(
    ("n_queries", "budget", "patience", "pushed"),
    [(20, 10**6, 0, True), (20, 1, 0, False), (1, 10**6, 0, False), (20, 10**6, 0.5, False)],
)
def test_push_is_chosen_only_where_it_saves_time(ranked, corpus, monkeypatch, n_queries, budget, patience, pushed):
    monkeypatch.setattr("ddml_spark.stages.rank._PATIENCE_SECONDS", patience)
    result = ranked(corpus, list(range(n_queries)), {"rank.top": 3, "diffusion.push_budget": budget})
    assert ("error" in result.table("ranks").column_names) == pushed


def test_too_few_links_leave_alpha_at_its_default(ranked, make_corpus):
    assert ranked(make_corpus(links=[("a", "b")]), ["a"], {"diffusion.alpha": "auto"}).manifest["alpha"] == 0.9


def test_unknown_queries_are_refused_or_counted(ranked, make_corpus):
    chain = make_corpus(links=list(pairwise(["Honey bee", "Wasp", "Ant"])))
    with pytest.raises(DdmlError, match=r"Did you mean 'Honey bee'.*--skip-unknown"):
        ranked(chain, ["Ant", "Honeybee"])
    result = ranked(chain, ["Ant", "Honeybee"], {"diffusion.skip_unknown": True})
    assert result.manifest["dropped"] == {"seeds not in the corpus": 1}
    assert result.table("ranks")["query"].to_pylist() == ["Ant", "Ant"]
    with pytest.raises(DdmlError, match="no page 'Moth'"):
        ranked(chain, ["Moth"], {"diffusion.skip_unknown": True})
    with pytest.raises(DdmlError, match="needs a weight above 0"):
        ranked(chain, pa.table({"name": ["Ant"], "weight": [0.0]}))
    with pytest.raises(MissingInput):
        ranked(make_corpus(pages=["Ant"]))
