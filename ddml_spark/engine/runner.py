"""Runs rounds of tasks, on this process's threads or on Spark."""

import os
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from ddml_spark.config.engine import SUBMITTED, EngineSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note, progress
from ddml_spark.errors import DdmlError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Item = TypeVar("Item")
Result = TypeVar("Result")
_CLUSTER_TASK_MEMORY = 2 << 30
_LIGHT_JVM = {"spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}


class Engine:
    """Tasks run on Spark where a session or a master is given, and otherwise on threads, with no JVM.

    A task is a picklable function that may be run twice. Its arguments and result are small: arrays travel as files
    under `scratch`, which every task must be able to reach.
    """

    def __init__(
        self,
        scratch: Location,
        settings: EngineSettings | None = None,
        *,
        session: "SparkSession | None" = None,
        spark_conf: Mapping[str, str] | None = None,
        packages: Sequence[str] = (),
    ) -> None:
        self.settings = settings or EngineSettings()
        self.on_spark = session is not None or self.settings.master is not None
        self.packages = list(packages)
        self.shared: list[Location] = []  # what tasks must see, besides scratch
        self._scratch = scratch / f"scratch-{uuid.uuid4().hex}"
        self._lasting = scratch / f"scratch-{uuid.uuid4().hex}"
        self._made: dict[Hashable, Any] = {}
        self._session = session
        self._spark_conf = dict(spark_conf or {})
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(threadpool_limits(1, user_api="blas"))
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        self.clear_scratch()
        self.forget()

    def scratch(self) -> Location:
        """A fresh name for a file or folder, which lasts until the stage ends."""
        return self._scratch / uuid.uuid4().hex[:12]

    def clear_scratch(self) -> None:
        _clear(self._scratch)

    def once(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """`make()`, or what it gave an earlier stage for this key. Its scratch files last until `forget`."""
        if key not in self._made:
            passing, self._scratch = self._scratch, self._lasting
            try:
                self._made[key] = make()
            finally:
                self._scratch = passing
        return self._made[key]

    def forget(self) -> None:
        self._made.clear()
        _clear(self._lasting)

    @property
    def spark(self) -> "SparkSession":
        """The given session, or one that starts now and stops with the engine."""
        if self._session is None:
            from ddml_spark.engine.session import spark_session

            # Unless it has JARs to run, the JVM only hands out tasks, which its optimising compiler would slow down.
            conf = self._spark_conf if self.packages else _LIGHT_JVM | self._spark_conf
            started = spark_session(self.settings.master or "local[*]", conf, self.packages)
            self._session = self._cleanup.enter_context(started)
        return self._session

    @contextmanager
    def on_driver(self) -> Iterator[None]:
        """Keep the block's tasks off Spark. It starts even so, or a wrong master would show only on large input."""
        note(f"The input is small, so its tasks run on the driver of Spark {self.spark.version}")
        self.on_spark = False
        try:
            yield
        finally:
            self.on_spark = True

    @property
    def on_cluster(self) -> bool:
        """Whether tasks may run on another machine."""
        return self.on_spark and self._has_cluster

    @cached_property
    def _has_cluster(self) -> bool:
        master = self.settings.master or SUBMITTED
        if master == SUBMITTED:
            from ddml_spark.engine.adapter import is_connect

            master = "sc://" if is_connect(self.spark) else str(self.spark.sparkContext.master)
        return master.partition("[")[0] != "local"

    @property
    def workers(self) -> int:
        """How many tasks run at once."""
        return self.settings.workers or (self._spark_workers if self.on_spark else _cores())

    @cached_property
    def _spark_workers(self) -> int:
        from ddml_spark.engine.adapter import parallelism

        return parallelism(self.spark)

    @property
    def memory(self) -> int:
        """The bytes that one task may use."""
        if self.settings.task_memory_mb:
            return self.settings.task_memory_mb << 20
        if self.on_cluster:
            return _CLUSTER_TASK_MEMORY
        return psutil.virtual_memory().total // 2 // self.workers

    def map(self, task: Callable[[Item], Result], items: Iterable[Item], label: str | None = None) -> list[Result]:
        """`task(item)` for each item, in order. A label shows progress."""
        work = list(items)
        if not work:
            return []
        # On one machine, a lone task gains nothing from the trip through the JVM.
        session = self.spark if self.on_cluster or (self.on_spark and len(work) > 1) else None
        with progress(label, len(work)) as advance:
            if session is None:
                return self._map_on_threads(task, work, advance)
            from ddml_spark.engine.adapter import map_on_spark

            self._scratch.make_folder()
            on_disk = [location for location in (*self.shared, self._scratch) if location.is_local]
            return map_on_spark(session, partial(_where_visible, on_disk, task), work, advance)

    def map_light(
        self, task: Callable[[Item], Result], items: Iterable[Item], label: str | None = None
    ) -> list[Result]:
        """As `map`, for items that take little longer than Spark does to start a task. There, each task takes many."""
        work = list(items)
        shares = [work[run.start : run.stop] for run in runs(len(work), self.workers if self.on_spark else len(work))]
        return list(chain.from_iterable(self.map(lambda share: list(map(task, share)), shares, label)))

    def call(self, task: Callable[[], Result], label: str | None = None) -> Result:
        """Run one task, which on a cluster keeps its memory off the driver."""
        return self.map(lambda _: task(), [None], label)[0]

    def call_with_rounds(self, task: Callable[["Engine"], Result], label: str | None = None) -> Result:
        """Run short rounds inside one task, where Spark would take longer to start them than they take."""
        return self.call(partial(_with_own_engine, task, self.scratch()), label) if self.on_spark else task(self)

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        pool = ThreadPoolExecutor(self.settings.workers or _cores(), thread_name_prefix="ddml")
        self._cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
        return pool

    def _map_on_threads(
        self, task: Callable[[Item], Result], items: Sequence[Item], advance: Callable[..., None]
    ) -> list[Result]:
        futures = [self._pool.submit(task, item) for item in items]
        for future in as_completed(futures):
            if future.exception():
                wait([each for each in futures if not each.cancel()])
                # Of several failures, always report the same one.
                break
            advance()
        return [future.result() for future in futures]


def runs(count: int, n_runs: int) -> list[range]:
    """`range(count)` in at most `n_runs` runs of nearly equal length."""
    cuts = np.linspace(0, count, min(n_runs, count) + 1).round().astype(int).tolist()
    return [range(start, stop) for start, stop in pairwise(cuts)]


def _clear(scratch: Location) -> None:
    # After an interrupt a task may still be writing; the next run clears what it leaves.
    with suppress(OSError):
        scratch.remove()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _with_own_engine(task: Callable[[Engine], Result], scratch: Location) -> Result:
    with Engine(scratch, EngineSettings.model_validate({"workers": 1})) as engine:
        return task(engine)


def _where_visible(locations: Sequence[Location], task: Callable[[Item], Result], item: Item) -> Result:
    """An executor with a disk of its own would write its share there, and the result would silently lack it."""
    for location in locations:
        if not location.exists():
            raise DdmlError(
                f"An executor cannot see {location}, which is on the driver's disk. On a cluster, keep the inputs, "
                "--out and --scratch on shared storage, such as s3a://, hdfs:// or a folder that every machine mounts."
            )
    return task(item)
