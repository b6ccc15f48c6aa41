"""A cluster whose only shared storage is S3."""

import json
import os
import re
import subprocess
import sys
import time
import venv
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest

from ddml_spark.engine.attempts import attempting
from ddml_spark.engine.location import Location
from ddml_spark.errors import DamagedOutput
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored
from tests.cluster.results import differences
from tests.cluster.servers import BRIEF, IN_BLOCKS, ON_EXECUTORS, SECRET_KEY, SPARK_HOME, kill
from tests.core.test_publishing import NEW, OLD, Crash, contents, crash_at, publish

JOBS = Path(__file__).parents[2] / "jobs"
RESTLESS = {
    "spark.speculation": "true",
    "spark.speculation.quantile": "0.5",
    "spark.speculation.minTaskRuntime": "5s",
    "spark.speculation.efficiency.enabled": "false",
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.shuffleTracking.enabled": "true",
    "spark.dynamicAllocation.maxExecutors": "2",
    "spark.executor.cores": "1",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
}


def freeze_workers(cluster):
    """Stop the Python workers of one executor, so that its next task hangs. Returns it and them."""
    executor = next(each for each in cluster.executors() if len(each.children(recursive=True)) > 1)
    workers = [worker for daemon in executor.children() for worker in daemon.children()]
    for worker in workers:
        worker.suspend()
    return executor, workers


def disturbed(job, cluster):
    """The job's lines, while one round is held up until a duplicate attempt ends it, and another loses an executor."""
    frozen, killed = [], None
    for line in job.stdout:
        if line == "Sorting into blocks\n" and not frozen:
            _, frozen = freeze_workers(cluster)
        elif line == "Features:\n":
            for worker in frozen:
                with suppress(psutil.NoSuchProcess):
                    worker.resume()
        elif line == "Finding mentions\n" and not killed:
            killed, _ = freeze_workers(cluster)
            time.sleep(1)
            kill(killed)
        yield line


def test_the_main_job_on_a_restless_cluster_that_has_only_python(cluster, s3, ddml, dump, run_in_blocks, tmp_path):
    Location("s3a://ddml/wiki.xml").write_bytes(dump.read_bytes())
    assert ddml("pack", "--out", tmp_path / "ddml.tar.gz").exit_code == 0
    venv.create(tmp_path / "bare")
    # The driver gets the archive as it does in cluster mode: unpacked, on the path of a Python that has nothing else.
    for folder in ("ddml", "events", "site"):
        (tmp_path / folder).mkdir()
    subprocess.run(["tar", "-xf", "ddml.tar.gz", "-C", "ddml"], cwd=tmp_path, check=True)
    # Only the site's defaults say where the event log goes.
    (tmp_path / "site" / "spark-defaults.conf").write_text(f"spark.eventLog.dir {tmp_path / 'events'}\n")
    conf = {"spark.executorEnv.PYTHONPATH": "ddml", "spark.pyspark.python": tmp_path / "bare" / "bin" / "python"}
    job = cluster.start(
        *(JOBS / "run.py", "s3a://ddml/wiki.xml", "--out", "s3a://ddml/run", ON_EXECUTORS, *BRIEF, *IN_BLOCKS),
        f"--set=spark.some.password={SECRET_KEY}",
        conf=conf | RESTLESS | s3.on_executors(),
        options=["--archives", "ddml.tar.gz#ddml"],
        env=s3.env | {"PYTHONPATH": "ddml", "SPARK_CONF_DIR": str(tmp_path / "site")},
        cwd=tmp_path,
    )
    try:
        output = "".join(disturbed(job, cluster))
        assert job.wait() == 0, output[-3000:]
    finally:
        with suppress(psutil.NoSuchProcess):
            kill(psutil.Process(job.pid))
    assert Corpus.open("s3a://ddml/run").n_blocks >= 16
    assert differences("s3a://ddml/run", run_in_blocks) == []
    files = Location("s3a://ddml/run").files()
    assert not [file for file in files if "/.ddml/" in file.uri]
    written = [file.read_bytes().decode() for file in files if file.name.endswith((".json", ".html"))]
    assert not any(SECRET_KEY in text for text in [*written, output])

    events = [json.loads(line) for log in (tmp_path / "events").glob("app-*") for line in log.open()]
    jobs, tasks = ([e for e in events if e["Event"] == f"SparkListener{kind}"] for kind in ("JobStart", "TaskEnd"))
    descriptions = {job["Properties"].get("spark.job.description", "") for job in jobs}
    assert "ddml corpus: Sorting into blocks, Writing the corpus" in descriptions
    assert all(re.match(r"ddml \w[\w ]*: \w", description) for description in descriptions), descriptions
    succeeded = [task for task in tasks if task["Task End Reason"]["Reason"] == "Success"]
    assert any(task["Task Info"]["Speculative"] for task in succeeded)
    assert any(task["Task End Reason"]["Reason"] == "ExecutorLostFailure" for task in tasks)
    shuffled = sum(task["Task Metrics"]["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in succeeded)
    assert shuffled > dump.stat().st_size / 10


STRAGGLER = """
import sys, time
from pathlib import Path
from pyspark import TaskContext
from pyspark.sql import SparkSession
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine

trace = Path(sys.argv[1], "trace")

def task(number):
    while number == 0 and TaskContext.get().attemptNumber() == 0:
        trace.touch()
        time.sleep(0.02)

with Engine(Location.of(sys.argv[1]), session=SparkSession.builder.getOrCreate()) as engine:
    engine.map(task, range(2))
    trace.unlink()
    time.sleep(0.5)
    assert not trace.exists(), "the first attempt still writes"
"""


def test_a_round_outlasts_an_attempt_that_its_duplicate_overtook(cluster, tmp_path):
    (script := tmp_path / "straggler.py").write_text(STRAGGLER)
    conf = {key: value for key, value in RESTLESS.items() if key.startswith("spark.speculation")}
    done = cluster.submit(script, tmp_path, conf=conf | {"spark.pyspark.python": sys.executable})
    assert done.returncode == 0, done.stdout[-3000:]


def test_a_failed_attempt_leaves_the_good_object(s3):
    (part := Location("s3a://ddml/draft/part")).write_bytes(b"good")
    with pytest.raises(ZeroDivisionError), part.create() as stream:
        stream.write(b"%d" % (stream.write(b"half") / 0))
    with attempting("job", ("s3a://ddml/draft/",)):
        part.write_bytes(b"late")
    assert part.read_bytes() == b"good"


READER = "from ddml_spark.engine import attempts, location\nwith attempts.attempting('', ()): {}"


def test_the_workers_of_an_executor_fetch_a_file_once(s3, tmp_path):
    (file := Location("s3a://ddml/shared")).save_arrays(values=np.arange(1 << 20))
    before, read = s3.traffic()[1], f"print(location.Location('{file}').load_arrays()['values'][-1])"
    env = os.environ | {"SPARK_LOCAL_DIRS": str(tmp_path)}
    workers = [
        subprocess.Popen([sys.executable, "-c", READER.format(read)], env=env, stdout=subprocess.PIPE) for _ in range(3)
    ]
    assert [int(worker.communicate()[0]) for worker in workers] == [(1 << 20) - 1] * 3
    assert s3.traffic()[1] - before == pytest.approx(file.size(), rel=0.01)

    before = s3.traffic()[1]
    file.save_arrays(values=np.zeros(1 << 20, np.int64))
    assert not file.load_arrays()["values"].any()
    assert s3.traffic()[1] - before < 1000  # its writer has a copy
    file.write_bytes(file.read_bytes()[::-1])
    with pytest.raises(DamagedOutput):
        file.load_arrays()


@pytest.mark.parametrize("step", [5, 7, 9])
def test_a_publication_cut_short_rolls_forward(s3, step):
    out = Location(f"s3a://ddml/cut-{step}")
    publish(out, OLD)
    with pytest.MonkeyPatch.context() as patch:
        crash_at(patch, step)
        with pytest.raises(Crash):
            publish(out, NEW)
    assert not (out / "manifest.json").exists()
    assert contents(out) == NEW


NIGHTLY = """
import json
from pyspark.sql import SparkSession
from ddml_spark.cli import app

spark = SparkSession.builder.getOrCreate()
spark.sql("create database graph location 's3a://ddml/warehouse'")
spark.sql("create table graph.edges using parquet as select id src, id + 1 dst from range(99)")
spark.sql("create table graph.seeds using parquet as values (0L, 'low'), (99L, 'high'), (500L, 'low') t(name, label)")
before = dict(spark.conf.getAll)
for command in (
    "ingest --links table:graph.edges --out s3a://ddml/graph",
    "classify s3a://ddml/graph --labels table:graph.seeds --skip-unknown --save-table graph.labels --out s3a://ddml/labels",
):
    assert not app([*command.split(), "--master", "submitted"], standalone_mode=False)
assert dict(spark.conf.getAll) == before
rows = spark.sql("select label, min(name), max(name), typeof(max(name)) from graph.labels group by 1 order by 2")
print("ANSWER", json.dumps(rows.collect()))
"""


def test_a_nightly_job_from_catalog_tables_to_sql(cluster, s3, tmp_path):
    (tmp_path / "nightly.py").write_text(NIGHTLY)
    hadoop = next(SPARK_HOME.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    conf = s3.on_executors() | {
        "spark.hadoop.fs.s3a.endpoint": s3.env["AWS_ENDPOINT_URL"],
        "spark.hadoop.fs.s3a.endpoint.region": s3.env["AWS_REGION"],
        "spark.hadoop.fs.s3a.path.style.access": "true",
        "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    options = ["--packages", f"org.apache.hadoop:hadoop-aws:{hadoop}"]
    done = cluster.submit(tmp_path / "nightly.py", conf=conf, options=options, env=s3.env, cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-3000:]
    assert json.loads(done.stdout.partition("ANSWER")[2].splitlines()[0]) == [
        ["low", 0, 49, "bigint"],
        ["high", 50, 99, "bigint"],
    ]

    labels = Stored.open("s3a://ddml/labels")
    assert sum(labels.manifest["dropped"].values()) == 1
    Location("s3a://ddml/seeds.tsv").write_bytes(b"name\tlabel\n0\tlow\n99\thigh\n")
    arguments = ["s3a://ddml/graph", "--labels", "s3a://ddml/seeds.tsv", "--out", "s3a://ddml/again"]
    done = cluster.submit(JOBS / "classify.py", *arguments, ON_EXECUTORS, conf=s3.on_executors(), env=s3.env)
    assert done.returncode == 0, done.stdout[-3000:]
    assert differences("s3a://ddml/again", labels.location) == []
    assert labels.table("labels").schema.field("name").type == pa.int64()
