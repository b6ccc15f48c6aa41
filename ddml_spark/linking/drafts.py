"""A text that is not in the corpus, as a source of links. It takes no work that grows with the corpus's text."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.distinct import distinct_pairs
from ddml_spark.kernels.mentions import NameIndex, find_mentions
from ddml_spark.kernels.places import LinkPlaces, Prose
from ddml_spark.kernels.rows import NO_WEIGHTS, no_rows, take_rows
from ddml_spark.kernels.topology.walks import Adjacency
from ddml_spark.kernels.vectors import diffused, directions_of
from ddml_spark.kernels.words import count_words
from ddml_spark.linking.content import described, similar_by_words, vocabulary_columns, word_directions
from ddml_spark.linking.occurrences import locate
from ddml_spark.linking.sources import Sources, View


class Parsed(NamedTuple):
    text: pa.Array  # of one page
    prose: Prose
    links: LinkPlaces
    wrapped: bool = False


class DraftSource(Sources):
    """One text. Where the corpus has a page of its name, it is that page's new text, and keeps the links to it."""

    def __init__(self, view: View, parsed: Parsed, name: str) -> None:
        if "words" not in view.holds:
            raise DdmlError(f"{view.index.corpus.location} has no text or words to hold a new text against.")
        index, page = view.index, int(view.index.corpus.find([name])[0]) if name else -1
        super().__init__(view, np.array([index.n_pages if page < 0 else page], np.int32), np.array([page < 0]))
        self.name, self.parsed, self.text, self.prose = name, parsed, parsed.text, parsed.prose
        vocabulary, counts = count_words(self.text)
        self.words = counts._replace(indices=vocabulary_columns(index, vocabulary)[counts.indices])
        self.keywords, traits = described(index, self.words)
        similar, usual = similar_by_words(index, self.keywords, self.pages)
        targets = parsed.links.target[(parsed.links.target >= 0) & (parsed.links.target != page)]
        out, into = _row(targets), no_rows(1) if page < 0 else take_rows(view.graph.into, self.pages)
        self.adjacency, self.neighbours = Adjacency(out, into, similar), _row(np.append(out.indices, into.indices))
        self.link_fates = out._replace(weights=np.zeros(len(out.indices), np.float32))
        directions = self._directions(similar)
        self._of_page: dict[tuple[str, str], np.ndarray] = {
            **{("pages", trait): values for trait, values in traits.items()},
            ("similar", "usual"): usual,
            ("vectors", "directions"): directions,
            ("vectors", "lengths"): np.asarray(directions.any(axis=1), np.float32),
            ("forms", "traits"): np.zeros((1, 1), np.float32),
        }
        if page < 0:
            self.categories, self.mentioned_by = no_rows(1), (no_rows(1), np.empty((0, 3), np.uint8))
        if "text" in view.holds:
            found = find_mentions(self.text, NameIndex(**index.arrays("names")), index.language, wrapped=parsed.wrapped)
            self.occurrences = locate(found, self.pages, parsed.prose, parsed.links)

    @property
    def names(self) -> pa.Array:
        return pa.array([self.name], pa.large_string())

    @property
    def wrapped(self) -> bool:
        return self.parsed.wrapped

    def of_pages(self, file: str, name: str) -> np.ndarray:
        return self._of_page[file, name]

    @cached_property
    def diffused(self) -> tuple[np.ndarray, np.ndarray]:
        """The index does not keep the second step, so the neighbours' third stands in for it."""
        graph, own = self.view.graph, self.of_pages("vectors", "directions")
        near = diffused(self.neighbours, own, self.index.arrays("vectors")["directions"], graph.degrees)
        return near, diffused(self.neighbours, near, graph.far, graph.degrees)

    def _directions(self, similar: Csr) -> np.ndarray:
        """Where the pages have the user's own vectors, a draft takes the mean of those whose words are most like it."""
        if not self.index.corpus.has_vectors:
            return word_directions(self.index, self.keywords)
        return directions_of(similar.weights[None] @ self.index.arrays("vectors")["directions"][similar.indices])


def _row(pages: np.ndarray) -> Csr:
    return distinct_pairs(np.zeros_like(pages), pages, 1)._replace(weights=NO_WEIGHTS)
