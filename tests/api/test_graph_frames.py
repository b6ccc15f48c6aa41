import subprocess
import sys

import pytest

PROGRAM = """

import ddml_spark as ddml
from ddml_spark.engine.graphframes import MAVEN_COORDINATE
from ddml_spark.engine.session import spark_session

with spark_session("local[2]", {"spark.sql.shuffle.partitions": "2"}, [MAVEN_COORDINATE]) as spark:
    from graphframes import GraphFrame

    pages = spark.createDataFrame([(name,) for name in "abcdz"], ["id"])
    graph = GraphFrame(pages, spark.createDataFrame([("a", "b"), ("c", "d")], ["src", "dst"]))
    corpus = ddml.ingest(links=graph)
    stored = ddml.to_graphframe(corpus)
    assert sorted(map(tuple, stored.triplets.select("src.name", "dst.name").collect())) == [("a", "b"), ("c", "d")]
    groups = dict(ddml.communities(corpus, method="components").collect())
    assert groups == {"a": "a", "b": "a", "c": "c", "d": "c", "z": "z"}
"""


@pytest.mark.graphframes
def test_a_graph_frame_becomes_a_corpus_and_back():
    """In a process of its own, since a JVM takes its JARs only as it starts."""
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
