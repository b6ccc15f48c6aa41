"""Real servers on loopback: a standalone cluster, Spark Connect, and an S3-compatible store."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import psutil
import pyarrow.fs as pafs
import pyspark

SPARK_HOME = Path(pyspark.__file__).parent
WEED = Path(shutil.which("weed") or Path(sys.prefix) / "seaweedfs" / "bin" / "weed")
SUBMIT = Path(__file__).parents[2] / "conf" / "submit"
ACCESS_KEY, SECRET_KEY = "test-access-key", "test-secret-key-4f1d"
LOOPBACK = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_HOME": str(SPARK_HOME), "PYSPARK_PYTHON": sys.executable}
# Short-lived JVMs start sooner without the optimising compiler.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
ON_EXECUTORS = "--set=engine.driver_input_mb=0"  # or inputs this small would stay on the driver
# Each further round, split or fold would only repeat the same kinds of task.
BRIEF = ["--set=train.sgd.max_rounds=2", "--set=suggest.training_links=300", '--set=evaluate.splits=["links"]']
IN_BLOCKS = ["--set=ingest.split_bytes=60000", "--set=ingest.block_bytes=16500"]  # 16 or more, for the tests' wiki
DRIVER_CONF = {
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.executor.memory": "768m",
    "spark.executor.extraJavaOptions": QUICK_JVM,
    "spark.sql.shuffle.partitions": "2",
}


def s3_environment(endpoint="http://127.0.0.1:1"):
    """Every server gets these, so that a client that a test forgot to set up fails here and never looks for AWS."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def kill(process):
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()


@contextmanager
def server(command, folder, env=None):
    """A process in a folder of its own, which ends with all that it started."""
    folder.mkdir(parents=True)
    with (folder / "log").open("w") as log:
        environment = os.environ | LOOPBACK | s3_environment() | (env or {})
        process = psutil.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        yield process
    finally:
        kill(process)
        process.wait()


@dataclass
class Cluster:
    url: str
    workers: list[psutil.Process]
    folder: Path

    def executors(self):
        return [child for worker in self.workers for child in worker.children()]

    def start(self, script, *arguments, conf=None, options=(), env=None, cwd=None):
        """The job's process, through conf/submit. All that it prints comes from its `stdout`."""
        properties = self.folder / f"{uuid.uuid4().hex}.conf"
        properties.write_text("".join(f"{key} {value}\n" for key, value in (DRIVER_CONF | (conf or {})).items()))
        command = [SUBMIT, properties, "--master", self.url, "--driver-java-options", QUICK_JVM, *options, script]
        path = {"PATH": f"{SPARK_HOME / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.Popen(
            list(map(str, [*command, *arguments])),
            env=os.environ | LOOPBACK | s3_environment() | path | (env or {}),
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def submit(self, *arguments, **options):
        job = self.start(*arguments, **options)
        output = job.communicate()[0]
        return subprocess.CompletedProcess(job.args, job.returncode, output)


@contextmanager
def standalone(folder):
    """A master and two workers of one core each. Spark speculates only on another host, so their addresses differ."""
    (port,) = free_ports(1)
    launcher, url = SPARK_HOME / "bin" / "spark-class", f"spark://127.0.0.1:{port}"
    # Killed executors are the point of some tests, so the master must not give up on their application.
    options = f"{QUICK_JVM} -Dspark.master.rest.enabled=false -Dspark.deploy.maxExecutorRetries=-1"
    env = {"SPARK_DAEMON_JAVA_OPTS": options}
    with ExitStack() as stack:
        master = [launcher, "org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", port]
        stack.enter_context(server([*master, "--webui-port", 0], folder / "master", env))
        wait_until(lambda: is_listening(port), "the master")
        workers = []
        for host in ("127.0.0.1", "127.0.0.2"):
            home = folder / host
            worker = [launcher, "org.apache.spark.deploy.worker.Worker", "--host", host, "--webui-port", 0]
            own = {"SPARK_LOCAL_DIRS": str(home), "SPARK_LOCAL_IP": host}
            workers.append(
                stack.enter_context(server([*worker, "-c", 1, "-m", "2g", "-d", home, url], home, env | own))
            )
        wait_until(lambda: (folder / "master" / "log").read_text().count("Registering worker") >= 2, "the workers")
        yield Cluster(url, workers, folder)


@contextmanager
def connect_server(folder):
    (port,) = free_ports(1)
    conf = DRIVER_CONF | {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    command = [
        *(SPARK_HOME / "bin" / "spark-submit", "--master", "local[2]"),
        *(f"--conf={key}={value}" for key, value in conf.items()),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"),
    ]
    with server(command, folder):
        wait_until(lambda: is_listening(port), "Spark Connect")
        yield f"sc://127.0.0.1:{port}"


@dataclass
class Store:
    env: dict[str, str]  # that reaches it
    metrics: str

    def on_executors(self):
        return {f"spark.executorEnv.{name}": value for name, value in self.env.items()}

    def traffic(self):
        """The requests so far, the bytes that clients have read and those that they have written."""
        with urlopen(self.metrics) as answer:
            text = answer.read().decode()
        names = "request_total", "bucket_traffic_sent_bytes_total", "bucket_traffic_received_bytes_total"
        return [sum(map(float, re.findall(rf"^SeaweedFS_s3_{name}{{.*}} (\S+)$", text, re.M))) for name in names]


@contextmanager
def object_store(weed, folder, bucket):
    """SeaweedFS with one bucket."""
    names = [f"{service}.port{kind}" for service in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    names.append("metricsPort")
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identities = folder / "identities.json"
    identities.write_text(json.dumps({"identities": [{"name": "test", "credentials": keys, "actions": ["Admin"]}]}))
    command = [
        *(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=512", "-volume.max=32", "-s3", f"-s3.config={identities}", "-s3.port.iceberg=0"),
        "-metricsIp=127.0.0.1",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with server(command, folder / "store"):
        wait_until(lambda: is_listening(ports["s3.port"]), "the object store")
        client = {"access_key": ACCESS_KEY, "secret_key": SECRET_KEY, "region": "us-east-1"}
        pafs.S3FileSystem(**client, endpoint_override=endpoint, allow_bucket_creation=True).create_dir(bucket)
        yield Store(s3_environment(endpoint), f"http://127.0.0.1:{ports['metricsPort']}/metrics")
