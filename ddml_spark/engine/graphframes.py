"""GraphFrames, whose JAR only `ddml communities` and `GraphFrame` objects need."""

from importlib.metadata import version

lazy from graphframes import GraphFrame
lazy from py4j.protocol import Py4JJavaError
lazy from pyspark.sql import DataFrame, SparkSession

from ddml_spark.engine.runner import Engine
from ddml_spark.errors import PlatformError, SetupError

MAVEN_COORDINATE = f"io.graphframes:graphframes-spark4_2.13:{version('graphframes-py')}"


def spark_with_graphframes(engine: Engine) -> SparkSession:
    """The engine's session. If it has yet to start, it fetches the JAR from Maven Central as it does."""
    engine.packages.append(MAVEN_COORDINATE)
    try:
        return engine.spark
    except PlatformError as error:
        if "graphframes" not in str(error):
            raise
        raise PlatformError(
            f"Spark could not fetch {MAVEN_COORDINATE} from Maven Central. Name a mirror with "
            "`--set spark.jars.repositories=URL`, or use the JARs offline with "
            "`--set spark.jars=FILE,FILE --set spark.jars.packages=`."
        ) from error


def graph_frame(vertices: DataFrame, edges: DataFrame) -> GraphFrame:
    try:
        return GraphFrame(vertices, edges)
    except Py4JJavaError as error:
        if "ClassNotFoundException" not in str(error):
            raise
        raise SetupError(
            f"This Spark session lacks the GraphFrames JAR. Start it with `--packages {MAVEN_COORDINATE}`, or with "
            "that as `spark.jars.packages`."
        ) from None
