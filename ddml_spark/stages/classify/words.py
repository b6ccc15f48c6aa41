"""Filling y from the pages' words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr, from_pairs, stack
from ddml_spark.kernels.diffusion.push import Search, one_each, push
from ddml_spark.kernels.diffusion.text import TextModel, beats_chance, describe, fit_text
from ddml_spark.kernels.rows import take_rows
from ddml_spark.stages.classify.seeds import Seeds
from ddml_spark.stages.classify.tally import votes_in
from ddml_spark.stages.diffusion.local_search import WholeGraph
from ddml_spark.stages.diffusion.plans import map_blocks
from ddml_spark.stages.diffusion.problem import Entries, Solved, equation_of
from ddml_spark.store.corpus import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TYPICAL_PAGES, _PUSH_BUDGET = 2000, 1_000_000
# These two were chosen on the validation splits of Cora, Citeseer and PubMed.
_MOST_AROUND_A_SEED, _SHARE_OF_REFIT = 64, 0.7


class Examples(NamedTuple):
    pages: np.ndarray
    labels: np.ndarray
    trust: np.ndarray


def surroundings(engine: Engine, corpus: Corpus, seeds: Seeds, settings: Settings) -> Csr:
    """Each seed's highest diffusion scores, with itself among them. The more seeds there are, the fewer each gets."""
    size = min(_MOST_AROUND_A_SEED, settings.classify.max_examples // len(seeds.pages))
    alone = one_each(seeds.pages)
    if size <= 1 or not corpus.n_links:
        return alone
    graph = WholeGraph.planned(engine, corpus, False, settings.diffusion)
    search = Search(size, settings.diffusion.precision, _PUSH_BUDGET)
    found = engine.call(lambda: push(*graph.load(), alone, equation_of(settings.diffusion), search))
    return from_pairs(found.queries, found.pages, found.scores, len(seeds.pages))


def diffused_examples(engine: Engine, corpus: Corpus, solved: Solved, most: int) -> Examples:
    """An even sample of the pages with the labels that a solve gave them, trusted by the best class's lead."""
    stride = -(-corpus.n_pages // most)

    def of_block(block: int) -> Examples:
        votes, pages = votes_in(solved, block), np.arange(*corpus.bounds[block : block + 2])
        # Single precision hides the last bits, in which plans differ.
        lead = votes.share(votes.best - votes.second).astype(np.float32)
        kept = (lead > 1e-6) & (pages % stride == 0)
        return Examples(pages[kept], votes.label[kept], lead[kept])

    return Examples(*map(np.concatenate, zip(*map_blocks(engine, of_block, corpus), strict=True)))


class Fit(NamedTuple):
    """The file of a `TextModel`, and whether it was found to beat chance."""

    model: Location
    telling: bool


@dataclass(frozen=True)
class Words:
    """Trains text models on examples, and turns their probabilities into sources."""

    corpus: Corpus
    vocabulary: Location
    n_classes: int

    @classmethod
    def of(cls, engine: Engine, corpus: Corpus, n_classes: int, settings: Settings) -> "Words":
        # Labelling by links alone has no use for the features' imports.
        from ddml_spark.stages.features import choose_vocabulary

        vocabulary, file = choose_vocabulary(engine, corpus, settings, settings.classify.max_words), engine.scratch()
        # The vocabulary lacks the commonest words already, so rare ones need only half the usual lift.
        file.save_arrays(words=vocabulary.words, weights=np.sqrt(vocabulary.idf()))
        return cls(corpus, file, n_classes)

    def fit_seeds(self, engine: Engine, seeds: Seeds, around: Csr, telling: bool) -> Fit:
        """A model of each seed's words averaged over its surroundings, which is how diffusion will use it.

        Unless the words are known to be `telling`, this tests whether they are.
        """
        sample = self._sample(engine, np.union1d(seeds.pages, around.indices))

        def train() -> Fit:
            described, bags = sample.load(), around._replace(indices=sample.rows(around.indices))
            shares = bags.to_scipy(described.shape[0]).multiply(np.diff(described.indptr) > 0).tocsr()
            averages = (
                shares.multiply(1 / np.maximum(shares.sum(axis=1), 1e-300)[:, None]).astype(np.float32) @ described
            )
            # Averages overlap, so only single pages can show whether words tell the classes apart.
            strongest = np.argsort(-bags.entry_weights(), kind="stable")
            rows, first = np.unique(bags.indices[strongest], return_index=True)
            trials = (sample.rows(seeds.pages), seeds.labels), (rows, seeds.labels[bags.entry_rows()[strongest[first]]])
            proven = telling or any(beats_chance(described[rows], labels, self.n_classes) for rows, labels in trials)
            model = fit_text(averages.tocsr(), seeds.labels, np.ones(len(seeds.pages)), self.n_classes)
            return Fit(sample.save(model.standardised(sample.typical(described))), proven)

        return engine.call(train, "Learning from the seeds' words")

    def refit(self, engine: Engine, fit: Fit, examples: Examples) -> Fit:
        sample = self._sample(engine, examples.pages)

        def train() -> Location:
            described = sample.load()
            model = fit_text(described[sample.rows(examples.pages)], examples.labels, examples.trust, self.n_classes)
            earlier = TextModel(**fit.model.load_arrays())
            return sample.save(earlier.mixed(model.standardised(sample.typical(described)), _SHARE_OF_REFIT))

        return fit._replace(model=engine.call(train, "Learning from the first guesses"))

    def sources(self, engine: Engine, starts: Sequence[tuple[Fit, Entries]]) -> list[Location]:
        """For each block, the entries of y: a model's probabilities, but for the seeds' rows.

        Each pair of a model and its seeds takes its own `n_classes` columns.
        """
        folder = engine.scratch()
        files = [(fit.model, seeds.save(folder / f"seeds-{number}")) for number, (fit, seeds) in enumerate(starts)]
        return map_blocks(engine, partial(self._write_sources, files, folder), self.corpus)

    def described(self, block: int, rows: np.ndarray | None = None) -> "csr_array":
        vocabulary, words = self.vocabulary.load_arrays(), self.corpus.words(block)
        if rows is not None:
            words = words._replace(counts=take_rows(words.counts, rows))
        return describe(words.in_vocabulary(vocabulary["words"]), vocabulary["weights"])

    def _sample(self, engine: Engine, pages: np.ndarray) -> "_Sample":
        typical = np.arange(0, self.corpus.n_pages, -(-self.corpus.n_pages // _TYPICAL_PAGES))
        sample = _Sample(self, np.union1d(pages, typical), typical, engine.scratch())
        map_blocks(engine, sample.set_aside, self.corpus)
        return sample

    def _write_sources(self, files: Sequence[tuple[Location, Location]], folder: Location, block: int) -> Location:
        ids, pages, found = self.corpus.ids(block), self.described(block), []
        for number, (model, seed_file) in enumerate(files):
            rows, classes, probabilities = TextModel(**model.load_arrays()).likely_classes(pages)
            seeds = Entries(**seed_file.load_arrays()).within(slice(ids.start, ids.stop))
            free, offset = ~np.isin(rows + ids.start, seeds.pages), number * self.n_classes
            found.append(Entries(rows[free] + ids.start, classes[free] + offset, probabilities[free]))
            found.append(seeds._replace(columns=seeds.columns + offset))
        # A hub's words would otherwise speak to all its neighbours at full strength.
        entries, lengths = Entries.joined(found), np.maximum(np.diff(self.corpus.undirected(block).indptr), 1)
        return entries._replace(weights=entries.weights / np.sqrt(lengths[entries.pages - ids.start])).save(
            folder / str(block)
        )


@dataclass(frozen=True)
class _Sample:
    """Some sorted pages' descriptions, gathered for the task that trains. They include an even few of all pages."""

    words: Words
    pages: np.ndarray
    even: np.ndarray
    folder: Location

    def set_aside(self, block: int) -> None:
        ids = self.words.corpus.ids(block)
        rows = self.pages[slice(*np.searchsorted(self.pages, [ids.start, ids.stop]))] - ids.start
        (self.folder / str(block)).save_arrays(**Csr.from_scipy(self.words.described(block, rows))._asdict())

    def load(self) -> "csr_array":
        blocks = [Csr(**(self.folder / str(block)).load_arrays()) for block in range(self.words.corpus.n_blocks)]
        return stack(blocks).to_scipy(len(self.words.vocabulary.load_arrays()["weights"]))

    def rows(self, pages: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.pages, pages).astype(np.int32)

    def typical(self, described: "csr_array") -> "csr_array":
        return described[self.rows(self.even)]

    def save(self, model: TextModel) -> Location:
        (self.folder / "model").save_arrays(**model._asdict())
        return self.folder / "model"
