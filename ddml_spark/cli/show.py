"""`ddml show`."""

import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, BadParameter, Option

from ddml_spark.errors import DdmlError
lazy from ddml_spark.engine.location import Location
lazy from ddml_spark.report.show import Showing
lazy from ddml_spark.store.overwriting import check_file


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def command(
    folder: Annotated[str, Argument(metavar="DIR", help="Any output, or the folder of a run.")],
    table: Annotated[str | None, Option(metavar="NAME", help="One of its tables, such as `ranks`.")] = None,
    page: Annotated[list[str] | None, Option(metavar="NAME", help="Only the rows that name this page.")] = None,
    category: Annotated[list[str] | None, Option(metavar="NAME", help="Only this category's rows.")] = None,
    top: Annotated[str | None, Option(metavar="K|all", help="How many rows. An export has them all.")] = None,
    form: Annotated[Format | None, Option("--format", help="By default a table, or as --out ends.")] = None,
    out: Annotated[str | None, Option(metavar="FILE", help="Export to a `.csv` or `.json` file.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file.")] = False,
    as_json: Annotated[bool, Option("--json", help="The same as `--format json`.")] = False,
) -> None:
    """Print a result, or export it as CSV or JSON."""
    if top not in (None, "all") and not (str(top).isdecimal() and int(str(top)) > 0):
        raise BadParameter("give a number above 0, or all.", param_hint="--top")
    chosen = "json" if as_json else form or (out.rpartition(".")[2].lower() if out else "table")
    if out and chosen not in ("csv", "json"):
        raise DdmlError(f"--out {out}: end the name in .csv or .json, or add --format csv or --format json.")
    limit = None if top is None else sys.maxsize if top == "all" else int(top)
    if chosen == "table":
        Showing(Location.of(folder), table, page or (), category or (), limit).print()
        return
    target = Location.of(out) if out else None
    if target:
        check_file(target, overwrite=overwrite)
    Showing(Location.of(folder), table, page or (), category or (), None if top == "all" else limit).export(
        chosen, target
    )
