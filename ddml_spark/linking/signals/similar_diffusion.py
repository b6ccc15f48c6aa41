"""Diffusion that starts from the pages most like the source, whose links make up for the few that it may have."""

import numpy as np

from ddml_spark.kernels.vectors import UNIT, diffused, row_products, unit_rows
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import Signal
from ddml_spark.linking.signals.diffusion import alike_neighbourhoods


def _cosines(pairs: PairBatch) -> list[np.ndarray]:
    graph, similar, own = pairs.view.graph, pairs.sources.adjacency.similar, pairs.sources.diffused[1]
    theirs = diffused(similar._replace(weights=similar.weights**2), np.zeros_like(own), graph.far, graph.degrees)
    both = UNIT * unit_rows(theirs.astype(np.float32) + own)
    return [row_products(each / np.float32(UNIT**2), graph.far, pairs.rows, pairs.dst) for each in (theirs, both)]


SIMILAR_DIFFUSION = Signal(
    "similar_diffusion",
    ("similar_far_cosine", "pooled_far_cosine"),
    _cosines,
    needs=["links", "vectors"],
    explain=alike_neighbourhoods,
    prior={"similar_far_cosine": 0.0, "pooled_far_cosine": 0.0},
    unless="text",
)
