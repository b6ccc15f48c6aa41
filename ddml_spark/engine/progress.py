"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress, TimeElapsedColumn

from ddml_spark.errors import printable

log = logging.getLogger("ddml")
_SECONDS_BETWEEN_LINES = 10
_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Outside this block, as under the Python API, the logger named `ddml` is the program's to set up."""
    handler, level = logging.StreamHandler(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def holding_notes(notes: list[str]) -> Iterator[None]:
    """In this block and its tasks, notes go to the list, and progress is not shown."""
    token = _held.set(notes)
    try:
        yield
    finally:
        _held.reset(token)


def note(text: str) -> None:
    if (held := _held.get()) is None:
        log.info(printable(text))
    else:
        held.append(text)


@contextmanager
def progress(label: str | None, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yields `advance(amount=1)`. Work without a label is silent."""
    if label is None or _held.get() is not None or not log.isEnabledFor(logging.INFO):
        yield lambda amount=1: None
    elif sys.stderr.isatty():
        columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(escape(printable(label)), total=total)
            yield lambda amount=1: bar.advance(task, amount)
    else:
        yield _Lines(label, total).advance


class _Lines:
    def __init__(self, label: str, total: float | None) -> None:
        self.label, self.total, self.done = label, total, 0.0
        self.last_line = time.monotonic()
        note(label)

    def advance(self, amount: float = 1) -> None:
        self.done += amount
        if time.monotonic() - self.last_line >= _SECONDS_BETWEEN_LINES:
            self.last_line = time.monotonic()
            note(f"{self.label}: {self.done / self.total:.0%}" if self.total else f"{self.label}: {self.done:,.0f}")
