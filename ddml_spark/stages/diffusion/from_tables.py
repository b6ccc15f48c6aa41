"""A graph straight from the user's tables, for one result."""

from collections.abc import Mapping

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.frames import TABLE_PREFIX
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.diffusion.loops import add_column_sums
from ddml_spark.kernels.rows import frozen
from ddml_spark.stages.ingest import Inputs, Wanted, ingest
from ddml_spark.store.corpus import Corpus, arrays_of
from ddml_spark.store.output import Draft


class _IncomingOnly(Corpus):
    """All that a solve of PageRank reads: Aᵀ, and A's row sums."""

    def out_degrees(self, block: int) -> np.ndarray:
        return self._arrays("out_degrees")["degrees"][slice(*self.bounds[block : block + 2])]

    def count_out_degrees(self) -> None:
        degrees = np.zeros(self.n_pages)
        for incoming in map(self.incoming, range(self.n_blocks)):
            add_column_sums(frozen(incoming.indices), frozen(incoming.weights, np.float64), degrees)
        arrays_of(self.location, "out_degrees").save_arrays(degrees=degrees)


def passing_corpus(engine: Engine, tables: Mapping[str, str], settings: Settings, out: Draft, wanted: Wanted) -> Corpus:
    """A corpus that lasts until the stage ends. `out` records its size, and the rows that were left out."""
    files = [path for path in tables.values() if not path.startswith(TABLE_PREFIX)]
    engine.shared += [match for path in files for match in Location.of(path).glob()]
    draft = Draft.in_scratch(engine.scratch(), "corpus")
    ingest(engine, Inputs(tables=tables), settings, draft, wanted)
    corpus = Corpus.open(draft.seal().location)
    if not wanted.outgoing:
        engine.call((corpus := _IncomingOnly.open(corpus.location)).count_out_degrees)
    out.record(counts={"pages": corpus.n_pages, "links": corpus.n_links}, dropped=draft.facts["dropped"])
    return corpus
