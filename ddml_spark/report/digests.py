"""Long tables of topics and metrics, reshaped for reading."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.strings import as_strings

_TOPIC_WORDS = 10
_METRIC_NAMES = {
    "f1": "F1",
    "auc": "AUC",
    "mrr": "MRR",
}


class Measure(NamedTuple):
    value: float | None
    spread: float | None


def metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric.replace("hits_at_", "hits@").replace("_", " ").capitalize())


def measures_by_split(metrics: pa.Table) -> dict[str, dict[str, dict[str, Measure]]]:
    """By split, then method, then metric."""
    found: dict[str, dict[str, dict[str, Measure]]] = {}
    for row in metrics.to_pylist():
        method = found.setdefault(row["split"], {}).setdefault(row["method"], {})
        method[row["metric"]] = Measure(row["value"], row["spread"])
    return {split: with_one_name(methods, methods) for split, methods in found.items()}


def with_one_name[Value](by_method: dict[str, Value], shown: Collection[str]) -> dict[str, Value]:
    """An evaluation names our model after the command that trained it. It is `ddml`, unless both are `shown`."""
    both = {"ddml", "suggest"} <= set(shown)
    return {"ddml" if method == "suggest" and not both else method: value for method, value in by_method.items()}


def metrics_by_method(methods: dict[str, dict[str, Measure]]) -> pa.Table:
    """A row for each metric and a column for each method, which fits a narrow terminal."""
    metrics = list(dict.fromkeys(metric for measures in methods.values() for metric in measures))
    columns = {method: [_stated(measures.get(each)) for each in metrics] for method, measures in methods.items()}
    return pa.table({"": list(map(metric_name, metrics)), **columns})


def _stated(measure: Measure | None) -> str:
    if measure is None or measure.value is None:
        return ""
    return f"{measure.value:.3f}" + (plus_minus(measure.spread).replace("±0", "±") if measure.spread else "")


def plus_minus(spread: float) -> str:
    return f"±{spread:.{3 if spread < 0.01 else 2}f}"


def topic_words(topics: pa.Table) -> dict[int, list[tuple[str, float]]]:
    """Each topic's heaviest words, with their weights as shares of the heaviest."""
    found: dict[int, list[tuple[str, float]]] = {}
    for row in topics.sort_by([("topic", "ascending"), ("weight", "descending")]).to_pylist():
        found.setdefault(row["topic"], []).append((row["word"], row["weight"]))
    return {
        topic: [(word, weight / (words[0][1] or 1)) for word, weight in words[:_TOPIC_WORDS]]
        for topic, words in found.items()
    }


def group_sizes(batches: Iterable[pa.Table], column: str) -> Counter[str]:
    """How many pages have each label or community."""
    sizes = Counter[str]()
    for batch in batches:
        counts = pc.value_counts(as_strings(batch[column]).fill_null("no label"))
        sizes.update(dict(zip(counts.field("values").to_pylist(), counts.field("counts").to_pylist(), strict=True)))
    return sizes


def topic_lines(topics: pa.Table) -> pa.Table:
    found = topic_words(topics)
    return pa.table({"topic": list(found), "words": [", ".join(word for word, _ in each) for each in found.values()]})
