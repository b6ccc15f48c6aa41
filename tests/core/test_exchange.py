"""Both back ends of the exchange, and what an attempt on Spark may do to storage."""

from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark.engine.adapter import planned_cores
from ddml_spark.engine.attempts import attempting
from ddml_spark.engine.exchange import Round
from ddml_spark.engine.location import Location
from ddml_spark.engine.spark_exchange import partition_keys
from ddml_spark.errors import DdmlError, PlatformError
from ddml_spark.store.manifest import Stored
from ddml_spark.store.publishing import publishing


@pytest.fixture(params=["engine", "spark_engine"])
def any_engine(request):
    return request.getfixturevalue(request.param)


def check_grouping(engine, shares, n_buckets):
    shares = [[{"text": text, "length": len(text)} for text in share] for share in shares]

    def send(number, exchange):
        table = pa.Table.from_pylist(shares[number][:1] + shares[number])[1:]
        exchange.send(table, table["length"].to_numpy() % n_buckets)
        return number

    receive = Round(lambda _, exchange: exchange.receive().to_pylist(), n_buckets)
    sent, received = engine.chain(Round(send, len(shares)), receive)
    assert sent == list(range(len(shares)))
    assert received == [
        [r for share in shares for r in share if r["length"] % n_buckets == b] for b in range(n_buckets)
    ]


@given(st.lists(st.lists(st.text(max_size=40), min_size=1), min_size=1, max_size=3))
def test_rows_arrive_in_order(engine, shares):
    check_grouping(engine, shares, 4)


@pytest.mark.parametrize("batch_size", [1, 10_000])
def test_a_bucket_is_whole_however_spark_cuts_its_batches(spark_engine, batch_size):
    spark_engine.spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", batch_size)
    try:
        check_grouping(spark_engine, [["a", "bc", "xyz" * (6 << 20)], ["", "é"], ["def", "g"]], 3)
    finally:
        spark_engine.spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")


def test_a_task_runs_though_nothing_was_sent_to_it(any_engine):
    def second_alone(number, exchange):
        if number == 1:
            exchange.send(pa.table({"n": [7]}), np.array([2]), "other")

    def heard(_, exchange):
        return len(exchange.receive_runs()), {
            sender: len(run) for sender, run in exchange.receive_runs("other").items()
        }

    _, middle, last = any_engine.chain(Round(second_alone, 2), Round(heard, 3), Round(heard, 2))
    assert (middle, last) == ([(0, {1: 0}), (0, {1: 0}), (0, {1: 1})], [(0, {}), (0, {})])


def test_bad_input_in_a_sender_stops_every_receiver(any_engine, tmp_path):
    def send(number, exchange):
        exchange.send(pa.table({"n": [number]}), np.array([0]))
        if number:
            raise DdmlError(f"row {number}")

    with pytest.raises(DdmlError, match=r"^row 1$"):
        any_engine.chain(Round(send, 3), Round(lambda number, _: (tmp_path / str(number)).touch(), 2))
    assert not list(tmp_path.iterdir())


def test_each_bucket_has_a_partition_to_itself(spark):
    keys = spark.createDataFrame([(int(key),) for key in partition_keys(37)], "key int")
    placed = dict(keys.repartition(37, "key").selectExpr("spark_partition_id()", "key").collect())
    assert placed == dict(enumerate(partition_keys(37).tolist()))


def test_a_second_attempt_neither_replaces_nor_deletes(tmp_path):
    part, attempt = Location.of(tmp_path / "draft" / "part"), partial(attempting, "job", (f"{tmp_path}/draft/",))
    with attempt() as first:
        part.write_bytes(b"first")
    with attempt() as second:
        part.write_bytes(b"the second")
        part.remove()
    with attempt(), pytest.raises(ZeroDivisionError), part.create() as stream:
        stream.write(b"%d" % (1 / 0))
    assert [(file, file.read_bytes()) for file in part.parent.files()] == [(part, b"first")]
    assert first.receipts == second.receipts
    assert first.receipts[part.uri].size == 5


@pytest.mark.parametrize(
    ("harm", "message"), [(Location.remove, "is missing"), (lambda part: part.write_bytes(b"2"), "has changed")]
)
def test_sealing_checks_the_parts_that_tasks_named(spark_engine, tmp_path, harm, message):
    def publish(afterwards):
        with publishing(Location.of(tmp_path), "ranks", lambda: "", overwrite=True, cluster=spark_engine) as draft:
            spark_engine.map(lambda number: draft.part("ranks", number).write_bytes(b"%d" % number), range(2))
            afterwards(draft.part("ranks", 1))

    publish(Location.exists)
    with pytest.raises(PlatformError, match=f"part-00001.parquet {message}"):
        publish(harm)
    assert [part.read_bytes() for part in Stored.open(str(tmp_path)).parts("ranks")] == [b"0", b"1"]


def test_a_job_is_described_and_the_users_description_comes_back(spark_engine):
    def description(_):
        from pyspark import TaskContext

        return TaskContext.get().getLocalProperty("spark.job.description")

    context = spark_engine.spark.sparkContext
    context.setJobDescription("mine")
    with spark_engine.writing("corpus", spark_engine.scratch()):
        assert spark_engine.map(description, range(2), "Reading") == ["ddml corpus: Reading"] * 2
    assert context.getLocalProperty("spark.job.description") == "mine"
    context.setJobDescription(None)


@pytest.mark.parametrize(
    ("properties", "cores"),
    [
        ({"dynamicAllocation.enabled": "true"}, 64),
        ({"dynamicAllocation.enabled": "true", "dynamicAllocation.maxExecutors": "5", "executor.cores": "4"}, 20),
        ({"dynamicAllocation.enabled": "true", "master": "local[2]"}, 0),
        ({"executor.instances": "3", "executor.cores": "2"}, 6),
        ({"cores.max": "64"}, 64),
        ({}, 0),
    ],
)
def test_plans_count_on_executors_that_are_not_up_yet(properties, cores):
    assert planned_cores(lambda key: properties.get(key.removeprefix("spark."))) == cores
