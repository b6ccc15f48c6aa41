"""An archive of this package and its dependencies, for executors and drivers that have only Python."""

import gzip
import tarfile
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

from ddml_spark.engine.location import Location
from ddml_spark.kernels.caching import SHIPPED, current_files

# A cluster brings its own Spark.
_LEFT_OUT = {"pyspark", "py4j"}


def write_archive(target: Location) -> None:
    """Pack the installed files, so that executors get the driver's very versions. Nothing is downloaded."""
    package = Path(__file__).parents[1]
    with (
        target.create() as stream,
        gzip.open(stream, "wb", compresslevel=1) as compressed,
        tarfile.open(fileobj=compressed, mode="w|", dereference=True) as archive,
    ):
        archive.add(package, package.name)
        # Executors with the same kind of processor reuse these.
        for kernel in current_files():
            archive.add(kernel, str(SHIPPED.relative_to(package.parent) / kernel.name))
        for installed in _closure(Requirement("ddml-spark"), {}).values():
            # Tests stay in, since some libraries import from theirs.
            for file in installed.files or ():
                if file.parts[0] not in ("..", package.name) and "__pycache__" not in file.parts:
                    archive.add(str(file.locate()), str(file))


def _closure(wanted: Requirement, found: dict[str, Distribution]) -> dict[str, Distribution]:
    installed = distribution(wanted.name)
    if installed.name not in found:
        if installed.name not in _LEFT_OUT:
            found[installed.name] = installed
        for needed in map(Requirement, installed.requires or ()):
            if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in {"", *wanted.extras}):
                _closure(needed, found)
    return found
