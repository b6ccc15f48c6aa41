"""Local copies of remote array files, which all the Python workers of an executor share.

A copy is named after its checksum, so it is never stale, and it still serves after its original has been published.
"""

import atexit
import fcntl
import os
import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil
import pyarrow as pa

from ddml_spark.engine import arrays
from ddml_spark.engine.attempts import current_attempt

_FREE_SHARE = 0.15  # YARN gives up a disk that is 90% full
_IN_USE_SECONDS = 60
_READ_BYTES = 32 << 20


def local_folder() -> Path:
    """On an executor, a folder that Spark removes when the executor ends. Elsewhere, this process's own."""
    on_executor = current_attempt() and os.environ.get("SPARK_LOCAL_DIRS")
    folder = Path(on_executor.split(",")[0], "ddml") if on_executor else _own_folder()
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@cache
def _own_folder() -> Path:
    for folder in Path(tempfile.gettempdir()).glob("ddml-process-*-*"):
        if (process := folder.name.split("-")[2]).isdigit() and not psutil.pid_exists(int(process)):
            shutil.rmtree(folder, ignore_errors=True)
    own = tempfile.mkdtemp(prefix=f"ddml-process-{os.getpid()}-")
    atexit.register(shutil.rmtree, own, ignore_errors=True)
    return Path(own)


def name_of(remote: pa.NativeFile) -> str:
    size = remote.size()
    return f"{remote.read_at(arrays.CHECKSUM_BYTES, max(size - arrays.CHECKSUM_BYTES, 0)).hex()}-{size}.copy"


def mapped(name: str) -> pa.Buffer | None:
    """The copy, if there is one."""
    try:
        os.utime(path := local_folder() / name)
        return pa.memory_map(str(path)).read_buffer()
    except FileNotFoundError:
        return None


def fetched(name: str, remote: pa.NativeFile) -> pa.Buffer | None:
    """The copy, which the first worker to ask for it makes while the others wait. None if `remote` is damaged."""
    folder = local_folder()
    # Only the holder of the lock writes the partial copy, and a worker that dies lets go.
    with open(folder / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (content := mapped(name)) is not None:
            return content
        _make_room(folder, remote.size())
        with open(partial := folder / f"{name}.partial", "wb") as copy:
            for start in range(0, remote.size(), _READ_BYTES):
                copy.write(remote.read_at(min(_READ_BYTES, remote.size() - start), start))
        content = pa.memory_map(str(partial)).read_buffer()
        if not arrays.is_intact(content):
            partial.unlink()
            return None
        partial.rename(folder / name)
        return content


def keep(uploaded: str) -> None:
    """Take a local file that has just been uploaded as the copy, if there is room, so that it is not fetched back."""
    if _make_room(folder := local_folder(), 0):
        with pa.OSFile(uploaded) as file:
            os.replace(uploaded, folder / name_of(file))


def _make_room(folder: Path, size: int) -> bool:
    """Drop the copies that have gone unused longest. Those in use are mapped, so dropping them would free nothing."""
    disk = shutil.disk_usage(folder)
    if (lacking := size + _FREE_SHARE * disk.total - disk.free) <= 0:
        return True
    # Another worker may be making room too.
    with suppress(FileNotFoundError):
        for used, n_bytes, path in sorted((p.stat().st_mtime, p.stat().st_size, p) for p in folder.glob("*.copy")):
            if lacking <= 0 or time.time() - used < _IN_USE_SECONDS:
                break
            path.unlink()
            lacking -= n_bytes
    return lacking <= 0
