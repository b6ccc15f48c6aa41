"""What `apply` and `check` share: they print their result, and write a folder only on request."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from typer import BadParameter, Option

from ddml_spark.cli.job import Job
lazy from ddml_spark.config import Settings
lazy from ddml_spark.engine.location import Location
lazy from ddml_spark.engine.runner import Engine
lazy from ddml_spark.stages.job import engine_for

DecisionsOption = Annotated[
    str | None, Option(metavar="FILE", help="Rows of src, dst, decision and perhaps anchor, as the report saves them.")
]


@dataclass(frozen=True, kw_only=True)
class PrintingJob(Job):
    out: Annotated[
        str,
        Option(
            "--out", metavar="DIR", help="A folder for the result.", rich_help_panel="Every job", show_default=False
        ),
    ] = ""

    @contextmanager
    def without_output(self, settings: Settings) -> Iterator[Engine]:
        if self.save_table:
            raise BadParameter("it needs --out as well.", param_hint="--save-table")
        with tempfile.TemporaryDirectory(prefix="ddml-") as folder, engine_for(Location.of(folder), settings) as engine:
            yield engine
