"""Turning diffusion scores into the probability that a link is missing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ddml_spark.config import Settings
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr, pair_keys, pairs_of
from ddml_spark.kernels.diffusion.equation import Equation
from ddml_spark.kernels.diffusion.push import Found, Search, one_each, push
from ddml_spark.stages.diffusion.local_search import WholeGraph

_TRIAL_PAGES, _FEWEST_HITS = 1000, 20
_NEWTON_STEPS, _PENALTY = 25, 0.01


class LinkOdds(NamedTuple):
    """Logistic regression on the logarithms of a pair's score and of its source's number of neighbours."""

    weights: np.ndarray

    def probabilities(self, graph: Csr, src: np.ndarray, found: Found) -> np.ndarray:
        return expit(_describe(graph, src, found) @ self.weights)


def fit_link_odds(
    engine: Engine, graph: WholeGraph, equation: Equation, search: Search, settings: Settings
) -> LinkOdds | None:
    """Hide `suggest.missing_share` of some pages' links, and see which suggestions are those. None if too few are."""
    hidden_file, n_pages = engine.scratch(), graph.corpus.n_pages

    def fit() -> LinkOdds | None:
        random = np.random.default_rng(settings.seed)
        pages = np.sort(random.choice(n_pages, min(_TRIAL_PAGES, n_pages), replace=False)).astype(np.int32)
        src, dst = _links_of(graph, pages)
        pairs = np.unique(pair_keys(np.minimum(src, dst), np.maximum(src, dst)))
        pairs = pairs[random.random(len(pairs)) < settings.suggest.missing_share]
        hidden = np.union1d(pairs, pair_keys(*pairs_of(pairs)[::-1]))
        hidden_file.save_arrays(keys=hidden)
        rest, degrees = replace(graph, hidden=hidden_file).load()
        found = push(rest, degrees, one_each(pages), equation, search)
        hits = np.isin(pair_keys(pages[found.queries], found.pages), hidden)
        enough = np.count_nonzero(hits) >= _FEWEST_HITS
        return LinkOdds(_regress(_describe(rest, pages[found.queries], found), hits)) if enough else None

    return engine.call(fit, "Calibrating on hidden links")


def _links_of(graph: WholeGraph, pages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = []
    for block, here in enumerate(np.split(pages, np.searchsorted(pages, graph.corpus.bounds[1:-1]))):
        links, first = graph.block(block), graph.corpus.ids(block).start
        rows += [links.row(page - first) for page in here]
    return np.repeat(pages, list(map(len, rows))), np.concatenate(rows)


def _describe(graph: Csr, src: np.ndarray, found: Found) -> np.ndarray:
    neighbours = graph.indptr[src + 1] - graph.indptr[src]
    return np.column_stack([np.ones(len(src)), np.log(found.scores), np.log1p(neighbours)])


def _regress(rows: np.ndarray, hits: np.ndarray) -> np.ndarray:
    weights = np.zeros(rows.shape[1])
    for _ in range(_NEWTON_STEPS):
        guesses = expit(rows @ weights)
        curvature = (rows.T * guesses * (1 - guesses)) @ rows + _PENALTY * np.eye(len(weights))
        weights += np.linalg.solve(curvature, rows.T @ (hits - guesses) - _PENALTY * weights)
    return weights
