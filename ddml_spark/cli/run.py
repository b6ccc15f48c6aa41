"""`ddml run`."""

from collections.abc import Iterator
from contextlib import contextmanager

from ddml_spark.cli.ingest import InputOptions
from ddml_spark.cli.job import Job, PresetOption, option_groups
from ddml_spark.cli.keeping import DecisionsOption
lazy from ddml_spark.config import Settings
lazy from ddml_spark.report.page import write_report
lazy from ddml_spark.stages.run import Run
lazy from ddml_spark.store.runs import REPORT


@option_groups
def command(job: Job, given: InputOptions, decisions: DecisionsOption = None, preset: PresetOption = None) -> None:
    """Ingest, learn, evaluate, score, suggest and rank, resuming where the last run stopped."""
    with reported_run(job, job.settings(given.settings(), preset)) as run:
        run.all_stages(given.inputs(), decisions)


@contextmanager
def reported_run(job: Job, settings: Settings) -> Iterator[Run]:
    with job.running(settings, "run") as engine:
        run = Run(engine, settings, job.location, job.overwrite)
        with run.held():
            yield run
        write_report(run.out, run.out / REPORT)
