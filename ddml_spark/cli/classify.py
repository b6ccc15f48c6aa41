"""`ddml classify`."""

from typing import Annotated

from typer import Option

from ddml_spark.cli.diffusion import DiffusionOptions
from ddml_spark.cli.job import Job, option_groups
lazy from ddml_spark.stages.classify import classify


@option_groups
def command(
    job: Job,
    diffusion: DiffusionOptions,
    labels: Annotated[str, Option(metavar="FILE", help="The known labels, as rows of name and label.")],
    multi_label: Annotated[bool, Option("--multi-label", help="A page may have several labels.")] = False,
    method: Annotated[
        str | None, Option(metavar="weighed|diffusion", help="Weigh all evidence by held-out seeds, or only diffuse.")
    ] = None,
    links_only: Annotated[bool, Option("--links-only", help="Ignore the pages' words and vectors.")] = False,
    class_scores: Annotated[bool, Option("--class-scores", help="Also write every class's score.")] = False,
) -> None:
    """Spread known labels to every page."""
    flags = {"multi_label": multi_label, "links_only": links_only, "class_scores": class_scores, "method": method}
    options = {f"classify.{name}": value or None for name, value in flags.items()}
    with diffusion.writing(job, "labels", [labels], options) as (engine, corpus, settings, out):
        classify(engine, corpus, labels, settings, out)
