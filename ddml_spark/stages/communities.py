"""Connected components and communities, by GraphFrames."""

lazy from graphframes import GraphFrame
lazy from pyspark.sql import DataFrame, SparkSession, Window
lazy from pyspark.sql import functions as sql

from ddml_spark.config import Settings
from ddml_spark.engine.frames import read_frame, write_frame
from ddml_spark.engine.graphframes import graph_frame, spark_with_graphframes
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import MissingInput, SetupError
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft
lazy from ddml_spark.engine.adapter import is_connect, spark_errors

# GraphFrames counts a page's votes in time that grows with their square, so a hub hears a sample of its neighbours.
_MOST_VOTES = 200


def as_graph_frame(spark: SparkSession, corpus: Corpus) -> GraphFrame:
    """Vertices are (id, name), and edges (src, dst, weight)."""
    return graph_frame(read_frame(spark, corpus.location / "nodes"), read_frame(spark, corpus.location / "edges"))


def communities(engine: Engine, corpus: Corpus, settings: Settings, out: Draft) -> None:
    """Write `communities(name, community)`. A community takes the name of its first page."""
    if not corpus.n_links:
        raise MissingInput("The corpus has no links, so each page would be a community of its own.")
    spark = spark_with_graphframes(engine)
    if is_connect(spark):
        raise SetupError("`communities` needs GraphFrames inside Spark. Run jobs/communities.py with spark-submit.")
    if not engine.on_spark:
        # This session is ours alone, and Spark's 200 partitions are far too many for a small graph on one machine.
        spark.conf.set("spark.sql.shuffle.partitions", str(max(engine.workers, corpus.n_blocks)))
    graph = as_graph_frame(spark, corpus)
    note(f"Running {settings.communities.method.replace('-', ' ')} in GraphFrames")
    with spark_errors(), engine.described(settings.communities.method):
        by_components = settings.communities.method == "components"
        found = _components(graph) if by_components else _label_propagation(graph, settings.communities.iterations)
        try:
            groups = found.select("id", sql.col("component" if by_components else "label").alias("group"))
            groups = groups.join(read_frame(spark, corpus.location / "nodes"), "id", "inner")
            names = groups.groupBy("group").agg(sql.min("name").alias("community"))
            written = write_frame(groups.join(names, "group", "inner").select("name", "community"), engine.scratch())
            n_communities = names.count()
        finally:
            found.unpersist()
    files = [file for file in written.files() if file.name.endswith(".parquet")]
    # Rewriting Spark's files gives them the names and checksums that every output has.
    engine.map(lambda index: out.part("communities", index).write_table(files[index].read_table()), range(len(files)))
    out.record(counts={"pages": corpus.n_pages, "communities": n_communities}, method=settings.communities.method)


def _components(graph: GraphFrame) -> DataFrame:
    # Local checkpoints need no checkpoint folder, so the session's settings stay as they are.
    return graph.connectedComponents(algorithm="two_phase", broadcastThreshold=-1, use_local_checkpoints=True)


def _label_propagation(graph: GraphFrame, iterations: int) -> DataFrame:
    """Each page votes for its own label too. Otherwise two linked pages would swap labels for ever."""
    links, pages = graph.edges.select("src", "dst"), graph.vertices.select("id")
    backwards = links.select(sql.col("dst").alias("src"), sql.col("src").alias("dst"))
    loops = pages.select(sql.col("id").alias("src"), sql.col("id").alias("dst"))
    # A pair that links both ways is one edge of W.
    edges = links.union(backwards).distinct()
    turn = sql.row_number().over(Window.partitionBy("dst").orderBy(sql.xxhash64("src", "dst")))
    voting = graph_frame(
        pages, edges.withColumn("turn", turn).where(f"turn <= {_MOST_VOTES}").drop("turn").union(loops)
    )
    return voting.labelPropagation(iterations, algorithm="graphframes", use_local_checkpoints=True)
