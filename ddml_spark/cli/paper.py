"""`ddml paper`."""

from typing import Annotated

from typer import Argument, Option

from ddml_spark.cli.job import Job, option_groups
from ddml_spark.errors import DdmlError
lazy from ddml_spark.report.experiments import write_experiments
lazy from ddml_spark.stages.paper import synthetic_experiments, wikipedia_protocol
lazy from ddml_spark.store.corpus import Corpus


@option_groups
def command(
    job: Job,
    corpus: Annotated[str | None, Argument(metavar="[CORPUS]", help="Without one, graphs are generated.")] = None,
    train: Annotated[list[str] | None, Option(metavar="NAME", help="A category to learn from. Repeatable.")] = None,
    test: Annotated[list[str] | None, Option(metavar="NAME", help="A category to predict. Repeatable.")] = None,
) -> None:
    """Repeat the DDML paper's experiments: on synthetic graphs, or on some categories of a corpus."""
    if corpus is None and (train or test):
        raise DdmlError("--train and --test name categories of a corpus. Give its folder too.")
    pages = Corpus.open(corpus) if corpus else None
    options = {"train.categories": train or None, "score.categories": test or None}
    with job.writing("experiments", [str(pages.location)] if pages else [], options) as (engine, settings, out):
        if pages is None:
            synthetic_experiments(engine, settings, out)
        else:
            wikipedia_protocol(engine, pages, settings, out)
        write_experiments(out.location)
