"""Stochastic training: move one end of a link to a negative sample, and step if F does not fall by the margin.

Moving the link i→j to i→k lowers F by xᵢᵀM(xⱼ - x_k) + t_{in(j)}·zⱼ - t_{in(k)+1}·z_k, where t_c = level - decay·log c.
Moving its source mirrors that with S. Each step descends the hinge max(0, 1 - that fall).
"""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, compiled_fast, inlined, inlined_fast
from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Graphs, owners
from ddml_spark.kernels.ddml.parameters import Parameters, Preference
from ddml_spark.kernels.lanes import add_product, padded
from ddml_spark.kernels.vectors import prefetch_row

MOVED_SOURCE, MOVED_TARGET = 0, 1
_BATCH = 12  # triplets that share a pass over M


class TrainingLinks(NamedTuple):
    """What triplets are drawn from. Nothing in it is rebuilt for a draw, so a step costs the same at any size."""

    ends: np.ndarray  # (links, 4) int32: source, target, and the first node and size of their graph
    indptr: np.ndarray
    indices: np.ndarray
    degrees: np.ndarray  # (nodes, 2) int32: out, in

    @classmethod
    def of(cls, graphs: Graphs) -> TrainingLinks:
        src, dst = graphs.link_pairs()
        graph = owners(graphs.bounds)[src]
        ends = np.stack([src, dst, graphs.bounds[graph], graphs.sizes[graph]], axis=1).astype(np.int32)
        degrees = [np.bincount(end, minlength=graphs.links.n_rows) for end in (src, dst)]
        return cls(ends, graphs.links.indptr, graphs.links.indices, np.stack(degrees, axis=1).astype(np.int32))


class Triplets(NamedTuple):
    nodes: np.ndarray  # (triplets, 4) int32: the end that stays, the end that moves, the negative, which end moves
    log_degrees: np.ndarray  # (triplets, 2) float32: of the end that moves, and of the negative once it has the link


def draw(links: TrainingLinks, among: np.ndarray, count: int, rng: np.random.Generator) -> Triplets:
    """About `count` triplets on the links numbered `among`. A draw whose negative is linked is dropped.

    The link 0 → 1, among three nodes, can move only to node 2:

    >>> from ddml_spark.kernels.ddml.graphs import Pairs
    >>> links = TrainingLinks.of(Graphs.of(np.array([3]), Pairs(np.array([0]), np.array([1]))))
    >>> np.unique(draw(links, np.array([0]), 50, np.random.default_rng(0)).nodes, axis=0).tolist()
    [[0, 1, 2, 1], [1, 0, 2, 0]]
    """
    ends = links.ends.take(among.take(rng.integers(len(among), size=count)), axis=0)
    nodes, degrees = np.empty((count, 4), np.int32), np.empty((count, 2), np.float32)
    kept = _draw(ends, rng.random(count), links, nodes, degrees)
    return Triplets(nodes[:kept], np.log(degrees[:kept]))


@compiled
def _draw(ends: np.ndarray, uniform: np.ndarray, links: TrainingLinks, nodes: np.ndarray, degrees: np.ndarray) -> int:
    _, indptr, indices, degree_of = links
    kept = 0
    for index in range(len(ends)):
        side = index & 1
        stays, moves = ends[index, 1 - side], ends[index, side]
        negative = np.int32(ends[index, 2] + np.int32(uniform[index] * ends[index, 3]))
        src, dst = (stays, negative) if side == MOVED_TARGET else (negative, stays)
        low, high = indptr[src], indptr[src + 1]
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if indices[middle] <= dst else (low, middle)
        if src == dst or (low < high and indices[low] == dst):
            continue
        nodes[kept, 0], nodes[kept, 1], nodes[kept, 2], nodes[kept, 3] = stays, moves, negative, side
        degrees[kept, 0], degrees[kept, 1] = degree_of[moves, side], degree_of[negative, side] + 1
        kept += 1
    return kept


def falls(parameters: Parameters, nodes: Nodes, triplets: Triplets) -> np.ndarray:
    """How far each move lowers F, of shape (triplets,). The share that is positive is an AUC."""
    return swap_steps(parameters, nodes, triplets, rate=0.0, degrees=True)[1]


def swap_steps(
    parameters: Parameters, nodes: Nodes, triplets: Triplets, *, rate: float, degrees: bool
) -> tuple[Parameters, np.ndarray]:
    """The parameters after a step for each triplet, and each fall as it was met. S and T move only with `degrees`.

    Where moving i→j to i→k lowers F by less than 1, M gains rate · xᵢ(xⱼ − x_k)ᵀ.

    >>> nodes, flat = Nodes(np.eye(3, dtype=np.float32), np.ones((3, 1), np.float32)), Preference.flat(1)
    >>> move = Triplets(np.array([[0, 1, 2, MOVED_TARGET]], np.int32), np.zeros((1, 2), np.float32))
    >>> swap_steps(Parameters(np.zeros((3, 3)), flat, flat), nodes, move, rate=0.5, degrees=False)[0].metric[0].tolist()
    [0.0, 0.5, -0.5]
    """
    metric, size = padded(parameters.metric), len(parameters.metric)
    room = tuple(padded(np.zeros((_BATCH, size))) for _ in range(3))
    sides = np.array([[side.steps[0], side.decay] for side in parameters[1:]], np.float32)
    met = np.empty(len(triplets.nodes), np.float32)
    _swap_steps((metric, sides), nodes, triplets, (np.float32(rate), np.float32(rate * degrees)), room, met)
    outgoing, incoming = (Preference(side[:1], side[1]) for side in sides.astype(np.float64))
    return Parameters(metric[:size, :size].astype(np.float64), outgoing, incoming), met


@compiled_fast
def _swap_steps(weights: tuple, nodes: Nodes, triplets: Triplets, rates: tuple, room: tuple, met: np.ndarray) -> None:
    """A triplet's share of F is uᵀMv, and its step is u vᵀ. A wide M outgrows the first cache, so a batch multiplies
    by it at once. Each triplet then adds what the batch's earlier steps would have changed, and so none is stale."""
    (metric, sides), (points, traits), (drawn, _), (rate, degree_rate) = weights, nodes, triplets, rates
    (us, vs, products), size = room, points.shape[1]
    for first in range(0, len(drawn), _BATCH):
        count, n_steps = min(_BATCH, len(drawn) - first), 0
        for at in range(count):
            for column in range(3):
                prefetch_row(points, drawn[min(first + at + _BATCH, len(drawn) - 1), column])
                prefetch_row(traits, drawn[first + at, column])
            _sides_of(points, drawn[first + at], us, vs, at)
        products[:] = 0
        add_product(products, us[:, :size], metric, size)
        for at in range(count):
            fall = _dot(products, at, vs, at, size) + _preference_fall(sides, traits, triplets, first + at)
            for step in range(n_steps):
                fall += _dot(us, step, us, at, size) * _dot(vs, step, vs, at, size)
            met[first + at] = fall
            if fall < 1 and rate:
                for d in range(size):
                    us[n_steps, d] = rate * us[at, d]
                for d in range(size):
                    vs[n_steps, d] = vs[at, d]
                n_steps += 1
                _step_preference(sides, traits, triplets, first + at, degree_rate)
        if n_steps:
            add_product(metric, us[:n_steps].T, vs, size)


@inlined
def _sides_of(points: np.ndarray, triplet: np.ndarray, us: np.ndarray, vs: np.ndarray, at: int) -> None:
    stays, moves, negative, side = triplet[0], triplet[1], triplet[2], triplet[3]
    fixed, moved = (us, vs) if side == MOVED_TARGET else (vs, us)
    for d in range(points.shape[1]):
        fixed[at, d] = points[stays, d]
    for d in range(points.shape[1]):
        moved[at, d] = points[moves, d] - points[negative, d]


@inlined_fast
def _dot(left: np.ndarray, i: int, right: np.ndarray, j: int, size: int) -> np.float32:
    total = np.float32(0)
    for d in range(size):
        total += left[i, d] * right[j, d]
    return total


@inlined_fast
def _preference_fall(sides: np.ndarray, traits: np.ndarray, triplets: Triplets, index: int) -> np.float32:
    moves, negative, side = triplets.nodes[index, 1], triplets.nodes[index, 2], triplets.nodes[index, 3]
    log_had, log_would, fall = triplets.log_degrees[index, 0], triplets.log_degrees[index, 1], np.float32(0)
    for z in range(traits.shape[1]):
        had, would = traits[moves, z], traits[negative, z]
        fall += sides[side, 0, z] * (had - would) - sides[side, 1, z] * (log_had * had - log_would * would)
    return fall


@inlined_fast
def _step_preference(sides: np.ndarray, traits: np.ndarray, triplets: Triplets, index: int, rate: np.float32) -> None:
    moves, negative, side = triplets.nodes[index, 1], triplets.nodes[index, 2], triplets.nodes[index, 3]
    log_had, log_would = triplets.log_degrees[index, 0], triplets.log_degrees[index, 1]
    for z in range(traits.shape[1]):
        had, would = traits[moves, z], traits[negative, z]
        sides[side, 0, z] += rate * (had - would)
        decay = sides[side, 1, z] - rate * (log_had * had - log_would * would)
        sides[side, 1, z] = max(decay, np.float32(0))  # keeps the preference concave


def svm_steps(parameters: Parameters, nodes: Nodes, triplets: Triplets, *, rate: float) -> Parameters:
    """The paper's SVM: classify xᵢ∘xⱼ as linked or not. Each triplet gives one pair of each class.

    A step descends max(0, 1 − y (w·(xᵢ∘xⱼ) + b)) for y = ±1. Then M = diag(w), and b is the level of S.
    """
    weights = np.append(np.diag(parameters.metric), parameters.outgoing.steps[0, -1])
    _svm_steps(weights, nodes.points, triplets.nodes, rate)
    flat = Preference.flat(nodes.traits.shape[1])
    return Parameters(np.diag(weights[:-1]), flat.shifted(weights[-1], 0), flat)


@compiled_fast
def _svm_steps(weights: np.ndarray, points: np.ndarray, drawn: np.ndarray, rate: float) -> None:
    for index in range(len(drawn)):
        for column, label in ((1, 1.0), (2, -1.0)):
            one, other, score = drawn[index, 0], drawn[index, column], weights[-1]
            for d in range(points.shape[1]):
                score += weights[d] * points[one, d] * points[other, d]
            if label * score < 1:
                weights[-1] += rate * label
                for d in range(points.shape[1]):
                    weights[d] += rate * label * points[one, d] * points[other, d]
