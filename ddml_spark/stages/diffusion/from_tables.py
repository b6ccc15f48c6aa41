"""A graph straight from the user's tables, for one result."""

from collections.abc import Mapping

from ddml_spark.config import Settings
from ddml_spark.engine.frames import TABLE_PREFIX
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.stages.ingest import Inputs, Wanted, ingest
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft


def passing_corpus(
    engine: Engine, tables: Mapping[str, str], settings: Settings, out: Draft, *, only_directed: bool
) -> Corpus:
    """A corpus that lasts until the stage ends. `out` records its size, and the rows that were left out."""
    files = [path for path in tables.values() if not path.startswith(TABLE_PREFIX)]
    engine.shared += [match for path in files for match in Location.of(path).glob()]
    draft = Draft.in_scratch(engine.scratch(), "corpus")
    ingest(engine, Inputs(tables=tables), settings, draft, Wanted(tables=False, undirected=not only_directed))
    corpus = Corpus.open(draft.seal().location)
    out.record(counts={"pages": corpus.n_pages, "links": corpus.n_links}, dropped=draft.facts["dropped"])
    return corpus
