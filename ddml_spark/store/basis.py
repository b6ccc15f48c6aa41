"""A basis of topics: all that is needed to give any page its vector."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.engine.location import Location
from ddml_spark.store.manifest import Stored
lazy from ddml_spark.kernels import nmf, similarity
lazy from ddml_spark.kernels.rows import best_entries
lazy from ddml_spark.kernels.words import WordCounts


class Basis(NamedTuple):
    """`topics` is float32 (words, rank), with columns of unit length and a row for each word of `vocabulary`.

    They are NMF's, of the square roots of counts; or with `idf`, the singular vectors of tf-idf.
    """

    vocabulary: pa.LargeStringArray
    topics: np.ndarray
    idf: np.ndarray | None = None

    @property
    def rank(self) -> int:
        return int(self.topics.shape[1])

    def arrays(self) -> dict[str, Any]:
        return {name: array for name, array in self._asdict().items() if array is not None}

    def save(self, location: Location) -> None:
        location.save_arrays(**self.arrays())

    @classmethod
    def load(cls, location: Location) -> Basis:
        return cls(**location.load_arrays())

    @classmethod
    def of(cls, stored: Stored) -> Basis | None:
        """The basis of a model or a features folder, or None where it was made from the user's own vectors."""
        return cls.load(stored.location / "basis") if "basis" in stored.manifest["files"] else None

    def vectors(self, words: WordCounts) -> np.ndarray:
        """The float32 (pages, rank) vectors of some pages, the same in training and in scoring."""
        if self.idf is not None:
            return similarity.projected(similarity.tf_idf(words.in_vocabulary(self.vocabulary), self.idf), self.topics)
        return nmf.transform(words.square_roots(self.vocabulary), self.topics)

    def top_words(self, count: int = 50) -> pa.Table:
        """(topic, word, weight) for each topic's heaviest words, heaviest first."""
        kept, entries = best_entries(np.arange(self.rank + 1) * len(self.topics), self.topics.T.ravel(), count)
        topics = np.repeat(np.arange(self.rank, dtype=np.int32), np.diff(kept))
        words = entries - topics * len(self.topics)
        weights = self.topics[words, topics]
        columns = {"topic": topics, "word": self.vocabulary.take(words).cast(pa.string()), "weight": weights}
        return pa.table(columns).filter(weights > 0)
