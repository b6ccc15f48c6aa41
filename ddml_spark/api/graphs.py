"""The forms in which a graph can be given, each turned into a corpus."""

import os
from typing import Any

from pyspark.sql import DataFrame
lazy from graphframes import GraphFrame

from ddml_spark.api.call import Call, Path, is_graph_frame
from ddml_spark.stages.ingest import Inputs, ingest
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

type Graph = Corpus | Path | DataFrame | GraphFrame


def corpus_of(call: Call, graph: Graph) -> Corpus:
    """A corpus or its path as it is; a DataFrame of links, or a GraphFrame, ingested for this call alone."""
    if isinstance(graph, Corpus):
        return graph
    if isinstance(graph, str | os.PathLike):
        return Corpus.open(os.fspath(graph))
    return corpus_of_tables(call, **tables_of(graph))


def corpus_of_tables(call: Call, **tables: DataFrame) -> Corpus:
    inputs = Inputs(tables={kind: call.path(table, kind) for kind, table in tables.items()})
    ingest(call.engine, inputs, call.settings, draft := Draft.in_scratch(call.temporary("corpus"), "corpus"))
    return Corpus.open(draft.seal().location)


def tables_of(links: Any) -> dict[str, Any]:
    """A GraphFrame's vertices are pages, with their `text` if they have any, and its edges may have a `weight`."""
    if not is_graph_frame(links):
        return {"links": links}
    vertices, edges = links.vertices, links.edges
    tables = {"links": edges.select(*(name for name in ("src", "dst", "weight") if name in edges.columns))}
    if "text" in vertices.columns:
        return tables | {"docs": vertices.select(vertices["id"].alias("name"), "text")}
    return tables | {"pages": vertices.select(vertices["id"].alias("name"))}
