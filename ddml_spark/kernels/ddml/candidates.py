"""Each node's most promising targets in a graph too large for all pairs, in time that grows with the nodes."""

import numpy as np

from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Pairs
from ddml_spark.kernels.ddml.parameters import Parameters
from ddml_spark.kernels.nearest import CentroidTree


def best_candidates(parameters: Parameters, nodes: Nodes, top: int, beam: int = 64) -> Pairs:
    """Up to `top` targets j for each node i of one graph, by xᵢᵀMxⱼ + t₁·zⱼ. A wider `beam` misses fewer.

    >>> from ddml_spark.kernels.ddml.parameters import Preference
    >>> nodes = Nodes(np.array([[1, 0], [0, 1], [1, 0.1], [0.1, 1]], np.float32), np.ones((4, 1), np.float32))
    >>> best_candidates(Parameters(np.eye(2), Preference.flat(1), Preference.flat(1)), nodes, 1).dst.tolist()
    [2, 3, 0, 1]
    """
    preferences = nodes.traits @ parameters.incoming.steps[0]
    queries = np.column_stack([nodes.points @ parameters.metric, np.ones(len(preferences))])
    targets = np.column_stack([nodes.points, preferences]).astype(np.float32)
    everyone = np.arange(len(targets))
    found = CentroidTree.of(targets).search(targets, queries, everyone, everyone >= 0, top, max(beam, top // 8))
    return Pairs(found.entry_rows(), found.indices)
