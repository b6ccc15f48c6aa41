"""Collections of notes, and the sites that are made of them, read as their own software does."""

from ddml_spark.sources.markdown.collection import Collection
from ddml_spark.sources.markdown.directory import Miss
from ddml_spark.sources.markdown.parse import parse_markdown
from ddml_spark.sources.markdown.reader import read_notes

__all__ = ["Collection", "Miss", "parse_markdown", "read_notes"]
