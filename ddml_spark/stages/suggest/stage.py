"""`suggest`: each page's best missing links, from a bounded number of candidates."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from scipy.special import expit

from ddml_spark.config import Settings
from ddml_spark.config.suggest import SuggestSettings
from ddml_spark.engine.exchange import gather
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.rows import best_pairs
from ddml_spark.sources.tables import read_small_table
from ddml_spark.stages.suggest.incoming import find_mentioners, incoming_candidates
from ddml_spark.stages.suggest.reasons import reasons
from ddml_spark.stages.suggest.scorer import PairScorer, pair_scorer
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft, Stored
from ddml_spark.store.suggester import save_suggester

_CANDIDATES_AT_ONCE = 100_000
_PAGES_A_TASK = range(100, 20_000)
_TASKS = 16


def suggest(
    engine: Engine,
    corpus: Corpus,
    settings: Settings,
    out: Draft,
    pages: str | np.ndarray | None = None,
    model: Stored | None = None,
) -> None:
    """Write `suggestions`, and the model that ranked them.

    `pages` is the path of a list of names, or ids. Those pages then get the best links both from them and to them.
    """
    listed = None if pages is None else _listed(engine, corpus, settings, pages)
    if settings.suggest.method == "diffusion":
        from ddml_spark.stages.diffusion import suggest_by_diffusion

        if model is not None:
            raise DdmlError("--method diffusion uses no model. Leave out one of the two options.")
        suggest_by_diffusion(engine, corpus, listed, settings, out)
        return
    scorer = pair_scorer(engine, corpus, settings, model)
    save_suggester(scorer.ranker, scorer.facts, out)
    job = _Suggesting(corpus, scorer, settings.suggest, out)
    if listed is None:
        size = _task_size(corpus.n_pages)
        shares = [range(corpus.n_pages)[first : first + size] for first in range(0, corpus.n_pages, size)]
        written = engine.map(job.from_pages, enumerate(shares), "Suggesting")
    else:
        batches = np.array_split(listed, math.ceil(len(listed) / _task_size(len(listed))))
        mentioners = find_mentioners(engine, scorer.evidence, batches, job.budget)
        written = engine.map(partial(job.from_and_to_pages, listed, mentioners), enumerate(batches), "Suggesting")
    total, likely = np.sum(written, axis=0)
    out.record(counts={"suggestions": total, "more_likely_than_not": likely})


def _listed(engine: Engine, corpus: Corpus, settings: Settings, pages: str | np.ndarray) -> np.ndarray:
    if not isinstance(pages, np.ndarray):
        pages = corpus.require(read_small_table(engine, "pages", pages, settings)["name"], str(pages))
    if not len(pages):
        raise DdmlError("The list of pages is empty. Name at least one page, or give no list to take them all.")
    return np.unique(pages)


def _task_size(n_pages: int) -> int:
    return int(np.clip(math.ceil(n_pages / _TASKS), _PAGES_A_TASK.start, _PAGES_A_TASK.stop))


@dataclass(frozen=True)
class _Suggesting:
    """The tasks. Each writes one part, and returns how many rows it has and how many of them are likely links."""

    corpus: Corpus
    scorer: PairScorer
    settings: SuggestSettings
    out: Draft

    @property
    def budget(self) -> int:
        return min(max(self.settings.candidates, 2 * self.settings.top), self.corpus.n_pages)

    def from_pages(self, work: tuple[int, range]) -> tuple[int, int]:
        part, pages = work
        return self._write(part, [self._outgoing(batch) for batch in self._batches(np.arange(pages.start, pages.stop))])

    def from_and_to_pages(
        self, listed: np.ndarray, mentioners: list[Location], work: tuple[int, np.ndarray]
    ) -> tuple[int, int]:
        part, pages = work
        mentions = gather(mentioners, part) if mentioners else None
        tables = [self._outgoing(batch) for batch in self._batches(pages)]
        return self._write(part, tables + [self._incoming(batch, mentions, listed) for batch in self._batches(pages)])

    def _batches(self, pages: np.ndarray) -> list[np.ndarray]:
        return np.array_split(pages, min(math.ceil(2 * self.budget * len(pages) / _CANDIDATES_AT_ONCE), len(pages)))

    def _outgoing(self, pages: np.ndarray) -> pa.Table:
        candidates = self.scorer.evidence.candidates(pages, self.budget)
        best, log_odds = self.scorer.best(candidates, min(self.settings.top, self.budget))
        return self._table(candidates.src[best], candidates.dst[best], log_odds, "out")

    def _incoming(self, pages: np.ndarray, mentions: pa.Table | None, listed: np.ndarray) -> pa.Table:
        src, dst = incoming_candidates(self.scorer.evidence, pages, mentions, self.budget)
        # A link between two listed pages is among its source's suggestions.
        unlisted = ~np.isin(src, listed)
        src, dst = src[unlisted], dst[unlisted]
        log_odds = self.scorer.log_odds(src, dst)
        best = best_pairs(dst, log_odds, min(self.settings.top, self.budget))
        return self._table(src[best], dst[best], log_odds[best], "in")

    def _table(self, src: np.ndarray, dst: np.ndarray, log_odds: np.ndarray, direction: str) -> pa.Table:
        """Pairs come sorted by the page that they are suggested for, and then best first."""
        probability = expit(log_odds.astype(np.float64))
        kept = probability >= self.settings.min_probability
        src, dst, names = src[kept], dst[kept], self.corpus.names()
        page = src if direction == "out" else dst
        return pa.table(
            {
                "src": names.take(src),
                "dst": names.take(dst),
                "score": log_odds[kept].astype(np.float64),
                "probability": probability[kept],
                "rank": (np.arange(len(page)) - np.searchsorted(page, page) + 1).astype(np.int32),
                "direction": pa.repeat(direction, len(page)),
                "reason": reasons(self.corpus, self.scorer.evidence, src, dst),
            }
        )

    def _write(self, part: int, tables: list[pa.Table]) -> tuple[int, int]:
        table = pa.concat_tables(tables)
        self.out.part("suggestions", part).write_table(table)
        return len(table), int(np.count_nonzero(table["score"].to_numpy() > 0))
