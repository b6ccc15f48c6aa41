"""What the report draws from a corpus, a model and an evaluation."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.report.charts import Axis, Chart, HeatMap, heat_map, line_chart
from ddml_spark.report.digests import Measure, measures_by_split, topic_words, with_one_name
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored

_UNIT = (0.0, 1.0)
_CURVES = {
    "roc": ("ROC", "False positive rate", "True positive rate"),
    "precision_recall": ("Precision and recall", "Recall", "Precision"),
    "calibration": ("Calibration", "Stated probability", "Share that is true"),
}
# Each split's title, its meaning, and the groups that its metrics are means over.
_SPLITS = {
    "categories": (
        "New categories",
        "Links inside categories that training never saw, from content alone.",
        "categories",
    ),
    "links": ("Hidden links", "Links removed from the graph, to be found again.", "pages"),
    "test links": ("Test links", "Your own test links, each ranked against the same negatives.", ""),
    "pages": ("New pages", "Pages whose links were all hidden, as a new draft's are.", "pages"),
}


def degree_charts(corpus: Corpus) -> list[Chart]:
    sides = {"Links out": corpus.links, "Links in": corpus.incoming}
    tails = {}
    for name, links in sides.items():
        counts = Counter[int]()
        for block in range(corpus.n_blocks):
            counts.update(dict(zip(*np.unique(np.diff(links(block).indptr), return_counts=True), strict=True)))
        tails[name] = _tail(counts)
    sizes = {"Categories": _tail(Counter(np.diff(corpus.categories().members.indptr).tolist()))}
    charts = (
        line_chart("Degrees", Axis("Links", log=True), Axis("Pages with as many or more", log=True), tails),
        line_chart("Category sizes", Axis("Pages", log=True), Axis("Categories as large or larger", log=True), sizes),
    )
    return [chart for chart in charts if chart]


def _tail(counts: Counter[int]) -> tuple[np.ndarray, np.ndarray]:
    """Each value, and how many are at least as large."""
    values = sorted(counts)
    return np.array(values), np.cumsum([counts[value] for value in reversed(values)])[::-1]


class Trial(NamedTuple):
    title: str
    meaning: str
    groups: str
    metrics: list[str]
    methods: dict[str, dict[str, Measure]]
    best: dict[str, float]
    charts: list[Chart]


def trials(evaluation: Stored) -> list[Trial]:
    curves, found = evaluation.table("curves"), []
    for split, methods in measures_by_split(evaluation.table("metrics")).items():
        values = _by_metric(methods)
        best = {metric: (min if metric.endswith("error") else max)(each) for metric, each in values.items()}
        rows = curves.filter(pc.field("split") == split)
        charts = [chart for curve in _CURVES if (chart := _curve(rows, curve, list(methods)))]
        described = _SPLITS.get(split, (split.capitalize(), "", ""))
        found.append(Trial(*described, list(values), methods, best, charts))
    return found


def _by_metric(methods: dict[str, dict[str, Measure]]) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for measures in methods.values():
        for metric, measure in measures.items():
            if measure.value is not None and np.isfinite(measure.value):
                values.setdefault(metric, []).append(measure.value)
    return values


def _curve(curves: pa.Table, curve: str, methods: list[str]) -> Chart | None:
    title, x, y = _CURVES[curve]
    series = with_one_name(_series(curves.filter(pc.field("curve") == curve), "method", "x", "y"), methods)
    axes = Axis(x, limits=_UNIT), Axis(y, limits=_UNIT)
    return line_chart(title, *axes, series, palette=[*methods, *series], diagonal=curve != "precision_recall")


def _series(rows: pa.Table, name: str, x: str, y: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    parts = {each: rows.filter(pc.field(name) == each) for each in pc.unique(rows[name]).to_pylist()}
    return {each: (part[x].to_numpy(), part[y].to_numpy()) for each, part in parts.items()}


def learned_matrix(model: Stored) -> HeatMap | None:
    if "metric" not in model.tables or not len(cells := model.table("metric")):
        return None
    rows, columns = cells["row"].to_numpy(), cells["column"].to_numpy()
    matrix = np.zeros((max(rows.max(), columns.max()) + 1,) * 2)
    matrix[rows, columns] = cells["value"].to_numpy()
    topics = topic_words(model.table("topics")) if "topics" in model.tables else {}
    labels = [f"{row} {topics[row][0][0]}" if row in topics else str(row) for row in range(len(matrix))]
    return heat_map(matrix, labels, diagonal_apart=True)


def training_charts(model: Stored) -> list[Chart]:
    charts = []
    if "convergence" in model.tables:
        rounds = model.table("convergence")
        for name in (each for each in rounds.column_names if each not in ("round", "steps", "seconds")):
            label = name.replace("_", " ").capitalize().replace("auc", "AUC").replace("Auc", "AUC")
            series = {label: (rounds["round"].to_numpy(), rounds[name].to_numpy())}
            charts.append(line_chart("Convergence", Axis("Round"), Axis(label), series))
    return [chart for chart in charts if chart]
