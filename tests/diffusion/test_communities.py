import subprocess
import sys
from itertools import combinations

import networkx as nx
import pytest

from ddml_spark.engine.graphframes import MAVEN_COORDINATE
from ddml_spark.errors import PlatformError
from ddml_spark.stages.communities import as_graph_frame
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Stored

LINKS = [
    *combinations("abcde", 2),
    *combinations("fghij", 2),
    ("e", "f"),
    ("x", "y"),
    ("p", "q"),
    ("q", "r"),
    ("r", "p"),
]


def groups_by(corpus, out, *options):
    """In a process of its own, since a JVM takes its JARs only as it starts."""
    subprocess.run(
        [sys.executable, "-m", "ddml_spark", "communities", str(corpus.location), "--out", out, *options], check=True
    )
    groups = Stored.open(out).table("communities").group_by("community").aggregate([("name", "list")])
    return {row["community"]: "".join(sorted(row["name_list"])) for row in groups.to_pylist()}


@pytest.mark.graphframes
def test_components_are_those_of_networkx(make_corpus, tmp_path):
    expected = {min(each): "".join(sorted(each)) for each in nx.connected_components(nx.Graph(LINKS))} | {"z": "z"}
    assert groups_by(make_corpus(links=LINKS, pages=["z"]), tmp_path / "out", "--method", "components") == expected


@pytest.mark.graphframes
def test_communities_do_not_oscillate_and_serve_as_categories(ddml, make_corpus, tmp_path):
    found = groups_by(make_corpus(links=LINKS, pages=["z"]), tmp_path / "out", "--set", "communities.iterations=3")
    assert found == {"a": "abcde", "f": "fghij", "p": "pqr", "x": "xy", "z": "z"}
    assert ddml("ingest", "--categories", tmp_path / "out", "--out", tmp_path / "corpus").exit_code == 0
    assert Corpus.open(tmp_path / "corpus").categories().names.to_pylist() == sorted(found)


def test_a_session_without_the_jar_is_told_its_coordinate(spark, make_corpus):
    with pytest.raises(PlatformError, match=f"--packages {MAVEN_COORDINATE}"):
        as_graph_frame(spark, make_corpus(links=LINKS))
