"""Stacking (Wolpert, 1992): a Bayesian logistic regression on several classifiers' out-of-fold scores.

Features have shape (features, classes, pages), and page i's logit for class c is b_c + Σ_f w_f x_fci. All classes share
the weights, so a few seeds suffice to fit them, for any number of classes. Many seeds give each class its own.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

# The prior's standard deviations, for features of unit variance: of a weight, and of one class's departure from it.
_SHARED_SPREAD, _OWN_SPREAD = 2.0, 0.5
# A term joins the model if it makes the held-out labels e³, or twenty, times as likely.
_LEAST_GAIN = 3.0
_MOST_OWN_CLASSES = 24
_NEWTON_STEPS, _CONVERGED = 50, 1e-4


class Stack(NamedTuple):
    """`weights` of shape (features, classes or 1) for the features of `terms` in turn, and a `bias` for each class.

    `mode` has the same as they were fitted: for standardised features, and then two rows for the bias.
    A `correction` reads the logits and their sigmoids, and gives the final logits.
    """

    terms: tuple[str, ...]
    weights: np.ndarray
    bias: np.ndarray
    log_evidence: float
    mode: np.ndarray
    correction: Stack | None = None

    def logits(self, features: Mapping[str, Iterable[np.ndarray]]) -> np.ndarray:
        """float32, of shape (classes, pages)."""
        layers = [layer for term in self.terms for layer in features[term]]
        logits = np.zeros_like(layers[0]) + self.bias[:, None].astype(np.float32)
        for weights, layer in zip(self.weights.astype(np.float32), layers, strict=True):
            logits += weights[:, None] * layer
        return self.correction.logits(_bent(logits)) if self.correction else logits


class Targets(NamedTuple):
    """`y` marks each page's classes, in shape (classes, pages). With `exclusive`, a page has exactly one.

    `offsets` are added to the logits in fitting alone. The logarithms of the rates at which the classes were sampled
    undo that sampling (Prentice and Pyke, 1979). `log_priors` are the classes' sizes, as logits.
    """

    y: np.ndarray
    exclusive: bool
    offsets: np.ndarray
    log_priors: np.ndarray


def probabilities(logits: np.ndarray, exclusive: bool) -> np.ndarray:
    """The softmax over the classes, or each class's own sigmoid.

    >>> [probabilities(np.log([[4.0], [1.0]]), exclusive).round(3).T.tolist() for exclusive in (True, False)]
    [[[0.8, 0.2]], [[0.8, 0.5]]]
    """
    return np.exp(logits - _log_normaliser(logits, exclusive))


def select_terms(features: Mapping[str, np.ndarray], first: Sequence[str], targets: Targets) -> Stack:
    """Starting from the `first` terms, add the one that raises the marginal likelihood most, while any does clearly."""
    best, others = fit_stack(features, first, targets), [term for term in features if term not in first]
    while others:
        trials = [fit_stack(features, (*best.terms, term), targets, best) for term in others]
        # A term that adds nothing now will hardly add anything beside further ones.
        trials = [trial for trial in trials if trial.log_evidence > best.log_evidence + _LEAST_GAIN]
        best = max(trials, key=lambda trial: round(trial.log_evidence, 3), default=best)
        others = [trial.terms[-1] for trial in trials if trial is not best]
    if 1 < len(targets.y) <= _MOST_OWN_CLASSES:
        by_class = fit_stack(features, best.terms, targets, best, by_class=True)
        best = by_class if by_class.log_evidence > best.log_evidence + _LEAST_GAIN else best
    if targets.exclusive:
        return best
    # The many absent labels decide the weights, and a straight line through them is too sure of those present.
    bent = _bent(best.logits(features))
    straight, curved = (fit_stack(bent, terms, targets) for terms in (["logit"], ["logit", "sigmoid"]))
    return best._replace(correction=curved) if curved.log_evidence > straight.log_evidence + _LEAST_GAIN else best


def _bent(logits: np.ndarray) -> dict[str, np.ndarray]:
    return {"logit": logits[None], "sigmoid": probabilities(logits, False)[None]}


def fit_stack(
    features: Mapping[str, np.ndarray],
    terms: Sequence[str],
    targets: Targets,
    start: Stack | None = None,
    *,
    by_class: bool = False,
) -> Stack:
    """The posterior's mode under a Gaussian prior, and Laplace's approximation of the marginal likelihood.

    The search begins at `start`, a fit of the first few of the terms.

    >>> y = np.array([[1, 1, 1, 0] * 50, [0, 0, 0, 1] * 50], bool)
    >>> features = {"first class": np.float32([[[1] * 200, [0] * 200]])}
    >>> stack = fit_stack(features, list(features), Targets(y, True, np.zeros(2), np.zeros(2)))
    >>> probabilities(stack.logits(features), True)[:, 0].astype(float).round(2).tolist()
    [0.75, 0.25]
    """
    # Two further layers give the bias: a constant, and the classes' sizes, which start at their full weight.
    constants = np.stack([np.ones_like(targets.log_priors), targets.log_priors - targets.log_priors.mean()])
    x = np.concatenate([features[term] for term in terms], dtype=np.float64)
    means, spreads = x.mean(axis=(1, 2)), x.std(axis=(1, 2))
    spreads[spreads < 1e-6] = np.inf
    x = (x - means[:, None, None]) / spreads[:, None, None]
    x = np.concatenate([x, np.broadcast_to(constants[:, :, None], (2, *x.shape[1:]))])
    width = len(targets.y) if by_class else 1
    covariance = _SHARED_SPREAD**2 + by_class * _OWN_SPREAD**2 * np.eye(width)
    guess = np.zeros((len(x), width))
    if start:
        guess[: len(start.mode) - 2], guess[-2:] = start.mode[:-2], start.mode[-2:]
    found, log_evidence = _newton(x, targets, guess.ravel(), np.kron(np.eye(len(x)), np.linalg.inv(covariance)))
    weights = found[:-2] / spreads[:, None]
    bias = targets.log_priors + (found[-2:] * constants).sum(axis=0) - means @ weights
    return Stack(tuple(terms), weights, bias, log_evidence, found)


def _newton(x: np.ndarray, targets: Targets, weights: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, float]:
    start, width = (targets.offsets + targets.log_priors)[:, None], len(precision) // len(x)

    def at(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = start + np.einsum("fc,fci->ci", weights.reshape(len(x), width), x)
        normaliser = _log_normaliser(logits, targets.exclusive)
        loss = normaliser.sum() - logits[targets.y].sum() + weights @ precision @ weights / 2
        return float(loss), np.exp(logits - normaliser)

    loss, p = at(weights)
    for _ in range(_NEWTON_STEPS):
        gradient, hessian = _derivatives(x, p, targets, width > 1)
        gradient, hessian = gradient + precision @ weights, hessian + precision
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < _CONVERGED:
            break
        while (trial := at(weights - step))[0] > loss and gradient @ step > _CONVERGED:
            step /= 4
        weights, (loss, p) = weights - step, trial
    occam = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(hessian)[1]
    return weights.reshape(len(x), width), float(occam / 2 - loss)


def _derivatives(x: np.ndarray, p: np.ndarray, targets: Targets, by_class: bool) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and Hessian of the negative log-likelihood, in the order of feature and then class."""
    n_features, n_classes, n_pages = x.shape
    gradient, weighted = np.einsum("fci,ci->fc", x, p - targets.y), x * (p if targets.exclusive else p * (1 - p))
    if by_class:
        blocks = weighted.transpose(1, 0, 2) @ x.transpose(1, 2, 0)
        hessian = np.einsum("cfg,cd->fcgd", blocks, np.eye(n_classes)).reshape(gradient.size, -1)
        gradient, means = gradient.ravel(), weighted.reshape(-1, n_pages)
    else:
        hessian = weighted.reshape(n_features, -1) @ x.reshape(n_features, -1).T
        gradient, means = gradient.sum(axis=1), weighted.sum(axis=1)
    return gradient, hessian - means @ means.T if targets.exclusive else hessian


def _log_normaliser(logits: np.ndarray, exclusive: bool) -> np.ndarray:
    if not exclusive:
        return np.logaddexp(0, logits)
    largest = logits.max(axis=0)
    return largest + np.log(np.exp(logits - largest).sum(axis=0))
