"""The exchange between threads: a task leaves one local file for each channel, and each reader takes its cell."""

import os
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ddml_spark.engine.exchange import ROWS, Exchange, write_cells
from ddml_spark.engine.location import Location


class Spill:
    """What one round has sent: for each channel and sender, where the cells start in its file."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.starts: dict[str, dict[int, np.ndarray]] = {}

    def path(self, channel: str, sender: int) -> str:
        return f"{self.folder}/{channel}-{sender}"


class FileExchange(Exchange):
    def __init__(self, number: int, received: Spill, sent: Spill, n_buckets: int) -> None:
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
