"""`ddml doctor`."""

import platform
import tempfile
from importlib.metadata import version
from typing import Annotated

from typer import Option
lazy import lightgbm

lazy from ddml_spark.config.engine import EngineSettings
lazy from ddml_spark.engine.java import JAVA, find_java
lazy from ddml_spark.engine.location import Location
lazy from ddml_spark.engine.runner import Engine


def command(
    master: Annotated[str, Option(metavar="URL", help="The Spark master to try.")] = "local[*]",
    scratch: Annotated[str | None, Option(metavar="URI", help="Shared storage for the trial tasks.")] = None,
) -> None:
    """Check Python, OpenMP, Java and Spark, and run two tasks through the storage."""
    print(f"ddml {version('ddml-spark')} on Python {platform.python_version()}, with PySpark {version('pyspark')}")
    print(f"LightGBM {_lightgbm_version()} finds its OpenMP library")
    if not master.startswith("sc://"):
        print(f"Java {JAVA} at {find_java()}")
    with (
        tempfile.TemporaryDirectory() as folder,
        Engine(Location.of(scratch or folder), EngineSettings(master=master)) as engine,
    ):
        file = engine.scratch()
        engine.map(lambda _: file.write_bytes(platform.python_version().encode()), range(2))
        engine.map(lambda _: _lightgbm_version(), range(2))
        print(f"Spark {engine.spark.version} ran tasks on Python {file.read_bytes().decode()}. All is well.")


def _lightgbm_version() -> str:
    """Importing it fails on a system without OpenMP."""
    return lightgbm.__version__
