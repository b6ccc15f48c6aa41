import re
from itertools import count

import pyarrow as pa
import pytest

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.stages.job import Recipe, engine_for
from ddml_spark.store.corpus import Corpus
from tests.notes.conftest import vault  # noqa: F401
from tests.tables.conftest import ingested, saved  # noqa: F401


def places_of(corpus, src, pattern):
    """The anchor, line and column of each match in a page's prose."""
    page, prose = int(corpus.find([src])[0]), corpus.prose(0)
    text = corpus.text(0)[page].as_py().encode()
    for span in range(*prose.offsets[page : page + 2]):
        for found in re.finditer(pattern, text[prose.start[span] : prose.stop[span]].decode()):
            yield found[0], int(prose.line[span]), int(prose.column[span]) + found.start()


def write_suggestions(corpus, rows, out):
    """Rows of src, dst, probability, anchor, line and column, stored as `suggest` would."""
    names = ("src", "dst", "probability", "anchor", "line", "column")
    location, settings = Location.of(out), Settings()
    with engine_for(location, settings) as engine:  # noqa: SIM117
        with Recipe("suggestions", [corpus], settings).writing(engine, location, overwrite=True) as draft:
            draft.part("suggestions").write_table(
                pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows])
            )
    return out


@pytest.fixture
def suggested(ddml, tmp_path):
    """Ingests the sources, and suggests each (src, dst, words[, probability]) at the first place of its words."""
    numbers = count()

    def suggest(sources, *links):
        folder = tmp_path / f"run-{next(numbers)}"
        done = ddml("ingest", *(sources if isinstance(sources, list) else [sources]), "--out", folder / "corpus")
        assert done.exit_code == 0, done.stderr
        corpus, rows = Corpus.open(folder / "corpus"), []
        for src, dst, words, *probability in links:
            place = next(places_of(corpus, src, re.escape(words))) if words else (None, None, None)
            rows.append((src, dst, *(probability or [0.9]), *place))
        return write_suggestions(corpus, rows, folder / "suggestions")

    return suggest


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
