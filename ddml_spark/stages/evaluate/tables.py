"""The tables of an evaluation, written one seed at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config.evaluate import EvaluateSettings
from ddml_spark.stages.evaluate.figures import SCHEMAS, rows_of
from ddml_spark.stages.evaluate.splits import ScoredSplit
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

_FIGURE = ["split", "method", "metric"]


@dataclass
class EvaluationTables:
    """With several seeds, each table but `metrics` and `curves` has a column `seed`."""

    out: Draft
    settings: EvaluateSettings
    metrics: list[pa.Table] = field(default_factory=list)  # of each seed
    n_parts: Counter[str] = field(default_factory=Counter)

    def add(self, splits: list[ScoredSplit], seed: int) -> None:
        rows = defaultdict(list)
        for split in splits:
            for name, row in rows_of(split, self.settings.k):
                rows[name].append(dict(zip(SCHEMAS[name].names, row, strict=True)))
        figures = {name: pa.Table.from_pylist(rows[name], schema) for name, schema in SCHEMAS.items()}
        if not self.metrics:
            self.out.part("curves").write_table(figures["curves"])
        self.metrics.append(figures["metrics"])
        self._write("by_category", figures["by_category"], seed)
        if self.settings.repeat > 1:
            self._write("by_seed", figures["metrics"], seed)
        methods = list(dict.fromkeys(method for split in splits for method in split.predictions))
        for split in splits:
            tables = {
                "pairs": [_pairs(split, methods)],
                "pages": [_pages(split)],
                "training_links": _links(split.training),
            }
            for name, parts in tables.items():
                for part in parts:
                    self._write(name, part.add_column(0, "split", pa.repeat(split.name, len(part))), seed)

    def finish(self) -> None:
        """Write `metrics`: those of the one seed, or their mean and standard deviation over the seeds."""
        metrics = pa.concat_tables(self.metrics)
        if self.settings.repeat > 1:
            summaries = [("value", "mean"), ("value", "stddev", pc.VarianceOptions(ddof=1)), ("value", "count")]
            numbered = metrics.append_column("row", pa.array(np.arange(len(metrics))))
            metrics = numbered.group_by(_FIGURE).aggregate([*summaries, ("row", "min")]).sort_by("row_min")
            spread = pc.round(metrics["value_stddev"], 12)  # equal values have none
            metrics = pa.table(
                [*metrics.select([*_FIGURE, "value_mean"]).columns, spread, metrics["value_count"]],
                schema=SCHEMAS["metrics"],
            )
        self.out.part("metrics").write_table(metrics)

    def _write(self, name: str, table: pa.Table, seed: int) -> None:
        if self.settings.repeat > 1:
            table = table.add_column(0, "seed", pa.repeat(seed, len(table)))
        self.out.part(name, self.n_parts[name]).write_table(table)
        self.n_parts[name] += 1


def _pairs(split: ScoredSplit, methods: list[str]) -> pa.Table:
    (src, dst, links, groups), names = split.pairs, split.page_names
    category = pa.nulls(len(src)) if split.categories is None else split.categories.take(groups)
    columns = {"category": category.cast(pa.string()), "src": names.take(src), "dst": names.take(dst)}
    scores = {method: pa.array(each.scores.astype(np.float32)) for method, each in split.predictions.items()}
    absent = pa.nulls(len(src), pa.float32())
    return pa.table(columns | {"link": links} | {method: scores.get(method, absent) for method in methods})


def _pages(split: ScoredSplit) -> pa.Table:
    known = split.training.names()
    known = known.filter(pc.invert(pc.is_in(known, split.held_out)))
    held_out = np.arange(len(known) + len(split.held_out)) >= len(known)
    return pa.table({"name": pa.concat_arrays([known, split.held_out]), "held_out": held_out})


def _links(corpus: Corpus) -> Iterator[pa.Table]:
    names = corpus.names()
    for block in range(corpus.n_blocks):
        links = corpus.links(block)
        columns = {"src": names.take(links.entry_rows() + corpus.ids(block).start), "dst": names.take(links.indices)}
        yield pa.table(columns | {"weight": links.entry_weights()})
