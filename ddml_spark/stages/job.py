"""Running a stage into an output folder: what the commands and the Python API share."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib.metadata import version
from typing import Any

from ddml_spark.config import Settings
from ddml_spark.config.diffusion import SPARK_PLANS
from ddml_spark.engine.hashing import digest
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.engine.walking import WORK
from ddml_spark.stages.provenance import Provenance
from ddml_spark.store.manifest import FORMAT_VERSION, Stored
from ddml_spark.store.output import Draft
from ddml_spark.store.overwriting import check_apart
from ddml_spark.store.publishing import discard_stale_index, publishing

_LEARNING = ("seed", "features", "train")
# The settings that can change each kind of output. Only these are recorded, so Spark's passwords never are.
_SETTINGS_OF = {
    "wiki": ("seed",),
    "corpus": ("ingest", "wiki", "notes", "tables"),
    "problems": ("ingest", "wiki", "notes", "tables"),
    "edits": ("tables",),
    "features": ("seed", "features"),
    "model": _LEARNING,
    "links": ("score",),
    "suggestions": ("seed", "suggest", "diffusion", "tables"),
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
    return Location.of(root) / f"ddml-{digest(out.uri)}" if root else None


class Recipe:
    """All that decides an output: its kind, the content of its inputs, and its settings."""

    def __init__(
        self, kind: str, inputs: Sequence[str | Location | Stored], settings: Settings, **arguments: Any
    ) -> None:
        self.kind, self.settings, self.inputs = kind, settings, Provenance(kind, inputs)
        sections = set(_SETTINGS_OF.get(kind, Settings.model_fields)) - _NEVER_RECORDED
        self.facts = {
            "settings": settings.model_dump(mode="json", include=sections),
            "ddml_version": version("ddml-spark"),
            **({"arguments": arguments} if arguments else {}),
        }
        self._fingerprint = ""

    def fingerprint(self, engine: Engine) -> str:
        self._fingerprint = self._fingerprint or digest([self.facts, FORMAT_VERSION, self.inputs.digest(engine)])
        return self._fingerprint

    def origin(self, out: Location) -> dict[str, Any]:
        """Where the inputs are, and the digests of the stored ones."""
        made_from = {each.location.path_from(out): each.digest for each in self.inputs.stored}
        return {"inputs": self.inputs.paths, "made_from": made_from}

    @contextmanager
    def writing(self, engine: Engine, out: Location, *, overwrite: bool) -> Iterator[Draft]:
        locations, fingerprint = self.inputs.locations, partial(self.fingerprint, engine)
        check_apart(out, locations)
        with publishing(out, self.kind, fingerprint, overwrite=overwrite, cluster=engine) as draft:
            clear_leftovers(out, self.settings)
            # The driver itself reads small files, such as labels.
            engine.shared = [out / WORK, *(each for each in locations if self.kind == "corpus" or each.is_folder())]
            started = time.monotonic()
            self._check_inputs()
            try:
                with engine.on_driver() if engine.on_spark and self._is_small else nullcontext():
                    yield draft
                self._check_inputs()
            finally:
                engine.clear_scratch()
            draft.record(**self.origin(out), **self.facts, seconds=round(time.monotonic() - started, 2))
        if self.kind == "corpus":
            discard_stale_index(out)

    def _check_inputs(self) -> None:
        """Another job may replace an input at any time, and the result would then be of both."""
        for stored in self.inputs.stored:
            stored.check_unchanged()

    @property
    def _is_small(self) -> bool:
        if self.kind in _ALWAYS_ON_SPARK or self.settings.diffusion.plan in SPARK_PLANS or self.inputs.tables:
            return False
        return self.inputs.n_bytes < self.settings.engine.driver_input_mb << 20
