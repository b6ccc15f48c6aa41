"""The one linear system behind diffusion and PageRank, and a slice of its rows.

Both are u = α D⁻¹W u + (1 − α) v, so a sweep reads no weights on an unweighted graph:

    diffusion   W = max(A, Aᵀ)   D = degrees       v = D^-½ y   f = D^½ u
    PageRank    W = Aᵀ           D = out-degrees   v = D⁻¹ y    f = D u

A page of degree 0 is nobody's neighbour, and takes 1 in D.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion.loops import add_scaled, gather, gather_tiles, inner_products
from ddml_spark.kernels.diffusion.tiles import Tiles
from ddml_spark.kernels.rows import frozen

Method = Literal["diffusion", "pagerank"]
Solver = Literal["conjugate-gradients", "paper"]


@dataclass(frozen=True)
class Equation:
    """A solve ends when ‖residual‖ ≤ tolerance (1 − α) ‖y‖ in each column, so that ‖error‖ ≤ tolerance ‖y‖.

    The norm is Euclidean for diffusion, and the sum of magnitudes for PageRank.
    """

    alpha: float = 0.9
    method: Method = "diffusion"
    solver: Solver = "conjugate-gradients"
    tolerance: float = 1e-6
    max_sweeps: int = 10_000

    def __post_init__(self) -> None:
        check_alpha(self.alpha)
        if self.solver not in get_args(Solver):
            raise DdmlError(f"There is no solver {self.solver!r}. Choose {' or '.join(get_args(Solver))}.")

    @property
    def directed(self) -> bool:
        return self.method == "pagerank"

    @property
    def by_krylov(self) -> bool:
        """Conjugate gradients need a symmetric matrix."""
        return self.solver == "conjugate-gradients" and not self.directed

    def relative_residuals(self, residual_sizes: np.ndarray, source_sizes: np.ndarray) -> np.ndarray:
        """From sums of `Rows.size`. A column without sources is solved by zeros."""
        ratios = np.divide(residual_sizes, source_sizes, out=np.zeros_like(source_sizes), where=source_sizes != 0)
        return (ratios if self.directed else np.sqrt(ratios)) / (1 - self.alpha)


def check_alpha(alpha: float) -> float:
    if not 0 < alpha < 1:
        raise DdmlError(f"alpha must lie strictly between 0 and 1, but is {alpha}.")
    return alpha


def exponents_of(largest: np.ndarray) -> np.ndarray:
    """For each weight, the e for which weight / 2ᵉ lies in [1, 2).

    The system is linear, and dividing y by a power of two is exact. It keeps ‖y‖² from overflowing or vanishing.

    >>> exponents_of(np.array([1.0, 3.0, 1e-200])).tolist()
    [0, 1, -665]
    """
    return np.frexp(largest)[1] - 1


def without_noise(scores: np.ndarray) -> np.ndarray:
    """Scores to 32 bits of mantissa, so that ties stay ties in whatever order their sums were taken."""
    mantissas, exponents = np.frexp(scores)
    return np.ldexp(np.rint(mantissas * 2.0**32), exponents - 32)


class Window(NamedTuple):
    """The rows of a vector from page `first` on. Blocks of compressed rows need all pages in one window."""

    values: np.ndarray
    first: int = 0


@dataclass(frozen=True)
class Rows:
    """The rows of W from page `first` on, as consecutive blocks, and those pages' degrees.

    `loops` is the diagonal of W in these rows, if it has one that the blocks leave out.
    """

    first: int
    blocks: Sequence[Csr | Tiles]
    degrees: np.ndarray
    equation: Equation
    loops: np.ndarray | None = None

    @property
    def pages(self) -> slice:
        return slice(self.first, self.first + len(self.degrees))

    @cached_property
    def diagonal(self) -> np.ndarray:
        return np.where(self.degrees > 0, self.degrees, 1.0)

    @cached_property
    def score_scale(self) -> np.ndarray:
        """The column that turns u into f."""
        return (self.diagonal if self.equation.directed else np.sqrt(self.diagonal))[:, None]

    @cached_property
    def _damping(self) -> np.ndarray:
        return self.equation.alpha / self.diagonal

    @cached_property
    def _looped(self) -> np.ndarray:
        return np.flatnonzero(() if self.loops is None else self.loops)

    def dot(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """xᵀDy for each column: the inner product in which D⁻¹W is symmetric."""
        return inner_products(self.diagonal, frozen(x), frozen(y))

    def size(self, u: np.ndarray) -> np.ndarray:
        """These rows' share of ‖f‖² for diffusion, or of ‖f‖₁ for PageRank."""
        return self.diagonal @ np.abs(u) if self.equation.directed else self.dot(u, u)

    def sink_mass(self, u: np.ndarray) -> np.ndarray:
        return (self.degrees == 0) @ u

    def spread(self, u: Iterable[Window], out: np.ndarray, factors: np.ndarray | None = None) -> None:
        """out += α D⁻¹W u, times a factor for each column. The windows cover these rows and their neighbours."""
        by_column = (1.0,) * out.shape[1] if factors is None else tuple(factors.tolist())
        # A row lies in many tiles, so its sum is scaled once, at the end.
        sums = np.zeros_like(out) if isinstance(self.blocks[0], Tiles) else None
        for window in u:
            values, row = frozen(window.values).ravel(), 0
            for block in self.blocks:
                here = slice(row, row + block.n_rows)
                weights = frozen(block.weights, np.float64)
                if isinstance(block, Tiles):
                    assert sums is not None
                    strips = map(frozen, block.within(window.first, window.first + len(window.values)))
                    gather_tiles((*strips, frozen(block.entries), weights), values, by_column, sums[here])
                else:
                    scales = self._damping[here], by_column
                    gather((frozen(block.indptr), frozen(block.indices), weights), values, scales, out[here])
                row = here.stop
            if self.loops is not None:
                shift = self.first - window.first
                looped = self._looped[slice(*np.searchsorted(self._looped, [-shift, len(window.values) - shift]))]
                staying = self._damping[looped] * self.loops[looped]
                out[looped] += np.outer(staying, by_column) * window.values[looped + shift]
        if sums is not None:
            add_scaled(sums, (self._damping, by_column), out)
