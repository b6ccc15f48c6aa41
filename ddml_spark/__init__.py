"""Find the links that a collection of pages is missing, and the pages that matter in it.

Each command is a function here, on Spark DataFrames. `ddml_spark.kernels` has the mathematics for NumPy and SciPy.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Any

from ddml_spark.errors import DdmlError as DdmlError

if TYPE_CHECKING:
    from ddml_spark.api import *  # noqa: F403
    from ddml_spark.stages.suggest.linker import Linker as Linker

_SUBPACKAGES = frozenset(module.name for module in iter_modules(__path__))  # noqa: F405


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that commands and kernels start without PySpark."""
    if name == "Linker":
        return import_module("ddml_spark.stages.suggest.linker").Linker
    # `from ddml_spark import kernels` asks here before it imports, and tools probe for dunder names.
    if (
        name not in _SUBPACKAGES
        and not name.startswith("_")
        and name in (api := import_module("ddml_spark.api")).__all__
    ):
        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return ["DdmlError", "Linker", *import_module("ddml_spark.api").__all__]
