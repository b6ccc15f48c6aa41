"""Pages as sparse rows of features: their words, their vectors, or who their neighbours are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

import numpy as np
lazy from scipy.sparse import csr_array, hstack

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr, offsets_of, stack
from ddml_spark.kernels.diffusion.linear import unit_rows
from ddml_spark.kernels.rows import NO_WEIGHTS, take_rows
from ddml_spark.stages.diffusion.plans import map_blocks
from ddml_spark.store.corpus import Corpus
lazy from ddml_spark.stages.features import choose_vocabulary

_TYPICAL_PAGES = 2000
_MOST_DEVIATIONS = 6
_MOST_NEIGHBOURS, _DEGREE_BINS = 500, 64


class Description(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def corpus(self) -> Corpus: ...

    def rows(self, block: int, rows: np.ndarray) -> csr_array:
        """The float32 features of some of the block's pages, in rows of about unit length, or empty ones."""


@dataclass(frozen=True)
class Words:
    """The square roots of a page's word counts, times those of their idf."""

    corpus: Corpus
    vocabulary: Location
    name = "words"

    @classmethod
    def of(cls, engine: Engine, corpus: Corpus, settings: Settings) -> tuple[Words, Words]:
        """With all words, and without the commonest, which would swamp an average over many pages."""
        every_word, folder = settings.changed({"features.max_share": 1}), engine.scratch()
        vocabulary = choose_vocabulary(engine, corpus, every_word, settings.classify.max_words)
        rarer = vocabulary.page_counts <= settings.features.max_share * vocabulary.n_pages
        for name, kept in (("all", rarer | True), ("rarer", rarer | (rarer.sum() < settings.features.rank))):
            (folder / name).save_arrays(words=vocabulary.words.filter(kept), weights=np.sqrt(vocabulary.idf()[kept]))
        return cls(corpus, folder / "all"), cls(corpus, folder / "rarer")

    def rows(self, block: int, rows: np.ndarray) -> csr_array:
        vocabulary, words = self.vocabulary.load_arrays(), self.corpus.words(block)
        counts = words._replace(counts=take_rows(words.counts, rows)).in_vocabulary(vocabulary["words"])
        values = np.sqrt(counts.entry_weights()) * vocabulary["weights"][counts.indices]
        return unit_rows(counts._replace(weights=values), len(vocabulary["weights"]))


@dataclass(frozen=True)
class Vectors:
    """The user's vectors, standardised, since their dimensions may be in any units."""

    corpus: Corpus
    mean: np.ndarray
    spread: np.ndarray
    name = "vectors"

    @classmethod
    def of(cls, engine: Engine, corpus: Corpus) -> Vectors:
        def moments(block: int) -> np.ndarray:
            vectors = corpus.vectors(block)
            given = vectors[vectors.any(axis=1)].astype(np.float64)
            return np.stack([np.full(given.shape[1], len(given)), given.sum(axis=0), np.square(given).sum(axis=0)])

        count, total, squares = np.sum(map_blocks(engine, moments, corpus), axis=0)
        mean, mean_square = total / np.maximum(count, 1), squares / np.maximum(count, 1)
        varies = mean_square - mean**2 > 1e-13 * mean_square
        spread = np.sqrt(np.where(varies, mean_square - mean**2, np.inf))
        return cls(corpus, mean.astype(np.float32), spread.astype(np.float32))

    def rows(self, block: int, rows: np.ndarray) -> csr_array:
        vectors = self.corpus.vectors(block)[rows]
        deviations = np.clip((vectors - self.mean) / self.spread, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        return csr_array(deviations * vectors.any(axis=1, keepdims=True) / np.float32(np.sqrt(len(self.mean))))


@dataclass(frozen=True)
class Joined:
    """Several descriptions side by side."""

    corpus: Corpus
    parts: Sequence[Description]

    @property
    def name(self) -> str:
        return " and ".join(part.name for part in self.parts)

    def rows(self, block: int, rows: np.ndarray) -> csr_array:
        return hstack([part.rows(block, rows) for part in self.parts], format="csr")


@dataclass(frozen=True)
class Neighbours:
    """A page's row of the adjacency matrix, which tells its class even where like does not link to like."""

    corpus: Corpus
    name: Literal["neighbours", "links out", "links in"]

    def rows(self, block: int, rows: np.ndarray) -> csr_array:
        corpus = self.corpus
        links = {"neighbours": corpus.undirected, "links out": corpus.links, "links in": corpus.incoming}[self.name]
        return unit_rows(take_rows(links(block)._replace(weights=NO_WEIGHTS), rows, _MOST_NEIGHBOURS), corpus.n_pages)


@dataclass(frozen=True)
class SeedNeighbours:
    """The seeds that a page links to, and then those that link to it. `seeds` is a file of their `pages`."""

    corpus: Corpus
    seeds: Location
    name = "neighbours' labels"

    def rows(self, block: int, rows: np.ndarray) -> csr_array:
        pages, both = self.seeds.load_arrays()["pages"], (self.corpus.links(block), self.corpus.incoming(block))
        taken = (take_rows(links._replace(weights=NO_WEIGHTS), rows) for links in both)
        return hstack([links.to_scipy(self.corpus.n_pages)[:, pages] for links in taken], format="csr")


@dataclass(frozen=True)
class Degrees:
    """How many links a page has out and in, each to within a factor of √2, as marks in two runs of columns."""

    corpus: Corpus
    name = "degrees"

    def rows(self, block: int, rows: np.ndarray) -> csr_array:
        both = (self.corpus.links(block), self.corpus.incoming(block))
        counts = np.column_stack([links.indptr[rows + 1] - links.indptr[rows] for links in both])
        columns = (2 * np.log2(counts + 1) + [0, _DEGREE_BINS]).astype(np.int32)
        linked = counts.sum(axis=1) > 0
        return unit_rows(Csr(offsets_of(2 * linked), columns[linked].ravel(), NO_WEIGHTS), 2 * _DEGREE_BINS)


def typical_pages(corpus: Corpus, most: int = _TYPICAL_PAGES) -> np.ndarray:
    return np.arange(0, corpus.n_pages, -(-corpus.n_pages // most))


def rows_in(corpus: Corpus, block: int, pages: np.ndarray) -> np.ndarray:
    """The block's rows that hold some of the sorted pages."""
    ids = corpus.ids(block)
    return pages[slice(*np.searchsorted(pages, [ids.start, ids.stop]))] - ids.start


@dataclass(frozen=True)
class Described:
    """Some sorted pages' features, set aside by block for the task that learns from them."""

    pages: np.ndarray
    n_blocks: int
    folder: Location

    def load(self) -> csr_array:
        blocks = [(self.folder / str(block)).load_arrays() for block in range(self.n_blocks)]
        (width,) = {int(block.pop("width")) for block in blocks}
        return stack([Csr(**block) for block in blocks]).to_scipy(width)

    def rows(self, pages: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.pages, pages).astype(np.int32)


def describe(engine: Engine, descriptions: Sequence[Description], pages: np.ndarray) -> list[Described]:
    corpus = descriptions[0].corpus
    samples = [Described(pages, corpus.n_blocks, engine.scratch()) for _ in descriptions]
    map_blocks(engine, partial(_set_aside, descriptions, samples), corpus)
    return samples


def _set_aside(descriptions: Sequence[Description], samples: Sequence[Described], block: int) -> None:
    for description, sample in zip(descriptions, samples, strict=True):
        rows = description.rows(block, rows_in(description.corpus, block, sample.pages))
        (sample.folder / str(block)).save_arrays(width=np.array(rows.shape[1]), **Csr.from_scipy(rows)._asdict())
