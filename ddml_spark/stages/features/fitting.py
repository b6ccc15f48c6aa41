"""Distributed NMF: topics fitted to a sample in one task, then improved by passes over every page."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import MissingInput
from ddml_spark.kernels import nmf
from ddml_spark.kernels.csr import Csr, stack
from ddml_spark.stages.features.groups import BLOCKS_A_TASK, block_groups
from ddml_spark.stages.features.vocabulary import Vocabulary, choose_vocabulary
from ddml_spark.store.basis import Basis
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

# A pass costs a round of tasks, so it must gain more than an iteration in memory has to.
_PASS_TOLERANCE = 10


def fit_basis(engine: Engine, corpus: Corpus, settings: Settings, out: Draft) -> Basis:
    """Choose words and fit topics to them. The manifest gets the rank, and the error after each pass."""
    checkpoint = out.checkpoint("nmf")
    state = checkpoint.load()
    if state is None:
        fit = partial(_fit_sample, corpus, settings)
        state = engine.call_with_rounds(fit, "Fitting topics") if corpus.n_blocks <= BLOCKS_A_TASK else fit(engine)
        checkpoint.save(**state)
    basis, errors = Basis(state["vocabulary"], state["topics"]), state["errors"].tolist()
    done = bool(state["done"])
    while not done and len(errors) <= settings.features.max_passes:
        summary = _pass(engine, corpus, basis, f"Fitting topics, pass {len(errors)}")
        topics = nmf.improve_topics(basis.topics, summary)
        errors.append(summary.error(topics))
        done = summary.error(basis.topics) - errors[-1] <= _PASS_TOLERANCE * settings.features.tolerance * errors[-1]
        basis = Basis(basis.vocabulary, nmf.unit_topics(topics))
        checkpoint.save(**basis.arrays(), errors=errors, done=done)
    if basis.rank < settings.features.rank:
        note(f"There are too few pages or words for rank {settings.features.rank}, so the rank is {basis.rank}.")
    facts = {"rank": basis.rank, "words": len(basis.vocabulary), "passes": len(errors) - 1, "relative_errors": errors}
    out.record(nmf=facts)
    return basis


def _fit_sample(corpus: Corpus, settings: Settings, engine: Engine) -> dict:
    vocabulary = choose_vocabulary(engine, corpus, settings, for_topics=True)
    if not vocabulary.n_pages:
        raise MissingInput("No page of the corpus has any words. Check the text that was ingested.")
    rank = min(settings.features.rank, vocabulary.n_pages, len(vocabulary.words))
    sample = _Sample(corpus, engine.scratch(), _sampled_share(vocabulary, rank, settings), settings)
    sample.words.save_arrays(words=vocabulary.words)
    groups = block_groups(corpus)
    engine.map(sample.draw, groups)
    topics, errors = engine.call(partial(sample.fit, groups, rank), "Fitting topics")
    return {
        "vocabulary": vocabulary.words,
        "topics": topics,
        "errors": np.array(errors[-1:]),
        "done": sample.share == 1,
    }


def _sampled_share(vocabulary: Vocabulary, rank: int, settings: Settings) -> float:
    by_entries = settings.features.sample_entries / vocabulary.page_counts.sum()
    return float(min(max(by_entries, 10 * rank / vocabulary.n_pages), 1))


@dataclass(frozen=True)
class _Sample:
    corpus: Corpus
    folder: Location
    share: float
    settings: Settings

    @property
    def words(self) -> Location:
        return self.folder / "words"

    def draw(self, blocks: range) -> None:
        vocabulary, rows = self.words.load_arrays()["words"], []
        for block in blocks:
            words = self.corpus.words(block)
            draws = np.random.default_rng([self.settings.seed, block]).random(words.counts.n_rows)
            drawn = np.flatnonzero((draws < self.share) & (np.diff(words.counts.indptr) > 0))
            counts = Csr.from_scipy(words.counts.to_scipy(len(words.vocabulary))[drawn])
            rows.append(Csr.from_scipy(words._replace(counts=counts).square_roots(vocabulary)))
        (self.folder / str(blocks.start)).save_arrays(**stack(rows)._asdict())

    def fit(self, groups: list[range], rank: int) -> nmf.Factorisation:
        rows = stack([Csr(**(self.folder / str(blocks.start)).load_arrays()) for blocks in groups])
        matrix = rows.to_scipy(len(self.words.load_arrays()["words"]))
        tolerance = self.settings.features.tolerance
        return nmf.fit(matrix, min(rank, rows.n_rows), seed=self.settings.seed, tolerance=tolerance)


def _pass(engine: Engine, corpus: Corpus, basis: Basis, label: str) -> nmf.Statistics:
    """XᵀW and WᵀW over all pages. The driver adds the groups' sums up one at a time."""
    folder = engine.scratch()
    basis.save(folder / "basis")
    files = engine.map(partial(_summarise, corpus, folder), block_groups(corpus), label)
    summary = reduce(nmf.Statistics.plus, (nmf.Statistics(**file.load_arrays()) for file in files))
    folder.remove()
    return summary


def _summarise(corpus: Corpus, folder: Location, blocks: range) -> Location:
    basis, file = Basis.load(folder / "basis"), folder / str(blocks.start)
    matrices = (corpus.words(block).square_roots(basis.vocabulary) for block in blocks)
    summary = reduce(nmf.Statistics.plus, (nmf.statistics(matrix, basis.topics) for matrix in matrices))
    file.save_arrays(**summary._asdict())
    return file
