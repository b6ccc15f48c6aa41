"""The known labels."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import pair_keys, pairs_of
from ddml_spark.stages.diffusion.problem import Entries
from ddml_spark.store.corpus import Corpus


class Seeds(NamedTuple):
    """Sorted distinct pages, each one's class as a number, and the square root of its degree."""

    pages: np.ndarray
    labels: np.ndarray
    roots: np.ndarray

    def chosen(self, which: np.ndarray) -> "Seeds":
        return Seeds(*(values[which] for values in self))

    def entries(self, say: np.ndarray | None) -> Entries:
        """Their rows of y, with a mean of 1. Given each seed's say, the classes are scaled to have the same in all."""
        weights = np.ones(len(self.pages)) if say is None else 1 / np.bincount(self.labels, say)[self.labels]
        return Entries(self.pages, self.labels, weights / weights.mean())

    def turns(self, seed: int) -> np.ndarray:
        """Each one's place in a random order of its class."""
        order = np.lexsort((np.random.default_rng(seed).random(len(self.pages)), self.labels))
        turns = np.empty_like(order)
        turns[order] = np.arange(len(order)) - np.searchsorted(self.labels[order], self.labels[order])
        return turns


def seeds_of(corpus: Corpus, table: pa.Table, where: str) -> tuple[pa.Array, Seeds]:
    """The classes' names in order, and the seeds."""
    classes = pc.unique(table["label"]).sort()
    if len(classes) < 2:
        raise DdmlError(
            f"{where}: every seed has the label {classes[0].as_py()!r}, so every page would get it. Add seeds of "
            "another class, or find the pages nearest to these with `ddml rank --queries`."
        )
    pairs = pair_keys(table["id"].to_numpy(), pc.index_in(table["label"], classes).to_numpy())
    pages, labels = pairs_of(np.unique(pairs))
    by_block = enumerate(np.split(pages, np.searchsorted(pages, corpus.bounds[1:-1])))
    degrees = np.concatenate(
        [corpus.degrees(block)[ids - corpus.ids(block).start] for block, ids in by_block if len(ids)]
    )
    seeds = Seeds(pages, labels, np.sqrt(np.where(degrees > 0, degrees, degrees.max() or 1)))
    if len(twice := np.flatnonzero(np.diff(seeds.pages) == 0)):
        first, second = classes.take(seeds.labels[twice[0] : twice[0] + 2]).to_pylist()
        name = corpus.names()[seeds.pages[twice[0]]].as_py()
        raise DdmlError(f"{where}: the page {name!r} has both labels {first!r} and {second!r}. Keep one for each page.")
    return classes, seeds
