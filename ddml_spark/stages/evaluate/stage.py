"""The `evaluate` stage."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from ddml_spark.config import Settings
from ddml_spark.engine.meanwhile import meanwhile
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.stages.evaluate.by_categories import category_split
from ddml_spark.stages.evaluate.by_links import link_splits
from ddml_spark.stages.evaluate.by_test_links import GivenSplit
from ddml_spark.stages.evaluate.external import ExternalScores
from ddml_spark.stages.evaluate.splits import Evaluation, ScoredSplit
from ddml_spark.stages.evaluate.tables import EvaluationTables
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model
from ddml_spark.store.output import Draft

_FLATTERY = "The texts were written with their links in place, which flatters every method that uses title mentions."


def evaluate(
    engine: Engine,
    corpus: Corpus,
    settings: Settings,
    out: Draft,
    model: Model | None = None,
    scores: Mapping[str, str] | None = None,
    test_links: str | None = None,
    negatives: str | None = None,
) -> None:
    """Hold data out, train on the rest, and compare with the baselines. The corpus and the seed fix the splits.

    `model` is a link model or a folder of suggestions to judge in place of a newly trained one. `scores` names files
    of other methods' scores for the same pairs. The files `test_links` and `negatives` replace the drawn splits.
    """
    first, seeds = Evaluation(engine, settings, out), range(settings.seed, settings.seed + settings.evaluate.repeat)
    _check(corpus, settings, model, test_links, negatives)
    external = [
        ExternalScores.read(first, corpus, method, path, seeds_differ=len(seeds) > 1 and negatives is None)
        for method, path in (scores or {}).items()
    ]
    given = None if test_links is None else GivenSplit.read(first, corpus, test_links, negatives)
    if model is not None and (given is None or given.n_removed):
        _refuse_leak(model, corpus)
    tables, counts, names = EvaluationTables(out, settings.evaluate), Counter[str](), list[str]()
    skipped: dict[str, str] = {}
    for seed in seeds:
        evaluation = first
        if seed != seeds[0]:
            evaluation = replace(first, settings=settings.changed({"seed": seed, "evaluate.keep_corpora": False}))
        splits = [given.scored(evaluation, model)] if given else _drawn_splits(evaluation, corpus, model, skipped)
        for each in external:
            each.add_to(splits, evaluation)
        tables.add(splits, seed)
        for split in splits:
            counts.update(pairs=len(split.pairs.src), held_out_links=int(split.pairs.links.sum()))
            names.append(split.name)
    tables.finish()
    if corpus.has_text:
        first.notes.append(_FLATTERY)
    if len(seeds) > 1:
        first.notes.append(f"Figures are means over the seeds {seeds[0]} to {seeds[-1]}, with the spread between them.")
    notes = list(dict.fromkeys(first.notes))
    for remark in notes:
        note(remark)
    skipped = {split: reason for split, reason in skipped.items() if split not in names}
    out.record(counts=counts, splits=list(dict.fromkeys(names)), skipped=skipped, notes=notes, seeds=list(seeds))


def _check(
    corpus: Corpus, settings: Settings, model: Model | None, test_links: str | None, negatives: str | None
) -> None:
    if not corpus.n_links:
        raise MissingInput("The corpus has no links to hold out. Ingest --links too.")
    wanted = settings.evaluate
    if test_links is None:
        if negatives is not None:
            raise DdmlError("--negatives are what test links are ranked against. Give --test-links too.")
    elif "links" not in wanted.splits or wanted.categories or wanted.learners:
        raise DdmlError("--test-links is a split of its own. Leave out --split, --category and --learner.")
    elif model is not None and model.kind == "model":
        raise DdmlError(f"{model.location} is a link model for categories. Give --model a folder of suggestions.")


def _refuse_leak(model: Model, corpus: Corpus) -> None:
    if model.is_made_from(corpus) or corpus.location in model.inputs:
        raise DdmlError(
            f"{model.location} was trained on this corpus, so it has seen whatever is held out. Leave out --model, or "
            "train on a corpus that `ddml evaluate --keep-corpora` writes."
        )


def _drawn_splits(
    evaluation: Evaluation, corpus: Corpus, model: Model | None, skipped: dict[str, str]
) -> list[ScoredSplit]:
    """The splits that the corpus can feed. `skipped` gains the reasons why it cannot feed the others."""
    asked = evaluation.settings.evaluate.splits
    wanted: list[str] = [split for split in ("categories", "links", "pages") if split in asked]
    if model is not None:
        wanted = [split for split in wanted if (split == "categories") == (model.kind == "model")]
        if not wanted:
            raise DdmlError("A link model is judged by --split categories, and suggestions by --split links or pages.")
    by_links = [split for split in wanted if split != "categories"]
    reasons, of_categories = dict[str, str](), list[ScoredSplit]()
    if "pages" in wanted and not (corpus.has_words or corpus.has_vectors):
        reasons["pages"] = "The corpus has links alone, which say nothing about a page without any."
        by_links.remove("pages")

    def attempt(names: list[str], run: Callable[[], list[ScoredSplit]]) -> list[ScoredSplit]:
        try:
            return run() if set(names) & set(wanted) else []
        except MissingInput as reason:
            reasons.update(dict.fromkeys(names, str(reason)))
            return []

    def hold_out_categories(engine: Engine) -> None:
        own = replace(evaluation, engine=engine)
        of_categories.extend(attempt(["categories"], lambda: [category_split(own, corpus, model)]))

    later = replace(evaluation, notes=[])  # so that their order is not left to chance
    with meanwhile(evaluation.engine, hold_out_categories, "Finishing the categories split"):
        of_links = attempt(by_links, partial(link_splits, later, corpus, model, by_links))
    evaluation.notes.extend(later.notes)
    skipped.update(sorted(reasons.items()))
    splits = of_categories + of_links
    if not splits:
        raise MissingInput("Nothing can be held out. " + " ".join(dict.fromkeys(skipped.values())))
    return splits
