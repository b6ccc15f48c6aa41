"""The exchange between Spark's tasks: cells are binary values, and `repartition` takes each to its bucket.

A large cell crosses in pieces, since the JVM holds several copies of each value.
The tasks' results travel on a channel of their own, from round to round, until the driver collects them.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import Row

from ddml_spark.engine.exchange import ROWS, Exchange, write_cells
from ddml_spark.errors import DdmlError

SCHEMA = "key int, bucket int, sender int, channel string, start long, cell binary"
RESULTS = "results"
_BATCH_BYTES = 8 << 20

Pieces = dict[int, pa.Buffer]  # of a cell, by where they start


class Outcome(NamedTuple):
    round: int
    task: int
    result: Any  # or the DdmlError that the task raised
    receipts: dict


class SparkExchange(Exchange):
    def __init__(self, number: int, n_buckets: int, received: dict[str, dict[int, Pieces]]) -> None:
        super().__init__(n_buckets)
        self._number, self._received = number, received
        self.batches: list[pa.RecordBatch] = []

    def send_runs(self, rows: pa.Table, lengths: np.ndarray | Sequence[int], channel: str = ROWS) -> None:
        stream = pa.BufferOutputStream()
        starts = write_cells(stream, rows, lengths)
        self._add(channel, stream.getvalue(), starts)

    def _cells(self, channel: str) -> dict[int, pa.Buffer]:
        return {sender: _whole(pieces) for sender, pieces in self._received.get(channel, {}).items()}

    def outcomes(self) -> list[Outcome]:
        return [outcome for cell in self._cells(RESULTS).values() for outcome in pickle.loads(cell)]

    def pass_on(self, outcomes: list[Outcome]) -> None:
        """Results go to one bucket. An error goes to all, so that none works on a part of its rows."""
        if errors := failures(outcomes):
            self.batches.clear()
            first, shares = 0, [errors[:1]] * self.n_buckets
        elif self._number:
            first, shares = self._number % self.n_buckets, [outcomes]
        else:
            # A bucket that got no rows must run too.
            first, shares = 0, [outcomes] + [[]] * (self.n_buckets - 1)
        # Padding keeps the cells that follow aligned.
        cells = [(cell := cloudpickle.dumps(share)) + bytes(-len(cell) % 8) for share in shares]
        self._add(RESULTS, pa.py_buffer(b"".join(cells)), np.cumsum([0, *map(len, cells)]), first)

    def _add(self, channel: str, content: pa.Buffer, cells: np.ndarray, first_bucket: int = 0) -> None:
        starts = np.concatenate([*(np.arange(*ends, _BATCH_BYTES) for ends in pairwise(cells)), cells[-1:]])
        cuts = np.flatnonzero(np.diff(starts[:-1] // _BATCH_BYTES, prepend=-1)).tolist()
        for first, stop in pairwise([*cuts, len(starts) - 1]):
            offsets, count = (starts[first : stop + 1] - starts[first]).astype(np.int32), stop - first
            buffers = [None, pa.py_buffer(offsets), content[starts[first] : starts[stop]]]
            buckets = (np.searchsorted(cells, starts[first:stop], side="right") - 1 + first_bucket).astype(np.int32)
            columns = {
                "key": partition_keys(self.n_buckets)[buckets],
                "bucket": buckets,
                "sender": np.full(count, self._number, np.int32),
                "channel": pa.repeat(channel, count),
                "start": starts[first:stop],
                "cell": pa.Array.from_buffers(pa.binary(), count, buffers),
            }
            self.batches.append(pa.record_batch(columns))


def collected(rows: Iterable[Row]) -> list[Outcome]:
    """The outcomes in what the last round sent to the driver."""
    cells: dict[int, Pieces] = defaultdict(dict)
    for row in rows:
        cells[row.sender][row.start] = pa.py_buffer(row.cell)
    return SparkExchange(0, 1, {RESULTS: cells}).outcomes()


def _whole(pieces: Pieces) -> pa.Buffer:
    ordered = [pieces[start] for start in sorted(pieces)]
    return ordered[0] if len(ordered) == 1 else pa.py_buffer(b"".join(ordered))


def failures(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """In order, so that of several the same one is always reported."""
    return sorted((each for each in outcomes if isinstance(each.result, DdmlError)), key=lambda each: each[:2])


def run_partition(
    run: Callable[[int, Exchange], Outcome], n_buckets: int, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """Run the task of each bucket in one of Spark's partitions. The first round's rows are bare task numbers."""
    received: dict[int, dict[str, dict[int, Pieces]]] = defaultdict(lambda: defaultdict(dict))
    for batch in batches:
        if batch.num_columns == 1:
            received.update({number: {} for number in batch[0].to_pylist()})
            continue
        addresses = (batch[name].to_pylist() for name in ("bucket", "channel", "sender", "start"))
        for bucket, channel, sender, start, cell in zip(*addresses, batch["cell"], strict=True):
            received[bucket][channel].setdefault(sender, {})[start] = cell.as_buffer()
    for number in sorted(received):
        exchange = SparkExchange(number, n_buckets, received.pop(number))
        outcomes = exchange.outcomes()
        exchange.pass_on(outcomes if failures(outcomes) else [*outcomes, run(number, exchange)])
        yield from exchange.batches


@cache
def partition_keys(n_buckets: int) -> np.ndarray:
    """For each bucket, an integer that `repartition(n_buckets, key)` sends to the partition of that number.

    Spark hashes keys with MurmurHash3, and the buckets' own numbers would leave a third of the partitions empty and
    crowd others. Only the balance of the work depends on this, and never a result.
    """

    def rotated(values: np.ndarray, bits: int) -> np.ndarray:
        return values << np.uint32(bits) | values >> np.uint32(32 - bits)

    keys = np.arange(32 * n_buckets, dtype=np.uint32)
    mixed = rotated(keys * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    hashes = (rotated(mixed ^ np.uint32(42), 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        hashes = (hashes ^ hashes >> np.uint32(shift)) * np.uint32(factor)
    chosen = np.zeros(n_buckets, np.int32)
    chosen[hashes.view(np.int32) % n_buckets] = keys
    return chosen
