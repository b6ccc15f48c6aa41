"""Gradient-boosted trees under the logistic loss.

LightGBM fits the trees. They are kept as plain arrays and run by a compiled loop, so a stored model needs neither
pickle nor LightGBM.
"""

from typing import Any, NamedTuple

import numpy as np

from ddml_spark.kernels.importing import UNUSED, hidden

DEPTH = 6
_LEAVES = 1 << DEPTH
_PARAMETERS = {
    "objective": "binary",
    "max_depth": DEPTH,
    "max_bin": 63,
    "bin_construct_sample_cnt": 20_000,
    "lambda_l2": 10.0,
    "max_delta_step": 4.0,
    "min_sum_hessian_in_leaf": 1.0,
    "feature_fraction": 0.5,
    "extra_trees": True,  # random thresholds, which carry over better to unseen pages
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}


class Trees(NamedTuple):
    """Complete binary trees, a row of each array for a tree. Their value is the sum of the leaves reached.

    The root is node 1. A row goes from node k to 2k + 1 if `row[columns[k]] > thresholds[k]`, and otherwise to 2k.
    """

    columns: np.ndarray  # uint32 (trees, 2^DEPTH)
    thresholds: np.ndarray  # float32 (trees, 2^DEPTH)
    leaves: np.ndarray  # float32 (trees, 2^DEPTH)

    def take(self, chosen: slice | np.ndarray) -> Trees:
        return Trees(*(part[chosen] for part in self))


def fit_trees(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, offsets: np.ndarray, count: int, **parameters: Any
) -> Trees:
    """Up to `count` trees t that lower Σ weight · log(1 + exp(∓(offset + t(row)))), for `rows` (n, features).

    `parameters` are LightGBM's.
    """
    if not count:
        return from_dump([])
    with hidden(*UNUSED):
        import lightgbm

    parameters = _PARAMETERS | parameters
    examples = lightgbm.Dataset(rows, labels, weight=weights, init_score=offsets, params=parameters)
    booster = lightgbm.train(parameters, examples, count)
    return from_dump([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])


def from_dump(roots: list[dict[str, Any]]) -> Trees:
    """Lay out trees in the form of LightGBM's `dump_model`. Below a shallow leaf, every path ends in its value."""
    shape = (len(roots), _LEAVES)
    trees = Trees(np.zeros(shape, np.uint32), np.zeros(shape, np.float32), np.zeros(shape, np.float32))

    def place(tree: int, node: dict[str, Any], at: int) -> None:
        if "leaf_value" in node:
            below = DEPTH + 1 - at.bit_length()
            trees.leaves[tree, (at << below) - _LEAVES : (at + 1 << below) - _LEAVES] = node["leaf_value"]
            return
        # Rounding a threshold up would send the float32 just above it the wrong way.
        threshold = np.float32(node["threshold"])
        trees.thresholds[tree, at] = (
            threshold if float(threshold) <= node["threshold"] else np.nextafter(threshold, np.float32(-np.inf))
        )
        trees.columns[tree, at] = node["split_feature"]
        place(tree, node["left_child"], 2 * at)
        place(tree, node["right_child"], 2 * at + 1)

    for tree, root in enumerate(roots):
        place(tree, root, 1)
    return trees
