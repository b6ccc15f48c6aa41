"""One task of `score`: some categories, from their vectors to a part of the `links` table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ddml_spark.engine.location import Location
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.ddml.calibration import Decision
from ddml_spark.kernels.ddml.graphs import Graphs, Pairs, all_pairs, owners
from ddml_spark.kernels.rows import best_entries, take_rows
from ddml_spark.linking.ranker import Ranker
from ddml_spark.linking.sources import View
from ddml_spark.stages.features import PageVectors
from ddml_spark.stages.score.categories import categories_of
from ddml_spark.stages.score.pairs import Batch, PairWeigher, Reach
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model

_ROWS_AT_ONCE = 500_000


class Rule(NamedTuple):
    """A pair's weight is xᵢᵀMxⱼ, or a ranker's log-odds. The decision has the degree preferences that go with that."""

    ranker: Ranker | None
    decision: Decision


class DecodedPairs(NamedTuple):
    pairs: Pairs
    gains: np.ndarray
    linked: np.ndarray

    def take(self, which: np.ndarray | slice) -> DecodedPairs:
        return DecodedPairs(self.pairs.take(which), self.gains[which], self.linked[which])

    def best(self, top: int | None) -> DecodedPairs:
        """Each source's predicted links and its `top` best pairs, or all its pairs, best first."""
        counts = np.bincount(self.pairs.src)
        if top is not None and top < counts.max(initial=0):
            keep = self.linked.copy()
            keep[best_entries(offsets_of(counts), self.gains, top)[1]] = True
            return self.take(np.flatnonzero(keep)).best(None)
        # The bits of a float32 order like the number once those of the negative ones are flipped.
        bits = (-self.gains).astype(np.float32).view(np.int32)
        return self.take(np.argsort((self.pairs.src.astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF))))


@dataclass(frozen=True)
class BatchScorer:
    corpus: Corpus
    model: Model
    vectors: PageVectors
    view: View | None
    reach: Reach
    top: int | Literal["all"]
    topics: pa.Array

    def write(self, task: tuple[Location, np.ndarray]) -> np.ndarray:
        """Score the numbered categories into a file. Returns the numbers of rows and of predicted links."""
        file, chosen = task
        rule, weigher, categories = self.prepare(chosen)
        category_of = owners(weigher.batch.bounds)
        names, counts = self.corpus.names(), np.zeros(2, np.int64)
        distinct, name_of = np.unique(weigher.batch.pages, return_inverse=True)
        names = _plain(names.take(distinct))
        schema = _schema(categories.type, names.type)
        # Without Arrow's own schema in the file, readers see plain columns where these are dictionaries.
        options = {"store_schema": False, "write_page_checksum": True, "use_dictionary": [*schema.names[:3], "reason"]}
        with file.create() as stream, pq.ParquetWriter(stream, schema, **options) as writer:
            for pairs, gains, linked in self.scored(rule, weigher):
                columns = [
                    pa.DictionaryArray.from_arrays(category_of[pairs.src], categories),
                    *(pa.DictionaryArray.from_arrays(name_of[ends].astype(np.int32), names) for ends in pairs),
                    gains,
                    linked,
                    rule.decision.probabilities(gains),
                    weigher.reasons(pairs, rule.ranker),
                ]
                writer.write_table(pa.table(columns, schema=schema))
                counts += np.array([len(linked), linked.sum()])
        return counts

    def prepare(self, chosen: np.ndarray) -> tuple[Rule, PairWeigher, pa.Array]:
        categories = categories_of(self.corpus)
        bounds, pages, _ = take_rows(categories.members, chosen)
        batch = Batch(pages, bounds, self.model.encoding.nodes(self.vectors.load()[pages], bounds))
        stored, parameters = self.view and self.model.ranker(), self.model.parameters()
        assert parameters is not None
        rule = Rule(Ranker.of(stored) if stored else None, self.model.decision(signals=bool(stored)))
        return rule, PairWeigher(batch, parameters, self.view, self.topics), _plain(categories.names.take(chosen))

    def scored(self, rule: Rule, weigher: PairWeigher) -> Iterator[DecodedPairs]:
        """The rows to write, a bounded number at a time."""
        bounds, pairs = weigher.batch.bounds, weigher.pairs(self.reach)
        weights = weigher.weights(pairs, rule.ranker)
        prediction = rule.decision.predict(weigher.batch.nodes, pairs, weights)
        largest = np.diff(bounds).max(initial=0)
        if self.top != "all" or largest <= self.reach.all_pairs_up_to:
            rows = DecodedPairs(pairs, prediction.gains(pairs, weights), prediction.linked)
            rows = rows.best(None if self.top == "all" else self.top)
            for start in range(0, len(rows.gains), _ROWS_AT_ONCE):
                yield rows.take(slice(start, start + _ROWS_AT_ONCE))
            return
        predicted = Graphs.of(np.diff(bounds), pairs.take(prediction.linked))
        for sources in np.array_split(
            np.arange(bounds[-1]), min(bounds[-1] * largest // _ROWS_AT_ONCE + 1, bounds[-1])
        ):
            every = all_pairs(bounds, sources)
            gains = prediction.gains(every, weigher.weights(every, rule.ranker))
            yield DecodedPairs(every, gains, predicted.has(every)).best(None)


def _plain(keys: pa.Array) -> pa.Array:
    return keys.cast(pa.string()) if pa.types.is_large_string(keys.type) else keys


def _schema(category: pa.DataType, name: pa.DataType) -> pa.Schema:
    keys = {"category": category, "src": name, "dst": name}
    values = {"score": pa.float64(), "predicted": pa.bool_(), "probability": pa.float64(), "reason": pa.string()}
    return pa.schema({column: pa.dictionary(pa.int32(), kind) for column, kind in keys.items()} | values)
