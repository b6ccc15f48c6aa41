"""The plain iterations in SciPy: the exact answers, and how many iterations a peer needs to match an error."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from benchmarks.harness import ddml
from data_prep.power_law import power_law_links
from ddml_spark.store.corpus import Corpus

ALPHA, DAMPING = 0.9, 0.85


def power_law_corpus(folder: Path, scale: float) -> Corpus:
    """1M pages and 10M links at full scale. Names equal ids."""
    n_pages = int(1e6 * scale)
    src, dst = map(np.concatenate, zip(*power_law_links(n_pages, 10 * n_pages), strict=True))
    # Our PageRank walks self-loops, which the stored `edges` that the peers read leave out.
    dst = (dst + (src == dst)) % n_pages
    pq.write_table(pa.table({"src": src, "dst": dst}), links := folder / f"links-{scale}.parquet")
    ddml("ingest", "--links", links, "--out", folder / f"corpus-{scale}")
    return Corpus.open(str(folder / f"corpus-{scale}"))


def diffusion_iterates(graph: sp.csr_array, y: np.ndarray) -> Iterator[np.ndarray]:
    scale = sp.diags_array(np.maximum(graph.sum(axis=1), 1) ** -0.5)
    spread, f = (ALPHA * scale @ graph @ scale).tocsr(), y
    while True:
        yield (f := spread @ f + (1 - ALPHA) * y)


def pagerank_iterates(links: sp.csr_array) -> Iterator[np.ndarray]:
    """As GraphX iterates: the mass on sinks leaks, and the result is scaled at the end."""
    follow = (DAMPING * sp.diags_array(1 / np.maximum(links.sum(axis=1), 1)) @ links).T.tocsr()
    ranks = np.ones(links.shape[0])
    while True:
        ranks = follow @ ranks + 1 - DAMPING
        yield ranks / ranks.sum()


def limit_of(iterates: Iterator[np.ndarray]) -> np.ndarray:
    last = next(iterates)
    for f in iterates:
        if error_of(last, f) < 1e-11:
            break
        last = f
    return f


def error_of(found: np.ndarray, exact: np.ndarray) -> float:
    return float(np.linalg.norm(found - exact) / np.linalg.norm(exact))


def iterations_to(error: float, iterates: Iterator[np.ndarray], exact: np.ndarray) -> int:
    """A peer is never asked for less than 1e-6, even where the product gives it."""
    return next(count for count, f in enumerate(islice(iterates, 1000), 1) if error_of(f, exact) <= max(error, 1e-6))
