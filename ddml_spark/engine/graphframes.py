"""GraphFrames, whose JAR only `ddml communities` and `GraphFrame` objects need."""

from importlib.metadata import version
from typing import TYPE_CHECKING

from ddml_spark.engine.runner import Engine
from ddml_spark.errors import PlatformError, SetupError

if TYPE_CHECKING:
    from graphframes import GraphFrame
    from pyspark.sql import DataFrame, SparkSession


def maven_coordinate(spark_version: str) -> str:
    """The JAR that matches this Spark and the installed Python package. PySpark 3 comes with Scala 2.12."""
    major = int(spark_version.partition(".")[0])
    scala = "2.12" if major == 3 else "2.13"
    return f"io.graphframes:graphframes-spark{major}_{scala}:{version('graphframes-py')}"


def spark_with_graphframes(engine: Engine) -> "SparkSession":
    """The engine's session. If it has yet to start, it fetches the JAR from Maven Central as it does."""
    coordinate = maven_coordinate(version("pyspark"))
    engine.packages.append(coordinate)
    try:
        return engine.spark
    except PlatformError as error:
        if "graphframes" not in str(error):
            raise
        raise PlatformError(
            f"Spark could not fetch {coordinate} from Maven Central. Name a mirror with "
            "`--set spark.jars.repositories=URL`, or use the JARs offline with "
            "`--set spark.jars=FILE,FILE --set spark.jars.packages=`."
        ) from error


def graph_frame(vertices: "DataFrame", edges: "DataFrame") -> "GraphFrame":
    from graphframes import GraphFrame
    from py4j.protocol import Py4JJavaError

    try:
        return GraphFrame(vertices, edges)
    except Py4JJavaError as error:
        if "ClassNotFoundException" not in str(error):
            raise
        coordinate = maven_coordinate(vertices.sparkSession.version)
        raise SetupError(
            f"This Spark session lacks the GraphFrames JAR. Start it with `--packages {coordinate}`, or with that as "
            "`spark.jars.packages`."
        ) from None
