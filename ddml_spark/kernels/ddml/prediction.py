"""Exact prediction: the graph with the highest F, for any number of separate graphs at once."""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import isotonic_regression  # slow to import, and a concave model never needs it

from ddml_spark.kernels.ddml.flow import best_subgraph
from ddml_spark.kernels.ddml.graphs import Pairs
from ddml_spark.kernels.ddml.parameters import Marginals


class Prediction(NamedTuple):
    """The best graph, and the dual prices that prove it best."""

    linked: np.ndarray  # (pairs,) bool
    out_price: np.ndarray  # (nodes,) what one more outgoing link is worth to each node, given the rest of the graph
    in_price: np.ndarray

    def gains(self, pairs: Pairs, weights: np.ndarray) -> np.ndarray:
        """Each pair's weight plus its ends' prices: at least 0 for a predicted link, at most 0 for any other pair."""
        return weights + self.out_price[pairs.src] + self.in_price[pairs.dst]


def predict(
    pairs: Pairs, weights: np.ndarray, outgoing: Marginals, incoming: Marginals, *, near: Prediction | None = None
) -> Prediction:
    """Maximise Σ_{ij∈A} weightsᵢⱼ + Σᵢ Σ_{c≤out(i)} outgoingᵢ(c) + Σⱼ Σ_{c≤in(j)} incomingⱼ(c) over A ⊆ pairs.

    The answer is exact where no marginal rises with c. A node whose marginals do rise is given the concave
    envelope of its preference instead. `near`, the answer to a similar problem, asks for a quick estimate from there.

    >>> pairs = Pairs(np.array([0, 0], np.int32), np.array([1, 2], np.int32))
    >>> one_link_each = Marginals(np.tile([0.0, -9.0], (3, 1)), np.zeros(3))
    >>> predict(pairs, np.array([1.0, 2.0]), one_link_each, one_link_each).linked
    array([False,  True])
    """
    n_nodes = len(outgoing.slope)
    head = _concave(np.concatenate([outgoing.head, incoming.head], dtype=np.float64))
    slope = np.concatenate([outgoing.slope, incoming.slope], dtype=np.float64)
    if head.shape[1] == 1 and not slope.any():  # no degree matters, so each pair is decided alone
        out_price, in_price = head.reshape(2, -1)
        return Prediction(weights + out_price[pairs.src] + in_price[pairs.dst] > 0, out_price, in_price)
    # A pair that loses even as the first link of both its ends is in no best graph.
    viable = np.flatnonzero(weights + head[:n_nodes, 0][pairs.src] + head[n_nodes:, 0][pairs.dst] > 0)
    ends = np.concatenate([pairs.src[viable], pairs.dst[viable] + n_nodes], dtype=np.int32)
    prices = head[:, 0].copy() if near is None else np.concatenate([near.out_price, near.in_price])
    linked = np.zeros(len(weights), np.bool_)
    linked[viable] = best_subgraph(ends, weights[viable].astype(np.float64), (head, slope), prices, exact=near is None)
    return Prediction(linked, prices[:n_nodes], prices[n_nodes:])


def _concave(head: np.ndarray) -> np.ndarray:
    if head.shape[1] == 1:
        return head
    for node in np.flatnonzero((np.diff(head, axis=1) > 1e-6).any(axis=1)):
        head[node] = isotonic_regression(head[node], increasing=False).x
    return np.minimum.accumulate(head, axis=1)  # removes what rounding left
