"""`ddml train`."""

from typing import Annotated

from typer import Option

from ddml_spark.cli.job import CorpusArgument, Job, PresetOption, option_groups
lazy from ddml_spark.stages.train import train
lazy from ddml_spark.store.corpus import Corpus


@option_groups
def command(
    job: Job,
    corpus: CorpusArgument,
    preset: PresetOption = None,
    learner: Annotated[
        str | None, Option(metavar="ddml|m-learning|svm", help="DDML, or a baseline of the paper.")
    ] = None,
    solver: Annotated[str | None, Option(metavar="sgd|cutting-plane", help="Triplet steps, or Algorithm 1.")] = None,
    category: Annotated[list[str] | None, Option(metavar="NAME", help="Learn from this category. Repeatable.")] = None,
) -> None:
    """Learn from a corpus's links how to predict those of other pages from their content."""
    pages = Corpus.open(corpus)
    options = {"train.learner": learner, "train.solver": solver, "train.categories": category or None}
    with job.writing("model", [str(pages.location)], options, preset=preset) as (engine, settings, out):
        train(engine, pages, settings, out)
