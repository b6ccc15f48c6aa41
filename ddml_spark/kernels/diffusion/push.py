"""Each query's best few pages by local push, at a cost that follows the answer instead of the graph.

Push (Andersen, Chung and Lang, 2006) keeps an estimate p and a residual r of the walk's mass, such that the true mass
is p plus whatever r would spread to. Pushing a page moves its residual into p and on to its neighbours, until every
|r| / d is below a threshold ε. On an undirected graph a score f = p / √d is then within ε √d of the truth; on a
directed one, within Σ|r|. The threshold falls until it is small beside the last score that is kept, the list has
stopped changing, and no hub is about to enter it.
"""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion.equation import Equation
from ddml_spark.kernels.rows import frozen

_PAGE = np.dtype([("residual", "f8"), ("mass", "f8"), ("degree", "f8"), ("queued", "?"), ("excluded", "?")], align=True)
_THRESHOLD_STEP, _SAMPLED_LINKS = 4.0, 1_000_000
_NEGLIGIBLE, _TIE = 1e-10, 1e-5


class Search(NamedTuple):
    """`precision` is the threshold, in units of the last kept score. `budget` caps the links that a query follows."""

    top: int
    precision: float
    budget: int
    without_seeds: bool = False
    without_neighbours: bool = False


class Found(NamedTuple):
    """Each query's pages from best to worst, with a bound on each score's error.

    `unfinished` lists the queries whose budget ran out before they reached the precision.
    """

    queries: np.ndarray
    pages: np.ndarray
    scores: np.ndarray
    errors: np.ndarray
    unfinished: np.ndarray

    def ranks(self) -> np.ndarray:
        return np.arange(1, len(self.queries) + 1) - np.searchsorted(self.queries, self.queries)


def one_each(pages: np.ndarray) -> Csr:
    """A query for each page."""
    return Csr(np.arange(len(pages) + 1), pages, np.empty(0))


def push(
    graph: Csr, degrees: np.ndarray, queries: Csr, equation: Equation, search: Search, targets: np.ndarray | None = None
) -> Found:
    """The largest entries of f = (1 − α)(I − αS)⁻¹y, or of personalised PageRank, for each row y of `queries`.

    `graph` is W, or A for PageRank, of shape (pages, pages), and `degrees` has its row sums. In PageRank, what a degree
    has beyond that is the weight of a self-loop. `targets`, of shape (pages,), marks the pages that may be listed.

    >>> path = Csr(np.array([0, 1, 3, 4]), np.array([1, 0, 2, 1], np.int32), np.empty(0))
    >>> first = one_each(np.array([0], np.int32))
    >>> found = push(path, np.array([1.0, 2, 1]), first, Equation(0.5), Search(2, 1e-6, 1000, without_seeds=True))
    >>> found.pages.tolist(), found.scores.round(3).tolist()
    ([1, 2], [0.236, 0.083])
    """
    graph_arrays = tuple(map(frozen, (graph.indptr, graph.indices, graph.weights.astype(np.float64, copy=False))))
    seeds = tuple(map(frozen, (queries.indptr, queries.indices, queries.entry_weights().astype(np.float64))))
    # These zeros take memory only where a query reaches.
    work = np.zeros(graph.n_rows, _PAGE), np.empty(graph.n_rows + 1, np.int32), np.empty(graph.n_rows, np.int32)
    search = search._replace(top=min(search.top, graph.n_rows))
    shape = (queries.n_rows, search.top)
    pages, scores, errors = np.full(shape, -1, np.int32), np.zeros(shape), np.zeros(shape)
    walk, unfinished = (equation.alpha, equation.directed), np.zeros(queries.n_rows, np.bool_)
    wanted = (*search, frozen(np.empty(0) if targets is None else targets, np.bool_))
    # A directed walk has no use for the weights' unit, and a page's links are what pushing it costs.
    sizes = np.diff(graph.indptr).astype(np.float64) if equation.directed else degrees
    graph_arrays += frozen(degrees), frozen(sizes), frozen(_far_scores(graph, degrees, equation.directed))
    _search_all(graph_arrays, seeds, walk, wanted, work, (pages, scores, errors, unfinished))
    kept = pages >= 0
    return Found(np.nonzero(kept)[0], pages[kept], scores[kept], errors[kept], np.flatnonzero(unfinished))


def _far_scores(graph: Csr, degrees: np.ndarray, directed: bool) -> np.ndarray:
    """What each page scores from a unit of residual far away: √d / vol, or about its share of all links in."""
    if not directed:
        return np.sqrt(degrees) / (degrees.sum() or 1)
    sample = graph.indices[:: len(graph.indices) // _SAMPLED_LINKS + 1]
    return np.bincount(sample, minlength=graph.n_rows) / max(len(sample), 1)


@compiled
def _search_all(graph: tuple, seeds: tuple, walk: tuple, search: tuple, work: tuple, found: tuple) -> None:
    indptr, indices, _, _, sizes, far_scores = graph
    seed_starts, seed_pages, seed_weights = seeds
    _, directed = walk
    top, precision, budget, without_seeds, without_neighbours, targets = search
    far = far_scores, far_scores.max()
    state, _, touched = work
    pages, scores, errors, unfinished = found
    for query in range(len(pages)):
        own = slice(seed_starts[query], seed_starts[query + 1])
        restart = seed_pages[own], seed_weights[own]
        n_touched, threshold = 0, 0.0
        for page, weight in zip(restart[0], restart[1]):  # noqa: B905
            n_touched = _touch(state, touched, n_touched, page, sizes)
            state[page].residual = weight if directed else weight * np.sqrt(state[page].degree)
            state[page].excluded = without_seeds or without_neighbours
            threshold = max(threshold, state[page].residual / state[page].degree)
        for seed in restart[0] if without_neighbours else restart[0][:0]:
            for page in indices[indptr[seed] : indptr[seed + 1]]:
                n_touched = _touch(state, touched, n_touched, page, sizes)
                state[page].excluded = True
        floor, allowance, settled = threshold * _NEGLIGIBLE, budget, False
        while not settled and threshold > floor and allowance > 0:
            threshold /= _THRESHOLD_STEP
            n_touched, allowance = _push_above(graph, restart, walk, work, n_touched, threshold, allowance)
            weakest = np.inf
            for page in pages[query]:
                weakest = min(weakest, _score(state, page, walk) if page >= 0 else 0.0)
            _keep_best(state, touched[:n_touched], walk, targets, pages[query], scores[query])
            last = scores[query, top - 1]
            if last and weakest >= last * (1 - _TIE):
                degree = _typical_degree(state, pages[query])
                # A directed walk's error is not bounded page by page, so it gets a wider margin.
                near = threshold * (4 * degree if directed else np.sqrt(degree))
                settled = near <= precision * last
                if settled:
                    challenger = _challenger(state, touched[:n_touched], walk, targets, last, far)
                    settled = challenger <= last * (1 + precision / 2)
        unfinished[query] = allowance <= 0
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
    indptr, indices, weights, degrees, sizes, _ = graph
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
        share, weighted = alpha * moved / (degrees[page] or 1.0), len(shares) > 0
        allowance -= stop - start + 1
        for entry in range(np.uint64(start), np.uint64(stop)):
            neighbour = np.uint64(targets[entry])
            there = state[neighbour]
            if not there.degree:
                there.degree = sizes[neighbour] if sizes[neighbour] else 1.0
                touched[n_touched], n_touched = neighbour, n_touched + 1
            there.residual += share * shares[entry] if weighted else share
            # Writing to the queue every time, and keeping the write only when due, avoids a branch that is a toss-up.
            due = (abs(there.residual) > threshold * there.degree) & (not there.queued)
            there.queued |= due
            queue[tail], tail = neighbour, tail + due
            tail = tail if tail < len(queue) else 0
        if directed and degrees[page]:
            here.residual += share * (degrees[page] - (weights[start:stop].sum() if weighted else stop - start))
        if not here.queued and abs(here.residual) > threshold * here.degree:
            here.queued, queue[tail], tail = True, page, (tail + 1 if tail + 1 < len(queue) else 0)
    return n_touched, allowance


@inlined
def _score(state: np.ndarray, page: int, walk: tuple) -> float:
    """A page keeps 1 − α of its own residual for certain."""
    (alpha, directed), here = walk, state[page]
    return (here.mass + (1 - alpha) * here.residual) / (1.0 if directed else np.sqrt(here.degree))


@compiled
def _keep_best(
    state: np.ndarray, touched: np.ndarray, walk: tuple, targets: np.ndarray, pages: np.ndarray, scores: np.ndarray
) -> None:
    """Fill `pages` and `scores` in falling order, by insertion. Of equal scores, the lower page comes first."""
    last = len(pages) - 1
    for place in range(len(pages)):
        pages[place], scores[place] = -1, 0.0
    for page in touched:
        score = _score(state, page, walk)
        if state[page].excluded or score < scores[last] or (len(targets) and not targets[page]):
            continue
        place = last + 1
        while place and (score > scores[place - 1] or (score == scores[place - 1] and page < pages[place - 1])):
            place -= 1
            if place < last:
                pages[place + 1], scores[place + 1] = pages[place], scores[place]
        if place <= last:
            pages[place], scores[place] = page, score


@compiled
def _challenger(
    state: np.ndarray, touched: np.ndarray, walk: tuple, targets: np.ndarray, last: float, far: tuple
) -> float:
    """The best score below `last`, once the residual has spread everywhere. An untouched hub may have it."""
    far_scores, largest = far
    remaining = 0.0
    for page in touched:
        remaining += state[page].residual
    best = abs(remaining) * largest
    for page in touched:
        score = _score(state, page, walk)
        if score < last and not state[page].excluded and (not len(targets) or targets[page]):
            best = max(best, score + abs(remaining) * far_scores[page])
    return best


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
