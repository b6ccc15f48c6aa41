"""Each page's vector: from its words and a basis, or as the user gave it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ddml_spark.engine.joining import join
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import MissingInput
from ddml_spark.stages.features.groups import block_groups
from ddml_spark.store.basis import Basis
from ddml_spark.store.corpus import Corpus


@dataclass(frozen=True)
class PageVectors:
    """A handle on the vectors of all pages, which lasts as long as the engine's scratch space."""

    location: Location
    rank: int

    def load(self) -> np.ndarray:
        """The read-only float32 (pages, rank) matrix, mapped into memory."""
        return self.location.load_arrays()["vectors"]


@dataclass(frozen=True)
class BlockVectors:
    """Computes a block's vectors in a task."""

    corpus: Corpus
    basis: Location | None

    @classmethod
    def prepare(cls, engine: Engine, corpus: Corpus, basis: Basis | None) -> BlockVectors:
        if basis is None:
            if not corpus.has_vectors:
                raise MissingInput("The model was made from given vectors, and this corpus has none. Ingest --vectors.")
            return cls(corpus, None)
        if not corpus.has_words:
            raise MissingInput("The model was made from words, and this corpus has none. Ingest --docs or a dump.")
        basis.save(location := engine.scratch())
        return cls(corpus, location)

    def of(self, block: int) -> np.ndarray:
        if self.basis is None:
            return self.corpus.vectors(block)
        return Basis.load(self.basis).vectors(self.corpus.words(block))


def page_vectors(engine: Engine, corpus: Corpus, basis: Basis | None) -> PageVectors:
    """Every page's vector under `basis`, or without one the corpus's own vectors."""
    vectors = BlockVectors.prepare(engine, corpus, basis)
    parts = engine.map(partial(_write_group, vectors, engine.scratch()), block_groups(corpus), "Describing pages")
    return engine.call(partial(_join, parts, engine.scratch()))


def _write_group(vectors: BlockVectors, folder: Location, blocks: range) -> Location:
    file = folder / str(blocks.start)
    file.save_arrays(vectors=np.concatenate([vectors.of(block) for block in blocks]))
    return file


def _join(parts: list[Location], location: Location) -> PageVectors:
    whole = join(part.load_arrays()["vectors"] for part in parts)
    location.save_arrays(vectors=whole)
    return PageVectors(location, whole.shape[1])
