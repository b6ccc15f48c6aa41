"""One call of the API: DataFrames become files, a stage runs on them, and its table comes back as a DataFrame."""

import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Self, TypedDict

from pyspark.sql import DataFrame, SparkSession

from ddml_spark.api.messages import in_python_terms
from ddml_spark.config.settings import load_settings, preset
from ddml_spark.engine.frames import read_frame, write_frame
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, did_you_mean
from ddml_spark.stages.job import Recipe
from ddml_spark.store.output import Draft, Stored
from ddml_spark.store.temporary import folder_until_exit, temporary_folder

Path = str | os.PathLike[str]
Table = DataFrame | Path
SCRATCH_PROPERTY = "spark.ddml.scratch"


class Options(TypedDict, total=False):
    """What every function takes."""

    out: Path  # keep the result here, as the command would; otherwise it lasts until Python exits
    overwrite: bool
    seed: int
    settings: Mapping[str, Any]  # by dotted key, as for --set
    spark: SparkSession  # by default that of the DataFrames, or else the active one


class Call:
    """Holds the call's settings and engine, and removes its intermediate files when it ends."""

    def __init__(
        self, options: Options, *inputs: object, own: Mapping[str, Any] | None = None, preset_name: str | None = None
    ) -> None:
        for key in options.keys() - Options.__annotations__:
            raise TypeError(f"Unknown option {key!r}.{did_you_mean(key, Options.__annotations__)}")
        layers = preset(preset_name), options.get("settings", {}), {"seed": options.get("seed")}, own or {}
        self.settings = load_settings(*layers)
        if self.settings.engine.master or self.settings.spark:
            raise DdmlError(
                "The Python API runs on your session as it is. Set the master and Spark's properties there."
            )
        self.spark = options.get("spark") or _session_of(inputs)
        self._out, self._overwrite = options.get("out"), options.get("overwrite", False)
        self._root = self._scratch_root()
        self._held = ExitStack()
        folder = self._held.enter_context(temporary_folder(self._root))
        self.engine = Engine(folder, self.settings.engine, session=self.spark)
        # Apart from the engine's scratch space, which is cleared after each stage.
        self._files = folder / "inputs"

    def __enter__(self) -> Self:
        self.engine.__enter__()
        return self

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> None:
        self.engine.__exit__()
        self._held.close()
        if isinstance(error, DdmlError):
            error.args = (in_python_terms(str(error), self._files),)

    def temporary(self, name: str) -> Location:
        """A place that lasts until the call ends. Messages about its content show `name`."""
        return self._files / name

    def path(self, table: Table, name: str) -> str:
        if isinstance(table, str | os.PathLike):
            return os.fspath(table)
        if not isinstance(table, DataFrame):
            raise TypeError(f"{name} must be a Spark DataFrame or a path, not {type(table).__name__}.")
        return str(write_frame(table, self.temporary(name)))

    @contextmanager
    def writing(self, kind: str, *inputs: str | Stored | None, **arguments: Any) -> Iterator[Draft]:
        """The draft of the call's result, which `result` and `frame` read afterwards."""
        if self._out is None:
            self._out = str(self.fresh(kind))
        recipe = Recipe(kind, [each for each in inputs if each], self.settings, **arguments)
        with recipe.writing(self.engine, self.result, overwrite=self._overwrite) as draft:
            yield draft

    @property
    def result(self) -> Location:
        assert self._out is not None
        return Location.of(self._out)

    def frame(self, table: str) -> DataFrame:
        return read_frame(self.spark, self.result / table)

    def fresh(self, name: str) -> Location:
        """A place that lasts until Python exits."""
        return folder_until_exit(self._root) / f"ddml-{name}-{uuid.uuid4().hex[:12]}"

    def _scratch_root(self) -> Location:
        if named := self.settings.engine.scratch or self.spark.conf.get(SCRATCH_PROPERTY, None):
            return Location.of(named)
        if self._out is not None:
            return Location.of(self._out).parent
        if (self.spark.conf.get("spark.master", None) or "").startswith("local"):
            return Location.of(tempfile.gettempdir())
        raise DdmlError(
            "On a cluster, tasks need storage that they can all reach. Give `out`, or name a folder once with "
            f'spark.conf.set("{SCRATCH_PROPERTY}", "s3a://bucket/tmp").'
        )


def active_session() -> SparkSession:
    """The builder alone does not find a Connect session that was made with `remote(url)`."""
    return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


def is_graph_frame(value: Any) -> bool:
    """Known by its attributes, so that nothing else needs GraphFrames."""
    return not isinstance(value, DataFrame) and isinstance(getattr(value, "edges", None), DataFrame)


def _session_of(inputs: tuple[Any, ...]) -> SparkSession:
    frames = [each.edges if is_graph_frame(each) else each for each in inputs]
    sessions = [frame.sparkSession for frame in frames if isinstance(frame, DataFrame)]
    return sessions[0] if sessions else active_session()


def stored(given: Stored | Path | None, *kinds: str) -> Stored | None:
    if given is None:
        return None
    if isinstance(given, Stored):
        given.check_unchanged()
    return Stored.open(given.location if isinstance(given, Stored) else os.fspath(given), *kinds)


def listed(value: Any) -> list[Any] | None:
    """What a repeatable option holds, given one value or several."""
    return None if value is None else list(value) if isinstance(value, list | tuple | set) else [value]
