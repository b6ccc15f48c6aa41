"""NMF features of text."""

from typing import ClassVar

import pyarrow as pa
from pyspark.ml import Estimator
from pyspark.ml.functions import array_to_vector
from pyspark.ml.param import TypeConverters
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from ddml_spark.api.call import Call, active_session
from ddml_spark.api.graphs import corpus_of_tables
from ddml_spark.api.ml.base import FittedStage, Stage, param
from ddml_spark.engine import arrays
from ddml_spark.kernels.words import count_words
from ddml_spark.stages.features import fit_basis
from ddml_spark.store.basis import Basis
from ddml_spark.store.output import Draft


class _TopicParams(Stage):
    defaults: ClassVar = {"inputCol": "text", "outputCol": "features", "rank": None}
    inputCol = param("inputCol", "The text.")
    outputCol = param("outputCol", "The vector to add.")
    rank = param("rank", "Topics, and so dimensions of the vector; 20 unless set.", TypeConverters.toInt)


class TopicFeatures(_TopicParams, Estimator):
    """Learns topics from text: word counts, their square roots, then NMF."""

    def _fit(self, dataset: DataFrame) -> TopicFeaturesModel:
        text = self._column(dataset, "inputCol").alias("text")
        docs = dataset.select(sql.monotonically_increasing_id().alias("name"), text)
        with Call(self._options(dataset), own={"features.rank": self.getOrDefault("rank")}) as call:
            corpus, draft = corpus_of_tables(call, docs=docs), Draft.in_scratch(call.temporary("topics"), "features")
            fit_basis(call.engine, corpus, call.settings, draft).save(draft.location / "basis")
            return self._copyValues(TopicFeaturesModel())._take_files(draft.seal().location)


class TopicFeaturesModel(_TopicParams, FittedStage):
    """Adds each text's vector. It works row by row and lazily, so it suits streams too."""

    @property
    def basis(self) -> Basis:
        return _decoded(self.files["basis"])

    def describeTopics(self, maxTermsPerTopic: int = 10) -> DataFrame:
        """(topic, word, weight) for each topic's heaviest words."""
        return active_session().createDataFrame(self.basis.top_words(maxTermsPerTopic))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        content = self.files["basis"]

        @sql.arrow_udf("array<float>")  # type: ignore[call-overload]
        def topic_vectors(texts: pa.Array) -> pa.Array:
            vectors = _decoded(content).vectors(count_words(texts.cast(pa.large_string())))
            return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]).cast(pa.list_(pa.float32()))

        vectors = topic_vectors(self._column(dataset, "inputCol"))
        return dataset.withColumn(self._new_column(dataset, "outputCol"), array_to_vector(vectors))


def _decoded(content: bytes) -> Basis:
    return Basis(**arrays.decode(pa.py_buffer(content)))
