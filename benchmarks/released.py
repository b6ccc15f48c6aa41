"""The released code, to be timed beside today's."""

import subprocess
import sys
from pathlib import Path

RELEASED = "d025177"


def released_python(folder: Path) -> list[str]:
    """A command that starts Python on the released code, which is unpacked under `folder` at the first call.

    Use it as `run(*released_python(folder), "-m", "ddml_spark", ...)`. Its first run compiles the kernels.
    """
    tree = folder.resolve() / RELEASED
    if not tree.exists():
        tree.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASED], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
    # -P keeps the working directory, which may hold today's code, off the path.
    return ["env", f"PYTHONPATH={tree}", sys.executable, "-P"]
