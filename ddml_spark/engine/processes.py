"""Rounds of tasks that are Python code, of which threads would run one at a time."""

import gc
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

lazy from loky import ProcessPoolExecutor

from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.importing import spare_unused

Map = Callable[[Callable[[Any], Any], Iterable[Any], str | None], list[Any]]
_IDLE_SECONDS = 10  # after which a process ends by itself, also where the command was killed


@contextmanager
def processes(engine: Engine, n_tasks: int) -> Iterator[Map]:
    """Yields `engine.map`, with each thread handing its task to a process. Spark's tasks are processes already."""
    if engine.on_spark or min(engine.workers, n_tasks) < 2:
        yield engine.map
        return
    # Unlike the standard library's, these processes do not run the user's script again.
    pool = ProcessPoolExecutor(min(engine.workers, n_tasks), timeout=_IDLE_SECONDS, initializer=_prepare)
    try:
        yield lambda task, items, label: engine.map(lambda item: pool.submit(task, item).result(), items, label)
    finally:
        pool.shutdown(kill_workers=True)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends its processes itself
    gc.set_threshold(1_000_000)  # looking for cycles among a task's many tuples would take a quarter of its time
    spare_unused()
