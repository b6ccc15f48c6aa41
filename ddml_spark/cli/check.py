"""`ddml check`."""

import json
import sys
from typing import Annotated

from typer import BadParameter, Exit, Option

from ddml_spark.cli.ingest import InputOptions
from ddml_spark.cli.job import option_groups
from ddml_spark.cli.keeping import DecisionsOption, PrintingJob
from ddml_spark.editing.problems import Problem
from ddml_spark.errors import printable
lazy from ddml_spark.config import Settings
lazy from ddml_spark.engine.runner import Engine
lazy from ddml_spark.stages.check import check, corpus_in, report_lines
lazy from ddml_spark.store.output import Draft


@option_groups
def command(
    job: PrintingJob,
    given: InputOptions,
    fail_on: Annotated[
        list[Problem] | None, Option(metavar="KIND", help="Exit with 1 for these kinds; `broken-link` unless set.")
    ] = None,
    ignore: Annotated[list[Problem] | None, Option(metavar="KIND", help="Do not look for these kinds.")] = None,
    decisions: DecisionsOption = None,
) -> None:
    """List each `broken-link`, `orphan`, `dead-end`, `near-duplicate` and `missing-link` of sources or a corpus."""
    if both := set(fail_on or ()).intersection(ignore or ()):
        raise BadParameter(f"{min(both)} is ignored, so it could never fail.", param_hint="--fail-on")
    inputs, failing = given.inputs(), fail_on or [Problem.BROKEN_LINK]

    def counted(engine: Engine, settings: Settings, out: Draft) -> dict[str, int]:
        corpus = corpus_in(engine, inputs, settings)
        check(engine, corpus, settings, out, ignore or (), decisions)
        # What fails comes last, where a log is read first.
        for line in report_lines(corpus, out, sorted(Problem, key=lambda kind: kind in failing)):
            print(printable(line), file=sys.stderr if job.as_json else None)
        return dict(out.facts["counts"])

    if job.out:
        with job.writing("problems", [*inputs.paths, decisions], given.settings(), ignore=ignore) as writing:
            counts = counted(*writing)
    else:
        with job.without_output(settings := job.settings(given.settings())) as engine:
            counts = counted(engine, settings, Draft.in_scratch(engine.scratch(), "problems"))
        if job.as_json:
            print(json.dumps({"counts": counts}))
        else:
            found = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
            print(f"Found {found or 'no problems'}", file=sys.stderr)
    if any(counts.get(kind) for kind in failing):
        raise Exit(1)
