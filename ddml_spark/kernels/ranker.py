"""Calibrated log-odds of a link from a row of signals, by gradient-boosted trees.

LightGBM fits the trees. They are kept as plain arrays and run by a compiled loop, so a stored model needs neither
pickle nor LightGBM.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ddml_spark.kernels.trees import sum_leaves

DEPTH = 6
_LEAVES = 1 << DEPTH
_HELD_OUT_GROUPS = 7  # one group in this many decides when to stop
_FEWEST_TO_LEARN = 20  # rows of each class
_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.1,
    "max_depth": DEPTH,
    "num_leaves": 40,
    "max_bin": 63,
    "lambda_l2": 10.0,
    "max_delta_step": 4.0,
    "min_sum_hessian_in_leaf": 1.0,
    "feature_fraction": 0.5,
    "extra_trees": True,  # random thresholds, which carry over better to unseen pages
    "early_stopping_round": 15,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


class Ranker(NamedTuple):
    """Complete binary trees, a row of each array for a tree. The log-odds are the sum of the leaves reached.

    The root is node 1. A row goes from node k to 2k + 1 if `row[columns[k]] > thresholds[k]`, and otherwise to 2k.
    """

    columns: np.ndarray  # uint32 (trees, 2^DEPTH)
    thresholds: np.ndarray  # float32 (trees, 2^DEPTH)
    leaves: np.ndarray  # float32 (trees, 2^DEPTH)

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        """float32 (n,) for finite rows (n, signals)."""
        if self.columns.max(initial=0) >= rows.shape[1]:
            raise ValueError(f"The ranker reads column {self.columns.max()}, but rows have {rows.shape[1]} columns.")
        return sum_leaves(rows, *self)

    def trees(self, chosen: slice) -> "Ranker":
        """Some of the trees. The first few already rank well enough to discard most candidates."""
        return Ranker(*(part[chosen] for part in self))


def fit_ranker(
    rows: np.ndarray,
    labels: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    offsets: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    seed: int = 0,
    trees: int = 200,
) -> Ranker:
    """Minimise the weighted logistic loss of `offsets + ranker.log_odds(rows)`, with at most `trees` trees.

    Rows of one group, such as one source page, are held out together. With too few rows to learn from, the result is
    the best constant.
    """
    labels = labels.astype(np.bool_)
    weights = np.ones(len(labels)) if weights is None else weights
    offsets = np.zeros(len(labels)) if offsets is None else offsets
    # Trees grow only where a split pays, so they cannot make up a shift that all rows share.
    base = _intercept(labels, weights, offsets)
    start = offsets + base
    _, group = np.unique(np.arange(len(labels)) if groups is None else groups, return_inverse=True)
    held_out = np.random.default_rng(seed).permutation(group.max(initial=0) + 1)[group] % _HELD_OUT_GROUPS == 0
    roots: list[dict[str, Any]] = [{"leaf_value": 0.0}]
    if np.bincount(labels[~held_out], minlength=2).min() >= _FEWEST_TO_LEARN:
        import lightgbm

        parameters = _PARAMETERS | {"seed": seed}
        training, validation = (
            lightgbm.Dataset(rows[part], labels[part], weight=weights[part], init_score=start[part], params=parameters)
            for part in (~held_out, held_out)
        )
        booster = lightgbm.train(parameters, training, trees, valid_sets=[validation])
        roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]] or roots
    ranker = from_trees(roots)
    ranker.leaves[0] += base
    return ranker


def _intercept(labels: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> float:
    """The likeliest shift of the offsets, held finite by one made-up row of each class with no offset."""
    from scipy.optimize import brentq

    return float(brentq(lambda shift: weights @ (labels - expit(offsets + shift)) + 1 - 2 * expit(shift), -50, 50))


def from_trees(roots: list[dict[str, Any]]) -> Ranker:
    """Lay out trees in the form of LightGBM's `dump_model`. Below a shallow leaf, every path ends in its value."""
    shape = (len(roots), _LEAVES)
    ranker = Ranker(np.zeros(shape, np.uint32), np.zeros(shape, np.float32), np.zeros(shape, np.float32))

    def place(tree: int, node: dict[str, Any], at: int) -> None:
        if "leaf_value" in node:
            below = DEPTH + 1 - at.bit_length()
            ranker.leaves[tree, (at << below) - _LEAVES : (at + 1 << below) - _LEAVES] = node["leaf_value"]
            return
        # Rounding a threshold up would send the float32 just above it the wrong way.
        threshold = np.float32(node["threshold"])
        ranker.thresholds[tree, at] = (
            threshold if float(threshold) <= node["threshold"] else np.nextafter(threshold, np.float32(-np.inf))
        )
        ranker.columns[tree, at] = node["split_feature"]
        place(tree, node["left_child"], 2 * at)
        place(tree, node["right_child"], 2 * at + 1)

    for tree, root in enumerate(roots):
        place(tree, root, 1)
    return ranker
