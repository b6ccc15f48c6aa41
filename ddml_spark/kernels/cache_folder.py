"""This user's folder for compiled code."""

import os
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def own_folder() -> Path:
    """Where new kernels go, and Java's class cache."""
    with suppress(OSError, RuntimeError):
        if given := os.environ.get("NUMBA_CACHE_DIR"):
            os.makedirs(given, exist_ok=True)
            return Path(given).absolute()
        if _is_private(folder := Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ddml")):
            return folder
    # There is no home to write to in Spark's image, or under YARN.
    return Path(private_cache())


def private_cache() -> str:
    """A temporary folder that only this user can write to."""
    folder = Path(tempfile.gettempdir(), f"ddml-numba-{os.getuid()}")
    return str(folder) if _is_private(folder) else tempfile.mkdtemp(prefix="ddml-numba-")


def _is_private(folder: Path) -> bool:
    """Make it if need be. What lies in a cache is run, so no other user may write there."""
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700, parents=True)
    found = folder.lstat()
    is_own = found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077
    return is_own and os.access(folder, os.W_OK)
