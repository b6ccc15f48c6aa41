"""The main job on embedded Spark and on Spark Connect."""

import os
import subprocess
import sys

import psutil

from ddml_spark.engine.java import find_java
from tests.cluster.results import differences
from tests.cluster.servers import BRIEF, ON_EXECUTORS, connect_server, wait_until

SHUFFLED = "--set=ingest.split_bytes=100000"  # several senders, for a corpus that is the same


def command(*arguments):
    return [sys.executable, "-m", "ddml_spark", *map(str, arguments), ON_EXECUTORS]


def test_embedded_spark_from_an_environment_that_is_not_active(dump, local_run, tmp_path):
    env = os.environ | {"PATH": os.defpath, "JAVA_HOME": str(find_java())}
    run = command("run", dump, SHUFFLED, *BRIEF, "--master", "local[2]", "--out", tmp_path / "run")
    done = subprocess.run(run, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "warn" not in (done.stdout + done.stderr).lower()
    assert "Traceback" not in done.stderr
    assert differences(tmp_path / "run", local_run) == []


def test_spark_connect(dump, local_run, tmp_path):
    with connect_server(tmp_path / "server") as url:
        run = command("run", dump, SHUFFLED, *BRIEF, "--master", url, "--out", tmp_path / "run")
        done = subprocess.run(run, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert differences(tmp_path / "run", local_run) == []


def test_an_interrupt_leaves_no_jvm_and_no_output(dump, tmp_path):
    run = command("ingest", dump, "--master", "local[2]", "--set", "ingest.split_bytes=2000", "--out", tmp_path / "out")
    process = psutil.Popen(run, stderr=subprocess.PIPE, text=True)
    next(line for line in process.stderr if line == "Reading\n")
    wait_until(lambda: len(process.children(recursive=True)) >= 3, "Python workers")
    family = process.children(recursive=True)
    process.send_signal(2)
    message = process.communicate()[1]
    assert process.returncode == 130
    assert "Traceback" not in message
    wait_until(lambda: not any(map(is_alive, family)), "the JVM to end")
    assert not (tmp_path / "out").exists()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
