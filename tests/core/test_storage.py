"""Paths, copies and leftovers, as far as they need no server. tests/cluster has the real object store."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs
import pytest

from ddml_spark.engine import copies, filesystems
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.store.temporary import temporary_folder


@pytest.mark.parametrize(
    ("typed", "child", "parent"),
    [
        ("hdfs:///p/", "hdfs:///p/x", "hdfs://"),
        ("hdfs:/p", "hdfs:///p/x", "hdfs://"),
        ("hdfs:///", "hdfs:///x", "hdfs://"),
        ("hdfs://name:8020/p", "hdfs://name:8020/p/x", "hdfs://name:8020"),
        ("s3a://bucket/", "s3a://bucket/x", "s3a://bucket"),
        ("/", "/x", "/"),
    ],
)
def test_forms_of_a_path(typed, child, parent):
    location = Location.of(typed)
    assert ((location / "x").uri, location.parent.uri, (location / "x").parent) == (child, parent, location)
    for one, other in ((location, location / "x"), (location / "x", location)):
        assert other.resolve(one.path_from(other)) == one


@pytest.mark.parametrize(
    ("typed", "advice"), [("dbfs:/p", "/Volumes"), ("s3:/bucket/p", "two slashes"), ("wasbs://a/b", "abfss")]
)
def test_a_path_that_tasks_cannot_open_is_refused_by_name(typed, advice):
    with pytest.raises(DdmlError, match=f"{typed}.*{advice}"):
        Location.of(typed)


def test_what_the_clients_are_told(monkeypatch, tmp_path):
    """None is really made, since each would look for its servers."""
    (hadoop := tmp_path / "bin" / "hadoop").parent.mkdir()
    hadoop.write_text('#!/bin/sh\necho "/jars/$2"\n')
    hadoop.chmod(0o755)
    monkeypatch.setattr(os, "environ", {"HADOOP_HOME": str(tmp_path)})
    clients = {"S3FileSystem": dict, "resolve_s3_region": "region-of-{}".format, "HadoopFileSystem": lambda *at: at}
    monkeypatch.setattr(filesystems, "pafs", SimpleNamespace(**clients))
    connect = filesystems.connect.__wrapped__
    assert connect("hdfs", "") == (("default", 0), "/")
    assert os.environ["CLASSPATH"] == "/jars/--glob"
    assert connect("hdfs", "service")[0] == ("hdfs://service", 0)
    assert connect("s3a", "b") == ({"endpoint_override": None, "region": "region-of-b"}, "b")
    os.environ["AWS_ENDPOINT_URL"] = "http://127.0.0.1:1"
    assert connect("s3a", "b")[0] == {"endpoint_override": "http://127.0.0.1:1", "region": None}


class Store:
    """A local disk with the gaps of two stores: GCS lists no folder without a marker, and Azure may not rename."""

    type_name = "gcs"

    def __getattr__(self, name):
        return getattr(pafs.LocalFileSystem(), name)

    def get_file_info(self, wanted):
        found = pafs.LocalFileSystem().get_file_info(wanted)
        return [info for info in found if info.is_file] if isinstance(wanted, pafs.FileSelector) else found

    def move(self, *_):
        raise pa.ArrowNotImplementedError


def test_folders_without_markers_and_moves_without_renames(tmp_path, monkeypatch):
    monkeypatch.setattr(filesystems, "connect", lambda *_: (Store(), str(tmp_path)))
    (tmp_path / "theirs" / "deep").mkdir(parents=True)
    bucket = Location.of("gs://bucket")
    (bucket / "a").write_bytes(b"1")
    (bucket / "b").write_bytes(b"2")
    (bucket / "b").move_to(bucket / "theirs/deep/b")
    assert {entry.name: info.is_file for entry, info in bucket.listing(False).items()} == {"a": True, "theirs": False}
    assert (bucket / "theirs/deep/b").read_bytes() == b"2"


def test_copies_give_way_only_to_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(copies, "local_folder", lambda: tmp_path)

    def fetch(value, free, used=None):
        monkeypatch.setattr(copies.shutil, "disk_usage", lambda _: SimpleNamespace(total=10**6, free=free))
        (file := Location.of(tmp_path / "remote")).save_arrays(values=np.full(1000, value))
        with file.open() as remote:
            name = copies.name_of(remote)
            assert copies.fetched(name, remote).size == file.size()
        os.utime(tmp_path / name, used and (used, used))
        return name

    names = [fetch(0, 10**6, used=1), fetch(1, 10**6, used=2), fetch(2, 150_000)]
    assert [copies.mapped(name) is not None for name in names] == [False, True, True]
    fetch(3, 0)
    assert len(list(tmp_path.glob("*.copy"))) == 3


KILLED = """
import os, sys
from ddml_spark.engine.location import Location
from ddml_spark.store.temporary import folder_until_exit
(folder_until_exit(Location.of(sys.argv[1])) / "input").write_bytes(b"private")
os.kill(os.getpid(), 9)
"""


def test_a_killed_process_is_swept_up_after_and_a_live_one_is_not(tmp_path):
    with temporary_folder(Location.of(tmp_path)) as live:
        (live / "mine").write_bytes(b"")
        subprocess.run([sys.executable, "-c", KILLED, tmp_path])
        assert len(list(tmp_path.rglob("input"))) == 1
        with temporary_folder(Location.of(tmp_path)):
            assert [file.name for file in tmp_path.glob("*/files/*")] == ["mine"]
    assert not list(tmp_path.iterdir())
