"""Opening a stored run for new texts."""

import os
import tempfile
import weakref
from contextlib import ExitStack
from functools import partial
from typing import Self

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.linking.linker import TextLinker
from ddml_spark.stages.index import index_of
from ddml_spark.stages.suggest.model import stored_scorer
from ddml_spark.stages.suggest.parsing import parse, syntax_of
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model


class Linker(TextLinker):
    """Links from new texts into a stored run, in this process and with no Spark. Threads may share one."""

    @classmethod
    def open(cls, run: str | os.PathLike[str]) -> Self:
        """`run` is a folder that `ddml run` or `ddml suggest` wrote. Its corpus must still be where it was."""
        corpus, model = corpus_and_model(os.fspath(run))
        with ExitStack() as held:
            # An index that the corpus's folder cannot take lasts as long as the linker.
            scratch = Location.of(held.enter_context(tempfile.TemporaryDirectory(prefix="ddml-")))
            engine = Engine(scratch)
            scorer = stored_scorer(engine, index_of(engine, corpus, verify=False), model, seed=0).scorer
            linker = cls(scorer, partial(parse, corpus, syntax_of(corpus)))
            # The first text maps every file, so that a later run into the same folder cannot mix with this one.
            linker.suggest("a")
            corpus.check_unchanged()
            weakref.finalize(linker, held.pop_all().close)
        return linker


def corpus_and_model(path: str) -> tuple[Corpus, Model]:
    """Those of a run, or of a folder of suggestions."""
    model = Model.open(path, "suggestions")
    # Formats 1 and 2 know their corpus only by where it was, but a run keeps it beside them.
    source = model.source("corpus") or (None if "made_from" in model.manifest else model.location.parent / "corpus")
    if source is None:
        raise DdmlError(
            f"The corpus that {model.location} was made from has gone or changed. Run `ddml suggest` again."
        )
    return Corpus.open(source), model
