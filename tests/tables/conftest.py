from dataclasses import dataclass
from itertools import count

import pyarrow as pa
import pytest

from ddml_spark.config import load_settings
from ddml_spark.engine.location import Location
from ddml_spark.sources.part import DECIMAL
from ddml_spark.sources.tables import read_tables
from ddml_spark.stages.ingest import Inputs, ingest
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes below a temporary folder, and returns the path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def rows_in(engine):
    """The rows that the splits of a table yield, in order."""

    def read(kind, path, split_bytes=1 << 20, **tables):
        settings = load_settings({"tables": tables, "ingest.split_bytes": split_bytes})
        parts = [part for split in read_tables(engine, kind, str(path), settings).splits for part in split()]
        found = [getattr(part, "pages" if kind == "docs" else kind) for part in parts]
        return [tuple(row.values()) for table in found if table is not None for row in spelled(table).to_pylist()]

    return read


def spelled(table):
    return table.cast(
        pa.schema(field.with_type(pa.string()) if field.type == DECIMAL else field for field in table.schema)
    )


@dataclass
class Ingested:
    names: list
    titles: dict
    text: dict
    links: set
    categories: set
    dropped: dict
    corpus: Corpus


@pytest.fixture
def ingested(engine, tmp_path_factory):
    """Runs the whole ingest, and returns the corpus by name."""
    folder, numbers = Location.of(tmp_path_factory.mktemp("ingested")), count()

    def run(*sources, settings=None, on=engine, **tables):
        out = Draft.in_scratch(folder / str(next(numbers)), "corpus")
        inputs = Inputs(list(map(str, sources)), {kind: str(path) for kind, path in tables.items()})
        ingest(on, inputs, load_settings(settings or {}), out)
        corpus = Corpus.open(out.seal().location)
        names = corpus.names().to_pylist()
        blocks = range(corpus.n_blocks) if corpus.has_text else ()
        titles = [title for block in range(corpus.n_blocks) for title in corpus.titles(block).to_pylist()]
        return Ingested(
            names,
            titles=dict(zip(names, titles, strict=True)),
            text=dict(zip(names, (text for block in blocks for text in corpus.text(block).to_pylist()), strict=False)),
            links={(names[row["src"]], names[row["dst"]]) for row in corpus.table("edges").to_pylist()},
            categories={(names[row["id"]], row["category"]) for row in corpus.table("categories").to_pylist()},
            dropped=corpus.manifest["dropped"],
            corpus=corpus,
        )

    return run
