"""`ddml report`."""

import json
from typing import Annotated

from typer import Argument, Option

from ddml_spark.errors import printable
lazy from ddml_spark.engine.location import Location
lazy from ddml_spark.report.page import write_report
lazy from ddml_spark.store.manifest import read_manifest
lazy from ddml_spark.store.overwriting import check_file
lazy from ddml_spark.store.runs import REPORT, is_report


def command(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="The folder of a run, or outputs to draw together.")],
    out: Annotated[str | None, Option(metavar="FILE", help="By default a run's `report.html`, or `DIR.html`.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
    as_json: Annotated[bool, Option("--json", help="End with the file's path as JSON.")] = False,
) -> None:
    """Draw results as one HTML file that works offline."""
    first, *others = map(Location.of, folders)
    in_run = out is None and read_manifest(first / "corpus") is not None
    target = first / REPORT if in_run else Location.of(out or f"{first}.html")
    check_file(target, overwrite=overwrite or (in_run and is_report(target)))
    write_report(first, target, others)
    closing = f"Wrote {printable(str(target))}\nNext: open it in a browser"
    print(json.dumps({"out": str(target)}) if as_json else closing)
