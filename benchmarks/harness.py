"""What every benchmark shares: timing, running commands, and the rows that the docs show."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

DATA = Path(os.environ.get("DDML_DATA", Path(__file__).parents[2] / "shared" / "data"))
WIKISPEEDIA = [
    part
    for option, file in {"--links": "links.tsv", "--docs": "docs.parquet", "--categories": "categories.tsv"}.items()
    for part in (option, DATA / "wikispeedia" / file)
]


@dataclass(frozen=True)
class Row:
    """One comparison. Without a peer it is a plain figure, with any other units in `note`."""

    work: str
    seconds: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None  # the least that peer_seconds / seconds should be
    note: str = ""  # accuracy of both sides, cost of preparing, memory
    engine: str = ""  # where ours ran: threads, Spark, or one core


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int  # private memory of the process and its children; mapped files can be dropped at any time


Benchmark = Callable[[Path, float], Iterable[Row]]
REGISTERED: dict[str, Benchmark] = {}


def benchmark(function: Benchmark) -> Benchmark:
    """Register `function(folder, scale)`. Its docstring is the method that the docs give."""
    REGISTERED[function.__name__] = function
    return function


def timed[Result](work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The shortest wall time, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def run(*command: object, watch: Callable[[int], None] | None = None) -> Usage:
    """Time a command. `watch` is told its memory ten times a second."""
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [(root := psutil.Process(process.pid)), *root.children(recursive=True)]
                private = sum(memory.rss - memory.shared for memory in (each.memory_info() for each in family))
                peak = max(peak, private)
                if watch:
                    watch(private)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read()[-3000:]}")
        return Usage(time.perf_counter() - started, peak)


def fastest(command: Callable[..., Usage], *arguments: object) -> Usage:
    """The best of two, since a first run may compile kernels and fill the page cache."""
    return min(command(*arguments) for _ in range(2))


def ddml(*arguments: object, watch: Callable[[int], None] | None = None) -> Usage:
    """Time a whole command, from the start of Python."""
    return run(sys.executable, "-m", "ddml_spark", *arguments, watch=watch)
