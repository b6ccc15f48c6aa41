"""The min-cost circulation behind prediction, solved on its dual.

The graph is bipartite: each node appears once as a source and once as a target. A vertex v has a price p and a
wanted degree q with m_v(q) ≥ p ≥ m_v(q + 1), and a pair is linked only if weight + p_u + p_v ≥ 0, unlinked only if it
is ≤ 0. Once every vertex has the degree it wants, these are the conditions for optimality.

A few sweeps of coordinate descent on the prices leave few vertices off their wanted degree. Shortest augmenting
paths then settle those exactly. A general flow solver needs an arc for every degree and integer costs, and cannot
start from such prices.
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import offsets_of

_MOST_SWEEPS = 24
_OVERSHOOT = 1.5  # over-relaxation: plain descent is slow to trade sources' prices against targets'
_SETTLED_SHARE = 0.03  # once a sweep moves so few of the links, paths are the cheaper way on
# In a huge graph each path may search most of it, so sweeps stay the cheaper way for much longer.
_MANY_LINKS = 200_000
_UNTIL_IF_HUGE = 224, 50  # sweeps, or moves in a sweep


class _Network(NamedTuple):
    indptr: np.ndarray  # vertex v owns the slots indptr[v]:indptr[v + 1]
    other: np.ndarray  # for each slot, the vertex at the other end
    pair: np.ndarray
    weight: np.ndarray
    head: np.ndarray
    slope: np.ndarray


def best_subgraph(
    ends: np.ndarray, weights: np.ndarray, marginals: tuple[np.ndarray, np.ndarray], prices: np.ndarray, exact: bool
) -> np.ndarray:
    """Which pairs to link. `prices` holds a first guess for each vertex, and is left holding the answer.

    `ends` is every pair's source, then every pair's target. Sources are the first half of the vertices. `weights` and
    the result have shape (pairs,), `prices` (vertices,), and `marginals` are `Marginals` with a row for each vertex.
    """
    n_vertices = len(prices)
    indptr = offsets_of(np.bincount(ends, minlength=n_vertices))
    network = _Network(indptr, np.empty_like(ends), np.empty_like(ends), np.empty(len(ends)), *marginals)
    _fill_slots(network, indptr.copy(), ends, weights)

    heap = np.empty(len(ends) + 2), np.empty(len(ends) + 2, np.int64)
    wanted = np.zeros(n_vertices, np.int64)
    for sweeps in count(1):
        moved = _sweep(network, prices, wanted, heap, _OVERSHOOT)
        huge = exact and wanted.sum() > _MANY_LINKS
        most_sweeps, few_moves = _UNTIL_IF_HUGE if huge else (_MOST_SWEEPS, wanted.sum() * _SETTLED_SHARE)
        if sweeps >= most_sweeps or moved <= few_moves:
            break
    _sweep(network, prices, wanted, heap, 1.0)
    linked = weights + prices[ends].reshape(2, -1).sum(axis=0) > 0
    if exact:
        shortfall = wanted - np.bincount(ends[np.tile(linked, 2)], minlength=n_vertices)
        paths = np.full(n_vertices, np.inf), np.empty((3, n_vertices), np.int64)
        _settle(network, (prices, wanted, shortfall, linked), paths, heap)
        _sweep(network, prices, wanted, heap, 1.0)  # centres the prices, so that few gains are exactly zero
    return linked


@compiled
def _fill_slots(network: _Network, free: np.ndarray, ends: np.ndarray, weights: np.ndarray) -> None:
    n_pairs = len(weights)
    for end in range(len(ends)):
        slot, pair = free[ends[end]], end if end < n_pairs else end - n_pairs
        free[ends[end]] += 1
        network.other[slot] = ends[pair + n_pairs if end < n_pairs else pair]
        network.pair[slot] = pair
        network.weight[slot] = weights[pair]


@inlined
def _marginal(head: np.ndarray, slope: np.ndarray, vertex: int, degree: int) -> float:
    width = head.shape[1]
    if degree <= width:
        return head[vertex, max(degree, 1) - 1]
    return head[vertex, width - 1] - slope[vertex] * np.log(degree / width)


@compiled
def _sweep(network: _Network, prices: np.ndarray, wanted: np.ndarray, heap: tuple, overshoot: float) -> int:
    """Each vertex in turn takes its best pairs at the others' prices, and prices itself midway to the next best.

    Returns how far the wanted degrees moved.
    """
    indptr, other, _, weight, head, slope = network
    keys, items = heap
    moved = 0
    for vertex in range(len(prices)):
        size, last, following, refused = 0, head[vertex, 0], head[vertex, 0], -head[vertex, 0]
        for slot in range(indptr[vertex], indptr[vertex + 1]):
            offer = weight[slot] + prices[other[slot]]
            if offer <= refused:
                continue
            _push(keys, items, size, offer, slot)
            if keys[0] + following > 0:
                size += 1
                last, following = following, _marginal(head, slope, vertex, size + 1)
            else:
                refused = keys[0]
                _pop(keys, items, size + 1)
        lowest = max(following, -keys[0]) if size else following
        prices[vertex] += overshoot * ((lowest + min(last, -refused)) / 2 - prices[vertex])
        moved += abs(wanted[vertex] - size)
        wanted[vertex] = size
    return moved


@compiled
def _settle(network: _Network, state: tuple, paths: tuple, heap: tuple) -> None:
    """Bring every vertex to its wanted degree, one link at a time, by Dijkstra's search over the reduced costs.

    A path from the root adds and drops links in turn. A vertex on it has `need` 1 if it must gain a link, else -1.
    It ends at a vertex that was off the other way, or at one for which changing its wanted degree is cheapest.
    """
    indptr, other, pair_of, weight, head, slope = network
    prices, wanted, shortfall, linked = state
    distance, trail = paths
    keys, items = heap
    seen, parent, through = trail[0], trail[1], trail[2]
    half = len(prices) // 2
    for root in range(len(prices)):
        while shortfall[root]:
            source_need = 1 if (shortfall[root] > 0) == (root < half) else -1
            distance[root], seen[0], keys[0], items[0] = 0.0, root, 0.0, root
            n_seen, size, shortest, end, gives_way = 1, 1, np.inf, root, True
            while size and keys[0] < shortest:
                reached, vertex = keys[0], items[0]
                _pop(keys, items, size)
                size -= 1
                if reached > distance[vertex]:
                    continue
                need = source_need if vertex < half else -source_need
                if need * shortfall[vertex] < 0:
                    shortest, end, gives_way = reached, vertex, False
                    break
                marginal = _marginal(head, slope, vertex, wanted[vertex] + (need < 0))
                cost = reached + max(need * (marginal - prices[vertex]), 0.0)
                if cost < shortest:
                    shortest, end = cost, vertex
                for slot in range(indptr[vertex], indptr[vertex + 1] if reached < shortest else 0):
                    beyond = other[slot]
                    cost = reached + max(-need * (weight[slot] + prices[vertex] + prices[beyond]), 0.0)
                    if cost < shortest and cost < distance[beyond] and linked[pair_of[slot]] == (need < 0):
                        if distance[beyond] == np.inf:
                            seen[n_seen] = beyond
                            n_seen += 1
                        distance[beyond], parent[beyond], through[beyond] = cost, vertex, pair_of[slot]
                        _push(keys, items, size, cost, beyond)
                        size += 1

            for index in range(n_seen):
                vertex = seen[index]
                prices[vertex] += (source_need if vertex < half else -source_need) * max(shortest - distance[vertex], 0)
                distance[vertex] = np.inf
            shortfall[root] -= source_need if root < half else -source_need
            need = source_need if end < half else -source_need
            if gives_way:
                wanted[end] -= need
            else:
                shortfall[end] += need
            while end != root:
                linked[through[end]] = not linked[through[end]]
                end = parent[end]


@inlined
def _push(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> None:
    """Add to a binary min-heap of `size` entries."""
    while size and keys[(size - 1) >> 1] > key:
        keys[size], items[size] = keys[(size - 1) >> 1], items[(size - 1) >> 1]
        size = (size - 1) >> 1
    keys[size], items[size] = key, item


@inlined
def _pop(keys: np.ndarray, items: np.ndarray, size: int) -> None:
    """Remove the least of a binary min-heap of `size` entries."""
    last, hole = size - 1, 0
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        child += child + 1 < last and keys[child + 1] < keys[child]
        if keys[child] >= keys[last]:
            break
        keys[hole], items[hole] = keys[child], items[child]
        hole = child
    keys[hole], items[hole] = keys[last], items[last]
