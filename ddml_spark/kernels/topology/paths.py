"""Candidates from the graph, and what the links say about each."""

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import NO_WEIGHTS, frozen, frozen_rows, prefetch_rows, select_best
from ddml_spark.kernels.topology.walks import CLOSENESS, WALK_FEATURES, Adjacency, Sums, row_of, walk

PATH_FEATURES = (
    *WALK_FEATURES,
    "target_similar_linked",  # the share of the pages with text like the target's that the source links to
    "target_similar_linking",  # the share of those that link to the source
    "links_back",
)
_LINKED, _LINKING = 1, 2  # a page's ties to the source


def explore(
    graph: Adjacency, own: Adjacency, sources: np.ndarray, wanted: Csr, n_closest: int, allowed: np.ndarray
) -> tuple[Csr, np.ndarray]:
    """Each source's `wanted` pages, then the closest others that it does not link to; and their PATH_FEATURES.

    `own` and `wanted` have a row for each source. `allowed`, of shape (pages,), marks the pages that may be added.
    A wanted page of weight 0 may come again among the closest.
    Returns the pages by source, and float32 (pairs, len(PATH_FEATURES)).
    """
    sums, graphs = Sums.empty(graph.out.n_rows), tuple(Adjacency(*map(frozen_rows, each)) for each in (graph, own))
    most = len(wanted.indices) + len(sources) * min(n_closest, len(sums.pages))
    found = Csr(np.zeros(len(sources) + 1, np.int64), np.empty(most, np.int32), NO_WEIGHTS)
    features = np.empty((most, len(PATH_FEATURES)), np.float32)
    _explore(
        graphs, frozen(sources, np.int32), (frozen_rows(wanted), n_closest, frozen(allowed)), sums, found, features
    )
    return found._replace(indices=found.indices[: found.indptr[-1]]), features[: found.indptr[-1]]


@compiled
def _explore(graphs: tuple, sources: np.ndarray, search: tuple, sums: Sums, found: Csr, features: np.ndarray) -> None:
    (graph, own), (wanted, n_closest, allowed) = graphs, search
    ties = np.zeros(len(sums.slots), np.uint8)
    for row in range(len(sources)):
        source, start = sources[row], found.indptr[row]
        walk(graph, own, row, source, sums)
        _flip_ties(own, row, ties)
        stop = start + _choose(
            sums,
            ties,
            source,
            (row_of(wanted, row), wanted.weights[wanted.indptr[row] :], n_closest, allowed),
            found.indices[start:],
        )
        _describe(graph.similar, sums, ties, found.indices[start:stop], features[start:stop])
        _flip_ties(own, row, ties)
        found.indptr[row + 1] = stop


@compiled
def _flip_ties(own: Adjacency, row: int, ties: np.ndarray) -> None:
    for page in row_of(own.out, row):
        ties[page] ^= _LINKED
    for page in row_of(own.into, row):
        ties[page] ^= _LINKING


@compiled
def _choose(sums: Sums, ties: np.ndarray, source: int, search: tuple, chosen: np.ndarray) -> int:
    """Put the wanted pages and then the closest at the start of `chosen`, and return their number."""
    (slots, met, values), (wanted, weights, n_closest, allowed) = sums, search
    merits = np.empty(met[0] + 1, np.float32)
    for slot in range(1, len(merits)):
        page = np.uint32(met[slot])
        is_open = allowed[page] & (ties[page] & _LINKED == 0)
        merits[slot] = values[CLOSENESS, slot] + np.float32(ties[page] == _LINKING) if is_open else 0
    merits[0] = merits[slots[source]] = 0
    for at in range(len(wanted)):
        chosen[at] = wanted[at]
        if not len(weights) or weights[at]:
            merits[slots[wanted[at]]] = 0
    best, count = np.empty(min(n_closest, len(merits)), np.int64), len(wanted)
    select_best(merits, best)
    for closest in best:
        if merits[closest] > 0:
            chosen[count] = met[closest]
            count += 1
    return count


@compiled
def _describe(similar: Csr, sums: Sums, ties: np.ndarray, pages: np.ndarray, features: np.ndarray) -> None:
    indptr, indices, weights = similar
    slots, _, values = sums
    for at in range(len(pages)):
        prefetch_rows(similar, pages, at)
        page, linked, linking = pages[at], np.float32(0), np.float32(0)
        for feature in range(len(values)):
            features[at, feature] = values[feature, slots[page]]
        for entry in range(np.uint64(indptr[page]), np.uint64(indptr[page + 1])):
            tie = ties[np.uint32(indices[entry])]
            if tie:
                linked += weights[entry] * np.float32(tie & _LINKED > 0)
                linking += weights[entry] * np.float32(tie & _LINKING > 0)
        features[at, -3], features[at, -2], features[at, -1] = linked, linking, ties[page] & _LINKING > 0
