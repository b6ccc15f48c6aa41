"""The link model."""

from typing import ClassVar, Literal

from pyspark.ml import Estimator
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import StringType

from ddml_spark.api.call import Call
from ddml_spark.api.graphs import corpus_of_tables
from ddml_spark.api.learning import score
from ddml_spark.api.ml.base import FittedStage, param, quoted
from ddml_spark.api.ml.pages import PageStage
from ddml_spark.stages.train import train
from ddml_spark.store.model import Model


class _LinkParams(PageStage):
    defaults: ClassVar = {
        "nameCol": "name",
        "linksCol": "links",
        "textCol": "text",
        "featuresCol": None,
        "categoryCol": None,
        "predictionCol": "predictedLinks",
        "preset": None,
    }
    featuresCol = param("featuresCol", "A vector or array to use in place of the text's topics, or None.")
    categoryCol = param("categoryCol", "Its category or an array of them; with None, all pages form one graph.")
    predictionCol = param("predictionCol", "The array of (dst, probability) to add, likeliest first.")
    preset = param("preset", "`paper` keeps to the DDML paper's model, with no pair signals.")

    def _content(self, pages: DataFrame) -> dict[str, DataFrame]:
        tables = super()._content(pages)
        if self.getOrDefault("featuresCol"):
            tables["vectors"] = self._vectors(pages, "featuresCol")
        if self.getOrDefault("categoryCol"):
            tables["categories"] = self._memberships(pages, "categoryCol")
        return tables


class LinkPredictor(_LinkParams, Estimator):
    """Learns from pages with links how to predict the links of other pages from their content."""

    def _fit(self, dataset: DataFrame) -> LinkPredictorModel:
        with Call(self._options(dataset), preset_name=self.getOrDefault("preset")) as call:
            corpus = corpus_of_tables(call, links=self._links(dataset), **self._content(dataset))
            with call.writing("model", corpus) as out:
                train(call.engine, corpus, call.settings, out)
            model = self._copyValues(LinkPredictorModel())._take_files(call.result)
            call.result.remove()
            return model


class LinkPredictorModel(_LinkParams, FittedStage):
    """Predicts the links among the pages of a DataFrame, within each category. It never reads `linksCol`."""

    def score(self, dataset: DataFrame, top: int | Literal["all"] | None = None) -> DataFrame:
        """The table that `ddml score` writes: each predicted link, and each page's `top` best pairs."""
        options, tables = self._options(dataset), self._content(dataset)
        category = tables["categories"].schema["category"].dataType if "categories" in tables else StringType()
        if dataset.limit(2).count() < 2:
            key = self._type(dataset, "nameCol").simpleString()
            columns = f"src {key}, dst {key}, score double, predicted boolean, probability double, reason string"
            return dataset.sparkSession.createDataFrame([], f"category {category.simpleString()}, {columns}")
        with Call(options) as call:
            model = Model.open(self._put_files(call.temporary("model")))
            links = score(corpus_of_tables(call, **tables), model, top=top, **options)
        return links.withColumn("category", links["category"].cast(category))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name = self._new_column(dataset, "predictionCol")
        # Two pages may share several categories.
        links = (
            self.score(dataset, top=0).where("predicted").groupBy("src", "dst").agg(sql.max("probability").alias("p"))
        )
        ordered = sql.sort_array(sql.collect_list(sql.struct("p", "dst")), asc=False)
        key_type = self._type(dataset, "nameCol")
        listed = sql.transform(
            ordered, lambda x: sql.struct(x["dst"].cast(key_type).alias("dst"), x["p"].alias("probability"))
        )
        joined = self._joined(dataset, links.groupBy("src").agg(listed.alias(name)))
        return joined.withColumn(name, sql.coalesce(joined[quoted(name)], sql.array()))
