"""`ddml score`."""

from typing import Annotated

from typer import Option

from ddml_spark.cli.job import CorpusArgument, Job, option_groups
lazy from ddml_spark.stages.score import score
lazy from ddml_spark.store.corpus import Corpus
lazy from ddml_spark.store.model import Model


@option_groups
def command(
    job: Job,
    corpus: CorpusArgument,
    model: Annotated[str, Option(metavar="DIR", help="A folder that `ddml train` or `ddml run` wrote.")],
    category: Annotated[list[str] | None, Option(metavar="NAME", help="Score this category. Repeatable.")] = None,
    top: Annotated[
        str | None, Option(metavar="K|all", help="Each page's best pairs to write besides its predicted links.")
    ] = None,
) -> None:
    """Predict the links inside each category from content alone. The corpus's own links are never read."""
    pages, trained = Corpus.open(corpus), Model.open(model)
    options = {"score.top": top, "score.categories": category or None}
    with job.writing("links", [str(pages.location), str(trained.location)], options) as (engine, settings, out):
        score(engine, pages, trained, settings, out)
