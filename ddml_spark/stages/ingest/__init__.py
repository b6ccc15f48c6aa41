"""From users' files to a corpus."""

from ddml_spark.stages.ingest.blocks import Wanted
from ddml_spark.stages.ingest.build import build_corpus
from ddml_spark.stages.ingest.derive import derive_corpus
from ddml_spark.stages.ingest.inputs import Inputs, ingest

__all__ = ["Inputs", "Wanted", "build_corpus", "derive_corpus", "ingest"]
