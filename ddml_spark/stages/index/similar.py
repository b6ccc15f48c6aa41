"""Each page's most similar pages: by an inverted index of keywords, or without words by the user's vectors."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from ddml_spark.engine.joining import join_each, join_rows, with_running_offsets
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.engine.shuffle import shuffle
from ddml_spark.kernels.csr import Csr, from_pairs
from ddml_spark.kernels.rows import heaviest, take_rows
from ddml_spark.kernels.similarity import KEYWORDS, PAGES_A_KEYWORD, keyword_index
from ddml_spark.linking.content import similar_by_vectors, similar_by_words
from ddml_spark.store.index import Index


def index_similar(engine: Engine, index: Index, work: Location) -> None:
    blocks = range(index.corpus.n_blocks)
    if index.corpus.has_words:
        senders = [partial(_send_keywords, index, block) for block in blocks]
        engine.call(partial(_join_postings, index, shuffle(engine, senders, partial(_postings, index), len(blocks))))
    engine.map(partial(_search_block, index, work), blocks, "Finding similar pages")
    engine.call(partial(_join_blocks, index, work))


def _pages(index: Index, block: int) -> np.ndarray:
    return np.arange(*index.corpus.bounds[block : block + 2], dtype=np.int32)


def _word_bounds(index: Index) -> np.ndarray:
    """The postings are built in as many parts as the corpus has blocks."""
    return np.arange(index.corpus.n_blocks + 1) * len(index.arrays("vocabulary")["idf"]) // index.corpus.n_blocks


def _send_keywords(index: Index, block: int) -> tuple[pa.Table, np.ndarray]:
    pages, bounds = _pages(index, block), _word_bounds(index)
    postings = keyword_index(take_rows(index.rows("keywords"), pages, KEYWORDS), bounds[-1])
    words = postings.entry_rows()
    rows = pa.table({"word": words, "page": pages[postings.indices], "weight": postings.weights})
    return rows, np.searchsorted(bounds[1:], words, side="right")


def _postings(index: Index, part: int, rows: pa.Table) -> dict[str, np.ndarray]:
    first, stop = _word_bounds(index)[part : part + 2].tolist()
    words, pages, weights = (column.to_numpy() for column in rows.columns)
    return heaviest(from_pairs(words - first, pages, weights, stop - first), PAGES_A_KEYWORD)._asdict()


def _join_postings(index: Index, parts: Sequence[Location]) -> None:
    index.file("postings").save_arrays(**join_rows(Csr(**part.load_arrays()) for part in parts)._asdict())


def _search_block(index: Index, work: Location, block: int) -> None:
    pages = _pages(index, block)
    if index.corpus.has_words:
        similar, usual = similar_by_words(index, take_rows(index.rows("keywords"), pages, KEYWORDS), pages)
    else:
        similar, usual = similar_by_vectors(index, pages)
    (work / str(block)).save_arrays(**similar._asdict(), usual=usual)


def _join_blocks(index: Index, work: Location) -> None:
    pieces = (list((work / str(block)).load_arrays().values()) for block in range(index.corpus.n_blocks))
    arrays = join_each(with_running_offsets(pieces))
    index.file("similar").save_arrays(**dict(zip((*Csr._fields, "usual"), arrays, strict=True)))
    work.remove()
