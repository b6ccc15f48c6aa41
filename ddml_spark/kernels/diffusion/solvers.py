"""The solvers, written once for every plan.

A solver sees only `Vectors`, which may be arrays in memory or files on a cluster. Each sweep is one `Step`: it reads
the first layer of the state from the neighbours, writes its own rows' next state, and returns a few sums. Nothing else
is shared, so a sweep needs one barrier.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.compiled import compiled_fast
from ddml_spark.kernels.diffusion.equation import Equation, Rows, Window
from ddml_spark.kernels.diffusion.loops import blend
from ddml_spark.kernels.rows import frozen

Layers = Sequence[np.ndarray]
NO_PROBES = np.empty(0, np.int64)
# The residual that a recurrence tracks drifts from the true one, which `Finish` measures.
_SAFETY = 0.9
_CACHED_ROWS = 256


class States(NamedTuple):
    """Some rows' layers now and a sweep ago, and room for the next ones. `after` may be `before`."""

    now: Layers
    before: Layers
    after: Layers


class Step(Protocol):
    def __call__(self, rows: Rows, neighbours: Iterable[Window], states: States) -> np.ndarray: ...


class Vectors(Protocol):
    def start(self) -> np.ndarray:
        """Apply `first_state` to all rows, and return the sum of what it returns."""

    def sweep(self, step: Step) -> np.ndarray:
        """Apply the step to all rows, and return the sum of what it returns."""


def layer_count(equation: Equation) -> int:
    return 3 if equation.by_krylov else 2


def solution_layer(equation: Equation) -> int:
    return 2 if equation.by_krylov else 0


def first_state(rows: Rows, y: np.ndarray, state: Layers) -> np.ndarray:
    """Fill zeroed layers from the sources. Returns the sources' size, and their mass on sinks."""
    v = y / rows.score_scale
    if rows.equation.by_krylov:
        np.multiply(v, 1 - rows.equation.alpha, out=state[0])
    else:
        state[0][:] = state[1][:] = v
    return np.stack([rows.size(v), rows.sink_mass(v)])


@dataclass(frozen=True)
class Finish:
    """How the sources enter the fixed point that was found, and what the solve took."""

    restart: np.ndarray
    source_sizes: np.ndarray
    sweeps: int
    krylov: Sequence[tuple[np.ndarray, np.ndarray]] = ()
    """Each sweep's coefficients, and the probes' residuals that it started from."""

    def residual(self, rows: Rows, neighbours: Iterable[Window], u: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The true residual of these rows, from one more product with W."""
        residual = y * self.restart
        residual /= rows.score_scale
        residual -= u
        rows.spread(neighbours, residual)
        return residual

    def confirm(self, equation: Equation, residual_sizes: np.ndarray) -> float:
        """The worst column's relative residual, which must be within the tolerance."""
        worst = float(equation.relative_residuals(residual_sizes, self.source_sizes).max())
        if not worst <= equation.tolerance:
            fix = "diffusion.max_sweeps" if self.sweeps >= equation.max_sweeps else "diffusion.tolerance"
            raise DdmlError(
                f"The solve did not converge: after {self.sweeps} sweeps at alpha {equation.alpha:g} its residual is "
                f"{worst:.1e}, above the tolerance of {equation.tolerance:g}. Lower alpha, or raise {fix}."
            )
        return worst


def iterate(vectors: Vectors, equation: Equation, probes: np.ndarray = NO_PROBES) -> Finish:
    """Sweep until the tolerance or the limit is reached. `probes` are sorted pages for `scores_at_alphas`."""
    if equation.by_krylov:
        return _conjugate_gradients(vectors, equation, probes)
    return _fixed_point(vectors, equation)


@dataclass(frozen=True)
class _FixedPointStep:
    """u ← α D⁻¹W u + restart · v, on the layers (u, v)."""

    restart: np.ndarray

    def __call__(self, rows: Rows, neighbours: Iterable[Window], states: States) -> np.ndarray:
        (u, v), (next_u, next_v) = states.now, states.after
        _restart(frozen(v), frozen(self.restart), next_u, next_v)
        rows.spread(neighbours, next_u)
        return _change_and_sink_mass(
            frozen(rows.degrees, np.float64), frozen(u), frozen(next_u), rows.equation.directed
        )


@compiled_fast
def _restart(v: np.ndarray, restart: np.ndarray, next_u: np.ndarray, next_v: np.ndarray) -> None:
    for first in range(0, len(v), _CACHED_ROWS):
        for column in range(v.shape[1]):
            for row in range(np.uint64(first), np.uint64(min(first + _CACHED_ROWS, len(v)))):
                next_u[row, column], next_v[row, column] = restart[column] * v[row, column], v[row, column]


@compiled_fast
def _change_and_sink_mass(degrees: np.ndarray, u: np.ndarray, next_u: np.ndarray, directed: bool) -> np.ndarray:
    """`Rows.size` of the change and `Rows.sink_mass`, of shape (2, columns), with no array in between."""
    sums = np.zeros((2, u.shape[1]))
    for first in range(0, len(u), _CACHED_ROWS):
        for column in range(u.shape[1]):
            size = mass = 0.0
            for row in range(np.uint64(first), np.uint64(min(first + _CACHED_ROWS, len(u)))):
                change, is_sink = abs(next_u[row, column] - u[row, column]), degrees[row] == 0
                size += (degrees[row] + is_sink) * (change if directed else change * change)
                mass += is_sink * next_u[row, column]
            sums[0, column] += size
            sums[1, column] += mass
    return sums


def _fixed_point(vectors: Vectors, equation: Equation) -> Finish:
    """Iteration 2.15 of Zhou and Schölkopf, from f = y. For PageRank, the mass on sinks restarts at the sources."""
    source_sizes, sink_mass = vectors.start()

    def restart() -> np.ndarray:
        returned = sink_mass / source_sizes if equation.directed else np.zeros_like(sink_mass)
        return 1 - equation.alpha + equation.alpha * returned

    sweeps, change = 0, np.inf
    while change > equation.tolerance and sweeps < equation.max_sweeps:
        change_sizes, sink_mass = vectors.sweep(_FixedPointStep(restart()))
        sweeps, change = sweeps + 1, equation.relative_residuals(change_sizes, source_sizes).max()
    return Finish(restart(), source_sizes, sweeps)


@dataclass(frozen=True)
class _KrylovStep:
    """Three-term recurrences on the layers (w, r, u), where M = I − α D⁻¹W, r is the residual and w = M r:

    u ← a u + b r + c u′      r ← a r − b w + c r′      w ← a w − b M w + c w′
    """

    coefficients: np.ndarray
    probes: np.ndarray

    def __call__(self, rows: Rows, neighbours: Iterable[Window], states: States) -> np.ndarray:
        (w, r, u), (old_w, old_r, old_u) = map(frozen, states.now), map(frozen, states.before)
        next_w, next_r, next_u = states.after
        downhill = self.coefficients * [[1], [-1], [1]]
        blend(self.coefficients, u, r, old_u, next_u)
        blend(downhill, r, w, old_r, next_r)
        blend(downhill, w, w, old_w, next_w)
        rows.spread(neighbours, next_w, self.coefficients[1])
        probed = np.zeros((len(self.probes), next_r.shape[1]))
        mine = slice(*np.searchsorted(self.probes, [rows.pages.start, rows.pages.stop]))
        probed[mine] = next_r[self.probes[mine] - rows.first]
        return np.vstack([rows.dot(next_r, next_r), rows.dot(next_r, next_w), probed])


def _conjugate_gradients(vectors: Vectors, equation: Equation, probes: np.ndarray) -> Finish:
    """Conjugate gradients in three-term form (Saad, Iterative Methods for Sparse Linear Systems, algorithm 6.19).

    Carrying w = M r along gives the next coefficients from the same pass as the product, which saves a barrier.
    A column stops when it converges, so its result does not depend on the columns beside it.
    """
    source_sizes = vectors.start()[0]
    zeros, ones = np.zeros_like(source_sizes), np.ones_like(source_sizes)
    # This first step turns (b, 0, 0) into (M b, b, 0).
    sums = vectors.sweep(_KrylovStep(np.stack([zeros, -ones, zeros]), probes))
    history: list[tuple[np.ndarray, np.ndarray]] = []
    previous = ones * np.inf
    while len(history) + 1 < equation.max_sweeps:
        rr, rw = sums[:2]
        active = equation.relative_residuals(rr, source_sizes) > _SAFETY * equation.tolerance
        if not active.any():
            break
        gamma = np.divide(rr, rw, out=zeros.copy(), where=active)
        rho = 1 / (1 - gamma * rr / previous)
        previous = np.where(active, rho * gamma * rr, np.inf)
        history.append((np.stack([rho, rho * gamma, 1 - rho]), sums[2:]))
        sums = vectors.sweep(_KrylovStep(history[-1][0], probes))
    return Finish((1 - equation.alpha) * ones, source_sizes, len(history) + 1, history)


def scores_at_alphas(finish: Finish, solved_alpha: float, alphas: np.ndarray, n_probes: int) -> np.ndarray:
    """The probes' u at each α up to the solved one, of shape (alphas, probes, columns), with no further sweep.

    I − αS is a multiple of M + σI with σ = solved_alpha / α − 1. Shifted systems share a Krylov basis: their residuals
    are r / π, where π is the residual polynomial at −σ.
    """
    shifts = (solved_alpha / alphas - 1)[:, None, None]
    u = old_u = np.zeros((len(alphas), n_probes, len(finish.restart)))
    # π itself would overflow, so only 1 / π and the ratio π′ / π are kept.
    inverse = ratio = np.ones((len(alphas), 1, len(finish.restart)))
    for (a, b, c), residual in finish.krylov:
        growth = a + b * shifts + c * ratio
        u, old_u = ((a + b * shifts) * u + b * inverse * residual + c * ratio * old_u) / growth, u
        inverse, ratio = inverse / growth, 1 / growth
    return u * (1 + shifts) * (1 - alphas[:, None, None]) / (1 - solved_alpha)
