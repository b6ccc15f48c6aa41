"""The terms of DDML's score for one link: the metric xᵢᵀMxⱼ, and each end's degree preference for its first link."""

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.vectors import row_products
from ddml_spark.linking.pairs import Embedded, PairBatch
from ddml_spark.linking.signals import Signal

_PAIRS_AT_ONCE = 50_000
_LEAST_SHARED = 0.02  # of the product that two evenly spread points of unit length have in each dimension


def close_in_metric(pairs: PairBatch) -> pa.Array:
    embedded, src, dst = _ends(pairs)
    return (
        pa.repeat("close in the learned metric", len(pairs))
        if embedded.topics is None
        else shared_topics(embedded, src, dst)
    )


def shared_topics(embedded: Embedded, src: np.ndarray, dst: np.ndarray) -> pa.Array:
    """The topic in which the two agree most."""
    assert embedded.topics is not None
    # Two pages that both lie below the usual in a dimension share nothing there.
    points = np.maximum(embedded.points, 0)
    padded = np.column_stack([points, np.full(len(points), np.sqrt(_LEAST_SHARED / points.shape[1]), np.float32)])
    parts = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, max(len(src), 1), _PAIRS_AT_ONCE))
    return embedded.topics.take(np.concatenate([np.argmax(padded[src[at]] * padded[dst[at]], axis=1) for at in parts]))


def _ends(pairs: PairBatch) -> tuple[Embedded, np.ndarray, np.ndarray]:
    assert pairs.embedded is not None
    return pairs.embedded, *(pairs.nodes[:2] if pairs.nodes else (pairs.rows, pairs.dst))


def _similarity(pairs: PairBatch) -> list[np.ndarray]:
    embedded, src, dst = _ends(pairs)
    return [row_products(embedded.queries, embedded.points, src, dst) * embedded.scales[dst]]


def _diffused_similarity(pairs: PairBatch) -> list[np.ndarray]:
    embedded, src, dst = _ends(pairs)
    return [row_products(embedded.queries, pairs.view.graph.near, src, dst) * embedded.scales[dst]]


def _preferences(pairs: PairBatch) -> list[np.ndarray]:
    embedded, src, dst = _ends(pairs)
    return [embedded.out_preferences[src], embedded.in_preferences[dst]]


METRIC = Signal("metric", ["similarity"], _similarity, ["vectors"], close_in_metric, prior={"similarity": 0.1})
DIFFUSED_METRIC = Signal(
    "diffused_metric",
    ["diffused_similarity"],
    _diffused_similarity,
    ["vectors", "links"],
    close_in_metric,
    prior={"diffused_similarity": 0.1},
)
PREFERENCES = Signal("degree_preferences", ("out_preference", "in_preference"), _preferences, ["vectors"])
GRAPH_SIZE = Signal("graph_size", ["category_size"], lambda pairs: list((pairs.nodes or ())[2:]), needs=["graphs"])
