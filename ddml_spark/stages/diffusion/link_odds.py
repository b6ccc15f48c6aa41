"""Turning diffusion scores into the probability that a link is missing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion.equation import Equation
from ddml_spark.kernels.diffusion.push import Found, Search, one_each, push
from ddml_spark.kernels.logistic import fit_logistic, sigmoid
from ddml_spark.kernels.rows import find_entries
from ddml_spark.linking.hiding import Hiding
from ddml_spark.stages.diffusion.local_search import WholeGraph

_TRIAL_PAGES, _FEWEST_HITS = 3000, 20
_PENALTY = 0.01


class LinkOdds(NamedTuple):
    """Logistic regression on the logarithms of a pair's score and of its source's number of neighbours."""

    weights: np.ndarray

    def probabilities(self, graph: Csr, src: np.ndarray, found: Found) -> np.ndarray:
        return sigmoid(_describe(graph, src, found) @ self.weights)


def fit_link_odds(
    engine: Engine, graph: WholeGraph, equation: Equation, search: Search, settings: Settings
) -> LinkOdds | None:
    """Hide `suggest.missing_share` of the links, and see which suggestions are those. None if too few are."""
    share, n_pages = settings.suggest.missing_share, graph.corpus.n_pages
    hiding = Hiding((settings.seed,), True, share)

    def fit() -> LinkOdds | None:
        random = np.random.default_rng(settings.seed)
        pages = np.sort(random.choice(n_pages, min(_TRIAL_PAGES, n_pages), replace=False)).astype(np.int32)
        rest, degrees = replace(graph, hiding=hiding).load()
        found = push(rest, degrees, one_each(pages), equation, search)
        src = pages[found.queries]
        hits = find_entries(graph.load()[0], src, found.pages) >= 0
        if np.count_nonzero(hits) < _FEWEST_HITS:
            return None
        # The share was hidden of the links that are there, but is missing of all that should be.
        return LinkOdds(
            fit_logistic(_describe(rest, src, found), hits, np.zeros(3), _PENALTY, offsets=np.log1p(-share))
        )

    return engine.call(fit, "Calibrating on hidden links")


def _describe(graph: Csr, src: np.ndarray, found: Found) -> np.ndarray:
    neighbours = graph.indptr[src + 1] - graph.indptr[src]
    return np.column_stack([np.ones(len(src)), np.log(found.scores), np.log1p(neighbours)])
