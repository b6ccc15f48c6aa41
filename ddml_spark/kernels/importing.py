"""Shortening imports, mainly by keeping a library from importing a slow one that it only probes for."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

lazy import pyarrow as pa

UNUSED: list[str] = []  # by this process, as far as is known. A user's program may want anything.


class _Refusal(NamedTuple):
    modules: tuple[str, ...]
    thread: int

    def find_spec(self, name: str, *_: object) -> None:
        if name in self.modules and threading.get_ident() == self.thread:
            raise ModuleNotFoundError(name)


@contextmanager
def hidden(*modules: str) -> Iterator[None]:
    """To this thread, the modules seem not to be installed, unless they are imported already.

    >>> with hidden("this"):
    ...     import this
    Traceback (most recent call last):
    ModuleNotFoundError: this
    """
    refusal: Any = _Refusal(modules, threading.get_ident())
    # New lists, since another thread may be walking the old one.
    sys.meta_path = [refusal, *sys.meta_path]
    try:
        yield
    finally:
        sys.meta_path = [finder for finder in sys.meta_path if finder is not refusal]


def collect_seldom() -> None:
    """Numba's imports make so many objects that walking them while they load would take half a second."""
    gc.set_threshold(20_000)


def spare_unused() -> None:
    """For the command's own processes, which need neither pandas nor scikit-learn."""
    UNUSED[:] = "pandas", "sklearn"
    # Arrow imports pandas just to see whether a value is a Series. It asks once.
    with hidden(*UNUSED):
        pa.array([])
