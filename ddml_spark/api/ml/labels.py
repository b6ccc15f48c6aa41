"""Label propagation."""

import weakref
from typing import ClassVar, Self

from pyspark.ml import Estimator
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import NumericType

from ddml_spark.api.call import Call, active_session
from ddml_spark.api.graphs import corpus_of_tables
from ddml_spark.api.ml.base import FittedStage, param
from ddml_spark.api.ml.pages import PageStage
from ddml_spark.api.spreading import classify
from ddml_spark.engine.frames import read_frame, write_frame
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError


class _LabelParams(PageStage):
    defaults: ClassVar = {
        "nameCol": "name",
        "linksCol": "links",
        "textCol": None,
        "featuresCol": None,
        "labelCol": "label",
        "predictionCol": "prediction",
        "confidenceCol": "confidence",
        "probabilityCol": "labelProbability",
        "alpha": None,
    }
    featuresCol = param("featuresCol", "A vector or array that describes it, or None.")
    labelCol = param("labelCol", "Its label, or null where that is unknown.")
    predictionCol = param("predictionCol", "The label to add: null, or for numbers NaN, where no label reaches.")
    confidenceCol = param("confidenceCol", "That label's score, to add.")
    probabilityCol = param("probabilityCol", "The calibrated chance that it is right, to add.")
    alpha = param("alpha", "How far labels spread, between 0 and 1, or `auto`; 0.9 unless set.", lambda value: value)

    def _graph(self, pages: DataFrame, *further: Column) -> DataFrame:
        """The columns that are used, under the names by which a model stores them."""
        columns = [self._name(pages), self._column(pages, "linksCol").alias("links"), *further]
        columns += [self._column(pages, "textCol").alias("text")] if self.getOrDefault("textCol") else []
        columns += [self._array(pages, "featuresCol").alias("vector")] if self.getOrDefault("featuresCol") else []
        return pages.select(*columns)


class LabelPropagation(_LabelParams, Estimator):
    """Spreads labels along links. Fitting only keeps the pages, since the answer depends on the whole graph."""

    def _fit(self, dataset: DataFrame) -> LabelPropagationModel:
        pages = self._graph(dataset, self._column(dataset, "labelCol").alias("label"))
        if pages.dropna(subset="label").isEmpty():
            raise DdmlError(f"The column {self.getOrDefault('labelCol')!r} has no labels. Give a few for each class.")
        return self._copyValues(LabelPropagationModel())._keep(pages)


class _Snapshot:
    """Rows in scratch storage, which are removed with the last model that holds them."""

    def __init__(self, rows: DataFrame, location: Location) -> None:
        weakref.finalize(self, location.remove)
        self.location = write_frame(rows, location)


class LabelPropagationModel(_LabelParams, FittedStage):
    """Spreads the known labels over the pages that it was fitted to and those that it is given, which replace them.

    So a fold of a `CrossValidator` is labelled on the whole graph. It never reads `labelCol`.
    """

    _pages: _Snapshot

    def _keep(self, pages: DataFrame) -> Self:
        with Call(self._options(pages)) as call:
            self._pages = _Snapshot(pages, call.fresh("pages"))
        return self

    def _take_files(self, folder: Location) -> Self:
        return self._keep(read_frame(active_session(), folder))

    def _put_files(self, folder: Location) -> Location:
        return write_frame(read_frame(active_session(), self._pages.location), folder)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        names = [self._new_column(dataset, each) for each in ("predictionCol", "confidenceCol", "probabilityCol")]
        fitted, given = read_frame(dataset.sparkSession, self._pages.location), self._graph(dataset)
        others = fitted.drop("label").join(given.select("name"), "name", "left_anti")
        pages, options = given.unionByName(others, allowMissingColumns=True), self._options(dataset)
        tables = {"links": pages.select(pages["name"].alias("src"), sql.explode("links").alias("dst"))}
        if "text" in given.columns:
            tables["docs"] = pages.select("name", sql.coalesce("text", sql.lit("")).alias("text"))
        else:
            tables["pages"] = pages.select("name")
        if "vector" in given.columns:
            tables["vectors"] = pages.select("name", "vector").dropna(subset="vector")
        # As text, any type of label makes the round trip: MLlib's are doubles.
        seeds = fitted.dropna(subset="label").select("name", sql.col("label").cast("string"))
        with Call(options) as call:
            labels = classify(corpus_of_tables(call, **tables), seeds, alpha=self.getOrDefault("alpha"), **options)
        label_type = fitted.schema["label"].dataType
        label = labels["label"].cast(label_type)
        if isinstance(label_type, NumericType):
            # Spark's evaluators take only doubles, and fail on a null.
            label = sql.coalesce(label.cast("double"), sql.lit(float("nan")))
        return self._joined(dataset, labels.select("name", label, "score", "probability").toDF("_name", *names))
