"""The categories that two pages share, and those that the source's links lead into."""

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.csr import from_pairs
from ddml_spark.kernels.rows import take_rows
from ddml_spark.kernels.similarity import dot_rows, shared_columns
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import Signal
from ddml_spark.linking.wording import joined

_MOST_NEIGHBOURS = 256


def _zeros(pairs: PairBatch) -> np.ndarray:
    return np.zeros(len(pairs.index.arrays("categories")["names"]), np.float32)


def _shared(pairs: PairBatch) -> list[np.ndarray]:
    """A membership weighs 1 / log(1 + the category's size), as a common neighbour does in Adamic-Adar."""
    sources, members, zeros = pairs.sources, pairs.index.rows("categories"), _zeros(pairs)
    own = sources.categories._replace(weights=np.ones(len(sources.categories.indices), np.float32))
    neighbours = take_rows(sources.neighbours, np.arange(len(sources)), _MOST_NEIGHBOURS)
    theirs = take_rows(members, neighbours.indices)
    rows = neighbours.entry_rows()[theirs.entry_rows()]
    around = from_pairs(rows, theirs.indices, 1 / neighbours.lengths(rows), len(sources))
    return [dot_rows(left, members, pairs.rows, pairs.dst, zeros) for left in (own, around)]


def _counts(pairs: PairBatch) -> list[np.ndarray]:
    return [pairs.sources.categories.lengths(pairs.rows), pairs.index.rows("categories").lengths(pairs.dst)]


def _shared_category(pairs: PairBatch) -> pa.Array:
    members, names = pairs.index.rows("categories"), pairs.index.arrays("categories")["names"]
    smallest = shared_columns(pairs.sources.categories, members, pairs.rows, pairs.dst, _zeros(pairs))[:, 0]
    return joined("shares category: ", names.take(pa.array(smallest, mask=smallest < 0)))


CATEGORIES = Signal(
    "categories",
    ("shared_categories", "neighbours_categories"),
    _shared,
    needs=["categories", "links"],
    explain=_shared_category,
    prior={"shared_categories": 1.0},
)
CATEGORY_COUNTS = Signal("category_counts", ("src_categories", "dst_categories"), _counts, ["categories", "links"])
