"""The released code, to be timed beside today's."""

import compileall
import io
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from benchmarks.harness import Usage, run

RELEASED = "d025177"
_ROOT = Path(__file__).parents[1]
_TREE = _ROOT / "build" / RELEASED  # it stays, so that its kernels are compiled once for all benchmarks


def released_python(*arguments: object) -> Usage:
    """Time Python on the released code. A kernel's first use compiles it."""
    if not _TREE.exists():
        _TREE.parent.mkdir(exist_ok=True)
        archive, draft = (
            subprocess.check_output(["git", "archive", RELEASED], cwd=_ROOT),
            tempfile.mkdtemp(dir=_TREE.parent),
        )
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(draft)
        Path(draft).rename(_TREE)
    compileall.compile_dir(_TREE / "ddml_spark", quiet=1)
    # -P keeps the working directory, which may hold today's code, off the path.
    return run("env", f"PYTHONPATH={_TREE}", sys.executable, "-P", *arguments)


def released(*arguments: object) -> Usage:
    """Time a whole command."""
    return released_python("-m", "ddml_spark", *arguments)
