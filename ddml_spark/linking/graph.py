"""The links as signals read them: all of them, or those that a hiding leaves."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ddml_spark.engine.joining import join, join_rows
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import NO_WEIGHTS
from ddml_spark.kernels.vectors import diffused
from ddml_spark.linking.hiding import Hiding
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.index import Index

_MATRICES = ("out", "into", "undirected")
_ROWS_AT_ONCE = 1 << 16
_WEIGHTS = 1e-6, 1e6  # of the mean; beyond these, float32 sums lose them


class LinkGraph(NamedTuple):
    out: Csr  # A, without weights
    into: Csr  # Aᵀ
    undirected: Csr  # W = max(A, Aᵀ), with a mean weight of 1
    degrees: np.ndarray  # float32 row sums of W
    neighbour_degrees: np.ndarray  # float32: the mean number of links of a page's neighbours
    near: np.ndarray  # the directions of the pages' vectors after one step of diffusion,
    far: np.ndarray  # and after three
    symmetric: bool

    @classmethod
    def of(cls, index: Index, hiding: Hiding | None = None) -> LinkGraph:
        corpus = index.corpus
        blocks, symmetric = range(corpus.n_blocks), hiding.symmetric if hiding else is_symmetric(corpus)
        shown = partial(_shown, corpus, hiding)
        if symmetric:
            undirected = join_rows(_scaled(corpus, (shown(block, False) for block in blocks)))
            out = into = undirected._replace(weights=NO_WEIGHTS)
        else:
            out, into = (join_rows(shown(b, way)._replace(weights=NO_WEIGHTS) for b in blocks) for way in (False, True))
            undirected = join_rows(_scaled(corpus, (_both_ways(corpus, hiding, block) for block in blocks)))
        degrees = join(rows.row_sums().astype(np.float32) for _, rows in _chunks(undirected))
        around = join(mean_degrees(rows, undirected) for _, rows in _chunks(undirected))
        steps = [index.arrays("vectors")["directions"] if "vectors" in index.holds else np.empty((0, 0), np.int8)]
        for _ in range(3 if steps[0].size else 0):
            steps.append(join(diffused(rows, steps[-1][at], steps[-1], degrees) for at, rows in _chunks(undirected)))
        return cls(out, into, undirected, degrees, around, steps[min(1, len(steps) - 1)], steps[-1], symmetric)

    def has_links(self, pages: np.ndarray) -> np.ndarray:
        return self.degrees.take(pages) > 0

    def arrays(self) -> dict[str, Any]:
        names = _MATRICES[-1:] if self.symmetric else _MATRICES
        matrices = {f"{name}_{field}": getattr(getattr(self, name), field) for name in names for field in Csr._fields}
        return matrices | {name: getattr(self, name) for name in self._fields[len(_MATRICES) :]}

    @classmethod
    def stored(cls, index: Index) -> LinkGraph:
        arrays = index.arrays("graph")
        names = _MATRICES[-1:] if arrays["symmetric"] else _MATRICES
        matrices = [Csr(*(arrays[f"{name}_{field}"] for field in Csr._fields)) for name in names]
        if arrays["symmetric"]:
            matrices[:0] = [matrices[0]._replace(weights=NO_WEIGHTS)] * 2
        return cls(*matrices, *(arrays[name] for name in cls._fields[len(_MATRICES) :]))  # type: ignore[arg-type]


def is_symmetric(corpus: Corpus) -> bool:
    both_ways = ((corpus.links(block), corpus.incoming(block)) for block in range(corpus.n_blocks))
    return all(all(map(np.array_equal, links, backlinks, strict=False)) for links, backlinks in both_ways)


def mean_degrees(neighbours: Csr, graph: Csr) -> np.ndarray:
    totals = neighbours._replace(weights=graph.lengths(neighbours.indices)).row_sums().astype(np.float32)
    return totals / np.maximum(np.diff(neighbours.indptr), 1, dtype=np.float32)


def _shown(corpus: Corpus, hiding: Hiding | None, block: int, incoming: bool) -> Csr:
    links = corpus.incoming(block) if incoming else corpus.links(block)
    return hiding.applied(links, corpus.ids(block).start, incoming=incoming) if hiding else links


def _both_ways(corpus: Corpus, hiding: Hiding | None, block: int) -> Csr:
    if hiding is None:
        return corpus.undirected(block)
    out, into = (_shown(corpus, hiding, block, incoming).to_scipy(corpus.n_pages) for incoming in (False, True))
    return Csr.from_scipy(out.maximum(into))


def _scaled(corpus: Corpus, blocks: Iterator[Csr]) -> Iterator[Csr]:
    if not corpus.weighted:
        return (block._replace(weights=NO_WEIGHTS) for block in blocks)
    mean = corpus.degrees().sum() / max(sum(len(corpus.undirected(b).indices) for b in range(corpus.n_blocks)), 1)
    return (block._replace(weights=np.clip(block.weights / mean, *_WEIGHTS).astype(np.float32)) for block in blocks)


def _chunks(rows: Csr) -> Iterator[tuple[slice, Csr]]:
    for first in range(0, rows.n_rows, _ROWS_AT_ONCE):
        indptr = rows.indptr[first : first + _ROWS_AT_ONCE + 1]
        entries = slice(indptr[0], indptr[-1])
        yield slice(first, first + _ROWS_AT_ONCE), Csr(indptr - indptr[0], rows.indices[entries], rows.weights[entries])
