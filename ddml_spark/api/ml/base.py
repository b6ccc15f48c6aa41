"""What the estimators and models share: parameters, and saving."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from pyspark.ml import Model
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsReader, DefaultParamsWritable, DefaultParamsWriter
from pyspark.sql import Column, DataFrame

from ddml_spark.api.call import Options
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError

_DATA = "data"


def param(name: str, doc: str, converter: Callable[[Any], Any] = TypeConverters.toString) -> Param:
    return Param(Params._dummy(), name, doc, converter)


class Stage(Params, DefaultParamsWritable, DefaultParamsReadable):
    """Takes its parameters by keyword, and has Spark's `getX()` and `setX(value)` for each."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    seed = param("seed", "Fixes every random choice.", TypeConverters.toInt)
    settings = param("settings", "Further settings by dotted key, as for `--set`.", dict)

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(seed=0, settings={}, **self.defaults)
        self.setParams(**params)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in (name for name in dir(cls) if isinstance(getattr(cls, name, None), Param)):
            accessor = name[0].upper() + name[1:]
            setattr(cls, f"get{accessor}", lambda self, name=name: self.getOrDefault(name))
            setattr(cls, f"set{accessor}", lambda self, value, name=name: self.setParams(**{name: value}))

    def setParams(self, **params: Any) -> Self:
        if unknown := [name for name in params if not isinstance(getattr(self, name, None), Param)]:
            known = ", ".join(each.name for each in self.params)
            raise TypeError(f"{type(self).__name__} has no parameter {unknown[0]!r}. It has: {known}.")
        return self._set(**params)

    def _options(self, pages: DataFrame) -> Options:
        return {
            "seed": self.getOrDefault("seed"),
            "settings": self.getOrDefault("settings"),
            "spark": pages.sparkSession,
        }

    def _column(self, pages: DataFrame, parameter: str) -> Column:
        name = self.getOrDefault(parameter)
        if name not in pages.columns:
            raise DdmlError(f"There is no column {name!r}. Set {parameter} to one of: {', '.join(pages.columns)}.")
        return pages[quoted(name)]

    def _new_column(self, pages: DataFrame, parameter: str) -> str:
        if (name := self.getOrDefault(parameter)) in pages.columns:
            raise DdmlError(f"The column {name!r} exists already. Set {parameter} to another name.")
        return str(name)


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class FittedStage(Stage, Model):
    """A model that holds its few small files in memory, and saves them under `data` as the commands write them."""

    files: Mapping[str, bytes] = {}

    def _take_files(self, folder: Location) -> Self:
        self.files = {file.relative_to(folder): file.read_bytes() for file in folder.files()}
        return self

    def _put_files(self, folder: Location) -> Location:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        return folder

    def write(self) -> _Writer:
        return _Writer(self)

    @classmethod
    def read(cls) -> _Reader:
        return _Reader(cls)


class _Writer(DefaultParamsWriter):
    instance: FittedStage

    def saveImpl(self, path: str) -> None:
        super().saveImpl(path)
        self.instance._put_files(Location.of(path) / _DATA)


class _Reader(DefaultParamsReader):
    def load(self, path: str) -> FittedStage:
        folder = Location.of(path) / _DATA
        if not folder.is_folder():
            raise DdmlError(f"{folder} does not exist. Give the full URI of a model that `save` wrote.")
        return super().load(path)._take_files(folder)
