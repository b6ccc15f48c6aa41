"""From each block's scores to ranked rows, with no task holding more than a share of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.engine.runner import Engine, runs
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.diffusion.equation import without_noise
from ddml_spark.stages.diffusion.problem import Piece, Solved, Sources
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

ROWS_A_TASK = 1_000_000
_SAMPLES_A_SHARE = 4  # from each run, which keeps any share within a quarter of its due


class Run(NamedTuple):
    """Pages from best to worst. `keys` are their negated scores, so they rise; ties go by page."""

    keys: np.ndarray
    pages: np.ndarray

    def position(self, key: float, page: int) -> int:
        first, stop = np.searchsorted(self.keys, key), np.searchsorted(self.keys, key, "right")
        return int(first + np.searchsorted(self.pages[first:stop], page))


def merged(runs: Sequence[Run]) -> Run:
    """The runs must come in page order, which the stable sort then keeps among ties."""
    keys, pages = map(np.concatenate, zip(*runs, strict=True))
    order = np.argsort(keys, kind="stable")
    return Run(keys[order], pages[order])


@dataclass(frozen=True)
class Best:
    """The digest of a ranking: for each column, the block's best pages in order. Without `top`, all of them."""

    corpus: Corpus
    top: int | None
    left_out: Sources | None = None

    def __call__(self, piece: Piece) -> dict[str, np.ndarray]:
        scores = np.maximum(piece.u * piece.scale, 0)
        if self.left_out:
            scores[self.left_out.dense(self.corpus, piece.pages, piece.columns) > 0] = -1
        runs = [self._run(column, piece.pages.start) for column in np.ascontiguousarray(scores.T)]
        keys, pages = map(np.concatenate, zip(*runs, strict=True))
        return {"starts": offsets_of([len(run.keys) for run in runs]), "keys": keys, "pages": pages}

    def _run(self, scores: np.ndarray, first: int) -> Run:
        least = 0.0 if self.top is None else np.finfo(np.float64).tiny
        if self.top is not None and self.top < len(scores):
            # The margin keeps the pages that rounding will tie with the last one.
            least = max(least, np.partition(scores, -self.top)[-self.top] * (1 - 1e-8))
        pages = np.flatnonzero(scores >= least).astype(np.int32)
        run = merged([Run(-without_noise(scores[pages]), pages + first)])
        return Run(run.keys[: self.top], run.pages[: self.top])


def ranks_table(
    corpus: Corpus, queries: pa.Array, pages: np.ndarray, scores: np.ndarray, ranks: np.ndarray
) -> pa.Table:
    return pa.table({"query": queries, "name": corpus.names().take(pages), "score": scores, "rank": ranks})


def write_ranks(engine: Engine, best: Best, solved: Solved, names: pa.Array, out: Draft) -> int:
    """Merge the blocks' runs into the table `ranks`, in the order of query and rank. Returns its length."""
    rows_a_query = min(best.corpus.n_pages, best.top or best.corpus.n_pages)
    n_shares, at_once = -(-rows_a_query // ROWS_A_TASK), max(ROWS_A_TASK // rows_a_query, 1)
    spans = runs(len(names), max(-(-len(names) // at_once), min(engine.workers, len(solved.batches))))
    work = product(spans, range(n_shares))
    writer = _Writer(best, solved, names, n_shares, out)
    return sum(engine.map(writer.write, [(index, *each) for index, each in enumerate(work)]))


@dataclass(frozen=True)
class _Writer:
    best: Best
    solved: Solved
    names: pa.Array
    n_shares: int
    out: Draft

    def write(self, work: tuple[int, range, int]) -> int:
        index, columns, share = work
        corpus, found = self.best.corpus, []
        for batch in self.solved.batches:
            if wanted := range(max(batch.start, columns.start), min(batch.stop, columns.stop)):
                digests = [self.solved.digest(batch, block) for block in range(corpus.n_blocks)]
                found += [self._share(digests, column - batch.start, share) for column in wanted]
        keys, pages, ranks = map(np.concatenate, zip(*found, strict=True))
        queries = self.names.take(np.repeat(columns, [len(each[0]) for each in found]))
        self.out.part("ranks", index).write_table(ranks_table(corpus, queries, pages, np.abs(keys), ranks))
        return len(pages)

    def _share(self, digests: Sequence[dict[str, np.ndarray]], column: int, share: int) -> tuple[np.ndarray, ...]:
        """The keys, pages and ranks of one of `n_shares` consecutive stretches of a query's ranking."""
        spans = [slice(*digest["starts"][column : column + 2]) for digest in digests]
        runs = [Run(digest["keys"][span], digest["pages"][span]) for digest, span in zip(digests, spans, strict=True)]
        starts, stops = self._cut(runs, share), self._cut(runs, share + 1)
        run = merged([Run(run.keys[a:b], run.pages[a:b]) for run, a, b in zip(runs, starts, stops, strict=True)])
        ranks = np.arange(len(run.keys)) + sum(starts) + 1
        kept = slice(None) if self.best.top is None else ranks <= self.best.top
        return run.keys[kept], run.pages[kept], ranks[kept]

    def _cut(self, runs: Sequence[Run], share: int) -> list[int]:
        """Where a share starts in each run. Every task draws the same sample, so the shares meet exactly."""
        lengths = [len(run.keys) for run in runs]
        if share in (0, self.n_shares) or not any(lengths):
            return lengths if share else [0] * len(runs)
        stride = max(sum(lengths) // (self.n_shares * _SAMPLES_A_SHARE * len(runs)), 1)
        sample = merged([Run(run.keys[::stride], run.pages[::stride]) for run in runs])
        at = len(sample.keys) * share // self.n_shares
        return [run.position(sample.keys[at], sample.pages[at]) for run in runs]
