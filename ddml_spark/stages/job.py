"""Running a stage into an output folder: what the commands and the Python API share."""

import hashlib
import json
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib.metadata import version
from typing import Any

from ddml_spark.config import Settings
from ddml_spark.config.diffusion import SPARK_PLANS
from ddml_spark.engine.frames import TABLE_PREFIX
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.store.output import Draft
from ddml_spark.store.publishing import WORK, check_apart, publishing

_LEARNING = ("seed", "features", "train")
# The settings that can change each kind of output. Only these are recorded, so Spark's passwords never are.
_SETTINGS_OF = {
    "wiki": ("seed",),
    "corpus": ("ingest", "wiki", "notes", "tables"),
    "features": ("seed", "features"),
    "model": _LEARNING,
    "links": ("score",),
    "suggestions": ("seed", "features", "suggest", "diffusion", "tables"),
    "evaluation": (*_LEARNING, "score", "suggest", "evaluate", "tables"),
    "ranks": ("seed", "diffusion", "rank", "score", "tables"),
    "labels": ("seed", "features", "diffusion", "classify", "score", "tables"),
    "experiments": (*_LEARNING, "score"),
    "communities": ("seed", "communities"),
}
_NEVER_RECORDED = {"engine", "spark"}
# Queries can be many on a small graph, so their plan decides where they run. GraphFrames needs the JVM.
_ALWAYS_ON_SPARK = ("ranks", "communities")


def engine_for(out: Location, settings: Settings) -> Engine:
    return Engine(_own_scratch(out, settings) or out / WORK, settings.engine, spark_conf=settings.spark_properties())


def clear_leftovers(out: Location, settings: Settings) -> None:
    """Remove what a killed run left in `--scratch`. Call it only with a claim on `out`."""
    if scratch := _own_scratch(out, settings):
        scratch.remove()


def _own_scratch(out: Location, settings: Settings) -> Location | None:
    root = settings.engine.scratch
    return Location.of(root) / f"ddml-{_digest(out.uri)}" if root else None


class Recipe:
    """All that decides an output: its kind, its inputs as they are now, and its settings."""

    def __init__(self, kind: str, inputs: Sequence[str | Location], settings: Settings, **arguments: Any) -> None:
        self.kind, self.settings = kind, settings
        paths = [str(path) for path in inputs]
        self.tables = [path for path in paths if path.startswith(TABLE_PREFIX)]
        self.files = [match for path in paths if path not in self.tables for match in Location.of(path).glob()]
        sections = set(_SETTINGS_OF.get(kind, Settings.model_fields)) - _NEVER_RECORDED
        self.facts = {
            "inputs": [path if path in self.tables else str(Location.of(path)) for path in paths],
            "settings": settings.model_dump(mode="json", include=sections),
            "ddml_version": version("ddml-spark"),
            **({"arguments": arguments} if arguments else {}),
        }

    def fingerprint(self, out: Location) -> str:
        # A catalog does not say when a table last changed, so nothing made from one is ever reused.
        return _digest([self.facts, self.tables and uuid.uuid4().hex, *(_state(file, out) for file in self.files)])

    @contextmanager
    def writing(self, engine: Engine, out: Location, *, overwrite: bool) -> Iterator[Draft]:
        check_apart(out, self.files)
        with publishing(out, self.kind, self.fingerprint(out), overwrite=overwrite) as draft:
            clear_leftovers(out, self.settings)
            # The driver itself reads small files, such as labels.
            engine.shared = [out / WORK, *(file for file in self.files if self.kind == "corpus" or file.is_folder())]
            started = time.monotonic()
            try:
                with engine.on_driver() if engine.on_spark and self._is_small(out) else nullcontext():
                    yield draft
            finally:
                engine.clear_scratch()
            draft.record(**self.facts, seconds=round(time.monotonic() - started, 2))

    def _is_small(self, out: Location) -> bool:
        if self.kind in _ALWAYS_ON_SPARK or self.settings.diffusion.plan in SPARK_PLANS or self.tables:
            return False
        n_bytes = sum(size for file in self.files for _, size, _ in _state(file, out))
        return n_bytes < self.settings.engine.driver_input_mb << 20


def _state(source: Location, out: Location) -> list[tuple[str, int, int]]:
    """Each file's size and time of change, but for hidden files and for a run that lives inside its source."""
    own = out.parent if (out.parent / WORK).exists() and not out.parent.contains(source) else out
    return [
        (file.uri, size, file.info().mtime_ns)
        for file, size in source.walk().items()
        if not file.uri.startswith(f"{own}/")
    ]


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]
