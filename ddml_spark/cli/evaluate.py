"""`ddml evaluate`."""

from pathlib import PurePath
from typing import Annotated

from typer import BadParameter, Option

from ddml_spark.cli.job import CorpusArgument, Job, PresetOption, option_groups
lazy from ddml_spark.stages.evaluate import evaluate
lazy from ddml_spark.store.corpus import Corpus
lazy from ddml_spark.store.model import Model


@option_groups
def command(
    job: Job,
    corpus: CorpusArgument,
    split: Annotated[
        list[str] | None, Option(metavar="NAME", help="Hold out `categories`, `links` or `pages`; by default each.")
    ] = None,
    category: Annotated[list[str] | None, Option(metavar="NAME", help="A category to hold out.")] = None,
    test_links: Annotated[
        str | None, Option(metavar="FILE", help="Your own split: rows of src and dst, which training never sees.")
    ] = None,
    negatives: Annotated[
        str | None, Option(metavar="FILE", help="The pairs to rank the test links against; by default random ones.")
    ] = None,
    repeat: Annotated[int | None, Option(metavar="N", help="Give the mean and spread over N seeds.")] = None,
    learner: Annotated[
        list[str] | None, Option(metavar="NAME", help="`ddml`, `m-learning` or `svm`. Repeat it to compare them.")
    ] = None,
    solver: Annotated[str | None, Option(metavar="NAME", help="`sgd` or `cutting-plane`.")] = None,
    preset: PresetOption = None,
    model: Annotated[
        str | None, Option(metavar="DIR", help="Judge this model or suggestions folder, trained on another corpus.")
    ] = None,
    scores: Annotated[
        list[str] | None,
        Option(metavar="[METHOD=]FILE", help="Another method's rows of split, src, dst and score, for the same pairs."),
    ] = None,
    keep_corpora: Annotated[bool, Option("--keep-corpora", help="Keep the training corpora in the output.")] = False,
    skip_unknown: Annotated[bool, Option("--skip-unknown", help="Skip and count names that the corpus lacks.")] = False,
) -> None:
    """Hold out categories, links and pages, and compare the models with untrained baselines and your own method."""
    files = dict(map(_named, scores or ()))
    if len(files) < len(scores or ()):
        raise BadParameter("two methods have one name. Write METHOD=FILE for each.", param_hint="--scores")
    options = {
        "evaluate.splits": split or None,
        "evaluate.categories": category or None,
        "evaluate.learners": learner or None,
        "evaluate.keep_corpora": keep_corpora or None,
        "evaluate.repeat": repeat,
        "train.solver": solver,
        "diffusion.skip_unknown": skip_unknown or None,
    }
    pages = Corpus.open(corpus)
    given = Model.open(model, "model", "suggestions") if model else None
    lists = {
        role: path for role, path in {"test_links": test_links, "negatives": negatives}.items() if path is not None
    }
    inputs = [pages, given, *lists.values(), *files.values()]
    with job.writing("evaluation", inputs, options, preset=preset, roles=[*lists, *files]) as (engine, settings, out):
        evaluate(engine, pages, settings, out, given, files, **lists)


def _named(argument: str) -> tuple[str, str]:
    """A method without a name takes its file's."""
    method, equals, path = argument.partition("=")
    if equals and "/" not in method:
        return method, path
    return PurePath(argument).name.partition(".")[0] or "mine", argument
