"""One pass over a corpus's text and words, which leaves in scratch all that signals are read from."""

from functools import partial

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.joining import join_each
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.signals.content import page_traits
from ddml_spark.kernels.signals.context import FORMS
from ddml_spark.kernels.signals.mentions import counted_cells, find_mentions
from ddml_spark.kernels.signals.similarity import tf_idf
from ddml_spark.kernels.signals.titles import TitleIndex
from ddml_spark.stages.features.vocabulary import choose_vocabulary
from ddml_spark.stages.signals.counting import count_cells
from ddml_spark.stages.signals.files import ArrayFile, BlockFiles
from ddml_spark.stages.signals.indexing import index_titles
from ddml_spark.stages.signals.pairs import Signals
from ddml_spark.store.corpus import Corpus

_MOST_WORDS = 400_000  # far more than topics need, since rare words are the best evidence of a link


def prepare_signals(engine: Engine, corpus: Corpus, settings: Settings, *, mentions: bool = True) -> Signals:
    """Find every page's tf-idf vector and, if asked, its mentions. The corpus's links are never read."""
    key = "signals", corpus, settings.features.model_dump_json(), mentions
    return engine.once(key, partial(_prepare, engine, corpus, settings, mentions))


def _prepare(engine: Engine, corpus: Corpus, settings: Settings, mentions: bool) -> Signals:
    signals = Signals(
        corpus.n_pages,
        informative=corpus.has_words,
        has_mentions=mentions and corpus.has_text,
        vocabulary_file=ArrayFile(engine.scratch()),
        pages_file=ArrayFile(engine.scratch()),
        vector_files=BlockFiles(engine.scratch(), corpus.bounds),
        mention_files=BlockFiles(engine.scratch(), corpus.bounds),
    )
    if not signals.informative:
        return signals
    vocabulary = choose_vocabulary(engine, corpus, settings, _MOST_WORDS)
    signals.vocabulary_file.save(words=vocabulary.words, idf=vocabulary.idf())
    titles = index_titles(engine, corpus) if signals.has_mentions else None
    engine.map(partial(_read_block, corpus, signals, titles), range(corpus.n_blocks), "Reading pages")
    counts = count_cells(engine, partial(_form_cells, signals), 1, corpus.bounds) if titles else []
    engine.call(partial(_describe_pages, signals, counts))
    return signals


def _read_block(corpus: Corpus, signals: Signals, titles: ArrayFile | None, block: int) -> None:
    vocabulary, words = signals.vocabulary_file.arrays, corpus.words(block)
    vectors = tf_idf(words.in_vocabulary(vocabulary["words"]), vocabulary["idf"])
    signals.vector_files.files[block].save(**vectors._asdict(), lengths=np.diff(words.counts.indptr))
    if titles:
        index = TitleIndex(**titles.arrays)
        found = find_mentions(corpus.text(block), index, corpus.ids(block).start, corpus.n_pages)
        signals.mention_files.files[block].save(**found._asdict())


def _form_cells(signals: Signals, block: int) -> list[np.ndarray]:
    mentions = signals.mentions_in(block)
    return [counted_cells(mentions.pages, mentions.details)]


def _describe_pages(signals: Signals, counts: list[Location]) -> None:
    def of_block(block: int) -> tuple[np.ndarray, ...]:
        lengths = signals.vector_files.files[block].arrays["lengths"]
        if signals.has_mentions:
            form_counts, own_forms = counts[block].load_arrays()["counts"][0], signals.mentions_in(block).own_forms
        else:
            form_counts, own_forms = (np.zeros((len(lengths), FORMS), kind) for kind in (np.int32, np.uint8))
        return page_traits(lengths, form_counts, signals.n_pages), form_counts, own_forms

    traits, form_counts, own_forms = join_each(map(of_block, range(len(signals.vector_files.files))))
    signals.pages_file.save(traits=traits, form_counts=form_counts, own_forms=own_forms)
