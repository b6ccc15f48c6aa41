"""`ddml apply`."""

import json
import sys
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

from ddml_spark.cli.job import option_groups
from ddml_spark.cli.keeping import DecisionsOption, PrintingJob
from ddml_spark.errors import printable
lazy from ddml_spark.stages.apply import Applying, open_suggestions


@option_groups
def command(
    job: PrintingJob,
    suggestions: Annotated[
        str, Argument(metavar="SUGGESTIONS", help="A folder that `ddml run` or `ddml suggest` wrote.")
    ],
    decisions: DecisionsOption = None,
    min_probability: Annotated[
        float | None, Option(metavar="P", min=0, max=1, help="Accept all that are this likely, unless rejected.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print a unified diff, and write nothing.")] = False,
) -> None:
    """Write the accepted links into the notes, or with `--out` into copies of any pages."""
    if decisions is None and min_probability is None:
        raise BadParameter("say which links to write, with this or --min-probability.", param_hint="--decisions")
    given = open_suggestions(suggestions)
    if job.out and not dry_run:
        with job.writing("edits", [given.stored, decisions], min_probability=min_probability) as (
            engine,
            settings,
            out,
        ):
            (applying := Applying(engine, given, settings, decisions, min_probability)).into(out)
            _name_failures(applying)
    else:
        with job.without_output(settings := job.settings()) as engine:
            applying = Applying(engine, given, settings, decisions, min_probability)
            if dry_run:
                for diff in applying.diffs():
                    _show(diff)
            else:
                applying.in_place()
        _name_failures(applying)
        facts = {"counts": applying.counts, "dropped": applying.dropped}
        print(json.dumps(facts) if job.as_json else _summary(applying, dry_run), file=sys.stderr if dry_run else None)
    if applying.counts["skipped"]:
        raise Exit(1)


def _show(diff: bytes) -> None:
    """A program needs the very bytes, and a terminal must not obey them."""
    if sys.stdout.isatty():
        print(printable(diff.decode(errors="replace").replace("\r\n", "\n"), keep="\n\t"), end="")
    else:
        sys.stdout.buffer.write(diff)
        sys.stdout.buffer.flush()


def _name_failures(applying: Applying) -> None:
    for line in applying.failures():
        print(printable(line), file=sys.stderr)
    if applying.counts["skipped"]:
        print("Link these by hand, or take them out of the decisions and run again for new places.", file=sys.stderr)


def _summary(applying: Applying, dry_run: bool) -> str:
    links, pages, present, skipped = applying.counts.values()
    lines = [f"{'Would write' if dry_run else 'Wrote'} {_counted(links, 'link')} into {_counted(pages, 'page')}"]
    left_out = {"links that are there already": present, "links that could not be written": skipped, **applying.dropped}
    if items := [f"{count:,} {reason}" for reason, count in left_out.items() if count]:
        lines.append(f"Left out: {', '.join(items)}")
    return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
