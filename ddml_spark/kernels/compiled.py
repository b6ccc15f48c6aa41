"""How kernels are compiled: cached on disk, and free of the GIL so that tasks can be threads."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import extending, njit

Kernel = TypeVar("Kernel", bound=Callable[..., object])
# An intrinsic is written on types and called on values, which a type checker cannot follow.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def compiled(kernel: Kernel) -> Kernel:
    return cast(Kernel, njit(cache=True, nogil=True, error_model="numpy")(kernel))


def compiled_fast(kernel: Kernel) -> Kernel:
    """As `compiled`, but sums may be reordered to use SIMD. NaN and infinity keep their meaning."""
    flags = {"reassoc", "contract", "arcp", "nsz"}
    return cast(Kernel, njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)(kernel))


def inlined(helper: Kernel) -> Kernel:
    """For small helpers in hot loops. They count no references to arrays, so they can neither make nor return one."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False}
    return cast(Kernel, njit(cache=True, nogil=True, error_model="numpy", **options)(helper))
