"""Logistic regression on a few columns, by Newton's method."""

import numpy as np

_MOST_STEPS, _SETTLED = 50, 1e-4


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """1 / (1 + e⁻ˣ) in float64, without the quarter second that importing SciPy's takes."""
    return np.exp(-np.logaddexp(0, -np.asarray(log_odds, np.float64)))


def thinning(scores: np.ndarray, count: float) -> np.ndarray:
    """The chances min(1, c·√eˢ) that add up to about `count`, for keeping examples of no link by their log-odds s.

    Adding −log of its chance to each kept example's log-odds, links' too, makes up for the sampling.

    >>> thinning(np.log([1.0, 4, 100]), 1.6).round(1).tolist()
    [0.2, 0.4, 1.0]
    """
    roots = np.exp(np.clip(scores - scores.max(initial=-np.inf), -60, 0) / 2, dtype=np.float64)
    scale = 0.0
    for _ in range(6):
        is_short = scale * roots < 1
        scale = max(scale, (count - np.count_nonzero(~is_short)) / (roots[is_short].sum() + 1e-30))
    return np.minimum(scale * roots, 1)


def fit_logistic(
    design: np.ndarray,
    targets: np.ndarray,
    prior: np.ndarray,
    penalty: float | np.ndarray,
    *,
    weights: np.ndarray | float = 1.0,
    offsets: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The w (d,) that minimises Σ weight · (log(1 + eᶻ) − target · z) + ½ Σ penalty · (w − prior)², z = offset + x·w.

    `design` has the rows x, of shape (n, d), and `targets` (n,) lie between 0 and 1.

    >>> odds = fit_logistic(np.ones((4, 1)), np.array([1, 1, 1, 0]), np.zeros(1), 1e-9)
    >>> sigmoid(odds).round(3).tolist()
    [0.75]
    """
    design, found = design.astype(np.float64), prior.astype(np.float64)

    def loss(at: np.ndarray) -> float:
        logits = design @ at + offsets
        return float(
            (weights * (np.logaddexp(0, logits) - targets * logits)).sum() + (penalty * (at - prior) ** 2).sum() / 2
        )

    lowest = loss(found)
    for _ in range(_MOST_STEPS):
        chances = sigmoid(design @ found + offsets)
        curvature = (design.T * (weights * chances * (1 - chances))) @ design + penalty * np.eye(len(found))
        step = np.linalg.solve(curvature, (weights * (chances - targets)) @ design + penalty * (found - prior))
        while (reached := loss(found - step)) > lowest and np.abs(step).max() > _SETTLED:
            step /= 2
        found, lowest = found - step, reached
        if np.abs(step).max() <= 10 * _SETTLED:
            break
    return found
