import logging
import threading
import time

import pytest

from ddml_spark.engine.meanwhile import meanwhile
from ddml_spark.engine.progress import note
from ddml_spark.errors import DdmlError


def test_both_jobs_run_at_once_and_the_second_speaks_last(engine, caplog):
    both = threading.Barrier(2, timeout=10)

    def job(own):
        own.call(lambda: note("from a task of the second"), "no progress")
        both.wait()

    with caplog.at_level(logging.INFO, "ddml"), meanwhile(engine, job, "Finishing"):
        both.wait()
        note("from the first")
    assert [line for line in caplog.messages if line != "Finishing"] == ["from the first", "from a task of the second"]


def test_the_second_jobs_failure_waits_for_the_first(engine):
    def job(_):
        raise DdmlError("second")

    with pytest.raises(DdmlError, match="second"), meanwhile(engine, job, "Finishing"):
        results = engine.map(abs, [-1, -2])
    assert results == [1, 2]


@pytest.mark.parametrize("failure", [DdmlError, KeyboardInterrupt])
def test_a_failure_of_the_first_stops_the_second(engine, failure):
    begun, ended, rounds = threading.Event(), threading.Event(), []

    def job(own):
        try:
            for _ in range(1000):
                rounds.append(own.call(lambda: time.sleep(0.01)))
                begun.set()
        finally:
            ended.set()

    def fail_once_begun():
        assert begun.wait(10)
        raise failure

    with pytest.raises(failure), meanwhile(engine, job, "Finishing"):
        fail_once_begun()
    assert ended.is_set()
    assert len(rounds) < 1000
    assert engine.map(abs, [-1]) == [1]
