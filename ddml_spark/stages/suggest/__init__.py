"""The links that a graph is missing."""

from ddml_spark.stages.suggest.model import model_beside, trained_scorer
from ddml_spark.stages.suggest.stage import Request, suggest

__all__ = ["Request", "model_beside", "suggest", "trained_scorer"]
