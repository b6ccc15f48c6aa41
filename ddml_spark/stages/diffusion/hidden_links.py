"""Choosing α for ranking: hide some links, and see which α ranks their targets best."""

from dataclasses import replace
from functools import partial

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.diffusion.choice import ALPHAS, Choice, choose_alpha
from ddml_spark.kernels.diffusion.equation import Equation, Method
from ddml_spark.kernels.diffusion.push import Search, one_each, push
from ddml_spark.linking.hiding import SHOWN, Hiding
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
    share = min(_TRIALS / max(graph.corpus.n_links, 1), _LARGEST_SHARE)
    hiding = Hiding((settings.seed,), symmetric=not graph.directed, scattered=share)
    src, dst = engine.call(partial(_hidden_links, graph.corpus, hiding))
    trial = partial(_reciprocal_ranks, replace(graph, hiding=hiding), src, dst)
    ranks = engine.map(trial, [replace(equation, alpha=alpha) for alpha in ALPHAS], "Choosing alpha from hidden links")
    return choose_alpha(np.stack(ranks), equation.alpha, "reciprocal rank of hidden links")


def _hidden_links(corpus: Corpus, hiding: Hiding) -> np.ndarray:
    """Rows of src and dst."""
    found = []
    for block in range(corpus.n_blocks):
        links = corpus.links(block)
        ends = np.stack([links.entry_rows() + np.int32(corpus.ids(block).start), links.indices])
        found.append(ends[:, hiding.link_fates(*ends) != SHOWN])
    return np.hstack(found)


def _reciprocal_ranks(graph: WholeGraph, src: np.ndarray, dst: np.ndarray, equation: Equation) -> np.ndarray:
    found = push(*graph.load(), one_each(src), equation, _SEARCH)
    hits = found.pages == dst[found.queries]
    return np.bincount(found.queries[hits], 1 / found.ranks()[hits], minlength=len(src))
