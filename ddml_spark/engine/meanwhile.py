"""A second job on the same threads, which fills the cores that the first leaves idle in its lone tasks."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from ddml_spark.engine.progress import holding_notes, note, progress
from ddml_spark.engine.runner import Engine

_SECONDS_TO_STOP = 2  # after Ctrl-C; the next run clears what a slower job leaves


@contextmanager
def meanwhile(engine: Engine, job: Callable[[Engine], None], label: str) -> Iterator[None]:
    """Run `job` during the block, or after it on Spark. Its notes and its failure come once the block has ended well.

    It gets an engine of its own, whose scratch lasts until the first forgets. No more tasks run at once than before.
    """
    if engine.on_spark:
        yield
        job(engine)
        return
    pool, notes = _Borrowed(engine.pool), list[str]()

    def quietly() -> None:
        with holding_notes(notes):
            job(Engine(engine.lasting_scratch, engine.settings, pool=pool))

    driver = ThreadPoolExecutor(1, thread_name_prefix="ddml-meanwhile")
    outcome = driver.submit(quietly)
    driver.shutdown(wait=False)
    try:
        yield
        with progress(None if outcome.done() else label):
            wait([outcome])
    except BaseException as error:
        pool.shutdown()
        wait([outcome], None if isinstance(error, Exception) else _SECONDS_TO_STOP)
        raise
    for line in notes:
        note(line)
    outcome.result()


class _Borrowed(Executor):
    """Shutting it down fails the tasks that have not begun, and leaves the lender's alone."""

    def __init__(self, lender: Executor) -> None:
        self._lender, self._is_open = lender, True

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future:
        def unless_shut() -> Any:
            if not self._is_open:
                raise CancelledError
            return task(*arguments, **options)

        return self._lender.submit(unless_shut)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_open = False
