"""Finding a Java that the installed Spark runs on."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from ddml_spark.errors import SetupError

_INSTALL = (
    "Install OpenJDK 17 with `sudo apt-get install openjdk-17-jre-headless` (or `brew install openjdk@17`, or "
    "`conda install -c conda-forge openjdk=17`), and point JAVA_HOME at it if you have several."
)


def supported_javas(spark_version: str) -> tuple[int, ...]:
    major, minor = map(int, spark_version.split(".")[:2])
    if major == 3:
        return (8, 11, 17)
    return (17, 21) if (major, minor) < (4, 2) else (17, 21, 25)


def find_java() -> tuple[Path, int]:
    """The home and major version of the Java to use: JAVA_HOME's, the one that `make` installed, or the PATH's."""
    home = os.environ.get("JAVA_HOME")
    beside_python = Path(sys.prefix) / "java" / "bin"
    program = shutil.which("java", path=f"{home}/bin" if home else f"{beside_python}{os.pathsep}{os.getenv('PATH')}")
    if program is None:
        where = f"JAVA_HOME ({home}) holds none" if home else "there is none on the PATH"
        raise SetupError(f"Spark needs Java, and {where}. {_INSTALL}")
    answer = subprocess.run([program, "-XshowSettings:properties", "-version"], capture_output=True, text=True).stderr
    properties = dict(re.findall(r"^\s*(java\.[\w.]+) = (.*)$", answer, re.MULTILINE))
    if "java.home" not in properties:
        raise SetupError(f"Spark needs Java, and {program} does not run. {_INSTALL}")
    major, spark = int(properties["java.specification.version"].removeprefix("1.")), version("pyspark")
    if major not in supported_javas(spark):
        allowed = " or ".join(map(str, supported_javas(spark)))
        raise SetupError(f"Spark {spark} runs on Java {allowed}, but {program} is Java {major}. {_INSTALL}")
    return Path(properties["java.home"]), major
