"""Machines on which something is forbidden or missing. `.ci/wheel` runs the demo from a read-only wheel."""

import builtins
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ddml_spark.kernels.cache_folder import private_cache

# Root ignores permissions until it gives up those rights.
RIGHTS = "-dac_override,-dac_read_search"
UNPRIVILEGED = ["setpriv", f"--bounding-set={RIGHTS}", f"--inh-caps={RIGHTS}"] if os.getuid() == 0 else []


@pytest.fixture
def notes(tmp_path):
    for name in ("Kiln.md", "Glaze.md", ".Trash/Old.md"):
        (tmp_path / "notes" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "notes" / name).write_text("[[Kiln]]")
    (tmp_path / "shelf").mkdir()
    return tmp_path / "notes"


@pytest.mark.parametrize(("locked", "code"), [("notes/.Trash", 0), ("notes/Glaze.md", 1), ("shelf", 1)])
def test_what_may_not_be_read_or_written_is_named_unless_it_is_not_needed(notes, tmp_path, locked, code):
    (tmp_path / locked).chmod(0o500 if locked == "shelf" else 0)
    command = [*UNPRIVILEGED, sys.executable, "-m", "ddml_spark", "ingest", notes, "--out", tmp_path / "shelf" / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    (tmp_path / locked).chmod(0o700)
    assert done.returncode == code, done.stderr
    assert (str(tmp_path / locked) in done.stderr and "permissions" in done.stderr) == bool(code)
    assert "Traceback" not in done.stderr


def test_control_characters_never_reach_the_terminal(ddml, tmp_path):
    (file := tmp_path / "\x1b[2Jlinks.tsv").write_text("src\t\x1b]0;title\x07\tother\na\tb\tc\n")
    refused = ddml("ingest", "--links", file, "--column", "dst=absent", "--out", tmp_path / "out")
    file.write_text("src\tdst\na\tb\n")
    written = ddml("ingest", "--links", file, "--out", tmp_path / "\x1b[2Jout")
    assert (refused.exit_code, written.exit_code) == (1, 0)
    for done in (refused, written):
        assert "\\x1b[2J" in done.stdout + done.stderr
        assert not {"\x1b", "\x07"} & set(done.stdout + done.stderr)


def test_doctor_names_a_missing_openmp(ddml, monkeypatch):
    def importing(name, *rest, real=builtins.__import__):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file: No such file or directory")
        return real(name, *rest)

    monkeypatch.setattr(builtins, "__import__", importing)
    done = ddml("doctor")
    assert done.exit_code == 1
    assert "apt-get install libgomp1" in done.stderr


def test_kernels_are_never_cached_where_another_user_can_write(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    usual = private_cache()
    assert private_cache() == usual
    Path(usual).chmod(0o777)
    assert private_cache() != usual
    assert Path(private_cache()).stat().st_mode & 0o077 == 0
