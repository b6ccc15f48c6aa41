"""DDML on a whole graph: M and each page's preference for one more link, over the index's vectors."""

import numpy as np

from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Graphs, Pairs
from ddml_spark.kernels.ddml.parameters import Parameters, Preference
from ddml_spark.kernels.ddml.sgd import Sgd, TripletSource
from ddml_spark.kernels.vectors import UNIT, row_products
from ddml_spark.linking.pairs import Embedded
from ddml_spark.linking.sources import Sources
from ddml_spark.store.index import Index

_MOST_LINKS = 60_000
_SHARDS, _RATE = 4, 0.2
# M starts as a multiple of I. On words that ranks well already. On the user's vectors it must stay below the margin,
# or pairs that it happens to favour would never be corrected.
_START_ON_WORDS, _START_ON_VECTORS = 4.0, 0.5


def starting_point(index: Index) -> Parameters:
    dimensions = index.arrays("vectors")["directions"].shape[1]
    flat, strength = Preference.flat(dimensions + 1), _START_ON_VECTORS if index.corpus.has_vectors else _START_ON_WORDS
    return Parameters(strength * np.eye(dimensions), flat, flat)


def triplet_source(index: Index, links: Csr, seed: int) -> TripletSource:
    """A bounded sample of the links as one graph. A page's traits are its direction and its length."""
    count = len(links.indices)
    entries = np.sort(np.random.default_rng(seed).choice(count, min(count, _MOST_LINKS), replace=False))
    ends = np.stack([np.searchsorted(links.indptr, entries, "right") - 1, links.indices[entries]])
    pages, numbers = np.unique(ends, return_inverse=True)
    vectors = index.arrays("vectors")
    directions, lengths = vectors["directions"][pages] / np.float32(UNIT), vectors["lengths"][pages, None]
    graph = Graphs.of(np.array([len(pages)]), Pairs(*numbers.reshape(2, -1).astype(np.int32)))
    return TripletSource.of(Nodes(directions * lengths, np.hstack([directions, lengths])), graph, seed)


def optimiser(n_links: int, seed: int) -> Sgd:
    """A round is one pass over the links. The ranker reads the true degrees, so preferences need no slope."""
    return Sgd("ddml", _SHARDS, max(min(n_links, _MOST_LINKS) // _SHARDS, 100), _RATE, seed, slopes=False)


def in_preferences(index: Index, parameters: Parameters) -> np.ndarray:
    """t·z of every page."""
    vectors, pages, steps = index.arrays("vectors"), np.arange(index.n_pages), parameters.incoming.steps
    along = row_products(steps[:, :-1] / UNIT, vectors["directions"], np.zeros_like(pages), pages)
    return along + np.float32(steps[0, -1]) * vectors["lengths"]


def embedded(sources: Sources, parameters: Parameters, preferences: np.ndarray) -> Embedded:
    directions, lengths = sources.of_pages("vectors", "directions") / UNIT, sources.of_pages("vectors", "lengths")
    queries = (directions * lengths[:, None] @ parameters.metric / UNIT).astype(np.float32)
    vectors, steps = sources.index.arrays("vectors"), parameters.outgoing.steps[0]
    own = directions @ steps[:-1] + steps[-1] * lengths
    return Embedded(queries, vectors["directions"], vectors["lengths"], own, preferences)
