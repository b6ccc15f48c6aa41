"""A batch of pairs to score, with the look-ups that several signals share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.csr import Csr, offsets_of
from ddml_spark.kernels.rows import NO_WEIGHTS, find_entries
from ddml_spark.kernels.similarity import dot_rows
from ddml_spark.kernels.topology.paths import explore
from ddml_spark.linking.sources import Sources, View
from ddml_spark.store.index import Index


class Embedded(NamedTuple):
    """Pairs' ends under DDML's parameters: xᵢᵀMxⱼ is `queries[src] · points[dst] · scales[dst]`."""

    queries: np.ndarray
    points: np.ndarray
    scales: np.ndarray
    out_preferences: np.ndarray  # s₁·z, by the rows of `queries`
    in_preferences: np.ndarray  # t₁·z, by the rows of `points`
    topics: pa.Array | None = None  # what each dimension means


class Mentioned(NamedTuple):
    """The positions of the pairs whose source mentions the target, and the MENTIONED record of each."""

    at: np.ndarray
    groups: np.ndarray


@dataclass
class PairBatch:
    """`rows` numbers each pair's source among `sources`, and is best kept in runs. `dst` has page ids.

    Inside categories a page is a node of each, and `nodes` has the pairs' rows of `embedded` with the category's size.
    """

    sources: Sources
    rows: np.ndarray
    dst: np.ndarray
    embedded: Embedded | None = None
    nodes: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
    explored: np.ndarray | None = None  # PATH_FEATURES, if the search for the pairs has found them already

    def __len__(self) -> int:
        return len(self.dst)

    @property
    def view(self) -> View:
        return self.sources.view

    @property
    def index(self) -> Index:
        return self.sources.index

    @property
    def src(self) -> np.ndarray:
        return self.sources.pages[self.rows]

    def take(self, chosen: np.ndarray) -> PairBatch:
        nodes = self.nodes and (self.nodes[0][chosen], self.nodes[1][chosen], self.nodes[2][chosen])
        return PairBatch(self.sources, self.rows[chosen], self.dst[chosen], self.embedded, nodes)

    @cached_property
    def targets(self) -> Csr:
        """The pairs by source. They must be sorted by `rows`."""
        return Csr(offsets_of(np.bincount(self.rows, minlength=len(self.sources))), self.dst, NO_WEIGHTS)

    @property
    def paths(self) -> np.ndarray:
        if self.explored is None:
            own, allowed = self.sources.adjacency, self.index.arrays("pages")["is_target"]
            self.explored = explore(self.view.adjacency, own, self.sources.pages, self.targets, 0, allowed)[1]
        return self.explored

    @cached_property
    def is_linked(self) -> np.ndarray:
        return find_entries(self.sources.adjacency.out, self.rows, self.dst) >= 0

    @cached_property
    def mentioned(self) -> Mentioned:
        mentioned = self.sources.mentioned
        entries = find_entries(mentioned.rows, self.rows, self.dst)
        at = np.flatnonzero(entries >= 0)
        return Mentioned(at, mentioned.groups.take(entries[at]))

    def where_mentioned(self, columns: list[np.ndarray]) -> np.ndarray:
        """Columns with a value for each of `mentioned`, as (pairs, columns) with zeros for the other pairs."""
        spread = np.zeros((len(columns), len(self)), np.float32)
        spread[:, self.mentioned.at] = columns
        return spread.T

    @cached_property
    def cosine(self) -> np.ndarray:
        return dot_rows(self.sources.keywords, self.index.rows("keywords"), self.rows, self.dst, self.word_zeros)

    @cached_property
    def word_zeros(self) -> np.ndarray:
        """Room for a row of words: the vocabulary, the words outside it, and a last zero for no word."""
        return np.zeros(len(self.index.arrays("vocabulary")["idf"]) + 2, np.float32)
