"""`ddml communities`."""

from typing import Annotated

from typer import Option

from ddml_spark.cli.job import CorpusArgument, Job, option_groups
lazy from ddml_spark.stages.communities import communities
lazy from ddml_spark.store.corpus import Corpus


@option_groups
def command(
    job: Job,
    corpus: CorpusArgument,
    method: Annotated[
        str | None, Option(metavar="label-propagation|components", help="Densely linked groups, or connected ones.")
    ] = None,
) -> None:
    """Group pages with GraphFrames. The output can serve as `ddml ingest --categories`."""
    opened = Corpus.open(corpus)
    with job.writing("communities", [corpus], {"communities.method": method}) as (engine, settings, out):
        communities(engine, opened, settings, out)
