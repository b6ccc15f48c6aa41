"""Sums over the short paths from one page, and over the links of pages like it, in bounded work."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import prefetch_rows, select_best

# For a source i and a target j, each with its weight in `closeness`. A path counts 1/√(1 + links of its middle page k).
_WEIGHTS = {
    "onward": 1.0,  # i → k → j
    "same_targets": 0.3,  # i → k ← j
    "same_sources": 1.0,  # i ← k → j
    "backward": 0.3,  # i ← k ← j
    "peers_link": 2.0,  # the share of i's peers, which link to much the same pages, that link to j
    "siblings_link": 1.0,  # the same for the pages that are linked from much the same pages as i
    "similar_link": 2.0,  # the share of the pages with text like i's that link to j
    "links_similar": 0.3,  # the share of those that j links to
}
# `closeness` adds up the others and the text's similarity, each over its highest value for this source.
WALK_FEATURES = (*_WEIGHTS, "closeness")
# As NumPy integers, since Numba would compile a kernel anew for each Python constant passed to it.
ONWARD, SAME_TARGETS, SAME_SOURCES, BACKWARD, PEERS_LINK, SIBLINGS_LINK, SIMILAR_LINK, LINKS_SIMILAR, CLOSENESS = (
    np.arange(len(WALK_FEATURES))
)
_WEIGHT = np.array(list(_WEIGHTS.values()), np.float32)
_FAN = 96  # longer lists of links are sampled evenly
_PEERS = 32


class Adjacency(NamedTuple):
    """A row for every page, or for each of some sources."""

    out: Csr
    into: Csr
    similar: Csr  # the most similar pages by content, best first, with weights that add up to 1

    def reversed(self) -> Adjacency:
        return Adjacency(self.into, self.out, self.similar)


class Sums(NamedTuple):
    """The pages met from one source. Each has a slot, from 1; slot 0 stands for all others, and its sums stay 0."""

    slots: np.ndarray  # by page
    pages: np.ndarray  # by slot, but `pages[0]` is the number of pages met
    values: np.ndarray  # float32 (len(WALK_FEATURES), slots)

    @classmethod
    def empty(cls, n_pages: int) -> Sums:
        """The id `n_pages` stands for a source outside the graph."""
        room = 1 + min(n_pages, len(WALK_FEATURES) * _FAN * _FAN)
        values = np.zeros((len(WALK_FEATURES), room), np.float32)
        return cls(np.zeros(n_pages + 1, np.int32), np.zeros(room, np.int32), values)


@compiled
def row_of(rows: Csr, row: int) -> np.ndarray:
    return rows.indices[rows.indptr[row] : rows.indptr[row + 1]]


@compiled
def walk(graph: Adjacency, own: Adjacency, row: int, source: int, sums: Sums) -> None:
    """Replace `sums` with those of another source, whose links are that row of `own`."""
    out, into, similar = graph.out, graph.into, own.similar
    _clear(sums)
    targets, origins, by_degree = row_of(own.out, row), row_of(own.into, row), similar.weights[:0]
    _spread(into, targets, by_degree, sums, SAME_TARGETS)
    peers, peer_weights = _most_alike(out, sums, SAME_TARGETS, source)
    _spread(out, origins, by_degree, sums, SAME_SOURCES)
    siblings, sibling_weights = _most_alike(into, sums, SAME_SOURCES, source)
    _spread(out, targets, by_degree, sums, ONWARD)
    _spread(into, origins, by_degree, sums, BACKWARD)
    _spread(out, peers, peer_weights, sums, PEERS_LINK)
    _spread(out, siblings, sibling_weights, sums, SIBLINGS_LINK)
    alike, likeness = row_of(similar, row), similar.weights[similar.indptr[row] : similar.indptr[row + 1]]
    _spread(out, alike, likeness, sums, SIMILAR_LINK)
    _spread(into, alike, likeness, sums, LINKS_SIMILAR)
    for at in range(len(alike)):
        sums.values[CLOSENESS, slot_of(sums.slots, sums.pages, alike[at])] = likeness[at] / likeness[0]
    for at in range(0, len(origins), len(origins) // _FAN + 1):
        slot_of(sums.slots, sums.pages, origins[at])  # a page that links here is a candidate, whatever its sums
    _add_closeness(sums.values, sums.pages[0] + 1, sums.slots[source])


@inlined
def slot_of(slots: np.ndarray, pages: np.ndarray, page: int) -> np.uint32:
    """The page's slot, which is new if it had none. Whether it had is too random to branch on."""
    slot = slots[np.uint32(page)]
    pages[0] += slot == 0
    slot = slot if slot else pages[0]
    slots[np.uint32(page)], pages[np.uint32(slot)] = slot, page
    return np.uint32(slot)


@compiled
def _clear(sums: Sums) -> None:
    slots, pages, values = sums
    for slot in range(1, pages[0] + 1):
        slots[np.uint32(pages[slot])] = 0
    for signal in range(len(values)):
        for slot in range(pages[0] + 1):
            values[signal, slot] = 0
    pages[0] = 0


@compiled
def _spread(links: Csr, middles: np.ndarray, weights: np.ndarray, sums: Sums, signal: np.integer) -> None:
    """Add each middle page's weight, or else 1/√(1 + its links), to the pages at the far end of its links."""
    indptr, indices, _ = links
    slots, pages, values = sums.slots, sums.pages, sums.values[signal]
    for at in range(0, len(middles), len(middles) // _FAN + 1):
        prefetch_rows(links, middles, at)
        start, stop = indptr[middles[at]], indptr[middles[at] + 1]
        weight = weights[at] if len(weights) else np.float32(1) / np.sqrt(np.float32(1 + stop - start))
        step = (stop - start) // _FAN + 1
        entry = start + middles[at] % step if step > 1 else start
        while entry < stop:
            values[slot_of(slots, pages, indices[np.uint64(entry)])] += weight
            entry += step


@compiled
def _most_alike(links: Csr, sums: Sums, signal: np.integer, source: int) -> tuple[np.ndarray, np.ndarray]:
    """The pages with the highest of one sum for their number of links, with weights that add up to 1."""
    indptr, n_met = links.indptr, sums.pages[0]
    met, likeness, n_alike = np.empty(n_met, np.int32), np.empty(n_met, np.float32), 0
    for slot in range(1, n_met + 1):
        page, value = sums.pages[slot], sums.values[signal, slot]
        if value and page != source:
            met[n_alike], likeness[n_alike] = page, value * value / np.float32(5 + indptr[page + 1] - indptr[page])
            n_alike += 1
    best = np.empty(min(_PEERS, n_alike), np.int64)
    select_best(likeness[:n_alike], best)
    pages, weights, total = np.empty(len(best), np.int32), np.empty(len(best), np.float32), np.float32(0)
    for at in range(len(best)):
        total += likeness[best[at]]
    for at in range(len(best)):
        pages[at], weights[at] = met[best[at]], likeness[best[at]] / total
    return pages, weights


@compiled
def _add_closeness(values: np.ndarray, n_slots: int, own_slot: int) -> None:
    closeness = values[CLOSENESS]
    for signal in range(CLOSENESS):
        sums, highest = values[signal], np.int32(0)
        sums[own_slot] = 0
        # Floats that are not negative sort as their bits do, and a maximum of integers compiles to SIMD.
        bits = sums.view(np.int32)
        for slot in range(n_slots):
            highest = max(highest, bits[slot])
        scale = _WEIGHT[signal] / np.int32(highest).view(np.float32) if highest else np.float32(0)
        for slot in range(n_slots):
            closeness[slot] += scale * sums[slot]
