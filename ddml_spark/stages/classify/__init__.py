"""Spreading known labels to every page."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.config.diffusion import SPARK_PLANS
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import MissingInput
from ddml_spark.stages.classify.descriptions import Description, Vectors, Words
from ddml_spark.stages.classify.folds import Folds
from ddml_spark.stages.classify.regressions import regressions
from ddml_spark.stages.classify.seeds import Seeds, seeds_of
from ddml_spark.stages.classify.spread import Spread
from ddml_spark.stages.classify.spreading import Spreader
from ddml_spark.stages.classify.weighing import FEWEST_HELD_OUT, FEWEST_OF_OTHER_CLASSES, Trial, Verdict, weigh
from ddml_spark.stages.classify.writing import LabelWriter
from ddml_spark.stages.diffusion.plans import map_blocks
from ddml_spark.stages.diffusion.problem import Entries
from ddml_spark.stages.lists import read_list, with_ids
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

_ONE_TASK_BYTES = 32 << 20


def classify(engine: Engine, corpus: Corpus, labels: str | pa.Table, settings: Settings, out: Draft) -> None:
    """Write `labels(name, label, score, probability, seed)`. `labels` is a path, or a table of (name, label)."""
    if not corpus.n_links and (settings.classify.links_only or not (corpus.has_words or corpus.has_vectors)):
        raise MissingInput("The corpus has no links to spread labels along. Ingest some, or predict them with --model.")
    table, where = read_list(engine, corpus, "labels", labels, settings)
    classes, seeds = seeds_of(corpus, with_ids(corpus, table, where, settings, out), where, settings)
    label = partial(_label, corpus, classes, seeds, settings, out)
    small = sum(corpus.manifest["files"].values()) < _ONE_TASK_BYTES
    if engine.on_spark and small and settings.diffusion.plan not in SPARK_PLANS:
        out.record(**engine.call_with_rounds(label, "Spreading labels: local plan"))
    else:
        label(engine)
    for sentence in _findings(out.facts, settings):
        note(sentence)


def _label(
    corpus: Corpus, classes: pa.Array, seeds: Seeds, settings: Settings, out: Draft, engine: Engine
) -> dict[str, Any]:
    """Write the tables, and return the draft's facts."""
    contents = _contents(engine, corpus, settings)
    folds = Folds.of(corpus, seeds, bool(contents), settings)
    judged = settings.classify.method == "weighed" and folds.can_judge
    evidence = Spreader(engine, corpus, folds, judged, settings, out).diffusions([spread for _, spread in contents])
    if judged or not evidence:
        evidence += regressions(engine, corpus, [own for own, _ in contents], folds if judged else folds.without_held())
    files = {each.name: each.held_out for each in evidence if each.held_out}
    verdict = engine.call(partial(weigh, files, Trial.of(folds)), "Weighing the evidence") if judged else Verdict()
    fits = {each.name: each.fit for each in evidence}
    predictors = {name: fits[name]() for name in (verdict.stack.terms if verdict.stack else [evidence[0].name])}
    given = Entries(seeds.pages[seeds.classes.entry_rows()], seeds.classes.indices, seeds.classes.entry_weights())
    seed_file = given.save(engine.scratch())
    writer = LabelWriter(
        corpus, classes, seeds.task, predictors, verdict, seed_file, settings.classify.class_scores, out
    )
    counts = sum(map_blocks(engine, writer.write, corpus), Counter[str]())
    if isinstance(first := predictors[evidence[0].name], Spread):
        out.record(far_pages=counts["far"], **first.answers[0].solved.facts())
    out.record(
        counts={
            "labels": counts["labels"],
            "seeds": len(np.unique(given.pages)),
            "classes": len(classes),
            "pages_without_a_label": counts["without_a_label"],
        },
        task=seeds.task,
        relied_on=list(predictors),
        calibrated=verdict.calibrated and seeds.task != "positive-only",
        held_out=verdict.held_out,
    )
    return out.facts


def _contents(engine: Engine, corpus: Corpus, settings: Settings) -> list[tuple[Description, Description]]:
    """Each kind of content, as it is judged by itself and as it is spread."""
    contents: list[tuple[Description, Description]] = []
    if corpus.has_words and not settings.classify.links_only:
        contents.append(Words.of(engine, corpus, settings))
    if corpus.has_vectors and not settings.classify.links_only:
        contents.append((vectors := Vectors.of(engine, corpus), vectors))
    return contents


def _findings(facts: dict[str, Any], settings: Settings) -> list[str]:
    sentences = [f"Relied on: {', '.join(facts['relied_on'])}"]
    if facts.get("words") == "last resort" and len(facts["relied_on"]) == 1:
        sentences += [
            "The pages' content did not clearly tell the classes apart, so it decided only where no seed reaches"
        ]
    if held := facts["held_out"]:
        sentences += [
            f"On {held['seeds']:,} held-out seeds, {held['metric']} is {held['value']:.3f}; "
            f"always guessing the commonest label gives {held['commonest_label']:.3f}"
        ]
    if facts["task"] == "positive-only":
        sentences += ["All seeds have one label, so `score` is a page's likeness to them, and `probability` is null"]
    elif not facts["calibrated"] and settings.classify.method == "weighed":
        sentences += [
            f"The seeds are too few to calibrate, so `probability` is null. It takes {FEWEST_HELD_OUT} held-out seeds, "
            f"{FEWEST_OF_OTHER_CLASSES} of them outside the commonest class"
        ]
    return sentences
