"""Each page's vector, as a direction and a length: the user's own, or its keywords along their singular vectors."""

from functools import partial

import numpy as np
import pyarrow as pa

from ddml_spark.engine.joining import join_each
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.nearest import CentroidTree
from ddml_spark.kernels.rows import take_rows
from ddml_spark.kernels.svd import leading_components
from ddml_spark.kernels.vectors import directions_of
from ddml_spark.linking.content import word_directions
from ddml_spark.store.basis import Basis
from ddml_spark.store.index import Index

DIMENSIONS = 128
_SAMPLED_PAGES, _SAMPLED_ENTRIES = 20_000, 1_000_000
_MOST_WORDS = 30_000


def index_vectors(engine: Engine, index: Index, work: Location) -> None:
    own = index.corpus.has_vectors
    engine.call(partial(_fit_projection, index, work) if own else partial(_fit_basis, index), "Finding directions")
    engine.map_light(partial(_project_own if own else _project_words, index, work), range(index.corpus.n_blocks))
    engine.call(partial(_join_blocks, index, work))


def _sample(index: Index, count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(index.n_pages, min(count, index.n_pages), replace=False))


def _fit_basis(index: Index) -> None:
    keywords, (words, idf) = index.rows("keywords"), index.arrays("vocabulary").values()
    count = min(_SAMPLED_PAGES, _SAMPLED_ENTRIES * index.n_pages // (len(keywords.indices) + 1))
    sample = take_rows(keywords, _sample(index, count))
    uses = np.bincount(sample.indices, minlength=len(idf))
    chosen = np.sort(np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), _MOST_WORDS)])
    columns = np.full(len(idf), -1, np.int32)
    columns[chosen] = np.arange(len(chosen))
    matrix = sample.to_scipy(len(idf))[:, chosen]
    topics = leading_components(matrix, DIMENSIONS) if len(chosen) else np.zeros((0, 1), np.float32)
    Basis(words.take(pa.array(chosen)), topics, idf[chosen]).save(index.file("basis"))
    index.file("basis-columns").save_arrays(columns=columns)


def _project_words(index: Index, work: Location, block: int) -> None:
    ids = index.corpus.ids(block)
    directions = word_directions(index, take_rows(index.rows("keywords"), np.arange(ids.start, ids.stop)))
    (work / str(block)).save_arrays(directions=directions, lengths=directions.any(axis=1).astype(np.float32))


def _fit_projection(index: Index, work: Location) -> None:
    """Own vectors are centred, since a byte a dimension would lose what sets them apart within a narrow cone."""
    sample = np.concatenate(
        [index.corpus.vectors(b)[rows] for b, rows in index.by_block(_sample(index, _SAMPLED_PAGES))]
    )
    given = sample[sample.any(axis=1)]
    centre = given.sum(axis=0) / max(len(given), 1)
    is_wide = len(centre) > DIMENSIONS and len(given) > 1
    components = (
        leading_components(given - centre, DIMENSIONS) if is_wide else np.eye(len(centre), min(len(centre), DIMENSIONS))
    )
    scale = np.sqrt(np.square((given - centre) @ components).sum() / max(len(given), 1)) or 1
    (work / "projection").save_arrays(centre=centre, components=(components / scale).astype(np.float32))


def _project_own(index: Index, work: Location, block: int) -> None:
    vectors, (centre, components) = index.corpus.vectors(block), (work / "projection").load_arrays().values()
    points = (vectors - centre) @ components * vectors.any(axis=1, keepdims=True)
    lengths = np.linalg.norm(points, axis=1).astype(np.float32)
    (work / str(block)).save_arrays(directions=directions_of(points), lengths=lengths)


def _join_blocks(index: Index, work: Location) -> None:
    directions, lengths = join_each(list((work / str(b)).load_arrays().values()) for b in range(index.corpus.n_blocks))
    index.file("vectors").save_arrays(directions=directions, lengths=lengths, **CentroidTree.of(directions)._asdict())
    work.remove()
