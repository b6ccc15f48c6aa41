"""The known labels."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from scipy.sparse import csr_array

from ddml_spark.config import Settings
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.distinct import distinct_pairs
from ddml_spark.kernels.rows import take_rows
from ddml_spark.stages.diffusion.problem import Entries
from ddml_spark.store.corpus import Corpus

Task = Literal["multi-class", "multi-label", "positive-only"]
_MOST_NAMED = 5
_FEWEST_NEGATIVES, _NEGATIVES_A_SEED = 2000, 5


@dataclass(frozen=True)
class Seeds:
    """Sorted distinct pages, a row of each one's `classes`, and the square root of its degree.

    Where all seeds are positive, a negative sample of the other pages is among them, with no class.
    """

    task: Task
    n_classes: int
    pages: np.ndarray
    classes: Csr
    roots: np.ndarray

    @property
    def exclusive(self) -> bool:
        return self.task == "multi-class"

    @property
    def labels(self) -> np.ndarray:
        """Each one's class, which samples are stratified by. Otherwise 0, or 1 for the negative sample."""
        return self.classes.indices if self.exclusive else (np.diff(self.classes.indptr) == 0).astype(np.int32)

    @property
    def n_columns(self) -> int:
        """Of y. Where a page may have several labels, the last column marks every seed, to compare the others with."""
        return self.n_classes + (self.task == "multi-label")

    def chosen(self, which: np.ndarray) -> Seeds:
        rows = np.arange(len(self.pages))[which]
        return replace(self, pages=self.pages[rows], classes=take_rows(self.classes, rows), roots=self.roots[rows])

    def memberships(self) -> csr_array:
        """Ones, in shape (seeds, classes)."""
        return self.classes.to_scipy(self.n_classes)

    def entries(self, weights: np.ndarray | None = None) -> Entries:
        """Their rows of y, with a mean of 1. Given `weights`, each class is scaled to have the same Σ weights · y."""
        pages, columns = self.pages[self.classes.entry_rows()], self.classes.indices
        y = np.ones(len(pages)) if weights is None else 1 / np.bincount(columns, weights)[columns]
        entries = Entries(pages, columns, y / y.mean())
        if self.task != "multi-label":
            return entries
        every = Entries(self.pages, np.full(len(self.pages), self.n_classes), np.ones(len(self.pages)))
        return Entries.joined([entries, every])

    def turns(self, seed: int) -> np.ndarray:
        """Each one's place in a random order of its class."""
        labels = self.labels
        order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
        turns = np.empty_like(order)
        turns[order] = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
        return turns


def seeds_of(corpus: Corpus, table: pa.Table, where: str, settings: Settings) -> tuple[pa.Array, Seeds]:
    """The classes' names in order, and the seeds."""
    names, ids = pc.unique(table["label"]).sort(), table["id"].to_numpy()
    task: Task = "multi-label" if settings.classify.multi_label else "multi-class"
    pages = np.unique(ids)
    if len(names) == 1:
        task, pages = "positive-only", np.union1d(pages, _negative_sample(corpus.n_pages, pages, settings.seed))
    classes = distinct_pairs(np.searchsorted(pages, ids), pc.index_in(table["label"], names).to_numpy(), len(pages))
    if task == "multi-class" and len(torn := np.flatnonzero(np.diff(classes.indptr) > 1)):
        named = [
            f"{corpus.names()[pages[row]].as_py()!r} has both labels "
            + " and ".join(map(repr, names.take(classes.row(row)[:2]).to_pylist()))
            for row in torn[:_MOST_NAMED]
        ]
        more = f", and {len(torn) - len(named):,} more pages have several" if len(torn) > len(named) else ""
        raise DdmlError(
            f"{where}: the page {', '.join(named)}{more}. "
            "Keep one for each page, or add --multi-label if a page may have several."
        )
    by_block = enumerate(np.split(pages, np.searchsorted(pages, corpus.bounds[1:-1])))
    degrees = np.concatenate(
        [corpus.degrees(block)[ids - corpus.ids(block).start] for block, ids in by_block if len(ids)]
    )
    return names, Seeds(task, len(names), pages, classes, np.sqrt(np.where(degrees > 0, degrees, degrees.max() or 1)))


def _negative_sample(n_pages: int, positives: np.ndarray, seed: int) -> np.ndarray:
    size = min(n_pages, max(_FEWEST_NEGATIVES, _NEGATIVES_A_SEED * len(positives)))
    return np.setdiff1d(np.random.default_rng(seed).choice(n_pages, size, replace=False), positives).astype(np.int32)
