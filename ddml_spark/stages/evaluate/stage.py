"""The `evaluate` stage."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config import Settings
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.sources.tables import read_small_table
from ddml_spark.stages.evaluate.brought import Brought
from ddml_spark.stages.evaluate.by_categories import category_trial
from ddml_spark.stages.evaluate.by_links import link_trials
from ddml_spark.stages.evaluate.figures import SCHEMAS, rows_of
from ddml_spark.stages.evaluate.trial import Study, Trial
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model
from ddml_spark.store.output import Draft, Stored

_FLATTERY = "The texts were written with their links in place, which flatters every method that uses title mentions."


def evaluate(
    engine: Engine,
    corpus: Corpus,
    settings: Settings,
    out: Draft,
    model: Stored | None = None,
    scores: Mapping[str, str] | None = None,
) -> None:
    """Hold data out, train on the rest, and compare with the baselines. The corpus and the seed fix the splits.

    `model` is a link model or a folder of suggestions to judge in place of a newly trained one. `scores` names files
    of other methods' scores for the same pairs.
    """
    brought = [
        Brought(method, path, read_small_table(engine, "scores", path, settings))
        for method, path in (scores or {}).items()
    ]
    study = Study(engine, settings, out)
    trials, skipped = _run_trials(study, corpus, model)
    for each in brought:
        each.add_to(trials, study)
    if any("mention rule" in trial.opinions for trial in trials):
        study.notes.append(_FLATTERY)
    for remark in study.notes:
        note(remark)
    _write(trials, settings.evaluate.k, out)
    counts = {"pairs": sum(len(trial.pairs.src) for trial in trials)}
    counts["held_out_links"] = sum(int(trial.pairs.links.sum()) for trial in trials)
    out.record(counts=counts, splits=[trial.split for trial in trials], skipped=skipped, notes=study.notes)


def _run_trials(study: Study, corpus: Corpus, model: Stored | None) -> tuple[list[Trial], dict[str, str]]:
    """The trials that the corpus can feed, and why it cannot feed the others."""
    if not corpus.n_links:
        raise MissingInput("The corpus has no links to hold out. Ingest --links too.")
    splits: list[str] = [split for split in ("categories", "links", "pages") if split in study.settings.evaluate.splits]
    if model is not None:
        splits = _splits_for(model, corpus, splits)
    trials: list[Trial] = []
    skipped: dict[str, str] = {}

    def attempt(names: list[str], run: Callable[[], list[Trial]]) -> None:
        try:
            trials.extend(run())
        except MissingInput as reason:
            skipped.update(dict.fromkeys(names, str(reason)))

    if "categories" in splits:
        attempt(["categories"], lambda: [category_trial(study, corpus, Model.open(model.location) if model else None)])
    if "pages" in splits and not (corpus.has_words or corpus.has_vectors):
        skipped["pages"] = "The corpus has links alone, which say nothing about a page without any."
    if hiding := [split for split in splits if split != "categories" and split not in skipped]:
        attempt(hiding, partial(link_trials, study, corpus, model, hiding))
    if not trials:
        raise MissingInput("Nothing can be held out. " + " ".join(dict.fromkeys(skipped.values())))
    return trials, skipped


def _splits_for(model: Stored, corpus: Corpus, splits: list[str]) -> list[str]:
    if model.is_made_from(corpus) or corpus.location in model.inputs:
        raise DdmlError(
            f"{model.location} was trained on this corpus, so it has seen whatever is held out. Leave out --model, or "
            "train on a corpus that `ddml evaluate --keep-corpora` writes."
        )
    suited = [split for split in splits if (split == "categories") == (model.kind == "model")]
    if not suited:
        raise DdmlError("A link model is judged by --split categories, and suggestions by --split links or pages.")
    return suited


def _write(trials: list[Trial], k: int, out: Draft) -> None:
    methods = list(dict.fromkeys(method for trial in trials for method in trial.opinions))
    rows = [row for trial in trials for row in rows_of(trial, k)]
    for table, schema in SCHEMAS.items():
        records = [dict(zip(schema.names, row, strict=True)) for name, row in rows if name == table]
        out.part(table).write_table(pa.Table.from_pylist(records, schema))
    for number, trial in enumerate(trials):
        tables = {"pairs": _pairs(trial, methods), "pages": _pages(trial), "training_links": _links(trial.training)}
        for name, table in tables.items():
            out.part(name, number).write_table(table.add_column(0, "split", pa.repeat(trial.split, len(table))))


def _pairs(trial: Trial, methods: list[str]) -> pa.Table:
    src, dst, links, groups = trial.pairs
    category = pa.nulls(len(src)) if trial.categories is None else trial.categories.take(groups)
    columns = {"category": category.cast(pa.string()), "src": trial.names.take(src), "dst": trial.names.take(dst)}
    scores = {method: pa.array(opinion.scores.astype(np.float32)) for method, opinion in trial.opinions.items()}
    absent = pa.nulls(len(src), pa.float32())
    return pa.table(columns | {"link": links} | {method: scores.get(method, absent) for method in methods})


def _pages(trial: Trial) -> pa.Table:
    known = trial.training.names()
    known = known.filter(pc.invert(pc.is_in(known, trial.held_out)))
    held_out = np.arange(len(known) + len(trial.held_out)) >= len(known)
    return pa.table({"name": pa.concat_arrays([known, trial.held_out]), "held_out": held_out})


def _links(corpus: Corpus) -> pa.Table:
    links, names = corpus.all_links(), corpus.names()
    columns = {"src": names.take(links.entry_rows()), "dst": names.take(links.indices)}
    return pa.table(columns | {"weight": links.entry_weights()})
