"""Candidates from the graph, and what the links say about each."""

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import NO_WEIGHTS, frozen, frozen_rows, prefetch_rows, select_best
from ddml_spark.kernels.signals.walks import CLOSENESS, WALK_SIGNALS, Graph, Sums, row_of, walk

PATH_SIGNALS = (
    *WALK_SIGNALS,
    "target_similar_linked",  # the share of the pages with text like the target's that the source links to
    "target_similar_linking",  # the share of those that link to the source
    "links_back",
)
_LINKED, _LINKING = 1, 2  # a page's ties to the source


def explore(graph: Graph, sources: np.ndarray, wanted: Csr, n_closest: int) -> tuple[Csr, np.ndarray]:
    """Each source's `wanted` pages, then the closest others that it does not link to; and their PATH_SIGNALS."""
    sums, graph = Sums.empty(graph.out.n_rows), Graph(*map(frozen_rows, graph))
    most = len(wanted.indices) + len(sources) * min(n_closest, len(sums.pages))
    found = Csr(np.zeros(len(sources) + 1, np.int64), np.empty(most, np.int32), NO_WEIGHTS)
    signals = np.empty((most, len(PATH_SIGNALS)), np.float32)
    _explore(graph, frozen(sources, np.int32), frozen_rows(wanted), n_closest, sums, found, signals)
    return found._replace(indices=found.indices[: found.indptr[-1]]), signals[: found.indptr[-1]]


@compiled
def _explore(
    graph: Graph, sources: np.ndarray, wanted: Csr, n_closest: int, sums: Sums, found: Csr, signals: np.ndarray
) -> None:
    ties = np.zeros(len(sums.slots), np.uint8)
    for row in range(len(sources)):
        source, start = sources[row], found.indptr[row]
        walk(graph, source, sums)
        _flip_ties(graph, source, ties)
        stop = start + _choose(sums, ties, source, row_of(wanted, row), n_closest, found.indices[start:])
        _describe(graph.similar, sums, ties, found.indices[start:stop], signals[start:stop])
        _flip_ties(graph, source, ties)
        found.indptr[row + 1] = stop


@compiled
def _flip_ties(graph: Graph, source: int, ties: np.ndarray) -> None:
    for page in row_of(graph.out, source):
        ties[page] ^= _LINKED
    for page in row_of(graph.into, source):
        ties[page] ^= _LINKING


@compiled
def _choose(sums: Sums, ties: np.ndarray, source: int, wanted: np.ndarray, n_closest: int, chosen: np.ndarray) -> int:
    """Put the wanted pages and then the closest at the start of `chosen`, and return their number."""
    slots, met, values = sums
    merits = np.empty(met[0] + 1, np.float32)
    for slot in range(1, len(merits)):
        tie = ties[np.uint32(met[slot])]
        merits[slot] = 0 if tie & _LINKED else values[CLOSENESS, slot] + np.float32(tie == _LINKING)
    merits[0] = merits[slots[source]] = 0
    for at in range(len(wanted)):
        chosen[at], merits[slots[wanted[at]]] = wanted[at], 0
    best, count = np.empty(min(n_closest, len(merits)), np.int64), len(wanted)
    select_best(merits, best)
    for closest in best:
        if merits[closest] > 0:
            chosen[count] = met[closest]
            count += 1
    return count


@compiled
def _describe(similar: Csr, sums: Sums, ties: np.ndarray, pages: np.ndarray, signals: np.ndarray) -> None:
    indptr, indices, weights = similar
    slots, _, values = sums
    for at in range(len(pages)):
        prefetch_rows(similar, pages, at)
        page, linked, linking = pages[at], np.float32(0), np.float32(0)
        for signal in range(len(values)):
            signals[at, signal] = values[signal, slots[page]]
        for entry in range(np.uint64(indptr[page]), np.uint64(indptr[page + 1])):
            tie = ties[np.uint32(indices[entry])]
            if tie:
                linked += weights[entry] * np.float32(tie & _LINKED > 0)
                linking += weights[entry] * np.float32(tie & _LINKING > 0)
        signals[at, -3], signals[at, -2], signals[at, -1] = linked, linking, ties[page] & _LINKING > 0
