import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from ddml_spark.store.output import Stored

LINKS = "from\tto\tweight\na\tb\t1\na\tb\t2\nb\tc\t1\nc\tc\t4\nc\ta\t1\nc\td\t0\nd\te\t2\ne\tb\t1\n"
TABLES = ("--links", "links.tsv", "--nodes", "nodes.txt", "--column", "src=to", "--column", "dst=from")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "links.tsv").write_text(LINKS)
    (tmp_path / "nodes.txt").write_text("name\na\nalone\n")
    (tmp_path / "labels.tsv").write_text("name\tlabel\na\tx\ne\ty\n")


@pytest.mark.parametrize(
    "command",
    [
        "rank --method pagerank --top all",
        "rank --method pagerank --query a --unlinked --alpha auto --set rank.search=push",
        "rank --query a --query e",
        "classify --labels labels.tsv",
    ],
)
def test_tables_give_what_their_corpus_gives(ddml, tmp_path, command):
    table = "ranks" if command.startswith("rank") else "labels"
    ddml("ingest", *TABLES, "--out", "corpus")
    ddml(*command.split(), "corpus", "--out", "in-two")
    done = ddml(*command.split(), *TABLES, "--out", "in-one")
    assert "6 pages, 5 links" in done.stdout
    assert "of weight 0" in done.stdout
    expected = Stored.open("in-two").table(table)
    assert len(expected)
    assert Stored.open("in-one").table(table) == expected
    assert not list((tmp_path / "in-one").rglob("*.arrows"))
    assert ddml("show", "in-one").exit_code == 0


def test_pagerank_from_many_blocks_of_a_table_is_networkx_s(ddml, tmp_path):
    links = np.random.default_rng(0).integers(400, size=(3000, 2)) ** 2 // 400
    assert len({*map(tuple, links)}) < len(links)
    np.savetxt("many.tsv", links, "%d", "\t")
    small = ("--set", "ingest.block_bytes=4000", "--set", "ingest.split_bytes=4000")
    ddml("rank", "--links", "many.tsv", "--method", "pagerank", "--top", "all", *small, "--out", "out")
    found = {int(row["name"]): row["score"] for row in Stored.open("out").table("ranks").to_pylist()}
    assert found == pytest.approx(nx.pagerank(nx.DiGraph(links.tolist()), tol=1e-12), abs=1e-6)


@pytest.mark.parametrize("graph", [(), ("corpus", "--links", "links.tsv"), ("corpus", "--undirected")])
def test_the_graph_is_a_corpus_or_tables(ddml, tmp_path, graph):
    assert ddml("rank", *graph, "--out", "out").exit_code == 2
    assert not (tmp_path / "out").exists()


def test_a_command_whose_kernels_are_cached_skips_slow_imports(ddml):
    command = ["rank", *TABLES, "--method", "pagerank", "--out", "out", "--overwrite"]
    assert ddml(*command).exit_code == 0
    watched = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); import ddml_spark.__main__"
    done = subprocess.run([sys.executable, "-c", watched, *command], capture_output=True, text=True, check=True)
    slow = {"numba", "pandas", "pyspark", "scipy.linalg", "numba.np.polynomial"}
    assert slow & set(done.stdout.split()) == {"numba"}
