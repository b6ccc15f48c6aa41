"""A block's links, from rows that may repeat, come in any order, or lead back to their own page."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.csr import Csr, from_pairs, pair_keys
from ddml_spark.kernels.distinct import distinct_pairs


class Graph(NamedTuple):
    """The block's rows of A and of Aᵀ, neither of which has a diagonal."""

    links: Csr | None
    incoming: Csr
    loop_rows: np.ndarray
    loop_weights: np.ndarray
    weighted: bool

    @classmethod
    def of(cls, ids: range, outgoing: pa.Table | None, incoming: pa.Table, weighted: bool) -> Graph:
        links = None if outgoing is None else _distinct(ids, outgoing, "src", "dst", weighted)
        backlinks = _distinct(ids, incoming, "dst", "src", weighted)
        rows = backlinks.entry_rows()
        loops = np.flatnonzero(backlinks.indices == rows + ids.start)
        loop_rows, loop_weights = rows[loops], backlinks.weights[loops] if weighted else np.ones(len(loops))
        if len(loops):
            links, backlinks = links and _without_diagonal(links, ids), _without_diagonal(backlinks, ids)
        return cls(links, backlinks, loop_rows, loop_weights, weighted)

    def undirected(self) -> tuple[Csr, np.ndarray]:
        """The block's rows of W = max(A, Aᵀ), and their sums."""
        links, backlinks = self.links, self.incoming
        assert links is not None
        if self.weighted:
            undirected = Csr.from_scipy(links.to_scipy(2**31 - 1).maximum(backlinks.to_scipy(2**31 - 1)))
            degrees = np.bincount(undirected.entry_rows(), undirected.weights, links.n_rows)
        else:
            rows = np.concatenate([links.entry_rows(), backlinks.entry_rows()])
            undirected = distinct_pairs(rows, np.concatenate([links.indices, backlinks.indices]), links.n_rows)
            degrees = np.diff(undirected.indptr)
        return undirected, degrees.astype(np.float64)


def summed(rows: np.ndarray, columns: np.ndarray, weights: np.ndarray, n_rows: int) -> Csr:
    """As `from_pairs`, but repeats add up from the smallest, since a sum of floats depends on its order."""
    keys = pair_keys(rows, columns)
    order = np.argsort(keys)
    keys = keys[order]
    # Two terms have one sum in either order.
    third = np.flatnonzero(keys[2:] == keys[:-2])
    many = np.zeros(len(keys), np.bool_)
    many[third] = many[third + 1] = many[third + 2] = True
    order[many] = order[many][np.lexsort((weights[order[many]], keys[many]))]
    return from_pairs(rows[order], columns[order], weights[order], n_rows)


def _distinct(ids: range, links: pa.Table, here: str, there: str, weighted: bool) -> Csr:
    rows, columns = links[here].to_numpy() - ids.start, links[there].to_numpy()
    if not weighted:
        return distinct_pairs(rows, columns, len(ids))
    # Beside a weighted source, the links of an unweighted one count once each.
    weights = links["weight"].to_numpy() if "weight" in links.column_names else np.full(len(links), np.nan)
    given = ~np.isnan(weights)
    plain = distinct_pairs(rows[~given], columns[~given], len(ids))
    return summed(
        np.concatenate([rows[given], plain.entry_rows()]),
        np.concatenate([columns[given], plain.indices]),
        np.concatenate([weights[given], plain.entry_weights()]),
        len(ids),
    )


def _without_diagonal(links: Csr, ids: range) -> Csr:
    loops = np.flatnonzero(links.indices == links.entry_rows() + ids.start)
    weights = np.delete(links.weights, loops) if len(links.weights) else links.weights
    return Csr(links.indptr - np.searchsorted(loops, links.indptr), np.delete(links.indices, loops), weights)
