"""From a split's predictions to the rows of its tables."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels import metrics
from ddml_spark.stages.evaluate.splits import TEST_LINKS, JudgedPairs, PairPredictions, ScoredSplit

_CURVE_POINTS = 200
_BENCHMARK_KS = 20, 50, 100
_SURE = 0.8
_FEWEST_SURE = 20  # a share of fewer pairs is noise
_TEXT, _NUMBER, _COUNT = pa.string(), pa.float64(), pa.int64()
SCHEMAS = {
    "metrics": pa.schema(
        {"split": _TEXT, "method": _TEXT, "metric": _TEXT, "value": _NUMBER, "spread": _NUMBER, "groups": _COUNT}
    ),
    "curves": pa.schema({"split": _TEXT, "method": _TEXT, "curve": _TEXT, "x": _NUMBER, "y": _NUMBER}),
    "by_category": pa.schema(
        {"category": _TEXT, "pages": _COUNT, "links": _COUNT, "method": _TEXT, "metric": _TEXT, "value": _NUMBER}
    ),
}


class Figures(NamedTuple):
    by_group: dict[str, np.ndarray]
    pooled: dict[str, float]
    curves: dict[str, metrics.Curve]


def rows_of(split: ScoredSplit, k: int) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Each row with the name of its table, in the columns of `SCHEMAS`."""
    pairs = split.pairs
    sources = np.cumsum((np.diff(pairs.src, prepend=-1) != 0) | (np.diff(pairs.groups, prepend=-1) != 0)) - 1
    n_pages = np.bincount(pairs.groups[np.flatnonzero(np.diff(sources, prepend=-1))])
    n_links = np.bincount(pairs.groups[pairs.links], minlength=len(n_pages))
    categories = [] if split.categories is None else split.categories.to_pylist()
    for method, predictions in split.predictions.items():
        figures = (
            _measure_pooled(predictions, pairs)
            if split.name == TEST_LINKS
            else _measure(predictions, pairs, sources, k)
        )
        for metric, values in figures.by_group.items():
            if len(defined := values[~np.isnan(values)]):
                spread = defined.std(ddof=1) if len(defined) > 1 else None
                yield "metrics", (split.name, method, metric, defined.mean(), spread, len(defined))
            for group, category in enumerate(categories):
                if not np.isnan(values[group]):
                    yield "by_category", (category, n_pages[group], n_links[group], method, metric, values[group])
        for metric, value in figures.pooled.items():
            if not np.isnan(value):
                yield "metrics", (split.name, method, metric, value, None, len(n_links))
        for name, curve in figures.curves.items():
            for x, y in zip(*curve, strict=True):
                yield "curves", (split.name, method, name, x, y)


def _measure(predictions: PairPredictions, pairs: JudgedPairs, sources: np.ndarray, k: int) -> Figures:
    """`sources` numbers the runs of pairs that share a group and a source page."""
    links, groups, places = pairs.links, pairs.groups, metrics.places_of(predictions.scores)
    predicted = predictions.predicted
    if predicted is None:
        predicted = metrics.cross_fitted_decisions(places, links, groups, _halves(links, sources))
    ranking = metrics.Ranking(places, links, groups)
    by_source = ranking if np.array_equal(sources, groups) else metrics.Ranking(places, links, sources)
    figures = Figures(
        by_group={
            "f1": np.where(ranking.n_links > 0, metrics.f1(predicted, links, groups), np.nan),
            "auc": ranking.auc(),
            "average_precision": ranking.average_precision(),
            **_of_sources(by_source, groups[np.diff(sources, prepend=-1) > 0], k),
        },
        pooled={},
        curves=_curves(metrics.Ranking(places, links, np.zeros_like(groups))),
    )
    if predictions.probabilities is not None:
        sure = predictions.probabilities >= _SURE
        figures.curves["calibration"], gap = metrics.calibration(predictions.probabilities, links)
        figures.pooled["calibration_error"] = gap
        if sure.sum() >= _FEWEST_SURE:
            figures.pooled[f"precision_above_{_SURE}"] = float(links[sure].mean())
    return figures


def _measure_pooled(predictions: PairPredictions, pairs: JudgedPairs) -> Figures:
    """Every true link against the same negatives. Those are a sample, so no threshold or probability is judged."""
    ranking = metrics.Ranking(metrics.places_of(predictions.scores), pairs.links, pairs.groups)
    found = {"auc": ranking.auc(), "average_precision": ranking.average_precision(), "mrr": ranking.mrr()}
    return Figures(found | {f"hits_at_{k}": ranking.hits_at(k) for k in _BENCHMARK_KS}, {}, _curves(ranking))


def _curves(pooled: metrics.Ranking) -> dict[str, metrics.Curve]:
    curves = {"roc": pooled.roc(), "precision_recall": pooled.precision_recall()}
    return {name: curve.thinned(_CURVE_POINTS) for name, curve in curves.items()}


def _halves(links: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Two sets of source pages, which take the pages with links in turn."""
    return (np.cumsum(np.bincount(sources, links) > 0) % 2 == 0)[sources]


def _of_sources(by_source: metrics.Ranking, groups: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """The figures of each source's own ranking, as means over each group's sources that have links."""
    linking, found = by_source.n_links > 0, by_source.links_in_best(k)
    figures = {
        f"precision_at_{k}": found / np.clip(by_source.n_pairs, 1, k),
        f"recall_at_{k}": metrics.ratio(found, by_source.n_links),
        "mrr": by_source.mrr(),
        f"hits_at_{k}": by_source.hits_at(k),
    }
    counts = np.bincount(groups, linking)
    return {name: metrics.ratio(np.bincount(groups, np.nan_to_num(each)), counts) for name, each in figures.items()}
