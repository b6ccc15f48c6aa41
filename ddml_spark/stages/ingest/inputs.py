"""Which reader takes which of the user's files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ddml_spark.config import Settings
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.sources.part import Reading
from ddml_spark.stages.ingest.blocks import EVERYTHING, Wanted
from ddml_spark.stages.ingest.build import build_corpus
from ddml_spark.store.output import Draft
lazy from ddml_spark.sources.markdown import read_notes
lazy from ddml_spark.sources.mediawiki import read_dumps
lazy from ddml_spark.sources.tables import read_all_tables
lazy from ddml_spark.stages.ingest.finding import find_sources

# So many pages on each side, and none on both, is no accident.
_MANY = 20


@dataclass(frozen=True)
class Inputs:
    sources: Sequence[str] = ()  # dumps and notes, as files, globs or folders
    tables: Mapping[str, str] = field(default_factory=dict)  # paths by kind: links, docs, word_counts, ...

    @property
    def paths(self) -> list[str]:
        return [*self.sources, *self.tables.values()]


def ingest(engine: Engine, inputs: Inputs, settings: Settings, out: Draft, wanted: Wanted = EVERYTHING) -> None:
    if not inputs.paths:
        raise DdmlError("Name something to read: a dump, a folder of notes, or tables such as --links and --docs.")
    readings = list(_read_sources(engine, inputs, settings)) if inputs.sources else []
    if inputs.tables:
        readings += read_all_tables(engine, inputs.tables, settings)
    for reading in readings:
        out.record(**reading.facts)
    splits = [split for reading in readings for split in reading.splits]
    build_corpus(engine, splits, settings.ingest, out, source=" with ".join(inputs.paths), wanted=wanted)
    pages_with = out.facts["pages_with"]
    if "links" in inputs.tables and not pages_with["both"] and min(pages_with["links"], pages_with["content"]) >= _MANY:
        raise DdmlError(
            f"None of the {pages_with['links']:,} names in {inputs.tables['links']} is among the "
            f"{pages_with['content']:,} pages that have text, words or vectors. Give all the tables the same kind of "
            "key, such as ids or titles; --column name=COLUMN picks another column."
        )


def _read_sources(engine: Engine, inputs: Inputs, settings: Settings) -> Iterator[Reading]:
    """Dumps are read together, since one wiki's tables need each other. All the notes are one collection."""
    dumps, collection = find_sources(inputs.sources, settings)
    if dumps:
        yield read_dumps(engine, dumps, settings)
    if collection:
        yield read_notes(engine, collection, settings.ingest.split_bytes, has_others=bool(dumps or inputs.tables))
