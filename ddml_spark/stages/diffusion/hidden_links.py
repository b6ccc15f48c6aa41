"""Choosing α for ranking: hide some links, and see which α ranks their targets best."""

from dataclasses import replace
from functools import partial

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import pair_keys
from ddml_spark.kernels.diffusion.choice import ALPHAS, Choice, choose_alpha
from ddml_spark.kernels.diffusion.equation import Equation, Method
from ddml_spark.kernels.diffusion.push import Search, one_each, push
from ddml_spark.stages.diffusion.local_search import WholeGraph
from ddml_spark.stages.diffusion.problem import equation_of, with_choice
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

_TRIALS = 300
# Hiding more would change the graph that α is chosen for.
_LARGEST_SHARE = 0.1
_SEARCH = Search(top=20, precision=0.5, budget=20_000, without_neighbours=True)


def ranking_equation(engine: Engine, corpus: Corpus, method: Method, settings: Settings, out: Draft) -> Equation:
    """The equation that the settings ask for. Its α is recorded, with the trials behind it if it was chosen."""
    equation = equation_of(settings.diffusion, method)
    if settings.diffusion.alpha == "auto":
        graph = WholeGraph.planned(engine, corpus, equation.directed, settings.diffusion)
        equation = with_choice(equation, _choose(engine, graph, equation, settings), out)
    out.record(alpha=equation.alpha)
    return equation


def _choose(engine: Engine, graph: WholeGraph, equation: Equation, settings: Settings) -> Choice:
    """By the reciprocal rank of each hidden link's target among the pages that its source does not link to."""
    corpus = graph.corpus
    n_trials = min(_TRIALS, int(_LARGEST_SHARE * corpus.n_links))
    numbers = np.sort(np.random.default_rng(settings.seed).choice(corpus.n_links, n_trials, replace=False))
    src, dst = engine.call(partial(_links_numbered, replace(graph, directed=True), numbers))
    hidden = engine.scratch()
    keys = pair_keys(src, dst)
    hidden.save_arrays(keys=keys if graph.directed else np.union1d(keys, pair_keys(dst, src)))
    trial = partial(_reciprocal_ranks, replace(graph, hidden=hidden), src, dst)
    ranks = engine.map(trial, [replace(equation, alpha=alpha) for alpha in ALPHAS], "Choosing alpha from hidden links")
    return choose_alpha(np.stack(ranks), equation.alpha, "reciprocal rank of hidden links")


def _links_numbered(graph: WholeGraph, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    src, dst, passed = [], [], 0
    for block in range(graph.corpus.n_blocks):
        links = graph.block(block)
        entries = numbers[(numbers >= passed) & (numbers < passed + len(links.indices))] - passed
        src.append(np.searchsorted(links.indptr, entries, "right") - 1 + graph.corpus.ids(block).start)
        dst.append(links.indices[entries])
        passed += len(links.indices)
    return np.concatenate(src).astype(np.int32), np.concatenate(dst)


def _reciprocal_ranks(graph: WholeGraph, src: np.ndarray, dst: np.ndarray, equation: Equation) -> np.ndarray:
    found = push(*graph.load(), one_each(src), equation, _SEARCH)
    hits = found.pages == dst[found.queries]
    return np.bincount(found.queries[hits], 1 / found.ranks()[hits], minlength=len(src))
