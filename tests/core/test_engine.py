import os
from functools import partial
lazy from math import isqrt

import numpy as np
import psutil
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ddml_spark.engine import java
from ddml_spark.engine.joining import join, join_names, join_rows
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, PlatformError
from ddml_spark.kernels.csr import from_pairs, stack


@pytest.fixture(params=["engine", "spark_engine"])
def any_engine(request):
    return request.getfixturevalue(request.param)


def test_results_keep_their_order(any_engine):
    assert any_engine.map(partial(pow, 2), range(5)) == [1, 2, 4, 8, 16]


def test_a_closure_may_name_a_lazy_import_that_has_yet_to_run(spark_engine):
    assert spark_engine.map(lambda number: isqrt(number), [4, 9]) == [2, 3]


def test_bad_input_in_a_task_arrives_as_its_message(any_engine):
    def refuse(number):
        if number:
            raise DdmlError(f"row {number}")

    with pytest.raises(DdmlError, match=r"^row 1$"):
        any_engine.map(refuse, range(3))


def test_work_done_once_outlasts_a_stage_but_not_the_engine(tmp_path):
    def make():
        (file := engine.scratch()).write_bytes(b"kept")
        return file

    with Engine(Location.of(tmp_path)) as engine:
        kept, passing = engine.once("key", make), make()
        engine.clear_scratch()
        assert engine.once("key", make) == kept != engine.once("another", make)
        assert (kept.exists(), passing.exists()) == (True, False)
    assert not list(tmp_path.iterdir())


def test_a_failed_spark_task_is_one_line(spark_engine):
    with pytest.raises(PlatformError, match=r"^Spark failed: ZeroDivisionError: division by zero$"):
        spark_engine.map(lambda number: 1 / number, range(2))


def test_embedded_spark_listens_on_loopback_only(spark_engine):
    spark_engine.map(str, range(2))
    sockets = [each for child in psutil.Process().children(recursive=True) for each in child.net_connections()]
    listening = {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == psutil.CONN_LISTEN}
    assert listening - {"127.0.0.2"} == {"127.0.0.1"}  # a test cluster of this process has a worker there


@given(
    arrays(st.sampled_from([np.bool_, np.int32, np.float32]), array_shapes(min_dims=0, min_side=0)), st.lists(st.text())
)
def test_arrays_come_back_as_saved(engine, numbers, strings):
    file = engine.scratch()
    file.save_arrays(numbers=numbers.T, strings=pa.array(["cut", *strings])[1:])
    loaded = file.load_arrays()
    np.testing.assert_array_equal(loaded["numbers"], numbers.T, strict=True)
    assert loaded["strings"].to_pylist() == strings


@given(st.one_of(*(st.lists(st.lists(kind), min_size=1, max_size=4) for kind in (st.text(), st.integers(-9, 9)))))
def test_names_are_joined_on_disk(pieces):
    names = [name for piece in pieces for name in piece]
    first, kind = ("cut", pa.large_string()) if isinstance([*names, ""][0], str) else (0, pa.int64())
    assert join_names([pa.array([first, *piece], kind)[1:] for piece in pieces]).to_pylist() == names


@given(st.lists(arrays(np.int32, st.tuples(st.integers(0, 5), st.just(2)), elements=st.integers(0, 3)), min_size=1))
def test_arrays_and_rows_are_joined_on_disk(pieces):
    np.testing.assert_array_equal(join(iter(pieces)), np.concatenate(pieces), strict=True)
    blocks = [from_pairs(*pairs.T, np.ones(len(pairs)), 4) for pairs in pieces]
    for found, expected in zip(join_rows(blocks), stack(blocks), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


def test_globs(tmp_path):
    root = Location.of(tmp_path)
    for name in ("a.xml", "b[1].xml", "deep/er/c.xml", "deep/d.txt"):
        (root / name).write_bytes(b"")
    assert [each.name for each in (root / "*.xml").glob()] == ["a.xml", "b[1].xml"]
    assert [each.name for each in (root / "b[1].xml").glob()] == ["b[1].xml"]
    assert [each.name for each in (root / "**" / "[ac].xml").glob()] == ["a.xml", "c.xml"]


@pytest.mark.parametrize("uri", ["s3://key:hunter/2@bucket/x", "abfss://box@account/x?sig=hunter"])
def test_a_uri_with_a_secret_is_refused_without_repeating_it(uri):
    with pytest.raises(DdmlError, match="environment") as refusal:
        Location.of(uri)
    assert "hunter" not in str(refusal.value)


def test_a_missing_or_wrong_java_names_the_fix(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(PlatformError, match=r"holds none.*apt-get install openjdk-25"):
        java.find_java()
    program = tmp_path / "bin" / "java"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\nprintf ' java.home = /x\\n java.specification.version = 21\\n' >&2\n")
    os.chmod(program, 0o755)
    with pytest.raises(PlatformError, match=r"needs Java 25 .* is Java 21\. Install OpenJDK 25"):
        java.find_java()
