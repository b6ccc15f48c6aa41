"""Stored outputs as DataFrames and GraphFrames."""

import os

from pyspark.sql import DataFrame, SparkSession
lazy from graphframes import GraphFrame

from ddml_spark.api.call import Path, active_session
from ddml_spark.engine.frames import read_frame
from ddml_spark.errors import DdmlError
from ddml_spark.stages.communities import as_graph_frame
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Stored


def read(output: Stored | Path, table: str, spark: SparkSession | None = None) -> DataFrame:
    """A table of a corpus, model or result, once its manifest shows that it is whole."""
    opened = output if isinstance(output, Stored) else Stored.open(os.fspath(output))
    if table not in opened.tables:
        raise DdmlError(f"{opened.location} has no table {table!r}. It has: {', '.join(opened.tables) or 'none'}.")
    return read_frame(spark or active_session(), opened.location / table)


def to_graphframe(corpus: Corpus | Path, spark: SparkSession | None = None) -> GraphFrame:
    """Vertices (id, name) and edges (src, dst, weight). The session must have the GraphFrames JAR."""
    opened = corpus if isinstance(corpus, Corpus) else Corpus.open(os.fspath(corpus))
    return as_graph_frame(spark or active_session(), opened)
