"""Starting and stopping Spark, quietly."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

import psutil
from py4j.protocol import Py4JError
from pyspark import SparkContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from ddml_spark.config.engine import SUBMITTED
from ddml_spark.engine.java import JAVA_OPTIONS, class_cache, find_java
from ddml_spark.engine.progress import note
from ddml_spark.errors import PlatformError, SetupError

_ALWAYS = {"spark.app.name": "ddml", "spark.ui.showConsoleProgress": "false"}
_EMBEDDED = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.ui.enabled": "false",
}


@contextmanager
def spark_session(master: str, conf: Mapping[str, str], packages: Sequence[str] = ()) -> Iterator[SparkSession]:
    """A session on `master`. One that was running already, as under `spark-submit`, is left as it is."""
    if master.startswith("sc://"):
        with _connected(master) as spark:
            yield spark
    elif master == SUBMITTED or SparkContext._active_spark_context:
        yield _built(SparkSession.builder)
    else:
        defaults = _ALWAYS | (_EMBEDDED if master.startswith("local") else {})
        jars = {"spark.jars.packages": ",".join(packages)} if packages else {}
        with _started(master, defaults | jars | dict(conf)) as spark:
            yield spark


def _built(builder: SparkSession.Builder) -> SparkSession:
    """PySpark's handler for Ctrl-C calls the JVM, which garbles a call under way, so Python's is put back."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        return builder.getOrCreate()
    finally:
        if signal.getsignal(signal.SIGINT) is not handler:
            signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def _connected(url: str) -> Iterator[SparkSession]:
    try:
        spark = SparkSession.builder.remote(url).create()
    except ImportError:
        raise SetupError("Spark Connect needs its client: run `pip install 'pyspark[connect]'`.") from None
    try:
        yield spark
    finally:
        spark.stop()


@contextmanager
def _started(master: str, conf: Mapping[str, str]) -> Iterator[SparkSession]:
    os.environ["JAVA_HOME"] = str(find_java())
    if master.startswith("local"):
        # Otherwise workers take the PATH's Python, which lacks this package unless its environment is active.
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    elif python := conf.get("spark.pyspark.python"):
        # Only spark-submit reads this property. Without it or the variable, executors run their own `python3`.
        os.environ["PYSPARK_PYTHON"] = python
    if class_cache().exists():
        conf = {**conf, JAVA_OPTIONS: f'{conf.get(JAVA_OPTIONS, "")} "-XX:AOTCache={class_cache()}"'}
    note("Starting Spark")
    earlier = set(psutil.Process().children())
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        try:
            try:
                with _output_to(log):
                    spark = _built(SparkSession.builder.master(master).config(map=dict(conf)))
            except (PySparkException, Py4JError) as error:
                log.seek(0)
                causes = [line.strip() for line in log if "Exception" in line or "Error" in line]
                cause = causes[0] if causes else str(error)
                # Both of Spark's complaints about a mistyped master say so.
                kind = SetupError if "Master must" in cause or "Master URL" in cause else PlatformError
                raise kind(f"Spark did not start on {master}: {cause}") from error
            yield spark
        finally:
            _stop_jvm(earlier)


@contextmanager
def _output_to(log: IO[str]) -> Iterator[None]:
    """A JVM started in this block inherits `log` as its terminal, for life."""
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        for descriptor in saved:
            os.dup2(log.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)


def _release_accumulators(context: SparkContext) -> None:
    """Their server takes up to a second to notice that it should stop, and `stop` would wait for it."""
    if server := vars(context).pop("_accumulatorServer", None):
        server.handle_error = lambda *_: None  # the JVM may hang up first
        threading.Thread(target=server.shutdown, daemon=True).start()


def _stop_jvm(earlier: set[psutil.Process]) -> None:
    """PySpark leaves its JVM running until Python exits, and a later session could not change its JARs."""
    with suppress(Py4JError, OSError):
        if session := SparkSession._instantiatedSession:
            _release_accumulators(session.sparkContext)
            session.stop()
    if gateway := SparkContext._gateway:
        gateway.shutdown()
        gateway.proc.terminate()
        gateway.proc.wait()
        SparkContext._gateway = SparkContext._jvm = None
        return
    # Interrupted while it started, before PySpark had a handle on it.
    for launcher in set(psutil.Process().children()) - earlier:
        with suppress(psutil.NoSuchProcess):
            for process in [launcher, *launcher.children(recursive=True)]:
                process.kill()
