"""Finding a corpus's stored index, or building it."""

from contextlib import ExitStack, suppress
from functools import partial

from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DamagedOutput, DdmlError
from ddml_spark.stages.index.building import build_index
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.index import LAYOUT, Index
from ddml_spark.store.manifest import INDEX, MANIFEST, Stored
from ddml_spark.store.publishing import publishing


def index_of(engine: Engine, corpus: Corpus, *, verify: bool = True) -> Index:
    """The stored index if it is whole and was built from this very corpus, and otherwise a new one.

    Where the corpus's folder cannot take it, because it is read-only, of an older format or being indexed by another
    job, the index lasts as long as the engine.
    """
    return engine.once(("index", corpus), partial(_stored_or_built, engine, corpus, verify))


def _stored_or_built(engine: Engine, corpus: Corpus, verify: bool) -> Index:
    folder, fingerprint = corpus.location / INDEX, f"{LAYOUT}-{corpus.digest}"
    if "digest" not in corpus.manifest:
        return build_index(engine, corpus, engine.scratch())
    with suppress(DamagedOutput):
        stored = Stored.open(folder, "index") if (folder / MANIFEST).exists() else None
        if stored and stored.manifest["fingerprint"] == fingerprint:
            if verify:
                stored.verify(engine)
            return Index(corpus, folder, stored.manifest["language"])
    with ExitStack() as held:
        try:
            draft = held.enter_context(publishing(folder, "index", lambda: fingerprint, overwrite=True, cluster=engine))
        except DdmlError, OSError:
            note(f"The index cannot be kept in {folder}, so it is built for this job alone")
            return build_index(engine, corpus, engine.scratch())
        language = build_index(engine, corpus, draft.location).language
        corpus.check_unchanged()
        draft.record(language=language, made_from={"..": corpus.digest}, counts={"pages": corpus.n_pages})
    return Index(corpus, folder, language)
