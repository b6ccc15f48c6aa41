"""From a user's rows to sets of weighted pages."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import Csr, from_pairs
from ddml_spark.kernels.diffusion.equation import exponents_of
from ddml_spark.kernels.diffusion.push import one_each
from ddml_spark.kernels.distinct import distinct_pairs
from ddml_spark.kernels.rows import take_rows
from ddml_spark.kernels.strings import as_strings, contiguous
from ddml_spark.stages.diffusion.problem import Entries, Sources
from ddml_spark.store.corpus import Corpus


class Queries(NamedTuple):
    """y for the query `names[q]` is row q of `seeds`, times 2 to the power of `exponents[q]`."""

    names: pa.Array
    seeds: Csr
    exponents: np.ndarray

    def sources(self, file: Location, chosen: np.ndarray | None = None) -> Sources:
        """A column for each query, or for each chosen one."""
        seeds = self.seeds if chosen is None else take_rows(self.seeds, chosen)
        return Sources([Entries(seeds.indices, seeds.entry_rows(), seeds.entry_weights()).save(file)], seeds.n_rows)


def overall(corpus: Corpus) -> Queries:
    """The overall ranking has a null query, and no seeds."""
    return Queries(pa.nulls(1, corpus.names().type), one_each(np.empty(0, np.int32)), np.zeros(1, np.int32))


def group_queries(corpus: Corpus, table: pa.Table, where: str, normalised: bool) -> Queries:
    """Rows with one `query` form a set, and a row without one is a query named after its page."""
    ids = table["id"].to_numpy()
    names = corpus.names().take(ids)
    if "query" in table.column_names and table["query"].null_count < len(table):
        given = table["query"]
        names = pc.coalesce(as_strings(given), as_strings(names)) if given.null_count else given
    groups = contiguous(names).dictionary_encode()
    weights = table["weight"].to_numpy().astype(np.float64) if "weight" in table.column_names else None
    kept = np.ones(len(ids), np.bool_) if weights is None else weights > 0
    rows, n_queries = groups.indices.to_numpy()[kept], len(groups.dictionary)
    if len(empty := np.setdiff1d(np.arange(n_queries), rows)):
        raise DdmlError(f"{where}: the query {groups.dictionary[empty[0]].as_py()!r} needs a weight above 0.")
    largest = np.ones(n_queries) if weights is None else np.zeros(n_queries)
    if weights is not None:
        np.maximum.at(largest, rows, weights[kept])
    exponents = exponents_of(largest)
    if weights is None:
        seeds = distinct_pairs(rows, ids, n_queries)
    else:
        seeds = from_pairs(rows, ids[kept], np.ldexp(weights[kept], -exponents[rows]), n_queries)
    weights = seeds.entry_weights()
    if normalised:
        weights = weights / np.add.reduceat(weights, seeds.indptr[:-1])[seeds.entry_rows()]
        exponents[:] = 0
    return Queries(groups.dictionary, seeds._replace(weights=weights), exponents)
