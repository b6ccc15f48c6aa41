"""The Java for a Spark that `ddml` starts."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from ddml_spark.errors import SetupError
from ddml_spark.kernels.cache_folder import own_folder

JAVA = "25"
JAVA_OPTIONS = "spark.driver.defaultJavaOptions"  # Spark puts them before the user's `extraJavaOptions`
_INSTALL = (
    "Install OpenJDK 25 with `sudo apt-get install openjdk-25-jre-headless` (or `brew install openjdk@25`, or "
    "`conda install -c conda-forge openjdk=25`), and point JAVA_HOME at it if you have several."
)


def class_cache() -> Path:
    """Spark's classes, loaded and linked ahead of time. Java ignores a cache that is of another Java or other JARs."""
    return own_folder() / "spark.aot"


def find_java() -> Path:
    """The home of the Java to use: JAVA_HOME's, the one that `make` installed, or the PATH's."""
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
    if (found := properties["java.specification.version"]) != JAVA:
        raise SetupError(f"Spark needs Java {JAVA} here, but {program} is Java {found}. {_INSTALL}")
    return Path(properties["java.home"])
