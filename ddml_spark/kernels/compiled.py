"""How kernels are compiled: cached on disk, and free of the GIL so that tasks can be threads."""

from collections.abc import Callable
from typing import Any, cast

from numba import extending, njit

from ddml_spark.kernels.caching import KernelCache
from ddml_spark.kernels.importing import hidden

# Cached kernels refer to this module, which would import SciPy's BLAS just to speed up `np.convolve`.
with hidden("scipy.linalg"):
    import numba.np.arraymath  # noqa: F401

_REORDERING = {"reassoc", "contract", "arcp", "nsz"}
# An intrinsic is written on types and called on values, which a type checker cannot follow.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def compiled[Kernel: Callable[..., object]](kernel: Kernel) -> Kernel:
    return _jit(kernel)


def compiled_fast[Kernel: Callable[..., object]](kernel: Kernel) -> Kernel:
    """As `compiled`, but sums may be reordered to use SIMD. NaN and infinity keep their meaning."""
    return _jit(kernel, fastmath=_REORDERING)


def inlined[Kernel: Callable[..., object]](helper: Kernel) -> Kernel:
    """For small helpers in hot loops. They count no references to arrays, so they can neither make nor return one."""
    return _jit(helper, forceinline=True, _nrt=False)


def inlined_fast[Kernel: Callable[..., object]](helper: Kernel) -> Kernel:
    """As `inlined`, with the sums of `compiled_fast`."""
    return _jit(helper, forceinline=True, _nrt=False, fastmath=_REORDERING)


def _jit[Kernel: Callable[..., object]](kernel: Kernel, **options: Any) -> Kernel:
    options["no_cfunc_wrapper"] = True  # nothing calls a kernel from C, and a wrapper takes time to compile
    dispatcher: Any = njit(nogil=True, error_model="numpy", **options)(kernel)
    dispatcher._cache = KernelCache(kernel)
    return cast(Kernel, dispatcher)
