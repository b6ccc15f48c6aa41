"""The untrained methods that every figure stands beside."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.topology.neighbours import adamic_adar
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import feature_matrix
from ddml_spark.linking.sources import Sources, View
from ddml_spark.stages.evaluate.splits import JudgedPairs, PairPredictions
from ddml_spark.stages.index import index_of
from ddml_spark.store.corpus import Corpus

PairScore = Callable[[np.ndarray, np.ndarray], np.ndarray]
_PAIRS_A_TASK = 100_000
_NUMBERS_AT_ONCE = 1 << 20


def baselines(engine: Engine, corpus: Corpus, pairs: JudgedPairs) -> dict[str, PairPredictions]:
    """Those that the corpus can feed. It must not hold the links in question."""
    methods: dict[str, PairScore] = {}
    if corpus.has_words:
        view = View.of(index_of(engine, corpus), links=False)
        methods["tf-idf cosine"] = partial(_feature, view, "cosine")
    if corpus.has_vectors:
        methods["vector cosine"] = partial(_vector_cosine, corpus)
    if corpus.has_text:
        methods["mention rule"] = partial(_mentions_exactly, view)
    methods["Adamic-Adar"] = partial(_adamic_adar, corpus)
    found = {"fully connected": np.ones(len(pairs.src), np.bool_)} | score_pairs(engine, methods, pairs)
    return {
        name: PairPredictions(each.astype(np.float32), each if each.dtype == bool else None)
        for name, each in found.items()
    }


def score_pairs(engine: Engine, methods: dict[str, PairScore], pairs: JudgedPairs) -> dict[str, np.ndarray]:
    file = engine.scratch()
    file.save_arrays(src=pairs.src, dst=pairs.dst)
    pieces = engine.map(partial(_score_piece, methods, file), range(0, len(pairs.src), _PAIRS_A_TASK))
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in methods}


def _score_piece(methods: dict[str, PairScore], file: Location, first: int) -> dict[str, np.ndarray]:
    src, dst = (ids[first : first + _PAIRS_A_TASK].copy() for ids in file.load_arrays().values())
    return {name: method(src, dst) for name, method in methods.items()}


def _feature(view: View, name: str, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    pages, rows = np.unique(src, return_inverse=True)
    return feature_matrix(PairBatch(Sources(view, pages), rows, dst), [name])[:, 0]


def _mentions_exactly(view: View, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    return _feature(view, "mention_exact_count", src, dst) > 0


def _adamic_adar(corpus: Corpus, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    return adamic_adar(corpus.all_undirected(), src, dst)


def _vector_cosine(corpus: Corpus, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    vectors = np.concatenate([corpus.vectors(block) for block in range(corpus.n_blocks)])
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    runs = np.array_split(np.arange(len(src)), len(src) * vectors.shape[1] // _NUMBERS_AT_ONCE + 1)
    return np.concatenate([np.einsum("ij,ij->i", vectors[src[run]], vectors[dst[run]]) for run in runs])
