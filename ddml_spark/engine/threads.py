"""A chain of rounds on this process's threads. A task leaves a local file for each channel, and readers take slices."""

import os
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, as_completed, wait
from contextvars import copy_context
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ddml_spark.engine.copies import local_folder
from ddml_spark.engine.exchange import ROWS, Exchange, Round, bucket_counts, write_cells
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import progress


def chain_on_threads(pool: Executor, scratch: Location, rounds: Sequence[Round]) -> list[list[Any]]:
    folder = scratch if scratch.is_local else Location.of(local_folder())
    received, results = _Spill(folder), []
    for (task, n_tasks, label), n_buckets in zip(rounds, bucket_counts(rounds), strict=True):
        sent = _Spill(folder)
        with progress(label, n_tasks) as advance:
            ends = (_FileExchange(number, received, sent, n_buckets) for number in range(n_tasks))
            futures = [pool.submit(copy_context().run, partial(task, *each)) for each in enumerate(ends)]
            results.append(_results(futures, advance))
        if received.starts:
            received.folder.remove()
        received = sent
    return results


def _results(futures: Sequence[Future], advance: Callable[..., None]) -> list[Any]:
    for future in as_completed(futures):
        if future.exception():
            wait([each for each in futures if not each.cancel()])
            # Of several failures, always report the same one.
            break
        advance()
    return [future.result() for future in futures]


class _Spill:
    """What one round has sent: for each channel and sender, where the cells start in its file."""

    def __init__(self, parent: Location) -> None:
        self.folder = parent / uuid.uuid4().hex[:12]
        self.starts: dict[str, dict[int, np.ndarray]] = {}

    def path(self, channel: str, sender: int) -> str:
        return f"{self.folder}/{channel}-{sender}"


class _FileExchange(Exchange):
    def __init__(self, number: int, received: _Spill, sent: _Spill, n_buckets: int) -> None:
        super().__init__(n_buckets)
        self._number, self._received, self._sent = number, received, sent

    def send_runs(self, rows: pa.Table, lengths: np.ndarray | Sequence[int], channel: str = ROWS) -> None:
        os.makedirs(self._sent.folder.uri, exist_ok=True)
        with pa.OSFile(self._sent.path(channel, self._number), "wb") as file:
            starts = write_cells(file, rows, lengths)
        self._sent.starts.setdefault(channel, {})[self._number] = starts

    def _cells(self, channel: str) -> dict[int, pa.Buffer]:
        cells = {}
        for sender, starts in self._received.starts.get(channel, {}).items():
            start, stop = starts[self._number : self._number + 2].tolist()
            with pa.OSFile(self._received.path(channel, sender)) as file:
                file.seek(start)
                cells[sender] = file.read_buffer(stop - start)
        return cells
