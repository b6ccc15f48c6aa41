import json
import os
import subprocess
import sys
from itertools import count

import numpy as np
import pyarrow as pa
import pytest

from ddml_spark.engine.frames import read_frame
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError, PlatformError
from ddml_spark.store.manifest import Stored
from ddml_spark.store.publishing import publishing, withdraw

OLD, NEW = {"a": [1, 2, 3], "gone": [4]}, {"a": [5], "b": [6, 7]}


class Crash(BaseException):
    pass


@pytest.fixture
def out(tmp_path):
    return Location.of(tmp_path / "out")


def publish(out, tables, overwrite=True):
    with publishing(out, "ranks", lambda: "print", overwrite=overwrite) as draft:
        for name, values in tables.items():
            for index, value in enumerate(values):
                draft.part(name, index).write_table(pa.table({"value": [value]}))


def contents(out):
    stored = Stored.open(out)
    return {name: stored.table(name)["value"].to_pylist() for name in stored.tables}


def crash_at(patch, step):
    """From the given change to the storage on, nothing more happens, as if the process had died."""
    steps = count()

    def mortal(change):
        def attempt(location, *arguments):
            if "claim-" not in location.name and next(steps) >= step:
                raise Crash
            return change(location, *arguments)

        return attempt

    for name in ("move_to", "remove", "write_bytes"):
        patch.setattr(Location, name, mortal(getattr(Location, name)))


def test_a_crash_at_any_step_leaves_the_old_output_or_the_new(out):
    outcomes = []
    for step in count():
        publish(out, OLD)
        with pytest.MonkeyPatch.context() as patch:
            crash_at(patch, step)
            try:
                publish(out, NEW)
                break
            except Crash:
                pass
        if (out / "manifest.json").exists():
            assert (out / "a").read_table()["value"].to_pylist() in (OLD["a"], NEW["a"])
        outcomes.append(contents(out))
    assert outcomes == [OLD] * outcomes.count(OLD) + [NEW] * outcomes.count(NEW)
    assert outcomes.count(OLD) > 1 < outcomes.count(NEW)
    assert sorted(os.listdir(out.uri)) == ["a", "b", "manifest.json"]


def test_a_failure_leaves_no_folder(out):
    with pytest.raises(DdmlError, match="bad"), publishing(out, "ranks", lambda: "print", overwrite=False):
        raise DdmlError("bad")
    assert not out.exists()


def test_an_output_is_replaced_only_on_request_and_users_files_stay(out):
    publish(out, OLD)
    (out / "notes.txt").write_bytes(b"mine")
    with pytest.raises(DdmlError, match="--overwrite"):
        publish(out, NEW, overwrite=False)
    assert contents(out) == OLD
    publish(out, NEW)
    withdraw(out)
    assert os.listdir(out.uri) == ["notes.txt"]


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
def test_a_foreign_folder_is_left_alone(out, name):
    (out / name).write_bytes(b"{}")
    with pytest.raises(DdmlError, match="did not write"):
        publish(out, NEW)
    assert os.listdir(out.uri) == [name]


def test_a_second_writer_is_refused_and_harms_nothing(out):
    with publishing(out, "ranks", lambda: "print", overwrite=True) as draft:
        draft.part("a").write_table(pa.table({"value": [1]}))
        with pytest.raises(DdmlError, match="Another run"):
            publish(out, NEW)
    assert contents(out) == {"a": [1]}


def test_a_killed_writer_leaves_its_checkpoint_to_the_same_job_only(out):
    script = f"""
import os
from ddml_spark.engine.location import Location
from ddml_spark.store.publishing import publishing
with publishing(Location({out.uri!r}), "ranks", lambda: "print", overwrite=True) as draft:
    draft.checkpoint("sweep").save(done=7)
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    with pytest.raises(PlatformError), publishing(out, "ranks", lambda: "print", overwrite=False) as draft:  # noqa: PT012
        assert draft.checkpoint("sweep").load()["done"] == 7
        raise PlatformError
    assert draft.checkpoint("sweep").load()["done"] == 7
    with publishing(out, "ranks", lambda: "other print", overwrite=False) as draft:
        assert draft.checkpoint("sweep").load() is None
    assert os.listdir(out.uri) == ["manifest.json"]


def test_a_newer_format_is_refused(out):
    publish(out, OLD)
    manifest = json.loads((out / "manifest.json").read_bytes())
    (out / "manifest.json").write_bytes(json.dumps(manifest | {"format_version": 99}).encode())
    with pytest.raises(DdmlError, match="format version 99"):
        Stored.open(out)


def test_a_cut_or_missing_part_is_refused_by_name(out):
    publish(out, OLD)
    _, second, third = Stored.open(out).parts("a")
    os.truncate(third.uri, 10)
    with pytest.raises(DdmlError, match=f"{third.name} is damaged"):
        Stored.open(out)
    second.remove()
    with pytest.raises(DdmlError, match=f"{second.name} is damaged: it is missing"):
        Stored.open(out)


def test_a_damaged_manifest_is_replaced_on_request_and_leaves_no_old_rows(out):
    publish(out, OLD)
    os.truncate((out / "manifest.json").uri, 40)
    with pytest.raises(DdmlError, match=r"manifest\.json is damaged"):
        publish(out, NEW, overwrite=False)
    publish(out, NEW)
    assert (out / "a").read_table()["value"].to_pylist() == NEW["a"]


def test_a_dataframe_of_a_replaced_output_never_shows_the_new_rows(out, spark):
    publish(out, OLD)
    first = read_frame(spark, out / "a")
    publish(out, {"a": [7, 8, 9]})
    with pytest.raises(Exception, match=r"does not exist|FILE_NOT_EXIST"):
        first.collect()


def test_a_flipped_bit_is_refused_by_name(out):
    values = np.random.default_rng(0).random(5000)
    (out / "arrays").save_arrays(values=values)
    (out / "table").write_table(pa.table({"values": values}))
    for file, read in ((out / "arrays", Location.load_arrays), (out / "table", Location.read_table)):
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(bytes(content))
        with pytest.raises(DdmlError, match=f"{file.name} is damaged"):
            read(file)
