"""A corpus's index: all that the link model reads, in `CORPUS/index`.

Files with a block's number are a task's own share. The others are looked up at random, and are small for each page.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.kernels.csr import Csr, offsets_of
from ddml_spark.store.basis import Basis
from ddml_spark.store.corpus import Corpus

LAYOUT = 5  # an index of another layout is built again
_FIRST_WITH_PLACES = 3  # format version


class Index:
    """A file's arrays are mapped when first read and stay so, but never travel with the handle."""

    def __init__(self, corpus: Corpus, location: Location, language: str | None) -> None:
        self.corpus, self.location, self.language = corpus, location, language
        self._mapped: dict[tuple[str, int | None], dict[str, Any]] = {}

    def __reduce__(self) -> tuple:
        return Index, (self.corpus, self.location, self.language)

    @property
    def n_pages(self) -> int:
        return self.corpus.n_pages

    @cached_property
    def holds(self) -> frozenset[str]:
        """The kinds of evidence, by the names under which signals ask for them."""
        corpus = self.corpus
        held = {
            "links": True,
            "words": corpus.has_words,
            "text": corpus.has_text,
            "labels": corpus.has_text and corpus.has_places,
            "vectors": corpus.has_words or corpus.has_vectors,
            "categories": corpus.has_categories,
        }
        return frozenset(kind for kind, is_held in held.items() if is_held)

    @property
    def knows_places(self) -> bool:
        """Whether the text keeps its way back to the source, as it does not in a corpus of an older format."""
        return self.corpus.manifest["format_version"] >= _FIRST_WITH_PLACES

    def file(self, name: str, block: int | None = None) -> Location:
        return self.location / (f"{name}.arrows" if block is None else f"{name}/{block:05}.arrows")

    def arrays(self, name: str, block: int | None = None) -> dict[str, Any]:
        if (name, block) not in self._mapped:
            self._mapped[name, block] = self.file(name, block).load_arrays()
        return self._mapped[name, block]

    def rows(self, name: str, block: int | None = None) -> Csr:
        return Csr(*(self.arrays(name, block)[field] for field in Csr._fields))

    @cached_property
    def names(self) -> Any:
        return self.corpus.names()

    @cached_property
    def basis(self) -> Basis:
        return Basis.load(self.file("basis"))

    def by_block(self, pages: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Each block that holds some of the sorted `pages`, with their rows in it."""
        bounds = self.corpus.bounds
        counts = np.diff(np.searchsorted(pages, bounds))
        starts = offsets_of(counts)
        return [(b, pages[starts[b] : starts[b + 1]] - bounds[b]) for b in np.flatnonzero(counts).tolist()]
