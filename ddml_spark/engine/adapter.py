"""The one way from Spark into Python: a round is a `mapInArrow`, and a chain of rounds is one query."""

import copyreg
import gc
import math
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from operator import getitem
from types import LazyImportType
from typing import Any

from py4j.protocol import Py4JError
from pyspark import StatusTracker
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.functions import spark_partition_id
from threadpoolctl import threadpool_limits

from ddml_spark.engine.attempts import attempting
from ddml_spark.engine.exchange import Exchange, Round, bucket_counts
from ddml_spark.engine.location import Location
from ddml_spark.engine.spark_exchange import SCHEMA, Outcome, collected, failures, run_partition
from ddml_spark.errors import DdmlError, PlatformError, SetupError, explained

_ANY_REAL_LIMIT = 10_000
_UNLIMITED_CORES = 64  # what plans count on where dynamic allocation has no limit
_SECONDS_TO_DIE = 5  # Spark gives a cancelled Python worker 2

# A closure is pickled with the globals that it names, and a lazy import that has yet to run cannot be.
copyreg.pickle(LazyImportType, lambda name: (getitem, ([name.resolve()], 0)))


@dataclass(frozen=True)
class Job:
    """What all the tasks of a chain are told."""

    on_disk: Sequence[Location]  # of the driver, which they must see
    drafts: tuple[str, ...]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    def run(self, step: int, task: Callable[[int, Exchange], object], number: int, exchange: Exchange) -> Outcome:
        _settle(len(sys.modules))
        with attempting(self.id, self.drafts) as attempt:
            try:
                with explained():
                    self._check_disk()
                    result = task(number, exchange)
            except DdmlError as error:
                # Bad input is an answer: Spark would retry it, then bury it in a Java stack trace.
                result = error
        return Outcome(step, number, result, attempt.receipts)

    def _check_disk(self) -> None:
        """An executor with a disk of its own would write its share there."""
        for location in self.on_disk:
            if not location.exists():
                raise DdmlError(
                    f"An executor cannot see {location}, which is on the driver's disk. On a cluster, keep the inputs, "
                    "--out and --scratch on shared storage, such as s3a://, hdfs:// or a folder that every machine "
                    "mounts."
                )


def chain_on_spark(
    spark: SparkSession, job: Job, rounds: Sequence[Round], advance: Callable[..., None]
) -> list[Outcome]:
    """Every task's outcome, by round and number."""
    frame = spark.range(rounds[0].n_tasks, numPartitions=rounds[0].n_tasks)
    for step, ((task, n_tasks, _), n_buckets) in enumerate(zip(rounds, bucket_counts(rounds), strict=True)):
        frame = frame.repartition(n_tasks, "key") if step else frame
        frame = frame.mapInArrow(partial(run_partition, partial(job.run, step, task), n_buckets), SCHEMA)
    with spark_errors(), _following_tasks(spark, advance):
        outcomes = collected(frame.collect())
    if errors := failures(outcomes):
        raise errors[0].result
    return sorted(outcomes, key=lambda outcome: outcome[:2])


@contextmanager
def described(spark: SparkSession, description: str) -> Iterator[None]:
    """Name the block's jobs in Spark's UI and event log. Connect has no descriptions, so there the name is a tag."""
    if is_connect(spark):
        spark.addTag(tag := description.replace(",", ";"))
        restore = partial(spark.removeTag, tag)
    else:
        context = spark.sparkContext
        earlier: Any = context.getLocalProperty("spark.job.description")  # None unsets it
        restore = partial(context.setJobDescription, earlier)
        context.setJobDescription(description)
    try:
        yield
    finally:
        with suppress(Py4JError, OSError):
            restore()


@cache
def _settle(n_modules: int) -> None:
    """Prepare a worker, again whenever it has imported more."""
    # Spark already runs a task on every core.
    threadpool_limits(1, user_api="blas")
    # Spark collects garbage after each task, and walking Numba's objects takes longer than most tasks do.
    gc.collect()
    gc.freeze()


def is_connect(spark: SparkSession) -> bool:
    return ".connect." in type(spark).__module__


def parallelism(spark: SparkSession) -> int:
    """How many tasks may come to run at once, which is not how many executors happen to be up."""
    if is_connect(spark):
        # Connect hides the cluster's size, but cuts a range into a partition for each core.
        with spark_errors(), described(spark, "ddml: counting cores"):
            present = spark.range(1 << 20).select(spark_partition_id()).distinct().count()
    else:
        present = spark.sparkContext.defaultParallelism
    return max(present, planned_cores(partial(_property, spark)))


def planned_cores(setting: Callable[[str], str | None]) -> int:
    """The cores that Spark's properties ask for, or 0 where they do not say."""
    if (setting("spark.master") or "").partition("[")[0] == "local":
        return 0
    cores, most = int(setting("spark.executor.cores") or 1), float(setting("spark.cores.max") or math.inf)
    if (setting("spark.dynamicAllocation.enabled") or "").lower() == "true":
        most = min(most, float(setting("spark.dynamicAllocation.maxExecutors") or math.inf) * cores)
        # Some sites write "no limit" as the largest integer.
        return int(most) if most < _ANY_REAL_LIMIT else _UNLIMITED_CORES
    return int(most) if most < math.inf else int(setting("spark.executor.instances") or 0) * cores


def _property(spark: SparkSession, key: str) -> str | None:
    # Some services hide their properties.
    with suppress(PySparkException):
        return spark.conf.get(key, None)
    return None


@contextmanager
def spark_errors() -> Iterator[None]:
    """Reduce a failure in Spark to the line that names its cause."""
    try:
        yield
    except (PySparkException, Py4JError) as error:
        if _follows_interrupt(error):
            raise KeyboardInterrupt from None
        if "ModuleNotFoundError" in (cause := _cause(str(error))):
            advice = "The executors lack this package: ship it with the archive that `ddml pack` builds."
            raise SetupError(f"Spark failed: {cause}. {advice}") from error
        raise PlatformError(f"Spark failed: {cause}") from error


def _follows_interrupt(error: BaseException | None) -> bool:
    """Py4J drops its connection at an interrupt, so PySpark's tidying up then fails in turn."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _follows_interrupt(error.__context__))


def _cause(trace: str) -> str:
    lines = [line for line in trace.splitlines() if line.strip() and not line[0].isspace()]
    in_python = [line for line in lines if line.partition(":")[0].endswith("Error")]
    in_java = [line.lstrip(": ") for line in lines if "Exception" in line]
    return (in_python[-1:] or in_java or lines or ["no reason was given"])[0][:600]


@contextmanager
def _following_tasks(spark: SparkSession, advance: Callable[..., None]) -> Iterator[None]:
    """Report finished tasks while the block runs, and then wait for any that were cancelled."""
    if is_connect(spark):
        yield
        return
    tracker, ended = spark.sparkContext.statusTracker(), threading.Event()
    finished: dict[int, int] = {}

    def follow() -> None:
        while not ended.wait(1):
            try:
                stages = [tracker.getStageInfo(stage) for stage in {*finished, *tracker.getActiveStageIds()}]
            except Py4JError:
                return
            reported = sum(finished.values())
            finished.update({stage.stageId: stage.numCompletedTasks for stage in stages if stage})
            advance(sum(finished.values()) - reported)

    threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
    _await_stragglers(tracker, set(finished))


def _await_stragglers(tracker: StatusTracker, stages: set[int]) -> None:
    """A job ends before the slower of two attempts is killed, which could then write into a folder just cleared."""
    over, deadline = stages and stages.difference(tracker.getActiveStageIds()), time.monotonic() + _SECONDS_TO_DIE
    while any(each and each.numActiveTasks for each in map(tracker.getStageInfo, over)) and time.monotonic() < deadline:
        time.sleep(0.05)
