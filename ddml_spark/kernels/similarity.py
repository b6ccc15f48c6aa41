"""Tf-idf cosine: of given pairs, and to find each page's most similar pages without trying all pairs."""

import numpy as np

from ddml_spark.kernels.compiled import compiled, compiled_fast, inlined
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import frozen, frozen_rows, heaviest, prefetch_rows, select_best, transpose

WORDS_KEPT = 128
KEYWORDS = 32  # the words by which a page finds others and is found
PAGES_A_KEYWORD = 96
WORDS_SHOWN = 3
SUBJECTS = 4


def tf_idf(counts: Csr, idf: np.ndarray) -> Csr:
    """Unit-length rows of log(1 + count)·idf over each page's `WORDS_KEPT` heaviest words, heaviest first.

    `counts` has the shape (pages, words), and `idf` (words,).

    >>> row = tf_idf(Csr(np.array([0, 2]), np.array([0, 1], np.int32), np.empty(0)), np.array([3.0, 4.0]))
    >>> row.indices.tolist(), [round(weight, 2) for weight in row.weights.tolist()]
    ([1, 0], [0.8, 0.6])
    """
    weights = np.log1p(counts.entry_weights(), dtype=np.float32) * idf.astype(np.float32)[counts.indices]
    kept = heaviest(counts._replace(weights=weights), WORDS_KEPT)
    rows = kept.entry_rows()
    lengths = np.sqrt(np.bincount(rows, kept.weights**2, kept.n_rows)).astype(np.float32)
    return kept._replace(weights=kept.weights / np.maximum(lengths, np.float32(1e-20))[rows])


def projected(rows: Csr, components: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
    """float32 (pages, rank): XV, for `components` V (words, rank). `columns` gives each word's row of V, or -1."""
    if columns is not None:
        rows = rows._replace(indices=columns[rows.indices])
        rows = rows.kept(rows.indices >= 0)
    return rows.to_scipy(len(components)) @ components


def subject_words(counts: Csr, idf: np.ndarray) -> np.ndarray:
    """int32 (pages, SUBJECTS): the words with the highest count·idf, or -1. A page repeats what it is about."""
    best = heaviest(counts._replace(weights=counts.entry_weights() * idf.take(counts.indices)), SUBJECTS)
    subjects, rows = np.full((counts.n_rows, SUBJECTS), -1, np.int32), best.entry_rows()
    subjects[rows, np.arange(len(rows)) - best.indptr[rows]] = best.indices
    return subjects


def keyword_index(page_keywords: Csr, n_words: int) -> Csr:
    """For each word, the pages that weigh it most. The cap bounds the cost of a search whatever the corpus's size."""
    return heaviest(transpose(page_keywords, n_words), PAGES_A_KEYWORD)


def most_similar(page_keywords: Csr, index: Csr, pages: np.ndarray, n_pages: int, top: int) -> Csr:
    """For each of `pages`, the `top` others by the part of the cosine that keywords make up, best first."""
    return Csr(*_most_similar(frozen_rows(page_keywords), frozen_rows(index), frozen(pages, np.int32), n_pages, top))


def values_at(left: Csr, left_rows: np.ndarray, columns: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    """float32 `left[left_rows[k], columns[k, c]]`, of the shape of `columns`. The column -1 is the last of `zeros`."""
    return _values_at(frozen_rows(left), frozen(left_rows, np.int32), frozen(columns, np.int32), zeros)


def dot_rows(left: Csr, right: Csr, left_rows: np.ndarray, right_rows: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    """float32 `left[left_rows[k]] · right[right_rows[k]]`. It is fastest where equal left rows come together.

    `zeros` is a float32 for each column, to work in. It is left as it was.
    """
    pairs = frozen(left_rows, np.int32), frozen(right_rows, np.int32)
    return _dot_rows(frozen_rows(left), frozen_rows(right), *pairs, zeros)


def shared_columns(
    left: Csr, right: Csr, left_rows: np.ndarray, right_rows: np.ndarray, zeros: np.ndarray
) -> np.ndarray:
    """For the same arguments as `dot_rows`, the right row's first WORDS_SHOWN columns that the left has too, or -1."""
    pairs = frozen(left_rows, np.int32), frozen(right_rows, np.int32)
    return _shared_columns(frozen_rows(left), frozen_rows(right), *pairs, zeros)


@inlined
def _lay_out(rows: Csr, row: int, dense: np.ndarray, scale: float) -> None:
    """Write a row into `dense`, or with a scale of 0 wipe it."""
    for entry in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
        dense[np.uint32(rows.indices[entry])] = scale * rows.weights[entry]


@compiled_fast
def _dot_rows(left: Csr, right: Csr, left_rows: np.ndarray, right_rows: np.ndarray, dense: np.ndarray) -> np.ndarray:
    products = np.empty(len(left_rows), np.float32)
    for pair in range(len(products)):
        if pair == 0 or left_rows[pair] != left_rows[pair - 1]:
            _lay_out(left, left_rows[pair], dense, 1.0)
        prefetch_rows(right, right_rows, pair)
        total = np.float32(0)
        for entry in range(np.uint64(right.indptr[right_rows[pair]]), np.uint64(right.indptr[right_rows[pair] + 1])):
            total += dense[np.uint32(right.indices[entry])] * right.weights[entry]
        products[pair] = total
        if pair + 1 == len(products) or left_rows[pair] != left_rows[pair + 1]:
            _lay_out(left, left_rows[pair], dense, 0.0)
    return products


@compiled
def _values_at(left: Csr, left_rows: np.ndarray, columns: np.ndarray, dense: np.ndarray) -> np.ndarray:
    values = np.empty(columns.shape, np.float32)
    for pair in range(len(values)):
        if pair == 0 or left_rows[pair] != left_rows[pair - 1]:
            _lay_out(left, left_rows[pair], dense, 1.0)
        for at in range(columns.shape[1]):
            values[pair, at] = dense[columns[pair, at]]
        if pair + 1 == len(values) or left_rows[pair] != left_rows[pair + 1]:
            _lay_out(left, left_rows[pair], dense, 0.0)
    return values


@compiled
def _shared_columns(
    left: Csr, right: Csr, left_rows: np.ndarray, right_rows: np.ndarray, dense: np.ndarray
) -> np.ndarray:
    shared = np.full((len(left_rows), WORDS_SHOWN), -1, np.int32)
    for pair in range(len(shared)):
        if pair == 0 or left_rows[pair] != left_rows[pair - 1]:
            _lay_out(left, left_rows[pair], dense, 1.0)
        prefetch_rows(right, right_rows, pair)
        found = 0
        for entry in range(right.indptr[right_rows[pair]], right.indptr[right_rows[pair] + 1]):
            if dense[right.indices[entry]]:
                shared[pair, found] = right.indices[entry]
                if (found := found + 1) == WORDS_SHOWN:
                    break
        if pair + 1 == len(shared) or left_rows[pair] != left_rows[pair + 1]:
            _lay_out(left, left_rows[pair], dense, 0.0)
    return shared


@compiled
def _most_similar(queries: Csr, index: Csr, pages: np.ndarray, n_pages: int, top: int) -> tuple:
    n_queries = len(queries.indptr) - 1
    indptr, best = np.zeros(n_queries + 1, np.int64), np.empty(top, np.int64)
    indices, weights = np.empty(n_queries * top, np.int32), np.empty(n_queries * top, np.float32)
    totals = np.zeros(n_pages, np.float32)
    met, scores = np.empty(n_pages + 1, np.int32), np.empty(n_pages, np.float32)
    for query in range(n_queries):
        n_met = 0
        for entry in range(queries.indptr[query], queries.indptr[query + 1]):
            prefetch_rows(index, queries.indices, entry)
            word = queries.indices[entry]
            for posting in range(index.indptr[word], index.indptr[word + 1]):
                page, product = index.indices[posting], queries.weights[entry] * index.weights[posting]
                if page != pages[query] and product > 0:
                    met[n_met] = page
                    n_met += totals[page] == 0
                    totals[page] += product
        for at in range(n_met):
            scores[at], totals[met[at]] = totals[met[at]], 0
        select_best(scores[:n_met], best[: min(top, n_met)])
        indptr[query + 1] = indptr[query] + min(top, n_met)
        for at in range(min(top, n_met)):
            indices[indptr[query] + at], weights[indptr[query] + at] = met[best[at]], scores[best[at]]
    return indptr, indices[: indptr[-1]], weights[: indptr[-1]]
