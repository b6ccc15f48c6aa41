"""A cluster whose only shared storage is S3."""

import json
import sys
import venv
from pathlib import Path

import pyarrow as pa
import pytest

from ddml_spark.engine.location import Location
from ddml_spark.store.manifest import Stored
from tests.cluster.results import differences
from tests.cluster.servers import ON_EXECUTORS, SECRET_KEY, SPARK_HOME
from tests.core.test_publishing import NEW, OLD, Crash, contents, crash_at, publish

JOBS = Path(__file__).parents[2] / "jobs"


def on_executors(env):
    return {f"spark.executorEnv.{name}": value for name, value in env.items()}


def test_the_main_job_on_workers_that_have_only_python(cluster, s3, ddml, dump, local_run, tmp_path):
    Location("s3a://ddml/wiki.xml").write_bytes(dump.read_bytes())
    assert ddml("pack", "--out", tmp_path / "ddml.tar.gz").exit_code == 0
    venv.create(tmp_path / "bare")
    conf = on_executors(s3 | {"PYTHONPATH": "ddml"}) | {
        "spark.pyspark.python": tmp_path / "bare" / "bin" / "python",
        "spark.pyspark.driver.python": sys.executable,
    }
    arguments = ["s3a://ddml/wiki.xml", "--out", "s3a://ddml/run", "--set", f"spark.some.password={SECRET_KEY}"]
    archive = ["--archives", f"{tmp_path}/ddml.tar.gz#ddml"]
    done = cluster.submit(JOBS / "run.py", *arguments, ON_EXECUTORS, conf=conf, options=archive, env=s3)
    assert done.returncode == 0, done.stdout[-3000:]
    assert differences("s3a://ddml/run", local_run) == []
    files = Location("s3a://ddml/run").files()
    assert not [file for file in files if "/.ddml/" in file.uri]
    written = [file.read_bytes().decode() for file in files if file.name.endswith((".json", ".html"))]
    assert not any(SECRET_KEY in text for text in [*written, done.stdout, done.stderr])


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
    conf = on_executors(s3) | {
        "spark.hadoop.fs.s3a.endpoint": s3["AWS_ENDPOINT_URL"],
        "spark.hadoop.fs.s3a.endpoint.region": s3["AWS_REGION"],
        "spark.hadoop.fs.s3a.path.style.access": "true",
        "spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    options = ["--packages", f"org.apache.hadoop:hadoop-aws:{hadoop}"]
    done = cluster.submit(tmp_path / "nightly.py", conf=conf, options=options, env=s3, cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-2000:]
    assert json.loads(done.stdout.partition("ANSWER")[2]) == [["low", 0, 49, "bigint"], ["high", 50, 99, "bigint"]]

    labels = Stored.open("s3a://ddml/labels")
    assert sum(labels.manifest["dropped"].values()) == 1
    Location("s3a://ddml/seeds.tsv").write_bytes(b"name\tlabel\n0\tlow\n99\thigh\n")
    arguments = ["s3a://ddml/graph", "--labels", "s3a://ddml/seeds.tsv", "--out", "s3a://ddml/again"]
    done = cluster.submit(JOBS / "classify.py", *arguments, ON_EXECUTORS, conf=on_executors(s3), env=s3)
    assert done.returncode == 0, done.stdout[-3000:]
    assert differences("s3a://ddml/again", labels.location) == []
    assert labels.table("labels").schema.field("name").type == pa.int64()
