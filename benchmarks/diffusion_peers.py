"""What a Spark user would run in place of `ddml rank`, each as a whole command.

python -m benchmarks.diffusion_peers PEER GRAPH SOURCES ITERATIONS OUT
"""

import sys

lazy from pyspark.sql import DataFrame, SparkSession

from ddml_spark.engine.graphframes import MAVEN_COORDINATE

ALPHA = 0.9


def prepare(spark: SparkSession, corpus: str, out: str) -> None:
    """The entries of S, both ways, and the directed links."""
    from pyspark.sql import functions as sql

    links = spark.read.parquet(f"{corpus}/edges").select("src", "dst")
    both = links.union(links.select("dst", "src")).distinct().cache()
    degrees = both.groupBy("src").count()
    ends = both.join(degrees.toDF("src", "src_degree"), "src").join(degrees.toDF("dst", "dst_degree"), "dst")
    entries = ends.select("src", "dst", (1 / sql.sqrt(ends.src_degree * ends.dst_degree)).alias("s"))
    entries.write.parquet(f"{out}/entries")
    links.write.parquet(f"{out}/links")
    spark.read.parquet(f"{corpus}/nodes").select("id").write.parquet(f"{out}/nodes")


def join(spark: SparkSession, graph: str, nodes: DataFrame, iterations: int) -> DataFrame:
    from pyspark.sql import functions as sql

    entries, nodes = spark.read.parquet(f"{graph}/entries").repartition("src").cache(), nodes.cache()
    scores = nodes.select("id", nodes.y.alias("score"))
    for _ in range(iterations):
        # A hash join spares the cached links a sort in every iteration.
        sent = entries.join(scores.toDF("src", "sent").hint("shuffle_hash"), "src")
        sums = sent.groupBy(sql.col("dst").alias("id")).agg(sql.sum(sql.col("s") * sql.col("sent")).alias("total"))
        score = ALPHA * sql.coalesce("total", sql.lit(0.0)) + (1 - ALPHA) * sql.col("y")
        scores = nodes.join(sums, "id", "left").select("id", score.alias("score")).localCheckpoint()
    return scores


def pregel(spark: SparkSession, graph: str, nodes: DataFrame, iterations: int) -> DataFrame:
    from graphframes import GraphFrame
    from graphframes.lib import Pregel
    from pyspark.sql import functions as sql

    score = ALPHA * sql.coalesce(Pregel.msg(), sql.lit(0.0)) + (1 - ALPHA) * sql.col("y")
    program = GraphFrame(nodes, spark.read.parquet(f"{graph}/entries")).pregel
    program.setMaxIter(iterations).setUseLocalCheckpoints(True).withVertexColumn("score", sql.col("y"), score)
    program.required_src_columns("score").required_edge_columns("s")
    return program.sendMsgToDst(Pregel.src("score") * Pregel.edge("s")).aggMsgs(sql.sum(Pregel.msg())).run()


def pagerank(spark: SparkSession, graph: str, nodes: DataFrame, iterations: int) -> DataFrame:
    from graphframes import GraphFrame

    ranked = GraphFrame(nodes.select("id"), spark.read.parquet(f"{graph}/links")).pageRank(maxIter=iterations).vertices
    return ranked.select("id", (ranked.pagerank / nodes.count()).alias("score"))


def main(peer: str, graph: str, sources: str, iterations: str, out: str) -> None:

    from ddml_spark.engine.session import spark_session

    conf = {
        "spark.driver.memory": "8g",
        "spark.sql.shuffle.partitions": "4",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    }
    jars = [MAVEN_COORDINATE] if peer in ("pregel", "pagerank") else []
    with spark_session("local[*]", conf, jars) as spark:
        if peer == "prepare":
            prepare(spark, graph, out)
            return
        nodes = spark.read.parquet(f"{graph}/nodes").join(spark.read.parquet(sources), "id", "left").fillna(0.0)
        solver = {"join": join, "pregel": pregel, "pagerank": pagerank}[peer]
        solver(spark, graph, nodes, int(iterations)).select("id", "score").write.parquet(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
