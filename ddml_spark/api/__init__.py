"""The Python API: each command as a function on DataFrames, and estimators for `pyspark.ml` pipelines."""

from ddml_spark.api.keeping import apply, check
from ddml_spark.api.learning import evaluate, features, ingest, score, suggest, train
from ddml_spark.api.ml.labels import LabelPropagation, LabelPropagationModel
from ddml_spark.api.ml.links import LinkPredictor, LinkPredictorModel
from ddml_spark.api.ml.topics import TopicFeatures, TopicFeaturesModel
from ddml_spark.api.reading import read, to_graphframe
from ddml_spark.api.spreading import classify, communities, rank

__all__ = [
    "LabelPropagation",
    "LabelPropagationModel",
    "LinkPredictor",
    "LinkPredictorModel",
    "TopicFeatures",
    "TopicFeaturesModel",
    "apply",
    "check",
    "classify",
    "communities",
    "evaluate",
    "features",
    "ingest",
    "rank",
    "read",
    "score",
    "suggest",
    "to_graphframe",
    "train",
]
