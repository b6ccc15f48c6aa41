"""Keeping a library from importing a slow one that it only probes for."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple


class _Refusal(NamedTuple):
    module: str
    thread: int

    def find_spec(self, name: str, *_: object) -> None:
        if (name, threading.get_ident()) == self:
            raise ModuleNotFoundError(name)


@contextmanager
def hidden(module: str) -> Iterator[None]:
    """To this thread, the module seems not to be installed, unless it is imported already.

    >>> with hidden("this"):
    ...     import this
    Traceback (most recent call last):
    ModuleNotFoundError: this
    """
    refusal: Any = _Refusal(module, threading.get_ident())
    # New lists, since another thread may be walking the old one.
    sys.meta_path = [refusal, *sys.meta_path]
    try:
        yield
    finally:
        sys.meta_path = [finder for finder in sys.meta_path if finder is not refusal]


def spare_pandas() -> None:
    # Arrow imports pandas just to see whether a value is a Series. It asks once, and no command gives it one.
    import pyarrow as pa

    with hidden("pandas"):
        pa.array([])
