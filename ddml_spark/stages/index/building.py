"""The rounds that build an index."""

from functools import partial

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import no_rows, transpose
from ddml_spark.linking.graph import LinkGraph
from ddml_spark.stages.index.mentions import index_mentions, language_of
from ddml_spark.stages.index.similar import index_similar
from ddml_spark.stages.index.vectors import index_vectors
from ddml_spark.stages.index.words import index_words
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.index import Index


def build_index(engine: Engine, corpus: Corpus, location: Location) -> Index:
    """It depends on the corpus alone: on no setting, and on no seed."""
    index, work = Index(corpus, location, language_of(corpus)), engine.scratch()
    if corpus.has_words:
        index_words(engine, index, work / "words")
    else:
        index.file("pages").save_arrays(is_target=corpus.is_target())
    if "vectors" in index.holds:
        index_vectors(engine, index, work / "vectors")
        index_similar(engine, index, work / "similar")
    else:
        index.file("similar").save_arrays(**no_rows(corpus.n_pages)._asdict())
    if corpus.has_text:
        index_mentions(engine, index)
    engine.map(lambda save: save(), [partial(_save_graph, index), partial(_save_categories, index)], "Indexing links")
    work.remove()
    return Index(corpus, location, index.language)


def _save_graph(index: Index) -> None:
    index.file("graph").save_arrays(**LinkGraph.of(index).arrays())


def _save_categories(index: Index) -> None:
    """Each page's categories, the smallest first, weighted by 1 / log(1 + size)."""
    if "categories" in index.holds:
        names, members = index.corpus.categories()
        sizes = np.diff(members.indptr)
        order = np.argsort(sizes, kind="stable")
        by_page = transpose(Csr.from_scipy(members.to_scipy(index.n_pages)[order]), index.n_pages)
        by_page = by_page._replace(weights=1 / np.log1p(sizes[order], dtype=np.float32)[by_page.indices])
        index.file("categories").save_arrays(**by_page._asdict(), names=names.take(order))
