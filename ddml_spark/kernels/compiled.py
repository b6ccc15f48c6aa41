"""How kernels are compiled: cached on disk, and free of the GIL so that tasks can be threads."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import config, extending, njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from ddml_spark.kernels.importing import hidden

# Cached kernels refer to this module, which would import SciPy's BLAS just to speed up `np.convolve`.
with hidden("scipy.linalg"):
    import numba.np.arraymath  # noqa: F401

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
    dispatcher: Any = njit(nogil=True, error_model="numpy", **options)(kernel)
    try:
        dispatcher._cache = _QuickCache(kernel)
    except RuntimeError:
        # Numba can write neither beside the package nor in a home, as in Spark's image and under YARN.
        vars(config)["CACHE_DIR"] = private_cache()
        dispatcher._cache = _QuickCache(kernel)
    return cast(Kernel, dispatcher)


class _QuickCache(FunctionCache):
    """Before it loads a kernel, Numba imports all that compiling needs. Its runtime is enough."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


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
