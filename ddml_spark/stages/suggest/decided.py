"""Leaving out what the keeper has decided."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.editing.decisions import Decisions, Patterns
from ddml_spark.engine.runner import Engine
from ddml_spark.linking.anchors import anchor_words
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft


@dataclass(frozen=True)
class Decided:
    """A `RuledOut`. `drafts` are the names that `Decisions.read` was given."""

    settled: Patterns
    drafts: Sequence[str]

    def __call__(self, pairs: PairBatch) -> np.ndarray:
        src, n_pages = pairs.src, pairs.index.n_pages
        if len(pairs) and src[0] == n_pages:
            src = src + self.drafts.index(pairs.sources.names[0].as_py())
        has_anchors = self.settled.has_anchors and "text" in pairs.view.holds
        return self.settled.match(src, pairs.dst, anchor_words(pairs) if has_anchors else None)


def read_decided(
    engine: Engine, corpus: Corpus, path: str, settings: Settings, out: Draft, drafts: Sequence[str]
) -> Decided:
    """The rows are also kept as `decisions`, from which the report's next download starts."""
    decisions = Decisions.read(engine, corpus, path, settings, drafts)
    out.part("decisions").write_table(decisions.table)
    out.record(counts={"decisions": len(decisions.table)}, dropped=decisions.dropped)
    return Decided(decisions.settled, drafts)
