"""Each page's keywords, in one vocabulary for the whole corpus."""

from functools import partial

from ddml_spark.config import Settings
from ddml_spark.engine.joining import join_each, with_running_offsets
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.linking.content import described, vocabulary_columns
from ddml_spark.stages.features import choose_vocabulary
from ddml_spark.store.index import Index

_MOST_WORDS = 400_000  # far more than topics need, since rare words are the best evidence of a link


def index_words(engine: Engine, index: Index, work: Location) -> None:
    vocabulary = choose_vocabulary(engine, index.corpus, Settings(), _MOST_WORDS)
    index.file("vocabulary").save_arrays(words=vocabulary.words, idf=vocabulary.idf())
    engine.map(partial(_weigh_block, index, work), range(index.corpus.n_blocks), "Weighing words")
    engine.call(partial(_join_blocks, index, work))


def _weigh_block(index: Index, work: Location, block: int) -> None:
    words, counts = index.corpus.words(block)
    index.file("columns", block).save_arrays(columns=(columns := vocabulary_columns(index, words)))
    keywords, traits = described(index, counts._replace(indices=columns[counts.indices]))
    (work / str(block)).save_arrays(**keywords._asdict(), **traits)


def _join_blocks(index: Index, work: Location) -> None:
    pieces = (list((work / str(block)).load_arrays().values()) for block in range(index.corpus.n_blocks))
    indptr, indices, weights, subjects, lengths = join_each(with_running_offsets(pieces))
    index.file("keywords").save_arrays(indptr=indptr, indices=indices, weights=weights)
    index.file("pages").save_arrays(is_target=index.corpus.is_target(), subjects=subjects, lengths=lengths)
    work.remove()
