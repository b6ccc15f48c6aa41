"""Filling y from the pages' words or vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
lazy from scipy.sparse import csr_array

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr, from_pairs
from ddml_spark.kernels.diffusion.linear import (
    MANY_CLASSES,
    ODDS_AGAINST,
    LinearModel,
    beats_chance,
    fit_balanced,
    one_hot,
)
from ddml_spark.kernels.diffusion.push import Search, one_each, push
from ddml_spark.kernels.diffusion.votes import count_votes
from ddml_spark.kernels.rows import frozen, take_rows
from ddml_spark.stages.classify.descriptions import Described, Description, describe, typical_pages
from ddml_spark.stages.classify.seeds import Seeds
from ddml_spark.stages.classify.spread import Scale
from ddml_spark.stages.classify.tally import picked_scores
from ddml_spark.stages.diffusion.local_search import WholeGraph
from ddml_spark.stages.diffusion.plans import map_blocks
from ddml_spark.stages.diffusion.problem import Entries, Solved, equation_of
from ddml_spark.store.corpus import Corpus

_PUSH_BUDGET = 100_000_000  # for all the seeds together
# These two were chosen on the validation splits of Cora, Citeseer and PubMed.
_MOST_AROUND_A_SEED, _SHARE_OF_REFIT = 64, 0.7


def surroundings(engine: Engine, corpus: Corpus, seeds: Seeds, settings: Settings) -> Csr:
    """Each seed's highest diffusion scores, with itself among them. The more seeds there are, the fewer each gets."""
    size = min(_MOST_AROUND_A_SEED, settings.classify.max_examples // len(seeds.pages))
    alone = one_each(seeds.pages)
    if size <= 1 or not corpus.n_links or seeds.n_classes > MANY_CLASSES:
        return alone
    graph = WholeGraph.planned(engine, corpus, False, settings.diffusion)
    search = Search(size, settings.diffusion.precision, _PUSH_BUDGET // len(seeds.pages))
    found = engine.call(lambda: push(*graph.load(), alone, equation_of(settings.diffusion), search))
    return from_pairs(found.queries, found.pages, found.scores, len(seeds.pages))


@dataclass(frozen=True)
class Content:
    """Trains linear models on the seeds and the pages `around` them, and turns their probabilities into sources."""

    description: Description
    seeds: Seeds
    around: Csr
    sample: Described

    @classmethod
    def of(cls, engine: Engine, description: Description, seeds: Seeds, around: Csr) -> Content:
        pages = np.unique(np.concatenate([seeds.pages, around.indices, typical_pages(description.corpus)]))
        return cls(description, seeds, around, describe(engine, [description], pages)[0])

    @property
    def n_columns(self) -> int:
        """Where classes are not exclusive, a last column marks every page with content, to compare the others with."""
        return self.seeds.n_classes + (not self.seeds.exclusive)

    def scale(self) -> Scale:
        """For classes that are not exclusive."""
        return Scale("multi-label", np.r_[np.full(self.seeds.n_classes, 1 / ODDS_AGAINST), 1], with_lifts=False)

    def is_predictive(self) -> bool:
        """Surroundings overlap, so only single pages can show whether the content tells the classes apart."""
        described, seeds, around = self.sample.load(), self.seeds, self.around
        strongest = np.argsort(-around.entry_weights(), kind="stable")
        pages, first = np.unique(around.indices[strongest], return_index=True)
        trials = (seeds.pages, seeds.labels), (pages, seeds.labels[around.entry_rows()[strongest[first]]])
        return any(beats_chance(described[self.sample.rows(each)], labels, seeds.n_classes) for each, labels in trials)

    def fit(self, engine: Engine, folds: Sequence[Seeds]) -> list[Location]:
        """For each fold, a model of its seeds' content averaged over their surroundings, as diffusion will use it."""
        work = [(np.flatnonzero(np.isin(self.seeds.pages, fold.pages)), engine.scratch()) for fold in folds]
        return engine.map(self._fit, work, f"Learning from the seeds' {self.description.name}")

    def refit(self, engine: Engine, models: Sequence[Location], guesses: Solved, pages: np.ndarray) -> list[Location]:
        """Each model, moved towards the labels that diffusion from it gave the `pages`."""
        sample = describe(engine, [self.description], np.union1d(pages, typical_pages(self.description.corpus)))[0]
        work = [(fold, model, engine.scratch()) for fold, model in enumerate(models)]
        return engine.map(partial(self._refit, sample, guesses, pages), work, "Learning from the first guesses")

    def sources(self, engine: Engine, starts: Sequence[tuple[Location, Entries]]) -> list[Location]:
        """For each block, the entries of y: a model's probabilities, but for the rows of exclusive seeds.

        Each pair of a model and its seeds takes its own `n_columns`.
        """
        folder = engine.scratch()
        files = [(model, seeds.save(folder / f"seeds-{number}")) for number, (model, seeds) in enumerate(starts)]
        task = partial(_write_sources, self.description, self.seeds.exclusive, files, folder)
        return map_blocks(engine, task, self.description.corpus)

    def _fit(self, work: tuple[np.ndarray, Location]) -> Location:
        (chosen, file), described = work, self.sample.load()
        bags = take_rows(self.around._replace(indices=self.sample.rows(self.around.indices)), chosen)
        shares = bags.to_scipy(described.shape[0]).multiply(np.diff(described.indptr) > 0).tocsr()
        averages = shares.multiply(1 / np.maximum(shares.sum(axis=1), 1e-300)[:, None]).astype(np.float32) @ described
        model = fit_balanced(averages.tocsr(), self.seeds.chosen(chosen).memberships(), np.ones(len(chosen)))
        file.save_arrays(**self._standardised(model, self.sample, described).arrays())
        return file

    def _refit(self, sample: Described, guesses: Solved, pages: np.ndarray, work: tuple) -> Location:
        (fold, earlier, file), described, n_classes = work, sample.load(), self.seeds.n_classes
        u, residual = picked_scores(guesses, sample.n_blocks, range(fold * n_classes, (fold + 1) * n_classes))
        votes = count_votes(frozen(u), frozen(residual), 0)
        # A guess counts by the best class's lead. Single precision hides the last bits, in which plans differ.
        lead = votes.share(votes.best - votes.second).astype(np.float32)
        kept = lead > 1e-6
        model = fit_balanced(described[sample.rows(pages[kept])], one_hot(votes.label[kept], n_classes), lead[kept])
        model = self._standardised(model, sample, described)
        file.save_arrays(**LinearModel.from_arrays(**earlier.load_arrays()).mixed(model, _SHARE_OF_REFIT).arrays())
        return file

    def _standardised(self, model: LinearModel, sample: Described, described: csr_array) -> LinearModel:
        return model.standardised(described[sample.rows(typical_pages(self.description.corpus))])


def _write_sources(
    description: Description, exclusive: bool, files: Sequence[tuple[Location, Location]], folder: Location, block: int
) -> Location:
    ids, found = description.corpus.ids(block), []
    pages = description.rows(block, np.arange(len(ids)))
    for number, (model_file, seed_file) in enumerate(files):
        model = LinearModel.from_arrays(**model_file.load_arrays())
        rows, classes, probabilities = model.likely_classes(pages, exclusive)
        guessed, n_classes = Entries(rows + ids.start, classes, probabilities), len(model.bias)
        if exclusive:
            fixed = Entries(**seed_file.load_arrays()).within(slice(ids.start, ids.stop))
            guessed = Entries(*(values[~np.isin(guessed.pages, fixed.pages)] for values in guessed))
        else:
            filled = np.flatnonzero(np.diff(pages.indptr)) + ids.start
            fixed = Entries(filled, np.full(len(filled), n_classes), np.ones(len(filled)))
        offset = number * (n_classes + (not exclusive))
        found += [entries._replace(columns=entries.columns + offset) for entries in (guessed, fixed)]
    # A hub's content would otherwise reach all its neighbours at full strength.
    entries, lengths = Entries.joined(found), np.maximum(np.diff(description.corpus.undirected(block).indptr), 1)
    damped = entries._replace(weights=entries.weights / np.sqrt(lengths[entries.pages - ids.start]))
    return damped.save(folder / str(block))
