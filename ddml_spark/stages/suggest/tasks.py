"""The tasks of `suggest`."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ddml_spark.config.suggest import SuggestSettings
from ddml_spark.engine.location import Location
from ddml_spark.kernels.logistic import sigmoid
from ddml_spark.kernels.rows import best_pairs
from ddml_spark.linking import candidates
from ddml_spark.linking.scorer import RuledOut, Scored, Scorer, are_copies, batches, ranks_in
from ddml_spark.linking.sources import Sources
from ddml_spark.store.output import Draft

_CANDIDATES_AT_ONCE = 60_000

Written = tuple[int, int, int]  # rows, likely links and anchors


@dataclass(frozen=True)
class Suggesting:
    """`lists` is a file of the sorted `pages` to suggest for, and a mask of the pages that are `allowed` as targets."""

    scorer: Scorer
    settings: SuggestSettings
    lists: Location
    out: Draft
    ruled_out: RuledOut | None = None

    @property
    def budget(self) -> int:
        return self.settings.budget(self.scorer.view.index.n_pages)

    def from_pages(self, work: tuple[int, slice]) -> Written:
        part, share = work
        batches = self._batches(self.lists.load_arrays()["pages"][share])
        return self.write(part, [self.outgoing(Sources(self.scorer.view, pages)) for pages in batches])

    def outgoing(self, sources: Sources) -> pa.Table:
        top, allowed = min(self.settings.top, self.budget), self.lists.load_arrays()["allowed"]
        best = self.scorer.best(sources, top, self.budget, allowed, self.ruled_out)
        return self._table(best, ranks_in(best.pairs.rows), "out")

    def to_pages(self, share: slice) -> np.ndarray:
        """Rows of src, dst and rank: the best links to some listed pages from those that are not listed."""
        lists, found = self.lists.load_arrays(), [np.empty((3, 0), np.int32)]
        pages = lists["pages"][share]
        for batch in self._batches(pages[lists["allowed"][pages]]):
            src, dst = candidates.incoming(Sources(self.scorer.view, batch), self.budget)
            # A link between two listed pages is among its source's suggestions.
            order = np.argsort(src, kind="stable")
            order = order[~np.isin(src[order], lists["pages"])]
            src, dst, log_odds = src[order], dst[order], np.empty(len(order), np.float32)
            for run in batches(src):
                pairs, _, scores = self.scorer.score(src[run], dst[run])
                unwanted = are_copies(pairs) | (self.ruled_out(pairs) if self.ruled_out else False)
                log_odds[run] = np.where(unwanted, -np.inf, scores)
            best = best_pairs(dst, log_odds, min(self.settings.top, self.budget))
            best = best[np.isfinite(log_odds[best])]
            found.append(np.stack([src[best], dst[best], ranks_in(dst[best])]).astype(np.int32))
        return np.hstack(found)

    def given_pairs(self, file: Location, work: tuple[int, slice]) -> Written:
        """A share of a file of pairs, sorted by source. Those with `ranks` were chosen for their targets."""
        (part, share), given = work, file.load_arrays()
        src, dst, tables = given["src"][share], given["dst"][share], []
        backwards = None if "ranks" in given else self.scorer.backwards(src, dst)
        for run in batches(src):
            scored = self.scorer.score(src[run], dst[run])
            if backwards is not None:
                scored = scored._replace(log_odds=(scored.log_odds + backwards[run]) / 2)
            if "ranks" in given:
                tables.append(self._table(scored, given["ranks"][share][run], "in"))
                continue
            order = np.lexsort((-scored.log_odds, scored.pairs.rows))
            scored = scored.take(order[~self.ruled_out(scored.pairs)[order]] if self.ruled_out else order)
            tables.append(self._table(scored, ranks_in(scored.pairs.rows), "out"))
        return self.write(part, tables)

    def write(self, part: int, tables: list[pa.Table]) -> Written:
        table = pa.concat_tables(tables)
        self.out.part("suggestions", part).write_table(table, use_dictionary=["src", "dst", "direction", "reason"])
        return len(table), int(np.count_nonzero(table["score"].to_numpy() > 0)), len(table) - table["anchor"].null_count

    def _batches(self, pages: np.ndarray) -> list[np.ndarray]:
        count = min(math.ceil(2 * self.budget * len(pages) / _CANDIDATES_AT_ONCE), len(pages))
        return np.array_split(pages, count) if count else []

    def _table(self, scored: Scored, ranks: np.ndarray, direction: str) -> pa.Table:
        if self.settings.min_probability:
            kept = np.flatnonzero(sigmoid(scored.log_odds) >= self.settings.min_probability)
            scored, ranks = scored.take(kept), ranks[kept]
        return self.scorer.table(scored, ranks, direction)
