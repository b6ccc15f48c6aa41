"""The options and the course that every writing command shares."""

import inspect
import json
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

from ddml_spark.errors import DdmlError, explained
lazy from ddml_spark.cli.summary import main_table, summary
lazy from ddml_spark.config import Settings
lazy from ddml_spark.config.diffusion import SPARK_PLANS
lazy from ddml_spark.config.settings import load_settings, parse_assignment, preset
lazy from ddml_spark.engine.frames import check_table_is_free, save_table
lazy from ddml_spark.engine.location import Location
lazy from ddml_spark.engine.runner import Engine
lazy from ddml_spark.stages.job import Recipe, engine_for
lazy from ddml_spark.store.output import Draft, Stored

CorpusArgument = Annotated[str, Argument(metavar="CORPUS", help="A folder that `ddml ingest` or `ddml run` wrote.")]
PresetOption = Annotated[str | None, Option(help="`paper` keeps to the DDML paper's model, with no pair signals.")]


def _shared(*names: str, help: str, metavar: str | None = None) -> Any:
    return Option(*names, help=help, metavar=metavar, rich_help_panel="Every job", show_default=False)


@dataclass(frozen=True, kw_only=True)
class Job:
    out: Annotated[str, _shared("--out", metavar="DIR", help="The folder to write: a path or a URI.")]
    overwrite: Annotated[bool, _shared("--overwrite", help="Replace an earlier output once the new is whole.")] = False
    config: Annotated[str | None, _shared(metavar="FILE", help="A TOML file of settings.")] = None
    assignments: Annotated[list[str] | None, _shared("--set", metavar="KEY=VALUE", help="See `ddml settings`.")] = None
    seed: Annotated[int | None, _shared(help="Fixes every random choice.")] = None
    master: Annotated[str | None, _shared(metavar="URL", help="Run on Spark: `local[*]`, `yarn`, `sc://…`.")] = None
    scratch: Annotated[str | None, _shared(metavar="URI", help="Working storage that every task can reach.")] = None
    save_table: Annotated[str | None, _shared(metavar="DB.NAME", help="Save the result in Spark's catalog too.")] = None
    as_json: Annotated[bool, _shared("--json", help="End with the manifest as JSON on standard output.")] = False

    @property
    def location(self) -> Location:
        location = Location.of(self.out)
        with explained(writing=location):
            # Arrow and Spark write only to paths in UTF-8.
            location.uri.encode()
        return location

    def settings(self, options: Mapping[str, Any] | None = None, preset_name: str | None = None) -> Settings:
        """From weakest to strongest: the preset, --config, --set, and the command's own options by dotted key."""
        shared = {"seed": self.seed, "engine.master": self.master, "engine.scratch": self.scratch}
        assigned = map(parse_assignment, self.assignments or ())
        settings = load_settings(preset(preset_name), self._config_file(), *assigned, shared, options or {})
        if settings.engine.master is None and settings.diffusion.plan in SPARK_PLANS:
            # These plans exist for Spark, so whoever asks for one wants to see it there.
            return settings.changed({"engine.master": "local[*]"})
        return settings

    @contextmanager
    def writing(
        self,
        kind: str,
        inputs: Sequence[str | Stored | None],
        options: Mapping[str, Any] | None = None,
        *,
        preset: str | None = None,
        **arguments: Any,
    ) -> Iterator[tuple[Engine, Settings, Draft]]:
        """Run the block as a stage. `arguments` are whatever decides its result besides the inputs and settings."""
        settings = self.settings(options, preset)
        recipe = Recipe(kind, [path for path in inputs if path], settings, **arguments)
        with self.running(settings, kind) as engine:  # noqa: SIM117 (the draft is published before the job ends)
            with recipe.writing(engine, self.location, overwrite=self.overwrite) as draft:
                yield engine, settings, draft

    @contextmanager
    def running(self, settings: Settings, kind: str) -> Iterator[Engine]:
        """An engine for the block, and then the closing lines on what it wrote."""
        with engine_for(self.location, settings) as engine:
            tables = {main_table(kind): self.save_table} if self.save_table else {}
            if tables and kind == "labels" and settings.classify.class_scores:
                tables["class_scores"] = f"{self.save_table}_class_scores"
            for name in () if self.overwrite else tables.values():
                check_table_is_free(engine, name)
            yield engine
            for table, name in tables.items():
                save_table(engine, self.location / table, name, overwrite=self.overwrite)
        written = Stored.open(self.location)
        facts = {key: value for key, value in written.manifest.items() if key not in ("files", "checksums")}
        print(json.dumps({"out": str(written.location), **facts}) if self.as_json else summary(written, self.out))

    def _config_file(self) -> dict[str, Any]:
        if self.config is None:
            return {}
        try:
            return tomllib.loads(Location.of(self.config).read_bytes().decode("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise DdmlError(f"Cannot read the settings in {self.config}, which should be TOML: {error}") from None


def option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter, such as `job: Job`, into one option for each of its fields."""
    own = inspect.signature(command).parameters
    groups = {name: each.annotation for name, each in own.items() if hasattr(each.annotation, "__dataclass_fields__")}
    spread = [each for name, each in own.items() if name not in groups]
    spread += [each for group in reversed(groups.values()) for each in inspect.signature(group).parameters.values()]

    @wraps(command)
    def gathered(**options: Any) -> None:
        built = {
            name: group(**{key: options.pop(key) for key in group.__dataclass_fields__})
            for name, group in groups.items()
        }
        command(**built, **options)

    gathered.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in spread])  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in spread}
    return gathered
