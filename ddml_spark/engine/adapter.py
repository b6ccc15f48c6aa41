"""The one way from Spark into Python: task numbers go in through `mapInArrow`, and small results come back."""

import gc
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark import cloudpickle
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.functions import spark_partition_id
from threadpoolctl import threadpool_limits

from ddml_spark.errors import DdmlError, PlatformError, SetupError, explained


def map_on_spark(
    spark: SparkSession, task: Callable[[Any], Any], items: Sequence[Any], advance: Callable[..., None]
) -> list[Any]:
    numbers = spark.range(len(items), numPartitions=len(items))
    with spark_errors(), _following_tasks(spark, advance):
        rows = numbers.mapInArrow(partial(_run_tasks, task, items), "number long, outcome binary").collect()
    outcomes = [pickle.loads(row.outcome) for row in sorted(rows, key=lambda row: row.number)]
    for outcome in outcomes:
        if isinstance(outcome, DdmlError):
            raise outcome
    return outcomes


def _run_tasks(
    task: Callable[[Any], Any], items: Sequence[Any], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for number in batch.column(0).to_pylist():
            _settle(len(sys.modules))
            try:
                with explained():
                    outcome = task(items[number])
            except DdmlError as error:
                # Bad input is an answer: Spark would retry it, then bury it in a Java stack trace.
                outcome = error
            yield pa.record_batch({"number": [number], "outcome": [cloudpickle.dumps(outcome)]})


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
    if is_connect(spark):
        # Connect hides the cluster's size, but cuts a range into a partition for each core.
        with spark_errors():
            return spark.range(1 << 20).select(spark_partition_id()).distinct().count()
    return spark.sparkContext.defaultParallelism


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
    """Report finished tasks while the block runs."""
    if is_connect(spark):
        yield
        return
    tracker, ended = spark.sparkContext.statusTracker(), threading.Event()

    def follow() -> None:
        reported = 0
        while not ended.wait(1):
            try:
                stages = [tracker.getStageInfo(stage) for stage in tracker.getActiveStageIds()]
            except Py4JError:
                return
            finished = max([reported, *(stage.numCompletedTasks for stage in stages if stage)])
            advance(finished - reported)
            reported = finished

    threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
