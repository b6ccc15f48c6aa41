"""Whether `rank` chooses well between solving and local push."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.diffusion_kernels import web_corpus
from benchmarks.harness import Row, benchmark, ddml


@benchmark
def rank_choice(folder: Path, scale: float) -> Iterator[Row]:
    """Whole `rank --queries` commands on cnr-2000, on threads, for the best 100 pages of random pages and of those
    with the most links. The peer is the faster of `rank.search=solve` and `push`, and the target is to take at most
    1.3 times as long. Each has the best of 2, and the notes give the share of the solved lists that `auto` finds.
    """
    corpus, queries = web_corpus(folder), folder / "queries.parquet"
    orders = {"random": np.random.default_rng(0).permutation(corpus.n_pages), "hub": np.argsort(-corpus.degrees())}
    for (kind, order), n_queries in product(orders.items(), (4, 16, 100, 400) if scale >= 1 else (16,)):
        pq.write_table(pa.table({"name": corpus.names().take(order[:n_queries])}), queries)
        seconds, ranks = {}, {}
        for search in ("auto", "solve", "push"):
            options = ("--queries", queries, "--set", f"rank.search={search}", "--out", folder / search, "--overwrite")
            seconds[search] = min(ddml("rank", corpus.location, *options).seconds for _ in range(2))
            ranks[search] = pq.read_table(folder / search / "ranks")
        found = len(ranks["solve"].join(ranks["auto"], ["query", "name"], join_type="left semi")) / len(ranks["solve"])
        chosen = "push" if "error" in ranks["auto"].column_names else "solve"
        fastest = min(("solve", "push"), key=seconds.__getitem__)
        note = f"`auto` is {chosen}, and finds {found:.1%}"
        yield Row(f"{n_queries} {kind} queries", seconds["auto"], fastest, seconds[fastest], 1 / 1.3, note)
