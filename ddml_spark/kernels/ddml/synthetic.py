"""The paper's synthetic graphs: random nodes, linked by exact prediction under known parameters."""

from typing import Literal, NamedTuple

import numpy as np

from ddml_spark.kernels.ddml.encoding import Encoding
from ddml_spark.kernels.ddml.graphs import Graphs, all_pairs
from ddml_spark.kernels.ddml.parameters import Parameters, Preference
from ddml_spark.kernels.ddml.prediction import predict

Family = Literal["inner-product", "full-metric", "degree-preferences"]
_DENSITY = 0.2
_DEGREES = 12


class Generated(NamedTuple):
    truth: Parameters
    vectors: np.ndarray
    graphs: Graphs


def generate(family: Family, n_graphs: int, size: int, *, dimensions: int = 5, seed: int = 0) -> Generated:
    """Graphs of `size` nodes, uniform in the unit cube, under one set of parameters drawn from `family`.

    >>> _, vectors, graphs = generate("inner-product", 2, 10)
    >>> vectors.shape, graphs.sizes.tolist()
    ((20, 5), [10, 10])
    """
    rng = np.random.default_rng(seed)
    metric = np.eye(dimensions) if family == "inner-product" else rng.normal(size=(dimensions, dimensions))
    sides = [Preference.flat(dimensions + 1)] * 2
    if family == "degree-preferences":
        # Each further link is worth less, by an amount of its own for each degree and dimension.
        drops = rng.exponential(0.05, size=(2, _DEGREES, dimensions + 1))
        sides = [Preference(rng.normal(size=dimensions + 1) / 2 - drop.cumsum(axis=0), drop[-1]) for drop in drops]
    vectors, bounds = rng.random((n_graphs * size, dimensions), np.float32), np.arange(n_graphs + 1) * size
    nodes, pairs = Encoding(topics=False, signed=False, scale=1).nodes(vectors, bounds), all_pairs(bounds)
    truth = Parameters(metric, *sides)
    similarity = truth.similarity(nodes, *pairs)
    typical = np.array([max(round(_DENSITY * size), 1)])
    worth = sum(side.at(typical)[ends, 0] for side, ends in zip(truth.marginals(nodes), pairs, strict=True))
    truth = truth._replace(outgoing=truth.outgoing.shifted(-np.quantile(similarity + worth, 1 - _DENSITY), 0))
    linked = predict(pairs, similarity, *truth.marginals(nodes)).linked
    return Generated(truth, vectors, Graphs.of(np.diff(bounds), pairs.take(linked)))
