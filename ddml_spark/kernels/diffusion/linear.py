"""Linear classifiers on sparse rows: ridge regression on each class, or centroids where the classes are many."""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import heaviest

# These three were chosen on the validation splits of Cora, Citeseer and PubMed.
_PENALTY, _STEPS, _SHARPNESS = 0.005, 8, 1.5
MANY_CLASSES = 128
"""Beyond this, each class has few seeds, and their centroid does as well as a regression at a fraction of the cost."""
_MOST_DENSE_WEIGHTS, _MOST_CLASSES_A_FEATURE = 16_000_000, 128
_LOGITS_AT_ONCE = 4_000_000
# Few pages are torn between more classes than this, and it keeps y sparse.
_CLASSES_KEPT = 8
ODDS_AGAINST = 10  # a label on an average page, where labels are not exclusive


def unit_rows(rows: Csr, n_columns: int) -> csr_array:
    """Each row divided by its Euclidean length, in float32."""
    values, numbers = rows.entry_weights().astype(np.float32), rows.entry_rows()
    values /= np.sqrt(np.bincount(numbers, values * values, rows.n_rows)).astype(np.float32)[numbers]
    return rows._replace(weights=values).to_scipy(n_columns)


def one_hot(labels: np.ndarray, n_classes: int) -> csr_array:
    return Csr(np.arange(len(labels) + 1), labels.astype(np.int32), np.empty(0, np.float32)).to_scipy(n_classes)


class LinearModel(NamedTuple):
    """Logits are `pages @ weights + bias`. `weights` has shape (features, classes), and is dense or sparse."""

    weights: Any
    bias: np.ndarray

    def arrays(self) -> dict[str, np.ndarray]:
        dense = isinstance(self.weights, np.ndarray)
        return self._asdict() if dense else {"bias": self.bias, **Csr.from_scipy(self.weights)._asdict()}

    @classmethod
    def from_arrays(cls, bias: np.ndarray, **weights: np.ndarray) -> LinearModel:
        return cls(Csr(**weights).to_scipy(len(bias)) if "indptr" in weights else weights["weights"], bias)

    def logits(self, pages: csr_array) -> np.ndarray:
        products = (_fastest(pages) if isinstance(self.weights, np.ndarray) else pages) @ self.weights
        return (products if isinstance(products, np.ndarray) else products.toarray()) + self.bias

    def standardised(self, pages: csr_array) -> LinearModel:
        """Scaled so that these pages' logits have unit variance, which puts all fits on one footing."""
        filled = _filled(pages)
        spread = self.logits(pages[filled]).std() if len(filled) else 0
        return LinearModel(self.weights / spread, self.bias / spread) if spread > 1e-6 else self

    def mixed(self, other: LinearModel, share: float) -> LinearModel:
        return LinearModel(*(mine + share * (theirs - mine) for mine, theirs in zip(self, other, strict=True)))

    def likely_classes(self, pages: csr_array, exclusive: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(row, class, probability) of the likeliest classes of each page that has any features."""
        filled, found = _filled(pages), []
        for rows in np.array_split(filled, len(filled) * len(self.bias) // _LOGITS_AT_ONCE + 1):
            best = heaviest(self._candidates(pages[rows]), _CLASSES_KEPT)
            numbers, logits = best.entry_rows(), best.weights.astype(np.float64)
            odds = np.exp(_SHARPNESS * (logits - logits[best.indptr[numbers]] if exclusive else logits.clip(max=30)))
            totals = np.bincount(numbers, odds)[numbers] if exclusive else odds + ODDS_AGAINST
            found.append((rows[numbers], best.indices, odds / totals))
        rows, classes, probabilities = map(np.concatenate, zip(*found, strict=True))
        return rows, classes, probabilities

    def _candidates(self, pages: csr_array) -> Csr:
        """The logits. Centroids have no bias, and only those that share a feature with the page are candidates."""
        if not isinstance(self.weights, np.ndarray):
            products = pages @ self.weights
            return Csr(products.indptr.astype(np.int64), products.indices, products.data)
        n_pages, n_classes = pages.shape[0], len(self.bias)
        classes = np.tile(np.arange(n_classes, dtype=np.int32), n_pages)
        return Csr(np.arange(n_pages + 1) * n_classes, classes, self.logits(pages).ravel())


def is_dense(n_features: int, n_classes: int) -> bool:
    """Whether `fit_linear` fits a regression."""
    return n_classes <= MANY_CLASSES and n_features * n_classes <= _MOST_DENSE_WEIGHTS


def fit_linear(pages: csr_array, targets: csr_array, weights: np.ndarray, penalty: float, steps: int) -> LinearModel:
    """Minimise Σᵢ wᵢ ‖(xᵢ − x̄) B − (yᵢ − ȳ)‖² + λ‖B‖², for x of shape (n, features) and y of shape (n, classes).

    The bias leaves out ȳ. A fixed few steps of conjugate gradients are taken, since stopping early regularises too.

    >>> pages = one_hot(np.array([0, 0, 1, 1]), 2)
    >>> fit_linear(pages, pages, np.ones(4), penalty=2, steps=2).logits(pages[[0]]).round(2).tolist()
    [[0.25, -0.25]]
    """
    weights = weights.astype(np.float32)
    weighted = targets.multiply(weights[:, None]).astype(np.float32)
    if not is_dense(pages.shape[1], targets.shape[1]):
        return _centroids(pages, weighted)
    pages, total = _fastest(pages), max(weights.sum(), np.float32(1))
    mean, weighted = weights @ pages / total, weighted.toarray()
    residual = pages.T @ (weighted - np.outer(weights, weighted.sum(axis=0) / total))
    solution, direction, size = np.zeros_like(residual), residual.copy(), _dots(residual, residual)
    for _ in range(steps):
        product = pages.T @ ((pages @ direction - mean @ direction) * weights[:, None])
        product += np.float32(penalty) * direction
        step = _ratio(size, _dots(direction, product))
        solution += step * direction
        residual -= step * product
        size, last_size = _dots(residual, residual), size
        direction = residual + _ratio(size, last_size) * direction
    return LinearModel(solution, -mean @ solution)


def _centroids(pages: csr_array, targets: csr_array) -> LinearModel:
    """Each class's sum at unit length. The more classes have a sparse feature, the less it counts."""
    sums, n_classes = (targets.T @ pages).tocsr(), targets.shape[1]
    if not isinstance(_fastest(pages), np.ndarray):
        holders = np.bincount(sums.indices)[sums.indices]
        sums.data *= np.log((n_classes + 1) / holders) * (holders <= _MOST_CLASSES_A_FEATURE)
    sums.eliminate_zeros()
    centroids = unit_rows(Csr.from_scipy(sums), pages.shape[1]).T.tocsr()
    return LinearModel(_fastest(centroids), np.zeros(n_classes, np.float32))


def fit_balanced(pages: csr_array, targets: csr_array, weights: np.ndarray) -> LinearModel:
    """`fit_linear` on the pages that have features, with their `weights` scaled to sum to 1 in each class.

    A page of several classes counts with the smallest, and the pages of none are a class of their own.
    """
    filled = _filled(pages)
    pages, targets, weights = pages[filled], targets[filled], weights[filled]
    classless = np.diff(targets.indptr) == 0
    totals = np.full(len(filled), weights[classless].sum())
    totals[~classless] = np.minimum.reduceat((weights @ targets)[targets.indices], targets.indptr[:-1][~classless])
    return fit_linear(pages, targets, weights / totals, _PENALTY, _STEPS)


def beats_chance(pages: csr_array, labels: np.ndarray, n_classes: int) -> bool:
    """Whether models of each half of the pages label the other half better than guessing, by 3 standard errors."""
    if not len(filled := _filled(pages)):
        return False
    pages, labels = pages[filled], labels[filled]
    order = np.argsort(labels, kind="stable")
    halves, guesses, truth = (order[::2], order[1::2]), [], []
    for train, test in (halves, halves[::-1]):
        model = fit_balanced(pages[train], one_hot(labels[train], n_classes), np.ones(len(train)))
        tried = test[:: len(test) * n_classes // _LOGITS_AT_ONCE + 1]
        guesses.append(model.logits(pages[tried]).argmax(axis=1))
        truth.append(labels[tried])
    guessed, labels = np.concatenate(guesses), np.concatenate(truth)
    lucky = np.bincount(labels, minlength=n_classes) @ np.bincount(guessed, minlength=n_classes) / len(labels)
    return bool(np.count_nonzero(guessed == labels) > lucky + 3 * np.sqrt(lucky * (1 - lucky / len(labels))))


def _fastest(rows: csr_array) -> Any:
    """Vectors have few zeros, and dense products are many times as fast."""
    return rows.toarray() if 4 * rows.nnz > np.prod(rows.shape) else rows


def _filled(pages: csr_array) -> np.ndarray:
    return np.flatnonzero(np.diff(pages.indptr))


def _dots(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.einsum("fc,fc->c", x, y)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 1e-20)
