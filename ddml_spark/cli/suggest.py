"""`ddml suggest`."""

from typing import Annotated

from typer import Argument, BadParameter, Option

from ddml_spark.cli.job import CorpusArgument, Job, option_groups
from ddml_spark.cli.keeping import DecisionsOption
lazy from ddml_spark.stages.suggest import Request, model_beside, suggest
lazy from ddml_spark.store.corpus import Corpus
lazy from ddml_spark.store.model import Model


@option_groups
def command(
    job: Job,
    corpus: CorpusArgument,
    more_drafts: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    pages: Annotated[
        str | None, Option(metavar="FILE", help="Only these pages, by name: the best links from them, and to them.")
    ] = None,
    targets: Annotated[str | None, Option(metavar="FILE", help="Suggest only links to these pages, by name.")] = None,
    pairs: Annotated[str | None, Option(metavar="FILE", help="Score exactly these rows of src and dst.")] = None,
    draft: Annotated[
        list[str] | None, Option(metavar="FILE...", help="Links from new texts into a run, with no new ingest.")
    ] = None,
    decisions: DecisionsOption = None,
    model: Annotated[
        str | None,
        Option(metavar="DIR", help="An earlier run's suggestions, whose model is used in place of training."),
    ] = None,
    top: Annotated[int | None, Option(metavar="K", help="Suggestions for each page; 10 unless set.")] = None,
    min_probability: Annotated[float | None, Option(metavar="P", help="Leave out less likely suggestions.")] = None,
    method: Annotated[
        str | None, Option(metavar="learned|diffusion", help="A model trained on the graph, or diffusion alone.")
    ] = None,
    skip_unknown: Annotated[bool, Option("--skip-unknown", help="Skip and count names that the corpus lacks.")] = False,
) -> None:
    """Find the links that a graph is missing, each with a probability and a reason."""
    if more_drafts and not draft:
        raise BadParameter(f"give one corpus. If {more_drafts[0]} is a new text, write --draft before it.")
    options = {"suggest.top": top, "suggest.min_probability": min_probability, "suggest.method": method}
    options["diffusion.skip_unknown"] = skip_unknown or None
    opened, drafts = Corpus.open(corpus), [*(draft or ()), *(more_drafts or ())]
    earlier = Model.open(model, "suggestions") if model else model_beside(opened) if drafts else None
    tables = {"pages": pages, "targets": targets, "pairs": pairs, "decisions": decisions}
    lists = {role: path for role, path in tables.items() if path}
    inputs = [opened, *lists.values(), *drafts, earlier]
    with job.writing("suggestions", inputs, options, roles=list(lists)) as (engine, settings, out):
        suggest(engine, opened, settings, out, Request(**lists, drafts=drafts, model=earlier))
