"""Fixed costs: every command on a corpus so small that nothing else counts."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, benchmark, ddml, run
from ddml_spark.sources.generated_wiki import write_wiki
from ddml_spark.store.corpus import Corpus
from tests.cluster.servers import DRIVER_CONF, SPARK_HOME

_JOBS = Path(__file__).parents[1] / "jobs"
_MASTER = ("--master", "local[2]")
_CONF = DRIVER_CONF | {"spark.pyspark.python": sys.executable}
_SUBMIT = (SPARK_HOME / "bin" / "spark-submit", *_MASTER, *(f"--conf={key}={value}" for key, value in _CONF.items()))
_ONE_TASK = """
import os, sys
os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
spark.range(1, numPartitions=1).mapInArrow(lambda batches: batches, "id long").collect()
spark.stop()
"""


@benchmark
def tiny_corpus(folder: Path, scale: float) -> Iterator[Row]:
    """Whole commands on a wiki of 200 pages, with kernels already compiled and `--master local[2]`. The peer is a
    script that starts Spark and runs one Python task, and the target is to take at most 1.5 times as long. Spark
    starts, but input this small stays on the driver. The notes give the job under `spark-submit`, and with no master.
    """
    dump, done, seeds = folder / "wiki.xml", folder / "done", folder / "seeds.tsv"
    write_wiki(dump, pages=200, seed=2)
    ddml("run", dump, "--out", done)
    first, *_, last = Corpus.open(str(done)).names().to_pylist()
    seeds.write_text(f"name\tlabel\n{first}\ta\n{last}\tb\n")
    commands = {
        "ingest": [dump],
        "features": [done],
        "train": [done],
        "score": [done, "--model", done],
        "suggest": [done],
        "rank": [done, "--query", first],
        "classify": [done, "--labels", seeds],
        "evaluate": [done],
        "run": [dump],
    }
    floor = min(run(sys.executable, "-c", _ONE_TASK).seconds for _ in range(2))
    for name, arguments in commands.items():
        alone = min(ddml(name, *arguments, "--out", folder / f"{name}-{repeat}").seconds for repeat in range(2))
        seconds = ddml(name, *arguments, *_MASTER, "--out", folder / f"{name}-spark").seconds
        submitted = run(*_SUBMIT, _JOBS / f"{name}.py", *arguments, "--out", folder / f"{name}-submitted").seconds
        note = f"{submitted:.1f} s submitted; {alone:.1f} s without Spark"
        yield Row(f"`{name}`", seconds, "Spark and one task", floor, 1 / 1.5, note)
    for arguments in (["--help"], ["show", done / "ranks"]):
        yield Row(f"`ddml {arguments[0]}`", ddml(*arguments).seconds, note="no JVM")
