"""The index of a corpus, built when it is first needed and then kept in the corpus's folder."""

from ddml_spark.stages.index.keeping import index_of
from ddml_spark.stages.index.narrowing import narrowed

__all__ = ["index_of", "narrowed"]
