"""The main job: every stage in turn, each into a folder of its own, skipping those that are up to date."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.stages.evaluate import evaluate
from ddml_spark.stages.features import features
from ddml_spark.stages.ingest import Inputs, ingest
from ddml_spark.stages.job import Recipe, clear_leftovers
from ddml_spark.stages.rank import rank
from ddml_spark.stages.score import score
from ddml_spark.stages.suggest import suggest
from ddml_spark.stages.train import train
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import MANIFEST, Stored, read_manifest, write_manifest
from ddml_spark.store.model import Model
from ddml_spark.store.output import Draft
from ddml_spark.store.publishing import check_replaceable, claimed, clear_work, finish_interrupted, withdraw

REPORT = "report.html"
_STAGES = ("wiki", "corpus", "features", "model", "evaluation", "links", "suggestions", "ranks")


@dataclass
class Run:
    engine: Engine
    settings: Settings
    out: Location
    overwrite: bool
    done: dict[str, Stored] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other writers out during the block, and write the run's manifest if it ends well."""
        with claimed(self.out) as claim:
            # The report is written last, so it is ours only beside a corpus.
            own = {*_STAGES, REPORT} if read_manifest(self.out / "corpus") else set(_STAGES)
            check_replaceable(self.out, "run", overwrite=True, own=own)
            clear_work(self.out, keep=[claim.file])
            clear_leftovers(self.out, self.settings)
            try:
                yield
            finally:
                self.engine.forget()
            self._write_manifest()

    def all_stages(self, inputs: Inputs) -> None:
        engine, settings = self.engine, self.settings
        self.stage("corpus", inputs.paths, lambda out: ingest(engine, inputs, settings, out), roles=list(inputs.tables))
        corpus = Corpus.open(self.out / "corpus")
        source = [corpus.location]
        self.stage("features", source, lambda out: features(engine, corpus, settings, out))
        self.stage("model", source, lambda out: train(engine, corpus, settings, out, self.done.get("features")))
        self.stage("evaluation", source, lambda out: evaluate(engine, corpus, settings, out))
        self.stage(
            "links", [*source, self.out / "model"], lambda out: score(engine, corpus, self._model(), settings, out)
        )
        self.stage("suggestions", source, lambda out: suggest(engine, corpus, settings, out))
        self.stage("ranks", source, lambda out: rank(engine, corpus, settings, out))

    def stage(
        self, kind: str, inputs: Sequence[str | Location], write: Callable[[Draft], None], **arguments: object
    ) -> None:
        folder, recipe = self.out / kind, Recipe(kind, inputs, self.settings, **arguments)
        heading = kind.capitalize()
        if self._is_current(folder, recipe):
            note(f"{heading}: up to date")
            return
        note(f"{heading}:")
        try:
            with recipe.writing(self.engine, folder, overwrite=self.overwrite) as draft:
                write(draft)
                # From here to the end of the run, the stages may not agree with each other.
                (self.out / MANIFEST).remove()
        except MissingInput as reason:
            note(f"Skipped. {reason}")
            self.skipped[kind] = str(reason)
            withdraw(folder)
        else:
            self.done[kind] = Stored.open(folder)

    def _is_current(self, folder: Location, recipe: Recipe) -> bool:
        finish_interrupted(folder)
        previous = read_manifest(folder)
        if previous is None:
            return False
        if previous["fingerprint"] == recipe.fingerprint(folder):
            try:
                self.done[recipe.kind] = Stored.open(folder)
                return True
            except DdmlError:
                if not self.overwrite:
                    raise
        elif not self.overwrite:
            changed = "inputs" if previous["settings"] == recipe.facts["settings"] else "settings"
            raise DdmlError(
                f"{folder} exists already, and its {changed} have changed. "
                "Add --overwrite to redo the stages that are out of date, or choose another --out."
            )
        return False

    def _model(self) -> Model:
        if "model" not in self.done:
            raise MissingInput("No model was trained.")
        return Model.open(self.out / "model")

    def _write_manifest(self) -> None:
        corpus = self.done["corpus"].manifest
        facts = {key: corpus[key] for key in ("counts", "dropped", "inputs", "ddml_version")}
        stages = {kind: stored.manifest["counts"] for kind, stored in self.done.items()}
        settings = self.settings.model_dump(mode="json", exclude={"engine", "spark"})
        facts |= {"stages": stages, "skipped": self.skipped, "settings": settings, "id": uuid.uuid4().hex}
        write_manifest(self.out, {"kind": "run", **facts, "files": {}})
