"""Each query's best few pages by local push, at a cost that follows the answer instead of the graph.

Push (Andersen, Chung and Lang, 2006) keeps an estimate p and a residual r of the walk's mass, such that the true mass
is p plus whatever r would spread to. Pushing a page moves its residual into p and on to its neighbours, until every
|r| / d is below a threshold ε. On an undirected graph a score f = p / √d is then within ε √d of the truth; on a
directed one, within Σ|r|. The threshold falls until it is small beside the last score that is kept.
"""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion.equation import Equation
from ddml_spark.kernels.rows import frozen

_PAGE = np.dtype([("residual", "f8"), ("mass", "f8"), ("degree", "f8"), ("queued", "?"), ("excluded", "?")], align=True)
_THRESHOLD_STEP = 4.0
_NEGLIGIBLE = 1e-10


class Search(NamedTuple):
    """`precision` is the threshold, in units of the last kept score. `budget` caps the links that a query follows."""

    top: int
    precision: float
    budget: int
    without_seeds: bool = False
    without_neighbours: bool = False


class Found(NamedTuple):
    """Each query's pages from best to worst, with a bound on each score's error."""

    queries: np.ndarray
    pages: np.ndarray
    scores: np.ndarray
    errors: np.ndarray

    def ranks(self) -> np.ndarray:
        return np.arange(1, len(self.queries) + 1) - np.searchsorted(self.queries, self.queries)


def one_each(pages: np.ndarray) -> Csr:
    """A query for each page."""
    return Csr(np.arange(len(pages) + 1), pages, np.empty(0))


def push(graph: Csr, degrees: np.ndarray, queries: Csr, equation: Equation, search: Search) -> Found:
    """`graph` is W, or A for PageRank, and `degrees` its row sums. Row q of `queries` is y for query q."""
    graph_arrays = tuple(map(frozen, (graph.indptr, graph.indices, graph.weights.astype(np.float64, copy=False))))
    seeds = tuple(map(frozen, (queries.indptr, queries.indices, queries.entry_weights().astype(np.float64))))
    # These zeros take memory only where a query reaches.
    work = np.zeros(graph.n_rows, _PAGE), np.empty(graph.n_rows + 1, np.int32), np.empty(graph.n_rows, np.int32)
    search = search._replace(top=min(search.top, graph.n_rows))
    shape = (queries.n_rows, search.top)
    pages, scores, errors = np.full(shape, -1, np.int32), np.zeros(shape), np.zeros(shape)
    walk = equation.alpha, equation.directed
    _search_all((*graph_arrays, frozen(degrees)), seeds, walk, tuple(search), work, (pages, scores, errors))
    kept = pages >= 0
    return Found(np.nonzero(kept)[0], pages[kept], scores[kept], errors[kept])


@compiled
def _search_all(graph: tuple, seeds: tuple, walk: tuple, search: tuple, work: tuple, found: tuple) -> None:
    indptr, indices, _, degrees = graph
    seed_starts, seed_pages, seed_weights = seeds
    _, directed = walk
    top, precision, budget, without_seeds, without_neighbours = search
    state, _, touched = work
    pages, scores, errors = found
    for query in range(len(pages)):
        own = slice(seed_starts[query], seed_starts[query + 1])
        restart = seed_pages[own], seed_weights[own]
        n_touched, threshold = 0, 0.0
        for page, weight in zip(restart[0], restart[1]):  # noqa: B905
            n_touched = _touch(state, touched, n_touched, page, degrees)
            state[page].residual = weight if directed else weight * np.sqrt(state[page].degree)
            state[page].excluded = without_seeds or without_neighbours
            threshold = max(threshold, state[page].residual / state[page].degree)
        if without_neighbours:
            for page in indices[indptr[restart[0][0]] : indptr[restart[0][0] + 1]]:
                n_touched = _touch(state, touched, n_touched, page, degrees)
                state[page].excluded = True
        floor, allowance, target = threshold * _NEGLIGIBLE, budget, 0.0
        while threshold > max(target, floor) and allowance > 0:
            threshold = max(threshold / _THRESHOLD_STEP, 0.8 * target)
            n_touched, allowance = _push_above(graph, restart, walk, work, n_touched, threshold, allowance)
            _keep_best(state, touched[:n_touched], walk, pages[query], scores[query])
            if pages[query, top - 1] >= 0:
                degree = _typical_degree(state, pages[query])
                # A directed walk's error is not bounded page by page, so it gets a wider margin.
                target = precision * scores[query, top - 1] / (4 * degree if directed else np.sqrt(degree))
        _bound_errors(state, touched[:n_touched], walk, pages[query], errors[query])
        for page in touched[:n_touched]:
            state[page].residual = state[page].mass = state[page].degree = 0.0
            state[page].queued = state[page].excluded = False


@compiled
def _touch(state: np.ndarray, touched: np.ndarray, n_touched: int, page: int, degrees: np.ndarray) -> int:
    if state[page].degree:
        return n_touched
    state[page].degree = degrees[page] if degrees[page] else 1.0
    touched[n_touched] = page
    return n_touched + 1


@compiled
def _push_above(
    graph: tuple, restart: tuple, walk: tuple, work: tuple, n_touched: int, threshold: float, allowance: int
) -> tuple[int, int]:
    """Push, first come first served, until no |r| / d exceeds the threshold or the allowance of links is spent."""
    indptr, indices, weights, degrees = graph
    alpha, directed = walk
    state, queue, touched = work
    # Over-relaxation by Young's factor takes a third of the pushes, but is safe only on a symmetric graph.
    relaxation = 1.0 if directed else 2 / (1 + np.sqrt(1 - alpha * alpha))
    head = tail = 0
    for page in touched[:n_touched]:
        if abs(state[page].residual) > threshold * state[page].degree:
            state[page].queued, queue[tail], tail = True, page, tail + 1
    while head != tail and allowance > 0:
        page, head = queue[head], (head + 1 if head + 1 < len(queue) else 0)
        here = state[page]
        moved = relaxation * here.residual
        here.queued, here.residual, here.mass = False, here.residual - moved, here.mass + (1 - alpha) * moved
        targets, shares, start, stop = indices, weights, indptr[page], indptr[page + 1]
        if directed and not degrees[page]:
            targets, shares, start, stop = restart[0], restart[1], 0, len(restart[0])
        share, weighted = alpha * moved / here.degree, len(shares) > 0
        allowance -= stop - start + 1
        for entry in range(np.uint64(start), np.uint64(stop)):
            neighbour = np.uint64(targets[entry])
            there = state[neighbour]
            if not there.degree:
                there.degree = degrees[neighbour] if degrees[neighbour] else 1.0
                touched[n_touched], n_touched = neighbour, n_touched + 1
            there.residual += share * shares[entry] if weighted else share
            # Writing to the queue every time, and keeping the write only when due, avoids a branch that is a toss-up.
            due = (abs(there.residual) > threshold * there.degree) & (not there.queued)
            there.queued |= due
            queue[tail], tail = neighbour, tail + due
            tail = tail if tail < len(queue) else 0
        if not here.queued and abs(here.residual) > threshold * here.degree:
            here.queued, queue[tail], tail = True, page, (tail + 1 if tail + 1 < len(queue) else 0)
    return n_touched, allowance


@compiled
def _keep_best(state: np.ndarray, touched: np.ndarray, walk: tuple, pages: np.ndarray, scores: np.ndarray) -> None:
    """Fill `pages` and `scores` in falling order, by insertion. Of equal scores, the lower page comes first."""
    alpha, directed = walk
    last = len(pages) - 1
    for place in range(len(pages)):
        pages[place], scores[place] = -1, 0.0
    for page in touched:
        here = state[page]
        # A page keeps 1 − α of its own residual for certain.
        score = (here.mass + (1 - alpha) * here.residual) / (1.0 if directed else np.sqrt(here.degree))
        if here.excluded or score < scores[last]:
            continue
        place = last + 1
        while place and (score > scores[place - 1] or (score == scores[place - 1] and page < pages[place - 1])):
            place -= 1
            if place < last:
                pages[place + 1], scores[place + 1] = pages[place], scores[place]
        if place <= last:
            pages[place], scores[place] = page, score


@compiled
def _typical_degree(state: np.ndarray, pages: np.ndarray) -> float:
    total = 0.0
    for page in pages:
        total += np.log(state[page].degree)
    return np.exp(total / len(pages))


@compiled
def _bound_errors(state: np.ndarray, touched: np.ndarray, walk: tuple, pages: np.ndarray, errors: np.ndarray) -> None:
    alpha, directed = walk
    largest = total = 0.0
    for page in touched:
        largest = max(largest, abs(state[page].residual) / state[page].degree)
        total += abs(state[page].residual)
    for place, page in enumerate(pages):
        if page >= 0:
            errors[place] = alpha * (total if directed else largest * np.sqrt(state[page].degree))
