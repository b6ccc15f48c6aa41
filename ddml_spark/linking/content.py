"""What the index holds of each page's words and vector. A draft goes through the same steps."""

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.names import find
from ddml_spark.kernels.nearest import LEAF, CentroidTree
from ddml_spark.kernels.rows import take_rows
from ddml_spark.kernels.similarity import KEYWORDS, most_similar, projected, subject_words, tf_idf
from ddml_spark.kernels.vectors import UNIT, directions_of
from ddml_spark.store.index import Index

_SIMILAR_PAGES = 24


def vocabulary_columns(index: Index, words: pa.Array) -> np.ndarray:
    """The column of each word. Those outside the vocabulary share the one after its last."""
    vocabulary = index.arrays("vocabulary")["words"]
    columns = find(vocabulary, words)
    return np.where(columns < 0, np.int32(len(vocabulary)), columns)


def described(index: Index, counts: Csr) -> tuple[Csr, dict[str, np.ndarray]]:
    """The keywords of some pages, and their `subjects` and `lengths`."""
    idf = index.arrays("vocabulary")["idf"]
    known = counts.kept(counts.indices < len(idf))
    lengths = np.log1p(np.diff(counts.indptr), dtype=np.float32)
    return tf_idf(known, idf), {"subjects": subject_words(known, idf), "lengths": lengths}


def word_directions(index: Index, keywords: Csr) -> np.ndarray:
    """Latent semantic analysis: tf-idf along its leading singular vectors."""
    return directions_of(projected(keywords, index.basis.topics, index.arrays("basis-columns")["columns"]))


def similar_by_words(index: Index, keywords: Csr, pages: np.ndarray) -> tuple[Csr, np.ndarray]:
    heaviest = take_rows(keywords, np.arange(len(pages)), KEYWORDS)
    return _as_shares(most_similar(heaviest, index.rows("postings"), pages, index.n_pages, _SIMILAR_PAGES))


def similar_by_vectors(index: Index, pages: np.ndarray) -> tuple[Csr, np.ndarray]:
    queries = index.arrays("vectors")["directions"][pages] / np.float32(UNIT**2)
    found = nearest_pages(index, queries, pages, np.ones(index.n_pages, np.bool_), _SIMILAR_PAGES)
    return _as_shares(found.kept(found.weights > 0))


def nearest_pages(index: Index, queries: np.ndarray, pages: np.ndarray, allowed: np.ndarray, top: int) -> Csr:
    """About the `top` other pages whose directions have the highest product with each query."""
    vectors = index.arrays("vectors")
    beam = max(int(np.clip(200_000 / index.n_pages, 2, 12)), 2 * top // LEAF)
    tree = CentroidTree(vectors["order"], vectors["centroids"])
    return tree.search(vectors["directions"], queries, pages, allowed, top, beam)


def _as_shares(similar: Csr) -> tuple[Csr, np.ndarray]:
    """Weights that add up to 1 in each row, and the mean that they had."""
    rows = similar.entry_rows()
    totals = np.bincount(rows, similar.weights, similar.n_rows).astype(np.float32)
    return similar._replace(weights=similar.weights / totals[rows]), totals / np.float32(_SIMILAR_PAGES)
