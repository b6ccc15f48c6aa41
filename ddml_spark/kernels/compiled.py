"""How kernels are compiled: cached on disk, and free of the GIL so that tasks can be threads."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, extending, njit

Kernel = TypeVar("Kernel", bound=Callable[..., object])
# An intrinsic is written on types and called on values, which a type checker cannot follow.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def compiled(kernel: Kernel) -> Kernel:
    return _jit(kernel)


def compiled_fast(kernel: Kernel) -> Kernel:
    """As `compiled`, but sums may be reordered to use SIMD. NaN and infinity keep their meaning."""
    return _jit(kernel, fastmath={"reassoc", "contract", "arcp", "nsz"})


def inlined(helper: Kernel) -> Kernel:
    """For small helpers in hot loops. They count no references to arrays, so they can neither make nor return one."""
    return _jit(helper, forceinline=True, _nrt=False)


def _jit(kernel: Kernel, **options: Any) -> Kernel:
    jit = njit(cache=True, nogil=True, error_model="numpy", **options)
    try:
        return cast(Kernel, jit(kernel))
    except RuntimeError:
        # Numba can write neither beside the package nor in a home, as in Spark's image and under YARN.
        vars(config)["CACHE_DIR"] = private_cache()
        return cast(Kernel, jit(kernel))


def private_cache() -> str:
    """A temporary folder that only this user can write to, since Numba runs what it finds in its cache."""
    if hasattr(os, "getuid"):
        folder = Path(tempfile.gettempdir(), f"ddml-numba-{os.getuid()}")
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
        found = folder.lstat()
        if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077:
            return str(folder)
    return tempfile.mkdtemp(prefix="ddml-numba-")
