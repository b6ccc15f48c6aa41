"""Zhou and Schölkopf's diffusion: the score (I − αS)⁻¹ of the pair, and the likeness of the pages' diffused vectors."""

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.vectors import UNIT, row_products
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import Signal
from ddml_spark.linking.signals.paths import close_by_links

_FAINT = 1e-4  # a score of about this size is the least that says anything
_STEPS = ("own", "near", "far")
_COMPARED = ((0, 1), (1, 0), (1, 1), (0, 2), (2, 0), (2, 2))


def _scores(pairs: PairBatch) -> list[np.ndarray]:
    terms = pairs.sources.spreading.terms(pairs.targets, pairs.view.path_budget)
    # The walk's chances, which are no longer symmetric, are what random-walk recommenders rank by.
    source = pairs.sources.neighbours.lengths(pairs.rows)
    walk = np.sqrt((pairs.view.graph.degrees[pairs.dst] + 1) / (source + 1), dtype=np.float32)
    return [np.log1p(terms / _FAINT), terms[:, 0] * walk * source, terms[:, 1] * walk, terms[:, 2] * walk]


def _cosines(pairs: PairBatch) -> list[np.ndarray]:
    graph = pairs.view.graph
    sources = [
        each / np.float32(UNIT**2)
        for each in (pairs.sources.of_pages("vectors", "directions"), *pairs.sources.diffused)
    ]
    targets = pairs.index.arrays("vectors")["directions"], graph.near, graph.far
    return [row_products(sources[left], targets[right], pairs.rows, pairs.dst) for left, right in _COMPARED]


def alike_neighbourhoods(pairs: PairBatch) -> pa.Array:
    return pa.repeat("their neighbourhoods are alike in content", len(pairs))


DIFFUSION = Signal(
    "diffusion",
    ("two_step_paths", "three_step_paths", "diffusion", "resource_allocation", "three_step_walk", "diffusion_walk"),
    _scores,
    needs=["links"],
    explain=close_by_links,
    prior={"diffusion": 0.2, "two_step_paths": 0.05, "three_step_paths": 0.05},
)
DIFFUSED_VECTORS = Signal(
    "diffused_vectors",
    [f"{_STEPS[left]}_{_STEPS[right]}_cosine" for left, right in _COMPARED],
    _cosines,
    needs=["links", "vectors"],
    explain=alike_neighbourhoods,
    prior={"own_near_cosine": 0.5, "near_own_cosine": 0.5, "near_near_cosine": 0.0, "far_far_cosine": 0.5},
)
