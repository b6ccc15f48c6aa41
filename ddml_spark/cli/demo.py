"""`ddml demo`."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from ddml_spark.cli.job import Job, option_groups
from ddml_spark.cli.run import reported_run
lazy from ddml_spark.sources.generated_wiki import write_wiki
lazy from ddml_spark.stages.ingest import Inputs
lazy from ddml_spark.stages.job import Recipe
lazy from ddml_spark.store.output import Draft

_DUMP = "demo.xml"


@dataclass(frozen=True, kw_only=True)
class DemoJob(Job):
    out: Annotated[str, Option(metavar="DIR", help="The folder to write.")] = "demo"


@option_groups
def command(job: DemoJob, pages: Annotated[int, Option(min=100, help="The size of the wiki.")] = 1500) -> None:
    """Generate a small wiki as an XML dump, and run the main job on it."""
    # Whoever gives the demo a master wants to see Spark at work, small though the wiki is.
    settings = job.settings({"engine.driver_input_mb": 0})

    def generate(out: Draft) -> None:
        with tempfile.TemporaryDirectory() as folder:
            write_wiki(Path(folder) / _DUMP, pages=pages, seed=settings.seed)
            (out.location / _DUMP).write_bytes((Path(folder) / _DUMP).read_bytes())

    with reported_run(job, settings) as run:
        run.write("wiki", Recipe("wiki", [], settings, pages=pages), generate)
        run.all_stages(Inputs([str(run.out / "wiki" / _DUMP)]))
