"""What is wrong with a collection's links."""

from ddml_spark.stages.check.stage import check, corpus_in, report_lines

__all__ = ["check", "corpus_in", "report_lines"]
