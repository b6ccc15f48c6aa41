"""PageRank on one machine, beside what someone would use there in place of Spark."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.diffusion_kernels import web_corpus
from benchmarks.diffusion_reference import error_of, limit_of, pagerank_iterates
from benchmarks.harness import Row, benchmark, ddml, run, timed
from data_prep.power_law import write_power_law
from ddml_spark.kernels.diffusion import pagerank
from ddml_spark.kernels.diffusion.equation import Equation

_SCRIPT = """
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv
from scipy.sparse import csr_array

links = csv.read_csv(sys.argv[1], parse_options=csv.ParseOptions(delimiter="\\t"))
if pa.types.is_integer(links["src"].type):
    src, dst = links["src"].to_numpy(), links["dst"].to_numpy()
    names = np.arange(max(src.max(), dst.max()) + 1)
else:
    coded = pa.chunked_array(links["src"].chunks + links["dst"].chunks).dictionary_encode().combine_chunks()
    names, (src, dst) = coded.dictionary, np.split(coded.indices.to_numpy(), 2)
n = len(names)
incoming = csr_array((np.ones(len(src)), (dst, src)), shape=(n, n))
incoming.data[:] = 1
shares = 0.85 / np.maximum(np.bincount(incoming.indices, minlength=n), 1)
scores, change = np.full(n, 1 / n), 1
while change > 1e-6:
    spread = incoming @ (scores * shares)
    spread += (1 - spread.sum()) / n
    scores, change = spread, np.abs(spread - scores).sum()
pq.write_table(pa.table({"name": names, "score": scores}), sys.argv[2])
"""


def _scores_by_name(table: Path) -> np.ndarray:
    rows = pq.read_table(table, columns=["name", "score"])
    return rows["score"].to_numpy()[np.argsort(rows["name"].cast("string").to_numpy().astype(bytes))]


@benchmark
def pagerank_command(folder: Path, scale: float) -> Iterator[Row]:
    """`rank --links`, from a TSV file of 18M power-law links among 1M pages to every page's PageRank in Parquet. The
    script uses Arrow's CSV reader and dictionary encoding, SciPy's CSR, and power iteration to a change of 1e-6. It
    checks no input and leaves its rows unsorted."""
    n_links = int(18_000_000 * scale)
    (script := folder / "script.py").write_text(_SCRIPT)
    for keys, prefix in {"numbered": "", "named": "Page_"}.items():
        links = write_power_law(folder / "links.tsv", n_links // 18, n_links, prefix=prefix)
        command = ("rank", "--links", links, "--method", "pagerank", "--top", "all", "--overwrite")
        ours = min(ddml(*command, "--out", folder / "ours") for _ in range(3))
        peer = min(run(sys.executable, script, links, folder / "peer.parquet") for _ in range(3))
        gap = error_of(_scores_by_name(folder / "ours" / "ranks"), _scores_by_name(folder / "peer.parquet"))
        note = f"scores differ by {gap:.0e}; {ours.peak_bytes / 2**30:.1f} GiB against {peer.peak_bytes / 2**30:.1f}"
        yield Row(f"{keys} pages", ours.seconds, "the script", peer.seconds, 2, note, "threads")


@benchmark
def pagerank_kernel(folder: Path, scale: float) -> Iterator[Row]:
    """`pagerank` on a SciPy matrix of cnr-2000, beside peers on their own graphs. igraph has no tolerance to set."""
    import igraph
    import networkit

    corpus = web_corpus(folder)
    links = corpus.all_links().to_scipy(corpus.n_pages)
    exact, ends = limit_of(pagerank_iterates(links)), tuple(end.astype(np.uint64) for end in links.nonzero())
    by_igraph = igraph.Graph(corpus.n_pages, np.column_stack(links.nonzero()), directed=True).pagerank
    graph = networkit.GraphFromCoo((links.data, ends), corpus.n_pages, directed=True)

    def by_networkit() -> list[float]:
        return networkit.centrality.PageRank(graph).run().scores()

    for peer, ranker, tolerance in (
        ("NetworKit", by_networkit, 1e-6),
        ("igraph", by_igraph, 1e-6),
        ("igraph", by_igraph, 1e-11),
    ):
        peer_seconds, theirs = timed(ranker, repeats=5)
        seconds, ours = timed(partial(pagerank, links, tolerance=tolerance), repeats=5)
        note = f"error {error_of(ours, exact):.0e} against {error_of(np.divide(theirs, sum(theirs)), exact):.0e}"
        yield Row(
            "default" if tolerance == Equation.tolerance else "as accurate",
            seconds,
            peer,
            peer_seconds,
            2,
            note,
            "threads",
        )
