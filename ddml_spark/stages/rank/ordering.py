"""From each block's scores to ranked rows, with no task holding more than a share of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine, runs
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.diffusion.equation import without_noise
from ddml_spark.stages.diffusion.problem import Entries, Piece, Solved, Sources, walked_into
from ddml_spark.stages.rank.queries import Queries
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

ROWS_A_TASK = 1_000_000
_FEWEST_SHARES, _SMALLEST_SHARE = 4, 100_000  # one long ranking is cut finer, so that several cores have work
_SAMPLES_A_SHARE = 4  # from each run, which keeps any share within a quarter of its due


class SortedRun(NamedTuple):
    """Pages from best to worst. `keys` are their negated scores, so they rise; ties go by page."""

    keys: np.ndarray
    pages: np.ndarray

    def position(self, key: float, page: int) -> int:
        first, stop = np.searchsorted(self.keys, key), np.searchsorted(self.keys, key, "right")
        return int(first + np.searchsorted(self.pages[first:stop], page))


def merged(runs: Sequence[SortedRun]) -> SortedRun:
    """The runs must come in page order, which the stable sort then keeps among ties."""
    keys, pages = map(np.concatenate, zip(*runs, strict=True))
    order = np.argsort(keys, kind="stable")
    return SortedRun(keys[order], pages[order])


@dataclass(frozen=True)
class Best:
    """The digest of a ranking: for each column, the block's best pages in order. Without `top`, all of them.

    `targets` is a file of the `mask` of pages that may be listed. The pages in `left_out` may not, nor with
    `unlinked` may their neighbours.
    """

    corpus: Corpus
    top: int | None
    directed: bool = False
    unlinked: bool = False
    targets: Location | None = None
    left_out: Sources | None = None

    def without(self, sources: Sources) -> Best:
        """The digest for these queries. PageRank lists a query's own pages, unless unlinked ones are asked for."""
        return replace(self, left_out=sources) if self.unlinked or not self.directed else self

    def mask(self) -> np.ndarray | None:
        return self.targets.load_arrays()["mask"] if self.targets else None

    def __call__(self, piece: Piece) -> dict[str, np.ndarray]:
        scores = np.maximum(piece.u * piece.scale, 0)
        if (mask := self.mask()) is not None:
            scores[~mask[piece.pages]] = -1
        if self.left_out:
            seeds = Entries(**self.left_out.files[0].load_arrays()).of(piece.columns)
            own = seeds.within(piece.pages)
            scores[own.pages - piece.pages.start, own.columns] = -1
            if self.unlinked:
                scores[self._neighbours(piece, seeds)] = -1
        runs = [self._run(column, piece.pages.start) for column in np.ascontiguousarray(scores.T)]
        keys, pages = map(np.concatenate, zip(*runs, strict=True))
        return {"starts": offsets_of([len(run.keys) for run in runs]), "keys": keys, "pages": pages}

    def _neighbours(self, piece: Piece, seeds: Entries) -> np.ndarray:
        """Marks the rows of the piece that a walk steps to from a seed of each column."""
        links = walked_into(self.corpus, self.directed, int(np.searchsorted(self.corpus.bounds, piece.pages.start)))
        pages, positions = np.unique(seeds.pages, return_inverse=True)
        members, marks = np.zeros((len(pages), len(piece.columns)), np.bool_), np.zeros(piece.u.shape, np.bool_)
        members[positions, seeds.columns] = True
        hits = np.flatnonzero(np.isin(links.indices, pages))
        rows = np.searchsorted(links.indptr, hits, "right") - 1
        np.logical_or.at(marks, rows, members[np.searchsorted(pages, links.indices[hits])])
        return marks

    def _run(self, scores: np.ndarray, first: int) -> SortedRun:
        least = 0.0 if self.top is None else np.finfo(np.float64).tiny
        if self.top is not None and self.top < len(scores):
            # The margin keeps the pages that rounding will tie with the last one.
            least = max(least, np.partition(scores, -self.top)[-self.top] * (1 - 1e-8))
        pages = np.flatnonzero(scores >= least).astype(np.int32)
        run = merged([SortedRun(-without_noise(scores[pages]), pages + first)])
        return SortedRun(run.keys[: self.top], run.pages[: self.top])


def ranks_table(
    corpus: Corpus, queries: pa.Array, pages: np.ndarray, scores: np.ndarray, ranks: np.ndarray
) -> pa.Table:
    return pa.table({"query": queries, "name": corpus.names().take(pages), "score": scores, "rank": ranks})


def write_ranks(engine: Engine, best: Best, solved: Solved, queries: Queries, out: Draft) -> None:
    """Merge the blocks' runs into the table `ranks`, in the order of query and rank."""
    rows_a_query, n_queries = min(best.corpus.n_pages, best.top or best.corpus.n_pages), len(queries.names)
    n_shares, at_once = -(-rows_a_query // ROWS_A_TASK), max(ROWS_A_TASK // rows_a_query, 1)
    n_shares = max(n_shares, min(_FEWEST_SHARES // n_queries, rows_a_query // _SMALLEST_SHARE))
    spans = runs(n_queries, max(-(-n_queries // at_once), min(engine.workers, len(solved.batches))))
    task = partial(_write, Merger(best, solved, n_shares), queries.names, queries.exponents, out)
    lengths = engine.map(task, [(index, *each) for index, each in enumerate(product(spans, range(n_shares)))])
    out.record(counts={"ranks": sum(lengths)}, **solved.facts())


def _write(merger: Merger, names: pa.Array, exponents: np.ndarray, out: Draft, work: tuple[int, range, int]) -> int:
    index, columns, share = work
    queries, pages, scores, ranks = merger.rows(columns, share)
    table = ranks_table(merger.best.corpus, names.take(queries), pages, np.ldexp(scores, exponents[queries]), ranks)
    out.part("ranks", index).write_table(table, use_dictionary=["query"])
    return len(table)


@dataclass(frozen=True)
class Merger:
    """Reads the digests of `Best`. Each query's ranking is cut into `n_shares` stretches."""

    best: Best
    solved: Solved
    n_shares: int = 1

    def rows(self, columns: range, share: int = 0) -> tuple[np.ndarray, ...]:
        """The column, page, score and rank of each row."""
        found = []
        for batch in self.solved.batches:
            if wanted := range(max(batch.start, columns.start), min(batch.stop, columns.stop)):
                digests = [self.solved.digest(batch, block) for block in range(self.best.corpus.n_blocks)]
                found += [self._share(digests, column - batch.start, share) for column in wanted]
        keys, pages, ranks = map(np.concatenate, zip(*found, strict=True))
        return np.repeat(columns, [len(each[0]) for each in found]), pages, np.abs(keys), ranks

    def _share(self, digests: Sequence[dict[str, np.ndarray]], column: int, share: int) -> tuple[np.ndarray, ...]:
        """The keys, pages and ranks of one of `n_shares` consecutive stretches of a query's ranking."""
        spans = [slice(*digest["starts"][column : column + 2]) for digest in digests]
        runs = [
            SortedRun(digest["keys"][span], digest["pages"][span]) for digest, span in zip(digests, spans, strict=True)
        ]
        starts, stops = self._cut(runs, share), self._cut(runs, share + 1)
        run = merged([SortedRun(run.keys[a:b], run.pages[a:b]) for run, a, b in zip(runs, starts, stops, strict=True)])
        ranks = np.arange(len(run.keys)) + sum(starts) + 1
        kept = slice(None) if self.best.top is None else ranks <= self.best.top
        return run.keys[kept], run.pages[kept], ranks[kept]

    def _cut(self, runs: Sequence[SortedRun], share: int) -> list[int]:
        """Where a share starts in each run. Every task draws the same sample, so the shares meet exactly."""
        lengths = [len(run.keys) for run in runs]
        if share in (0, self.n_shares) or not any(lengths):
            return lengths if share else [0] * len(runs)
        stride = max(sum(lengths) // (self.n_shares * _SAMPLES_A_SHARE * len(runs)), 1)
        sample = merged([SortedRun(run.keys[::stride], run.pages[::stride]) for run in runs])
        at = len(sample.keys) * share // self.n_shares
        return [run.position(sample.keys[at], sample.pages[at]) for run in runs]
