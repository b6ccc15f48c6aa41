"""Writing the accepted suggestions into their pages."""

from ddml_spark.stages.apply.stage import Applying, open_suggestions

__all__ = ["Applying", "open_suggestions"]
