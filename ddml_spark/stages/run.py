"""The main job: every stage in turn, each into a folder of its own, skipping those that are up to date."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ddml_spark.config import Settings
from ddml_spark.editing.decisions import Decisions
from ddml_spark.engine.frames import TABLE_PREFIX
from ddml_spark.engine.location import Location, damaged
from ddml_spark.engine.meanwhile import meanwhile
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DamagedOutput, DdmlError, MissingInput
from ddml_spark.stages.ingest import Inputs, ingest
from ddml_spark.stages.job import Recipe, clear_leftovers
from ddml_spark.stages.pipeline import STAGES, Given, Stage
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.journal import claimed, clear_work, finish_interrupted
from ddml_spark.store.manifest import MANIFEST, Stored, as_json, check_manifest, read_manifest, write_manifest
from ddml_spark.store.output import Draft
from ddml_spark.store.overwriting import check_file, check_folder
from ddml_spark.store.publishing import withdraw
from ddml_spark.store.runs import REPORT, is_report

_FOLDERS = ("wiki", "corpus", *(stage.folder for stage in STAGES))


@dataclass
class Run:
    engine: Engine
    settings: Settings
    out: Location
    overwrite: bool
    done: dict[str, Stored] = field(default_factory=dict)  # by folder name
    skipped: dict[str, str] = field(default_factory=dict)
    _earlier: set[str] = field(default_factory=set)  # the stages that the last finished run lists

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other writers out during the block, and write the run's manifest if it ends well."""
        with claimed(self.out) as claim:
            report = self.out / REPORT
            own = {*_FOLDERS, *([REPORT] if is_report(report) else [])}
            check_folder(self.out, "run", overwrite=True, own=own)
            with suppress(DamagedOutput):
                self._earlier = set((read_manifest(self.out) or {}).get("stages", ()))
                check_file(report, overwrite=self.overwrite or is_report(report))
            clear_work(self.out, keep=[claim.file])
            clear_leftovers(self.out, self.settings)
            try:
                yield
            finally:
                self.engine.forget()
            self._write_manifest()

    def all_stages(self, inputs: Inputs, decisions: str | None = None) -> None:
        recipe = Recipe("corpus", inputs.paths, self.settings, roles=list(inputs.tables))
        self.write("corpus", recipe, partial(ingest, self.engine, inputs, self.settings))
        corpus = Corpus.open(self.out / "corpus")
        # A mistake in the table should show before the long stages, not after them.
        Decisions.read(self.engine, corpus, decisions, self.settings)
        with ExitStack() as others:
            for stage in (stage for stage in STAGES if stage.independent):
                job = partial(self._run_beside, stage, corpus)
                others.enter_context(meanwhile(self.engine, job, f"Finishing the {stage.folder}"))
            for stage in (stage for stage in STAGES if not stage.independent):
                self._run(stage, corpus, decisions if stage.takes_decisions else None)

    def _run_beside(self, stage: Stage, corpus: Corpus, engine: Engine) -> None:
        replace(self, engine=engine)._run(stage, corpus, None)

    def _run(self, stage: Stage, corpus: Corpus, decisions: str | None) -> None:
        sources = {name: self.done[name] for name in stage.reads if name in self.done}
        given = Given(self.engine, corpus, self.settings.changed(stage.settings), sources, decisions)
        recipe = Recipe(
            stage.kind, [corpus, *sources.values(), *filter(None, [decisions])], given.settings, **stage.arguments
        )
        self.write(stage.folder, recipe, partial(stage.write, given))

    def write(self, name: str, recipe: Recipe, write: Callable[[Draft], None]) -> None:
        """Bring the folder `name` up to date."""
        folder = self.out / name
        if current := self._current(folder, recipe):
            note(f"{name.capitalize()}: up to date")
            self.done[name] = current
            return
        note(f"{name.capitalize()}:")
        try:
            with recipe.writing(self.engine, folder, overwrite=self.overwrite) as draft:
                write(draft)
                self._mark_unfinished()
        except MissingInput as reason:
            note(f"Skipped. {reason}")
            self.skipped[name] = str(reason)
            if read_manifest(folder):
                self._mark_unfinished()
                withdraw(folder)
        else:
            self.done[name] = Stored.open(folder)

    def _mark_unfinished(self) -> None:
        """From the first change to the end of the run, its manifest and its report would describe the last one."""
        (self.out / MANIFEST).remove()
        (self.out / REPORT).remove()

    def _current(self, folder: Location, recipe: Recipe) -> Stored | None:
        try:
            previous = self._previous(folder, recipe.kind)
            if previous and previous["fingerprint"] == recipe.fingerprint(self.engine):
                (stored := Stored.open(folder)).verify(self.engine)
                return _relocated(stored, recipe)
        except DamagedOutput:
            if not self.overwrite:
                raise
            return None
        if previous and not self.overwrite:
            raise DdmlError(
                f"{folder} exists already, and {_change(previous, recipe)}. "
                "Add --overwrite to redo the stages that are out of date, or choose another --out."
            )
        return None

    def _previous(self, folder: Location, kind: str) -> dict[str, Any] | None:
        """The stage's manifest. Under --overwrite, a damaged one gives way to one that only claims the folder."""
        finish_interrupted(folder)
        try:
            if manifest := read_manifest(folder):
                check_manifest(folder, manifest)
            elif folder.name in self._earlier and folder.walk():
                raise damaged(folder / MANIFEST, "it is missing or empty")
        except DamagedOutput:
            if self.overwrite:
                self._mark_unfinished()
                write_manifest(folder, {"kind": kind, "files": {}, "fingerprint": ""})
            raise
        return manifest

    def _write_manifest(self) -> None:
        corpus = self.done["corpus"]
        facts = {key: corpus.manifest[key] for key in ("counts", "dropped", "ddml_version")}
        stages = {name: self.done[name].manifest["counts"] for name in _FOLDERS if name in self.done}
        skipped = {name: self.skipped[name] for name in _FOLDERS if name in self.skipped}
        settings = self.settings.model_dump(mode="json", exclude={"engine", "spark"})
        inputs = [path if path.startswith(TABLE_PREFIX) else corpus.locate(path) for path in corpus.manifest["inputs"]]
        facts |= {"inputs": inputs, "stages": stages, "skipped": skipped, "settings": settings}
        write_manifest(self.out, {"kind": "run", **facts, "id": uuid.uuid4().hex, "files": {}})


def _change(previous: dict[str, Any], recipe: Recipe) -> str:
    if "digest" not in previous or previous["ddml_version"] != recipe.facts["ddml_version"]:
        return "another release of ddml wrote it"
    return f"its {'inputs' if previous['settings'] == recipe.facts['settings'] else 'settings'} have changed"


def _relocated(stored: Stored, recipe: Recipe) -> Stored:
    """A current stage whose inputs are now elsewhere must lead to them, or `ddml apply` would edit the wrong copy."""
    origin = as_json(recipe.origin(stored.location), stored.location)
    if origin["inputs"] == stored.manifest["inputs"]:
        return stored
    before, after = stored.inputs[0], stored.locate(origin["inputs"][0])
    paths = {key: after.resolve(_way(before, stored.locate(stored.manifest[key]))) for key in stored.manifest["paths"]}
    write_manifest(stored.location, stored.manifest | origin | paths)
    return Stored.open(stored.location)


def _way(start: Location, end: Location) -> str:
    return os.path.relpath(os.path.realpath(end.uri), os.path.realpath(start.uri))
