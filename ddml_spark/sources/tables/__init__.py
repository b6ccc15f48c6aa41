"""Plain tables: delimited text, Parquet, JSON Lines, Matrix Market and folders of text files."""

from ddml_spark.sources.tables.columns import Kind
from ddml_spark.sources.tables.reader import read_all_tables, read_small_table, read_tables

__all__ = ["Kind", "read_all_tables", "read_small_table", "read_tables"]
