"""What a task on Spark may do to storage, given that another attempt at it may run before, after or alongside.

An attempt deletes nothing. In a draft it replaces no other attempt's file, and it keeps a receipt for each of its own.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple


class Receipt(NamedTuple):
    size: int
    checksum: str


@dataclass
class Attempt:
    job: str  # tells one of Spark's jobs from the next
    drafts: tuple[str, ...]  # each ends in a slash
    receipts: dict[str, Receipt] = field(default_factory=dict)  # by URI


_running: list[Attempt] = []


@contextmanager
def attempting(job: str, drafts: tuple[str, ...]) -> Iterator[Attempt]:
    """One of Spark's Python workers runs one task at a time, so this holds for all its threads."""
    _running.append(Attempt(job, drafts))
    try:
        yield _running[-1]
    finally:
        _running.pop()


def current_attempt() -> Attempt | None:
    """None on the driver and its threads, whose tasks run once."""
    return _running[-1] if _running else None
