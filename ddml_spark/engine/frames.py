"""DataFrames and catalog tables to files that tasks can read, and back."""

lazy from pyspark.sql import DataFrame, SparkSession

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
lazy from ddml_spark.engine.adapter import described, spark_errors

TABLE_PREFIX = "table:"


def spark_path(location: Location) -> str:
    """Hadoop reads a bare path from its default filesystem, and knows S3 as s3a."""
    return f"file://{location}" if location.is_local else location.uri.replace("s3://", "s3a://", 1)


def write_frame(frame: DataFrame, location: Location) -> Location:
    with spark_errors(), described(frame.sparkSession, f"ddml: copying {location.name}"):
        frame.write.parquet(spark_path(location))
    return location


def read_frame(spark: SparkSession, location: Location) -> DataFrame:
    with described(spark, f"ddml: opening {location.name}"):
        return spark.read.parquet(spark_path(location))


def materialise(engine: Engine, path: str) -> str:
    """The path itself, or for `table:db.edges` a scratch folder that holds the table as Parquet."""
    if not path.startswith(TABLE_PREFIX):
        return path
    name = path.removeprefix(TABLE_PREFIX)
    if not _table_exists(engine, name):
        raise DdmlError(
            f"Spark's catalog has no table {name}. Check its name, and that the session sees your metastore."
        )
    return str(write_frame(engine.spark.table(name), engine.scratch() / name))


def check_table_is_free(engine: Engine, name: str) -> None:
    if _table_exists(engine, name):
        raise DdmlError(f"The table {name} exists already. Choose another, or replace it with --overwrite.")


def save_table(engine: Engine, location: Location, name: str, *, overwrite: bool) -> None:
    with spark_errors(), engine.described(f"saving {name}"):
        read_frame(engine.spark, location).write.saveAsTable(name, mode="overwrite" if overwrite else "error")


def _table_exists(engine: Engine, name: str) -> bool:
    with spark_errors():
        return engine.spark.catalog.tableExists(name)
