"""Whether `rank` chooses well between solving and local push."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.diffusion_kernels import web_corpus
from benchmarks.harness import Row, benchmark, ddml, fastest


@benchmark
def rank_choice(folder: Path, scale: float) -> Iterator[Row]:
    """`rank --queries` on cnr-2000, for random pages and for hubs: `rank.search=auto` beside the faster of `solve` and
    `push`. Notes give its share of the solved lists."""
    corpus, queries = web_corpus(folder), folder / "queries.parquet"
    orders = {"random": np.random.default_rng(0).permutation(corpus.n_pages), "hubs": np.argsort(-corpus.degrees())}
    for (kind, order), n_queries in product(orders.items(), (16, 100, 400) if scale >= 1 else (16,)):
        pq.write_table(pa.table({"name": corpus.names().take(order[:n_queries])}), queries)
        seconds, ranks = {}, {}
        for search in ("auto", "solve", "push"):
            options = ("--queries", queries, "--set", f"rank.search={search}", "--out", folder / search, "--overwrite")
            seconds[search] = fastest(ddml, "rank", corpus.location, *options).seconds
            ranks[search] = pq.read_table(folder / search / "ranks")
        found = len(ranks["solve"].join(ranks["auto"], ["query", "name"], join_type="left semi")) / len(ranks["solve"])
        chosen = "push" if "error" in ranks["auto"].column_names else "solve"
        best, note = min(("solve", "push"), key=seconds.get), f"{chosen}, {found:.1%}"
        yield Row(f"{n_queries} {kind}", seconds["auto"], best, seconds[best], 1 / 1.3, note, "threads")
