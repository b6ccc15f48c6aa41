"""Each node's most promising targets in a graph too large for all pairs, in time that grows with the nodes."""

import numpy as np

from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Pairs
from ddml_spark.kernels.ddml.parameters import Parameters
from ddml_spark.kernels.rows import best_entries

_CELL = 64
_CELLS_SEARCHED = 64


def best_candidates(parameters: Parameters, nodes: Nodes, top: int) -> Pairs:
    """Up to `top` targets j for each node i of one graph, by xᵢᵀMxⱼ + t₁·zⱼ.

    The nodes are cut into cells of near neighbours, and a cell searches only the cells whose centres suit its own.
    """
    welcome = nodes.traits @ parameters.incoming.steps[0]
    queries = np.column_stack([nodes.points @ parameters.metric, np.ones(len(welcome))]).astype(np.float32)
    targets = np.column_stack([nodes.points, welcome]).astype(np.float32)
    cells = _cells(nodes.points, np.arange(len(welcome), dtype=np.int32))
    centres = np.stack([targets[cell].mean(axis=0) for cell in cells])
    found, last = [], min(_CELLS_SEARCHED, len(cells)) - 1
    for cell in cells:
        nearest = np.argpartition(-(centres @ queries[cell].mean(axis=0)), last)[: last + 1]
        searched = np.concatenate([cells[index] for index in nearest])
        scores = queries[cell] @ targets[searched].T
        scores[cell[:, None] == searched] = -np.inf
        _, best = best_entries(np.arange(len(cell) + 1) * len(searched), scores.ravel(), min(top, len(searched) - 1))
        found.append(Pairs(cell[best // len(searched)], searched[best % len(searched)]))
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))


def _cells(points: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    """Halve `members` across the line between two centres of theirs, until every part is small."""
    if len(members) <= _CELL:
        return [members]
    centred = points[members] - points[members].mean(axis=0)
    along = centred[:, np.argmax(np.square(centred).sum(axis=0))]
    for _ in range(2):
        along = centred @ (np.sign(along) @ centred)
    half = len(members) // 2
    order = members[np.argpartition(along, half)]
    return _cells(points, order[:half]) + _cells(points, order[half:])
