"""Diffusion in one process, against scikit-network and scikit-learn."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from benchmarks.diffusion_reference import (
    ALPHA,
    diffusion_iterates,
    error_of,
    iterations_to,
    limit_of,
    power_law_corpus,
)
from benchmarks.harness import DATA, Row, benchmark, ddml, fastest, timed
from ddml_spark.kernels.diffusion import diffuse
from ddml_spark.store.corpus import Corpus

TOP, CHECKED_QUERIES = 20, 96


def web_corpus(folder: Path) -> Corpus:
    ddml("ingest", "--links", DATA / "graphs" / "cnr-2000.txt.gz", "--out", folder / "cnr-2000")
    return Corpus.open(str(folder / "cnr-2000"))


def by_scikit_network(graph: sp.csr_matrix, y: np.ndarray, iterations: int) -> np.ndarray:
    """Personalised PageRank on W from √d y is √d f, up to its sum."""
    from sknetwork.ranking import PageRank

    roots = np.sqrt(np.maximum(np.diff(graph.indptr), 1))
    ranker = PageRank(damping_factor=ALPHA, n_iter=iterations, tol=0)
    return np.column_stack([ranker.fit_predict(graph, weights=roots * each) * (roots @ each) / roots for each in y.T])


def by_label_spreading(graph: sp.csr_matrix, y: np.ndarray, iterations: int) -> None:
    import warnings

    from sklearn.semi_supervised import LabelSpreading

    spreader = LabelSpreading(kernel=lambda *_: graph, alpha=ALPHA, max_iter=iterations, tol=0)
    with warnings.catch_warnings(action="ignore"):
        spreader.fit(np.zeros((len(y), 1)), np.where(y.any(axis=1), y.argmax(axis=1), -1))


def _kernel_row(title: str, graph: sp.csr_array, width: int) -> Row:
    y = np.zeros((graph.shape[0], width))
    y[np.random.default_rng(0).choice(len(y), 10 * width, replace=False), np.arange(10 * width) % width] = 1
    seconds, found = timed(lambda: diffuse(graph, y, ALPHA), repeats=3)
    exact = limit_of(diffusion_iterates(graph, y[:, 0]))
    error = error_of(found[:, 0], exact)
    iterations = iterations_to(error, diffusion_iterates(graph, y[:, 0]), exact)
    peers = {"scikit-network": by_scikit_network, "LabelSpreading": by_label_spreading}
    times = {name: timed(partial(peer, sp.csr_matrix(graph), y, iterations))[0] for name, peer in peers.items()}
    peer, work = min(times, key=times.get), f"{title}, {width} column{'s' * (width > 1)}"
    return Row(work, seconds, peer, times[peer], 2, f"error {error:.0e}", "threads")


@benchmark
def diffusion_kernel(folder: Path, scale: float) -> Iterator[Row]:
    """`diffuse` on a SciPy matrix, beside the faster of scikit-network's PageRank and scikit-learn's LabelSpreading,
    run to the same error. They use one core. The graphs are the power-law one above and the web crawl cnr-2000."""
    generated = power_law_corpus(folder, scale)
    for title, corpus in {"power law": generated, **({"cnr-2000": web_corpus(folder)} if scale >= 1 else {})}.items():
        graph = corpus.all_undirected().to_scipy(corpus.n_pages)
        yield from (_kernel_row(title, graph, width) for width in (1, 16))


def recall(found: list[np.ndarray], exact: np.ndarray) -> float:
    """A page counts if its exact score ties the last of the exact list. `exact` is 0 for the query itself."""
    hits = wanted = 0
    for pages, scores in zip(found, exact.T, strict=True):
        best = np.sort(scores[scores > 0])[-TOP:]
        hits += np.count_nonzero(scores[pages] >= best.min(initial=np.inf) * (1 - 1e-6))
        wanted += len(best)
    return hits / wanted


@benchmark
def diffusion_queries(folder: Path, scale: float) -> Iterator[Row]:
    """The best 20 pages for each of 10,000 random queries on cnr-2000; our command's time is divided among them. The
    peer has its matrix in memory, and iterates, in fives, until it finds 95% of the exact lists of 96 queries."""
    corpus = web_corpus(folder)
    graph, names = corpus.all_undirected().to_scipy(corpus.n_pages), corpus.names()
    queries = np.random.default_rng(0).choice(corpus.n_pages, max(int(10_000 * scale), 16), replace=False)
    pq.write_table(pa.table({"name": names.take(queries)}), folder / "queries.parquet")
    command = ("rank", corpus.location, "--queries", folder / "queries.parquet", "--top", TOP, "--overwrite")
    seconds = fastest(ddml, *command, "--out", folder / "ranks").seconds
    ranks, checked = pq.read_table(folder / "ranks" / "ranks"), queries[: min(CHECKED_QUERIES, len(queries) // 8)]
    y = (np.arange(corpus.n_pages)[:, None] == checked).astype(np.float64)
    exact = np.hstack([diffuse(graph, y[:, at : at + 16], tolerance=1e-10) for at in range(0, len(checked), 16)]) * (
        y == 0
    )
    asked, pages = corpus.find(ranks["query"]), corpus.find(ranks["name"])
    ours = recall([pages[asked == query] for query in checked], exact)
    for iterations in count(5, 5):
        peer_seconds, scores = timed(partial(by_scikit_network, sp.csr_matrix(graph), y, iterations))
        theirs = recall([np.argpartition(each, -TOP)[-TOP:] for each in (scores * (y == 0)).T], exact)
        if theirs >= 0.95:
            break
    note, peer_seconds = f"finds {ours:.1%} against {theirs:.1%}", peer_seconds / len(checked)
    yield Row("a query", seconds / len(queries), "scikit-network", peer_seconds, 10, note, "threads")
