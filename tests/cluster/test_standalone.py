"""Every job through spark-submit, most of them on a master and two workers."""

from pathlib import Path

import pytest

from benchmarks.harness import ddml
from ddml_spark.engine.graphframes import MAVEN_COORDINATE
from ddml_spark.store.corpus import Corpus
from tests.cluster.results import differences
from tests.cluster.servers import BRIEF, ON_EXECUTORS

JOBS = Path(__file__).parents[2] / "jobs"
# Each job's arguments, where {run} is the folder of the main job. run.py and classify.py are proved on S3.
ARGUMENTS = {
    "ingest": ["{dump}", "--set", "ingest.split_bytes=50000"],
    "features": ["{run}/corpus"],
    "train": ["{run}/corpus"],
    "score": ["{run}/corpus", "--model", "{run}/model"],
    "suggest": ["{run}/corpus", "--model", "{run}/suggestions"],
    "evaluate": ["{run}/corpus"],
    "rank": ["{run}/corpus", "--query", "{page}", "--plan", "partitioned"],
    "communities": ["{run}/corpus"],
}
# The main job on S3 runs these stages on executors, whose start takes longer than the work.
ON_THE_DRIVER = {"features", "train", "score", "evaluate"}


def test_no_job_is_left_out():
    assert {job.stem for job in JOBS.glob("*.py")} == {*ARGUMENTS, "run", "classify"}


@pytest.mark.parametrize("job", ARGUMENTS)
def test_a_job_gives_the_local_result(job, cluster, dump, local_run, tmp_path):
    page = Corpus.open(str(local_run)).names()[0].as_py()
    arguments = [each.format(dump=dump, run=local_run, page=page) for each in ARGUMENTS[job]] + BRIEF
    options = ["--packages", MAVEN_COORDINATE] if job == "communities" else []
    options, where = (["--master", "local"], []) if job in ON_THE_DRIVER else (options, [ON_EXECUTORS])
    done = cluster.submit(JOBS / f"{job}.py", *arguments, *where, "--out", tmp_path / "cluster", options=options)
    assert done.returncode == 0, done.stdout[-3000:]
    ddml(job, *arguments, "--out", tmp_path / "local")
    assert differences(tmp_path / "cluster", tmp_path / "local") == []


def test_a_folder_that_only_the_driver_sees_is_refused(cluster, dump, tmp_path):
    # Each process has a working folder of its own, so this path means another place on each executor.
    done = cluster.submit(JOBS / "ingest.py", dump, ON_EXECUTORS, "--out", "/proc/self/cwd/corpus", cwd=tmp_path)
    assert done.returncode == 1
    assert "An executor cannot see" in done.stdout
    assert not (tmp_path / "corpus").exists()
