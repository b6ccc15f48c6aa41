"""Diffusion from one page, term by term: (I − αS)⁻¹ = Σₜ αᵗSᵗ, where S = D^-½ W D^-½.

A page passes its mass on only while that is worth following its links for, so a source costs a bounded number of links.
"""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import frozen, frozen_rows, prefetch_rows, select_best
from ddml_spark.kernels.topology.walks import slot_of

ALPHA = 0.9
_MOST_TERMS = 24
_TWO, _THREE, _TOTAL, _ARRIVING, _WAITING, _SIZE = range(6)  # what is kept of each page that is met
_PULLED = 16  # a target is asked what its neighbours hold if they are at most 1/_PULLED of the budget


class Spreading(NamedTuple):
    """W and its row sums (pages,), and the rows of W of some `sources`, where the id `pages` is a page outside it."""

    graph: Csr
    degrees: np.ndarray
    own: Csr
    sources: np.ndarray

    def terms(self, targets: Csr, budget: int) -> np.ndarray:
        """float32 (pairs, 3): (S²)ᵢⱼ, (S³)ᵢⱼ and Σ_{t>1} αᵗ(Sᵗ)ᵢⱼ for each source i and its `targets` j.

        >>> path = Csr(np.array([0, 1, 3, 4]), np.array([1, 0, 2, 1]), np.empty(0))
        >>> own, far_end = (Csr(np.array([0, 1]), np.array([page]), np.empty(0)) for page in (1, 2))
        >>> terms = Spreading(path, np.array([1, 2, 1]), own, np.array([0])).terms(far_end, 1000)
        >>> [round(term, 1) for term in terms[0].tolist()]
        [0.5, 0.0, 2.0]
        """
        return _terms(self._frozen(), frozen_rows(targets), budget, self._workspace(budget))

    def nearest(self, top: int, allowed: np.ndarray, budget: int) -> Csr:
        """For each source, about the `top` pages with the highest scores, of those `allowed` and not its neighbours."""
        return Csr(*_nearest(self._frozen(), top, frozen(allowed), budget, self._workspace(budget)))

    def _frozen(self) -> tuple:
        graph, degrees, own, sources = self
        return frozen_rows(graph), frozen(degrees, np.float32), frozen_rows(own), frozen(sources, np.int32)

    def _workspace(self, budget: int) -> tuple:
        room = 2 + min(self.graph.n_rows, 3 * budget)
        return np.zeros(self.graph.n_rows + 1, np.int32), np.zeros(room, np.int32), np.zeros((6, room), np.float32)


@compiled
def _spread(spreading: tuple, row: int, budget: int, work: tuple) -> tuple:
    """Replace `work` with the random walk's mass from another source. Returns its degree, and its neighbours' slots."""
    (graph, degrees, own, _), (slots, pages, values) = spreading, work
    indptr, indices, weights = graph
    for slot in range(1, pages[0] + 1):
        slots[np.uint32(pages[slot])] = 0
    values[:, : pages[0] + 1] = 0
    pages[0], one, degree = 0, np.float32(1), np.float32(0)
    arriving, waiting, sizes, total = values[_ARRIVING], values[_WAITING], values[_SIZE], values[_TOTAL]
    start, stop = own.indptr[row], own.indptr[row + 1]
    for entry in range(start, stop, (stop - start) // budget + 1):
        weight = own.weights[entry] if len(own.weights) else one
        arriving[slot_of(slots, pages, own.indices[entry])] += weight
        degree += weight
    n_neighbours, n_sized, allowance = pages[0], 0, 2 * budget
    scale, threshold = np.float32(ALPHA) / max(degree, np.float32(1e-30)), one / np.float32(2 * budget)
    due = np.empty(len(pages), np.int32)
    for term in range(1, _MOST_TERMS + 1):
        n_met, n_due = pages[0], 0
        for slot in range(n_sized + 1, n_met + 1):
            sizes[slot] = indptr[pages[slot] + 1] - indptr[pages[slot]]
        for slot in range(1, n_met + 1):
            mass, arriving[slot] = arriving[slot] * scale, 0
            total[slot] += mass
            waiting[slot] += mass
            if term == 2 or term == 3:
                values[_TWO + term - 2, slot] = mass
            due[n_due] = pages[slot]
            n_due += waiting[slot] > threshold * sizes[slot]
        if not n_due or allowance <= 0:
            break
        n_sized, scale = n_met, np.float32(ALPHA)
        for at in range(n_due):
            prefetch_rows(graph, due[:n_due], at)
            page = due[at]
            slot = slots[page]
            allowance -= indptr[page + 1] - indptr[page]
            if allowance < 0:
                break
            share, waiting[slot] = waiting[slot] / degrees[page], 0
            for entry in range(np.uint64(indptr[page]), np.uint64(indptr[page + 1])):
                arriving[slot_of(slots, pages, indices[entry])] += share * weights[entry] if len(weights) else share
    return degree * np.float32((stop - start) / max(n_neighbours, 1)), n_neighbours


@compiled
def _terms(spreading: tuple, targets: Csr, budget: int, work: tuple) -> np.ndarray:
    graph, degrees, slots, values = spreading[0], spreading[1], work[0], work[2]
    terms = np.zeros((len(targets.indices), 3), np.float32)
    for row in range(len(targets.indptr) - 1):
        degree = _spread(spreading, row, budget, work)[0]
        for pair in range(targets.indptr[row], targets.indptr[row + 1]):
            prefetch_rows(graph, targets.indices, pair)
            page = targets.indices[pair]
            for term in range(3):
                terms[pair, term] = values[term, slots[page]]
            if graph.indptr[page + 1] - graph.indptr[page] <= budget // _PULLED:
                terms[pair, _THREE], terms[pair, _TOTAL] = _pulled(graph, degrees, page, slots, values)
            scale = np.sqrt(degree / degrees[page]) if degrees[page] else 0.0
            terms[pair, _TWO] *= scale / ALPHA**2
            terms[pair, _THREE] *= scale / ALPHA**3
            terms[pair, _TOTAL] *= scale
    return terms


@inlined
def _pulled(graph: Csr, degrees: np.ndarray, page: int, slots: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """One more step, taken from the far end, sees the mass that was not worth passing on."""
    three, total = 0.0, 0.0
    for entry in range(np.uint64(graph.indptr[page]), np.uint64(graph.indptr[page + 1])):
        neighbour = np.uint32(graph.indices[entry])
        slot = slots[neighbour]
        if slot:
            share = (graph.weights[entry] if len(graph.weights) else np.float32(1)) / degrees[neighbour]
            three += share * values[_TWO, slot]
            total += share * values[_TOTAL, slot]
    return ALPHA * three, ALPHA * total


@compiled
def _nearest(spreading: tuple, top: int, allowed: np.ndarray, budget: int, work: tuple) -> tuple:
    sources, (_, pages, values) = spreading[3], work
    indptr, best = np.zeros(len(sources) + 1, np.int64), np.empty(top, np.int64)
    indices, scores = np.empty(len(sources) * top, np.int32), np.empty(len(sources) * top, np.float32)
    for row in range(len(sources)):
        first = _spread(spreading, row, budget, work)[1] + 1
        merits, count = values[_WAITING, first : pages[0] + 1], indptr[row]
        for at in range(len(merits)):
            page, size = pages[first + at], max(values[_SIZE, first + at], np.float32(1))
            merits[at] = values[_TOTAL, first + at] / np.sqrt(size) * (allowed[page] & (page != sources[row]))
        select_best(merits, best[: min(top, len(merits))])
        for at in best[: min(top, len(merits))]:
            indices[count], scores[count] = pages[first + at], merits[at]
            count += merits[at] > 0
        indptr[row + 1] = count
    return indptr, indices[: indptr[-1]], scores[: indptr[-1]]
