"""From a DataFrame with a row for each page to the input tables of a corpus."""

from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, DataType

from ddml_spark.api.ml.base import Stage, param


class PageStage(Stage):
    """A column whose parameter is None is not used."""

    nameCol = param("nameCol", "Each page's key: a string or an integer.")
    linksCol = param("linksCol", "An array of the keys of the pages that it links to.")
    textCol = param("textCol", "Its text, or None.")

    def _content(self, pages: DataFrame) -> dict[str, DataFrame]:
        if self.getOrDefault("textCol") is None:
            return {}
        text = sql.coalesce(self._column(pages, "textCol"), sql.lit(""))
        return {"docs": pages.select(self._name(pages), text.alias("text"))}

    def _links(self, pages: DataFrame) -> DataFrame:
        return pages.select(self._name(pages).alias("src"), sql.explode(self._column(pages, "linksCol")).alias("dst"))

    def _vectors(self, pages: DataFrame, parameter: str) -> DataFrame:
        return pages.select(self._name(pages), self._array(pages, parameter).alias("vector")).dropna(subset="vector")

    def _array(self, pages: DataFrame, parameter: str) -> Column:
        column = self._column(pages, parameter)
        if not isinstance(self._type(pages, parameter), VectorUDT):
            return column
        # The conversion fails on a null, and Spark may run it before a filter or a condition.
        filled = sql.coalesce(column, array_to_vector(sql.array(sql.lit(0.0))))
        return sql.when(column.isNotNull(), vector_to_array(filled))

    def _memberships(self, pages: DataFrame, parameter: str) -> DataFrame:
        column = self._column(pages, parameter)
        several = isinstance(self._type(pages, parameter), ArrayType)
        rows = pages.select(self._name(pages), (sql.explode(column) if several else column).alias("category"))
        return rows.dropna(subset="category")

    def _joined(self, pages: DataFrame, results: DataFrame) -> DataFrame:
        """`pages` with the other columns of `results`, which is keyed by its first."""
        keyed = results.toDF(self.uid, *results.columns[1:])  # a name that no column of the user's has
        return pages.join(keyed, self._column(pages, "nameCol") == keyed[self.uid], "left").drop(self.uid)

    def _name(self, pages: DataFrame) -> Column:
        return self._column(pages, "nameCol").alias("name")

    def _type(self, pages: DataFrame, parameter: str) -> DataType:
        return pages.select(self._column(pages, parameter)).schema[0].dataType
