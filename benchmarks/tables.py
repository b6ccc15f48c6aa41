"""Ingest of a large table of links, beside Spark SQL."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow.dataset as ds

from benchmarks.harness import Row, benchmark, ddml, timed
from data_prep.power_law import write_power_law
from ddml_spark.engine.session import spark_session
from ddml_spark.store.corpus import Corpus

_SPARK_CONF = {
    "spark.driver.memory": "12g",
    "spark.sql.shuffle.partitions": "16",
    "spark.sql.autoBroadcastJoinThreshold": "1g",
}
_NODES = """
    SELECT row_number() OVER (ORDER BY name) - 1 AS id, name
    FROM (SELECT DISTINCT explode(array(src, dst)) AS name FROM links)
"""
_EDGES = """
    SELECT /*+ BROADCAST(a, b) */ DISTINCT a.id AS src, b.id AS dst
    FROM links JOIN nodes a ON links.src = a.name JOIN nodes b ON links.dst = b.name
    WHERE a.id != b.id
"""


@benchmark
def ingest_links(folder: Path, scale: float) -> Iterator[Row]:
    """A power-law graph of 2.5M named pages, in one TSV file. Spark SQL numbers the names, joins them back by
    broadcast, drops repeats and self-loops, and writes Parquet. It has 12 GB and 16 shuffle partitions. Its start is
    not timed; ours is."""
    n_links = int(50_000_000 * scale)
    links = write_power_law(folder / "links.tsv", n_links // 20, n_links, prefix="Page_")
    ways = {"on threads": ([], 2), "on Spark": (["--master", "local[*]"], 3)}
    ours = {way: ddml("ingest", "--links", links, *master, "--out", folder / way) for way, (master, _) in ways.items()}
    peer_seconds = _spark_sql(links, folder)
    peer_counts = tuple(ds.dataset(folder / table).count_rows() for table in ("nodes", "edges"))
    for way, (seconds, peak) in ours.items():
        corpus = Corpus.open(str(folder / way))
        if peer_counts != (corpus.n_pages, corpus.n_links):
            raise RuntimeError(f"Spark SQL found {peer_counts}, and ddml {corpus.n_pages, corpus.n_links}.")
        work = f"`ingest` of {n_links / 1e6:g}M links from TSV, {way}"
        note = f"{corpus.n_pages:,} pages and {corpus.n_links:,} distinct links; peak {peak / 2**30:.1f} GiB"
        yield Row(work, seconds, "Spark SQL", peer_seconds, ways[way][1], note)


def _spark_sql(links: Path, folder: Path) -> float:
    with spark_session("local[*]", _SPARK_CONF) as spark:

        def work() -> None:
            spark.read.csv(str(links), "src string, dst string", sep="\t", header=True).createTempView("links")
            spark.sql(_NODES).write.parquet(str(folder / "nodes"))
            spark.read.parquet(str(folder / "nodes")).createTempView("nodes")
            spark.sql(_EDGES).write.parquet(str(folder / "edges"))

        spark.range(1000).count()
        return timed(work)[0]
