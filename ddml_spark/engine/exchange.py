"""Moving rows from one round of tasks to the next: through local files on threads, and through the shuffle on Spark.

Either way, what one task sends to another is a cell: an Arrow IPC stream of one batch, which is read without a copy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.strings import contiguous
lazy from ddml_spark.kernels.dealing import dealt
lazy from ddml_spark.kernels.names import grouped

ROWS = "rows"


class Exchange(ABC):
    """A task's end of the exchange. Its buckets are the next round's tasks, and each channel has its own columns."""

    def __init__(self, n_buckets: int) -> None:
        self.n_buckets = n_buckets

    def send(self, rows: pa.Table, buckets: np.ndarray, channel: str = ROWS) -> None:
        """Send each row to its bucket, keeping the rows' order within it. A task sends once on a channel."""
        # NumPy sorts 16-bit keys by radix, in linear time.
        buckets = buckets.astype(np.uint16 if self.n_buckets <= 1 << 16 else np.uint32, copy=False)
        lengths = np.bincount(buckets, minlength=self.n_buckets)
        order = cache(lambda: np.argsort(buckets, kind="stable"))

        def in_order(column: pa.ChunkedArray) -> Any:
            if column.type == pa.string() and not column.null_count:
                return grouped(column, buckets, self.n_buckets)
            if column.type == pa.int32() and not column.null_count:
                return dealt(column.to_numpy(), buckets, offsets_of(lengths))
            return column.take(order())

        self.send_runs(pa.table(list(map(in_order, rows.columns)), schema=rows.schema), lengths, channel)

    @abstractmethod
    def send_runs(self, rows: pa.Table, lengths: np.ndarray | Sequence[int], channel: str = ROWS) -> None:
        """Send rows that are in the order of their buckets already."""

    def receive(self, channel: str = ROWS) -> pa.Table:
        """This task's rows, in the order of their senders. A column that a sender lacks is null."""
        return pa.concat_tables(self.receive_runs(channel).values(), promote_options="default")

    def receive_runs(self, channel: str = ROWS) -> dict[int, pa.Table]:
        """A table, perhaps empty, from each task that sent on the channel, by that task's number and in that order."""
        return {sender: pa.ipc.open_stream(cell).read_all() for sender, cell in sorted(self._cells(channel).items())}

    @abstractmethod
    def _cells(self, channel: str) -> Mapping[int, pa.Buffer]: ...


class Round(NamedTuple):
    """`task(number, exchange)` for each number below `n_tasks`, which is at least 1. A label shows progress."""

    task: Callable[[int, Exchange], Any]
    n_tasks: int
    label: str | None = None


def bucket_counts(rounds: Sequence[Round]) -> list[int]:
    """How many tasks each round sends to. After the last comes the driver alone."""
    return [*(each.n_tasks for each in rounds[1:]), 1]


def write_cells(stream: pa.NativeFile, rows: pa.Table, lengths: np.ndarray | Sequence[int]) -> np.ndarray:
    """Write a cell for each run of rows. Returns where each starts, and where the last one ends."""
    batch, starts = pa.record_batch(list(map(contiguous, rows.columns)), schema=rows.schema), [0]
    for start, stop in pairwise(offsets_of(lengths).tolist()):
        with pa.ipc.new_stream(stream, rows.schema) as writer:
            writer.write_batch(batch[start:stop])
        starts.append(stream.tell())
    return np.array(starts, np.int64)
