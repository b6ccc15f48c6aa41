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
from ddml_spark.stages.classify.seeds import Seeds, seeds_of
from ddml_spark.stages.classify.spreading import Spreader
from ddml_spark.stages.classify.writing import LabelWriter
from ddml_spark.stages.diffusion.plans import map_blocks
from ddml_spark.stages.lists import read_list, with_ids
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

_ONE_TASK_BYTES = 32 << 20


def classify(engine: Engine, corpus: Corpus, labels: str | pa.Table, settings: Settings, out: Draft) -> None:
    """Write `labels(name, label, score, seed)`. `labels` is a path, or a table of (name, label)."""
    with_words = corpus.has_words and not settings.classify.links_only
    if not corpus.n_links and not with_words:
        raise MissingInput("The corpus has no links to spread labels along. Ingest some, or predict them with --model.")
    table, where = read_list(engine, corpus, "labels", labels, settings)
    classes, seeds = seeds_of(corpus, with_ids(corpus, table, where, settings, out), where)
    spread = partial(_spread, corpus, classes, seeds, with_words, settings, out)
    small = sum(corpus.manifest["files"].values()) < _ONE_TASK_BYTES
    if engine.on_spark and small and settings.diffusion.plan not in SPARK_PLANS:
        out.record(**engine.call_with_rounds(spread, "Spreading labels: local plan"))
    else:
        spread(engine)
    if out.facts["words"] == "last resort":
        note("The words did not clearly tell the classes apart, so they decided only where no seed reaches")


def _spread(
    corpus: Corpus, classes: pa.Array, seeds: Seeds, with_words: bool, settings: Settings, out: Draft, engine: Engine
) -> dict[str, Any]:
    """Write the tables, and return the draft's facts."""
    equation, answers = Spreader(engine, corpus, seeds, len(classes), settings, out).run(with_words)
    seed_file = engine.scratch()
    seed_file.save_arrays(pages=seeds.pages, label=seeds.labels, score=np.ones(len(seeds.pages)))
    writer = LabelWriter(corpus, classes, answers, seed_file, settings.classify.class_scores, out)
    counts = sum(map_blocks(engine, writer.write, corpus), Counter[str]())
    out.record(
        counts={
            "labels": counts["labels"],
            "seeds": len(seeds.pages),
            "classes": len(classes),
            "pages_without_a_label": counts["without_a_label"],
        },
        far_pages=counts["far"],
        alpha=equation.alpha,
        **answers[0].solved.facts(),
    )
    return out.facts
