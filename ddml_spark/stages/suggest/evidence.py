"""Candidate pairs and their signals, given one state of the graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.csr import Csr, offsets_of
from ddml_spark.kernels.rows import NO_WEIGHTS, best_entries, find_entries
from ddml_spark.kernels.signals.content import side_by_side
from ddml_spark.kernels.signals.habits import (
    NO_TALLIES,
    RatedMentions,
    degree_columns,
    link_rates,
    source_columns,
    target_columns,
)
from ddml_spark.kernels.signals.mentions import details_at
from ddml_spark.kernels.signals.paths import explore
from ddml_spark.kernels.signals.walks import Graph
from ddml_spark.stages.signals import Signals
from ddml_spark.stages.signals.files import ArrayFile


class Candidates(NamedTuple):
    """Pairs by source, with their rows of ALL_SIGNALS."""

    src: np.ndarray
    dst: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True)
class Evidence:
    """The corpus's content with all of its links, or with those that training has not hidden."""

    signals: Signals
    similar_file: ArrayFile
    links_file: ArrayFile
    tallies_file: ArrayFile

    def graph(self) -> Graph:
        links = self.links_file.arrays
        out, into = (Csr(links[f"{way}_indptr"], links[f"{way}_indices"], NO_WEIGHTS) for way in ("out", "into"))
        return Graph(out, into, Csr(**self.similar_file.arrays))

    def tallies(self) -> np.ndarray:
        return self.tallies_file.arrays["tallies"] if self.signals.has_mentions else NO_TALLIES

    def candidates(self, sources: np.ndarray, budget: int) -> Candidates:
        """For each of the sorted sources, up to `budget` unlinked pages that it mentions, and as many close to it."""
        mentions = self._mentions(sources)
        indptr, best = best_entries(mentions.rows.indptr, np.where(mentions.linked, -1, mentions.rows.weights), budget)
        kept = ~mentions.linked[best]
        wanted = Csr(offsets_of(kept)[indptr], mentions.rows.indices[best[kept]], NO_WEIGHTS)
        return self._described(sources, mentions, wanted, budget)

    def rows(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """The rows of ALL_SIGNALS for at least one unlinked pair, sorted by source."""
        sources, counts = np.unique(src, return_counts=True)
        return self._described(sources, self._mentions(sources), Csr(offsets_of(counts), dst, NO_WEIGHTS), 0).rows

    def _mentions(self, sources: np.ndarray) -> RatedMentions:
        rows, details = self.signals.mentions_of(sources)
        linked = find_entries(self.graph().out, sources[rows.entry_rows()], rows.indices) >= 0
        return RatedMentions(rows._replace(weights=link_rates(rows.indices, details, self.tallies())), details, linked)

    def _described(self, sources: np.ndarray, mentions: RatedMentions, wanted: Csr, n_closest: int) -> Candidates:
        graph = self.graph()
        found, paths = explore(graph, sources, wanted, n_closest)
        rows = found.entry_rows()
        src, dst = sources[rows], found.indices
        entries = find_entries(mentions.rows, rows, dst)
        details = details_at(mentions.details, entries)
        columns = [
            *self.signals.columns(src, dst, details),
            paths,
            *target_columns(src, dst, details, graph, self.tallies()),
            *source_columns(mentions, rows, entries),
            *degree_columns(src, dst, graph),
        ]
        return Candidates(src, dst, side_by_side(columns))
