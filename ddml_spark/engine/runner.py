"""Runs rounds of tasks, on this process's threads or on Spark."""

import os
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import psutil
from threadpoolctl import threadpool_limits
lazy from pyspark.sql import SparkSession

from ddml_spark.config.engine import SUBMITTED, EngineSettings
from ddml_spark.engine.attempts import Receipt
from ddml_spark.engine.exchange import Round
from ddml_spark.engine.java import JAVA_OPTIONS
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note, progress
from ddml_spark.engine.threads import chain_on_threads
lazy from ddml_spark.engine.adapter import Job, chain_on_spark, described, is_connect, parallelism
lazy from ddml_spark.engine.session import spark_session

_CLUSTER_TASK_MEMORY = 2 << 30
_LIGHT_ITEMS_A_TASK = 8
_LIGHT_JVM = {JAVA_OPTIONS: "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
# On one machine the cells cross no network, so compressing them only takes time.
_LOCAL_SHUFFLE = {"spark.shuffle.compress": "false", "spark.buffer.size": str(1 << 20)}
_OWN_DAEMON = {"spark.python.daemon.module": "ddml_spark.engine.daemon"}


class _Writing(NamedTuple):
    kind: str
    prefix: str
    receipts: dict[str, Receipt]


class Engine:
    """Tasks run on Spark where a session or a master is given, and otherwise on threads, with no JVM.

    A task is a picklable function that may be run twice. Its arguments and result are small: rows travel through the
    exchange, and arrays as files under `scratch`, which every task must be able to reach.
    """

    def __init__(
        self,
        scratch: Location,
        settings: EngineSettings | None = None,
        *,
        session: SparkSession | None = None,
        spark_conf: Mapping[str, str] | None = None,
        packages: Sequence[str] = (),
        pool: Executor | None = None,
    ) -> None:
        self.settings = settings or EngineSettings()
        self.on_spark = session is not None or self.settings.master is not None
        self.packages = list(packages)
        self.shared: list[Location] = []  # what tasks must see, besides scratch
        self.lasting_scratch = scratch / f"scratch-{uuid.uuid4().hex}"  # until `forget`
        self._scratch = scratch / f"scratch-{uuid.uuid4().hex}"
        self._made: dict[Hashable, Any] = {}
        self._drafts: list[_Writing] = []
        self._parallelism = 0
        self._session = session
        self._spark_conf = dict(spark_conf or {})
        self._cleanup = ExitStack()
        self._pool = pool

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

    def once[Result](self, key: Hashable, make: Callable[[], Result]) -> Result:
        """`make()`, or what it gave an earlier stage for this key. Its scratch files last until `forget`."""
        if key not in self._made:
            passing, self._scratch = self._scratch, self.lasting_scratch
            try:
                self._made[key] = make()
            finally:
                self._scratch = passing
        return self._made[key]

    def forget(self) -> None:
        self._made.clear()
        _clear(self.lasting_scratch)

    @contextmanager
    def writing(self, kind: str, draft: Location) -> Iterator[dict[str, Receipt]]:
        """Yields the receipts, by URI, that Spark's tasks give for the files that they write in `draft`."""
        self._drafts.append(_Writing(kind, f"{draft}/", {}))
        self._parallelism = 0
        try:
            yield self._drafts[-1].receipts
        finally:
            self._drafts.pop()

    def described(self, step: str) -> AbstractContextManager[None]:
        """Name the block's Spark jobs after the output that is being written, and `step`."""
        return described(self.spark, " ".join(["ddml", *(each.kind for each in self._drafts)]) + f": {step}")

    @property
    def spark(self) -> SparkSession:
        """The given session, or one that starts now and stops with the engine."""
        if self._session is None:
            master = self.settings.master or "local[*]"
            # Unless it has JARs to run, the JVM only hands out tasks, which its optimising compiler would slow down.
            ours = {} if self.packages else _LIGHT_JVM | (_LOCAL_SHUFFLE if master.startswith("local") else {})
            ours |= _OWN_DAEMON if _is_embedded(master) else {}
            started = spark_session(master, ours | self._spark_conf, self.packages)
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
            master = "sc://" if is_connect(self.spark) else str(self.spark.sparkContext.master)
        return not _is_embedded(master)

    @property
    def workers(self) -> int:
        """How many tasks may run at once."""
        return self.settings.workers or (self._spark_workers if self.on_spark else _cores())

    @property
    def _spark_workers(self) -> int:
        """Asked again in each stage, since executors come and go."""
        self._parallelism = self._parallelism or parallelism(self.spark)
        return self._parallelism

    @property
    def memory(self) -> int:
        """The bytes that one task may use."""
        if self.settings.task_memory_mb:
            return self.settings.task_memory_mb << 20
        if self.on_cluster:
            return _CLUSTER_TASK_MEMORY
        return psutil.virtual_memory().total // 2 // self.workers

    def map[Item, Result](
        self, task: Callable[[Item], Result], items: Iterable[Item], label: str | None = None
    ) -> list[Result]:
        """`task(item)` for each item, in order. A label shows progress."""
        return self._map(task, list(items), label, _name_of(task))

    def map_light[Item, Result](
        self, task: Callable[[Item], Result], items: Iterable[Item], label: str | None = None
    ) -> list[Result]:
        """As `map`, for items that take little longer than Spark does to start a task. There, each task takes many."""
        work = list(items)
        n_tasks = max(self.workers, self.on_cluster * len(work) // _LIGHT_ITEMS_A_TASK) if self.on_spark else len(work)
        shares = [work[run.start : run.stop] for run in runs(len(work), n_tasks)]
        return list(chain(*self._map(lambda share: list(map(task, share)), shares, label, _name_of(task))))

    def call[Result](self, task: Callable[[], Result], label: str | None = None) -> Result:
        """Run one task, which on a cluster keeps its memory off the driver."""
        return self._map(lambda _: task(), [None], label, _name_of(task))[0]

    def chain(self, *rounds: Round) -> list[list[Any]]:
        """Each round's results. The tasks of one round send rows to those of the next, through their `Exchange`."""
        labels = [each.label for each in rounds if each.label] or [_name_of(rounds[-1].task)]
        return self._chain(rounds, ", ".join(labels))

    def call_with_rounds[Result](self, task: Callable[[Engine], Result], label: str | None = None) -> Result:
        """Run short rounds inside one task, where Spark would take longer to start them than they take."""
        return self.call(partial(_with_own_engine, task, self.scratch()), label) if self.on_spark else task(self)

    def _map[Item, Result](
        self, task: Callable[[Item], Result], items: list[Item], label: str | None, name: str
    ) -> list[Result]:
        only = Round(lambda number, _: task(items[number]), len(items), label)
        return self._chain([only], label or name)[0] if items else []

    def _chain(self, rounds: Sequence[Round], step: str) -> list[list[Any]]:
        # On one machine, a lone task gains nothing from the trip through the JVM.
        if self.on_cluster or (self.on_spark and any(each.n_tasks > 1 for each in rounds)):
            return self._chain_on_spark(rounds, step)
        return chain_on_threads(self.pool, self._scratch, rounds)

    def _chain_on_spark(self, rounds: Sequence[Round], step: str) -> list[list[Any]]:
        self._scratch.make_folder()
        on_disk = [location for location in (*self.shared, self._scratch) if location.is_local]
        job = Job(on_disk, tuple(each.prefix for each in self._drafts))
        label = next((each.label for each in rounds if each.label), None)
        with self.described(step), progress(label, sum(each.n_tasks for each in rounds)) as advance:
            outcomes = chain_on_spark(self.spark, job, rounds, advance)
        results: list[list[Any]] = [[] for _ in rounds]
        for outcome in outcomes:
            results[outcome.round].append(outcome.result)
            for _, prefix, receipts in self._drafts:
                receipts.update({uri: each for uri, each in outcome.receipts.items() if uri.startswith(prefix)})
        return results

    @property
    def pool(self) -> Executor:
        """The given threads, or some that start now and stop with the engine."""
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.settings.workers or _cores(), thread_name_prefix="ddml")
            self._cleanup.callback(self._pool.shutdown, wait=False, cancel_futures=True)
        return self._pool


def runs(count: int, n_runs: int) -> list[range]:
    """`range(count)` in at most `n_runs` runs of nearly equal length."""
    cuts = np.linspace(0, count, min(n_runs, count) + 1).round().astype(int).tolist()
    return [range(start, stop) for start, stop in pairwise(cuts)]


def _clear(scratch: Location) -> None:
    # After an interrupt a task may still be writing; the next run clears what it leaves.
    with suppress(OSError):
        scratch.remove()


def _is_embedded(master: str) -> bool:
    return master.partition("[")[0] == "local"


def _cores() -> int:
    return os.process_cpu_count() or 1


def _with_own_engine[Result](task: Callable[[Engine], Result], scratch: Location) -> Result:
    with Engine(scratch, EngineSettings.model_validate({"workers": 1})) as engine:
        return task(engine)


def _name_of(task: Callable[..., Any]) -> str:
    """What Spark's UI calls a round that has no label."""
    if isinstance(task, partial):
        return _name_of(next(filter(callable, task.args), task.func))
    return str(getattr(task, "__qualname__", type(task).__name__)).partition(".<locals>")[0].lstrip("_")
