"""Preparing the evidence: similar pages, the graph with and without hidden links, and the link rates of mentions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from ddml_spark.engine.joining import join, join_rows
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.engine.shuffle import shuffle
from ddml_spark.kernels.csr import Csr, from_pairs
from ddml_spark.kernels.rows import NO_WEIGHTS, heaviest
from ddml_spark.kernels.signals.context import FORMS
from ddml_spark.kernels.signals.habits import LINKED, SEEN, tallied_cells
from ddml_spark.kernels.signals.hiding import Hiding
from ddml_spark.kernels.signals.similarity import KEYWORDS, PAGES_A_KEYWORD, keyword_index, most_similar
from ddml_spark.stages.signals import Signals
from ddml_spark.stages.signals.counting import count_cells
from ddml_spark.stages.signals.files import ArrayFile, BlockFiles
from ddml_spark.stages.suggest.evidence import Evidence
from ddml_spark.store.corpus import Corpus

_SIMILAR_PAGES = 24


def gather_evidence(engine: Engine, corpus: Corpus, signals: Signals, hidings: Sequence[Hiding]) -> list[Evidence]:
    """The evidence of the whole graph, and then that of the graph under each hiding."""
    similar = _find_similar(engine, corpus, signals)
    evidence = [
        Evidence(signals, similar, ArrayFile(engine.scratch()), ArrayFile(engine.scratch()))
        for _ in range(1 + len(hidings))
    ]
    engine.map(partial(_save_links, corpus), zip(evidence, (None, *hidings), strict=True), "Preparing the graph")
    if signals.has_mentions:
        counts = count_cells(engine, partial(_tallied, evidence), 2 * len(evidence), corpus.bounds)
        engine.map(partial(_save_tallies, counts), enumerate(evidence))
    return evidence


def _find_similar(engine: Engine, corpus: Corpus, signals: Signals) -> ArrayFile:
    index, whole = ArrayFile(engine.scratch()), ArrayFile(engine.scratch())
    pieces = BlockFiles(engine.scratch(), corpus.bounds)
    if not signals.informative:
        whole.save(indptr=np.zeros(corpus.n_pages + 1, np.int64), indices=np.empty(0, np.int32), weights=NO_WEIGHTS)
        return whole
    senders = [partial(_send_keywords, signals, block) for block in range(corpus.n_blocks)]
    parts = shuffle(engine, senders, partial(_index_keywords, signals), corpus.n_blocks)
    engine.call(partial(_join_files, parts, index))
    engine.map(partial(_search_block, signals, index, pieces), range(corpus.n_blocks), "Finding similar pages")
    engine.call(partial(_join_files, [file.location for file in pieces.files], whole))
    return whole


def _word_bounds(signals: Signals) -> np.ndarray:
    """The index has as many parts as the corpus has blocks."""
    return np.arange(len(signals.vector_files.bounds)) * len(signals.words()) // len(signals.vector_files.files)


def _send_keywords(signals: Signals, block: int) -> tuple[pa.Table, np.ndarray]:
    first, stop = signals.vector_files.bounds[block : block + 2].tolist()
    index = keyword_index(signals.vectors(np.arange(first, stop), KEYWORDS), len(signals.words()))
    words = index.entry_rows()
    rows = pa.table({"word": words, "page": index.indices + np.int32(first), "weight": index.weights})
    return rows, np.searchsorted(_word_bounds(signals)[1:], words, side="right")


def _index_keywords(signals: Signals, part: int, rows: pa.Table) -> dict[str, np.ndarray]:
    first, stop = _word_bounds(signals)[part : part + 2].tolist()
    words, pages, weights = (column.to_numpy() for column in rows.columns)
    return heaviest(from_pairs(words - first, pages, weights, stop - first), PAGES_A_KEYWORD)._asdict()


def _search_block(signals: Signals, index: ArrayFile, pieces: BlockFiles, block: int) -> None:
    first, stop = pieces.bounds[block : block + 2].tolist()
    keywords = signals.vectors(np.arange(first, stop), KEYWORDS)
    similar = most_similar(keywords, Csr(**index.arrays), first, signals.n_pages, _SIMILAR_PAGES)
    rows = similar.entry_rows()
    shares = similar.weights / np.bincount(rows, similar.weights)[rows]
    pieces.files[block].save(**similar._replace(weights=shares.astype(np.float32))._asdict())


def _join_files(files: Sequence[Location], whole: ArrayFile) -> None:
    whole.save(**join_rows(Csr(**file.load_arrays()) for file in files)._asdict())


def _save_links(corpus: Corpus, state: tuple[Evidence, Hiding | None]) -> None:
    (evidence, hiding), blocks = state, range(corpus.n_blocks)
    symmetric = hiding is not None and _is_symmetric(corpus)

    def shown(incoming: bool, block: int) -> Csr:
        links = (corpus.incoming if incoming else corpus.links)(block)._replace(weights=NO_WEIGHTS)
        first = corpus.ids(block).start
        return hiding.applied(links, first, symmetric=symmetric, incoming=incoming) if hiding else links

    out, into = (join_rows(shown(incoming, block) for block in blocks) for incoming in (False, True))
    evidence.links_file.save(
        out_indptr=out.indptr, out_indices=out.indices, into_indptr=into.indptr, into_indices=into.indices
    )


def _is_symmetric(corpus: Corpus) -> bool:
    both_ways = ((corpus.links(block), corpus.incoming(block)) for block in range(corpus.n_blocks))
    return all(np.array_equal(a.indptr, b.indptr) and np.array_equal(a.indices, b.indices) for a, b in both_ways)


def _tallied(evidence: Sequence[Evidence], block: int) -> list[np.ndarray]:
    signals = evidence[0].signals
    mentions, first = signals.mentions_in(block), signals.mention_files.bounds[block]
    return [cells for each in evidence for cells in tallied_cells(mentions.rows, mentions.details, first, each.graph())]


def _save_tallies(counts: Sequence[Location], numbered: tuple[int, Evidence]) -> None:
    number, evidence = numbered
    tallies = join(file.load_arrays()["counts"][2 * number + table] for table in (SEEN, LINKED) for file in counts)
    evidence.tallies_file.save(tallies=tallies.reshape(2, -1, FORMS))
