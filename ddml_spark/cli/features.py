"""`ddml features`."""

from typing import Annotated

from typer import Option

from ddml_spark.cli.job import CorpusArgument, Job, option_groups
lazy from ddml_spark.stages.features import features
lazy from ddml_spark.store.corpus import Corpus
lazy from ddml_spark.store.manifest import Stored


@option_groups
def command(
    job: Job,
    corpus: CorpusArgument,
    model: Annotated[str | None, Option(metavar="DIR", help="Use the topics of this model or features folder.")] = None,
) -> None:
    """Describe each page by a short vector: the square roots of its word counts, reduced by NMF."""
    pages = Corpus.open(corpus)
    source = Stored.open(model, "model", "features") if model else None
    inputs = [str(each.location) for each in (pages, source) if each]
    with job.writing("features", inputs) as (engine, settings, out):
        features(engine, pages, settings, out, source)
