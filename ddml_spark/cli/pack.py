"""`ddml pack`."""

import sys
from typing import Annotated

from typer import Option

from ddml_spark.errors import DdmlError, explained
lazy from ddml_spark.engine.archive import write_archive
lazy from ddml_spark.engine.location import Location
lazy from ddml_spark.engine.progress import progress
lazy from ddml_spark.store.overwriting import check_file


def command(
    out: Annotated[str, Option(metavar="FILE", help="The archive to write.")] = "ddml.tar.gz",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier archive.")] = False,
) -> None:
    """Pack this package and its dependencies for a cluster's executors."""
    target = Location.of(out)
    if not target.name.endswith(".tar.gz"):
        raise DdmlError(f"Spark knows an archive by its ending, so {out} must end in .tar.gz.")
    check_file(target, overwrite=overwrite)
    with progress("Packing"), explained(writing=target):
        write_archive(target)
    print(f"Wrote {out} ({target.size() >> 20} MiB), for Python {sys.version_info.major}.{sys.version_info.minor}")
    print(f"Next: spark-submit --archives {out}#ddml --conf spark.executorEnv.PYTHONPATH=ddml jobs/run.py ...")
