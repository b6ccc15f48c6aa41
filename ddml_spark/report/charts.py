"""The geometry of the report's drawings. Templates turn it into SVG."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

LEFT, RIGHT, TOP, BOTTOM = 50, 346, 10, 216  # of the plotting area, in a view of 360 by 260
RING_RADIUS = 120
_MOST_POINTS = 200
MOST_CELLS = 24  # along each side of a heat map, so that its labels can be read on a phone


class Axis(NamedTuple):
    label: str
    log: bool = False
    limits: tuple[float, float] | None = None


class Tick(NamedTuple):
    at: float
    label: str


class Line(NamedTuple):
    name: str
    colour: int
    points: str


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[Line]
    diagonal: bool


def line_chart(
    title: str,
    x: Axis,
    y: Axis,
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    palette: Sequence[str] = (),
    diagonal: bool = False,
) -> Chart | None:
    """A chart of each series' drawable points, or None if there are none. `palette` fixes the order of colours."""
    drawable = {name: points for name, values in series.items() if (points := _drawable(values, x, y)).size}
    if not drawable:
        return None
    everything = np.hstack(list(drawable.values()))
    (x_limits, x_ticks), (y_limits, y_ticks) = _scale(everything[0], x), _scale(everything[1], y)

    def across(values: np.ndarray | float) -> np.ndarray:
        return np.round(np.interp(values, x_limits, (LEFT, RIGHT)), 1)

    def down(values: np.ndarray | float) -> np.ndarray:
        return np.round(np.interp(values, y_limits, (BOTTOM, TOP)), 1)

    coinciding: dict[str, list[str]] = {}
    for name, (xs, ys) in drawable.items():
        corners = [f"{a:g},{b:g}" for a, b in zip(across(xs), down(ys), strict=True)]
        # With its first point twice, a line of one point shows as a dot.
        coinciding.setdefault(" ".join([corners[0], *corners]), []).append(name)
    colours = list(palette or drawable)
    lines = [Line(" = ".join(names), colours.index(names[0]), points) for points, names in coinciding.items()]
    x_marks = [Tick(float(across(at)), label) for at, label in x_ticks]
    return Chart(title, x, y, x_marks, [Tick(float(down(at)), label) for at, label in y_ticks], lines, diagonal)


def _drawable(values: tuple[ArrayLike, ArrayLike], x: Axis, y: Axis) -> np.ndarray:
    """Shape (2, points), in powers of ten along a logarithmic axis."""
    points = np.array(values, np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        points = np.array([np.log10(row) if axis.log else row for row, axis in zip(points, (x, y), strict=True)])
    points = points[:, np.isfinite(points).all(axis=0)]
    if points.shape[1] > _MOST_POINTS:
        spacing = np.geomspace if x.log else np.linspace
        points = points[:, np.unique(spacing(1, points.shape[1], _MOST_POINTS).round().astype(int)) - 1]
    return points


def _scale(values: np.ndarray, axis: Axis) -> tuple[tuple[float, float], list[tuple[float, str]]]:
    """Round limits that hold the values, and the ticks between them."""
    low, high = axis.limits or (float(values.min()), float(values.max()))
    span = high - low if high - low > 1e-9 * abs(high) else abs(high) or 1
    power = 10 ** np.floor(np.log10(span / 5))
    step = next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 5 + 1e-9)
    if axis.log or (axis.limits is None and np.all(values == np.round(values))):
        step = max(step, 1)
    first = np.floor(low / step + 1e-9)
    ticks = np.arange(first, max(np.ceil(high / step - 1e-9), first + 1) + 1) * step
    return (ticks[0], ticks[-1]), [(at, _short(10**at if axis.log else at)) for at in ticks]


def _short(number: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size:
            return f"{number / size:.4g}{suffix}"
    return f"{number + 0:.4g}".replace("-", "−")


class HeatMap(NamedTuple):
    labels: list[str]
    values: np.ndarray
    strengths: np.ndarray  # from 0 to 1
    largest: float
    dimensions: int
    diagonal_apart: bool


def heat_map(matrix: np.ndarray, labels: Sequence[str], *, diagonal_apart: bool = False) -> HeatMap:
    """A learnt diagonal is far larger than the rest, which it would leave blank on a common scale."""
    shown = matrix[:MOST_CELLS, :MOST_CELLS]
    sizes, diagonal = np.abs(shown), np.eye(len(shown), dtype=np.bool_)
    apart = diagonal_apart and bool(sizes[~diagonal].any())
    largest = float((sizes[~diagonal] if apart else sizes).max(initial=0))
    scales = np.where(diagonal & apart, sizes.diagonal().max(initial=0), largest)
    strengths = sizes / np.where(scales > 0, scales, 1)
    return HeatMap(list(labels[: len(shown)]), shown, strengths, largest, len(matrix), apart)


class Spoke(NamedTuple):
    name: str
    degrees: float  # clockwise from the right


class Ring(NamedTuple):
    """Pages around a circle, and the SVG path of a chord for each link."""

    spokes: list[Spoke]
    found: str
    missed: str
    extra: str


def ring(names: Sequence[str], true: np.ndarray, predicted: np.ndarray) -> Ring:
    """From two square boolean matrices. The Fiedler vector's order puts linked pages side by side."""
    either = (true | predicted).astype(np.float64)
    # A faint link between all pairs keeps the graph connected, and so the order well defined.
    weights = either + either.T + 1e-3
    _, vectors = np.linalg.eigh(np.diag(weights.sum(axis=1)) - weights)
    degrees = np.argsort(np.argsort(vectors[:, 1].round(9), kind="stable")) * 360 / len(names)
    ends = RING_RADIUS * np.exp(1j * np.radians(degrees))

    def chords(links: np.ndarray) -> str:
        src, dst = (ends[side] for side in np.nonzero(links))
        # Bending each way differently keeps a link apart from its reverse.
        bends = 0.22 * (src + dst) + 0.06j * (dst - src)
        points = np.column_stack([src, bends, dst]).view(np.float64).round()
        return "".join("M{:g} {:g}Q{:g} {:g} {:g} {:g}".format(*each) for each in points)

    spokes = [Spoke(name, round(angle, 1)) for name, angle in zip(names, degrees.tolist(), strict=True)]
    return Ring(spokes, chords(true & predicted), chords(true & ~predicted), chords(predicted & ~true))
