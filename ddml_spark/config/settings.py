"""The tree of settings, and how presets, files and options combine into it."""

import tomllib
from collections.abc import Iterator, Mapping
from importlib.resources import files
from typing import Any

from pydantic import Field, ValidationError
from pydantic.fields import FieldInfo

from ddml_spark.config.diffusion import ClassifySettings, CommunitiesSettings, DiffusionSettings, RankSettings
from ddml_spark.config.engine import EngineSettings
from ddml_spark.config.evaluate import EvaluateSettings
from ddml_spark.config.features import FeatureSettings
from ddml_spark.config.ingest import IngestSettings
from ddml_spark.config.notes import NoteSettings
from ddml_spark.config.section import Section
from ddml_spark.config.suggest import SuggestSettings
from ddml_spark.config.tables import TableSettings
from ddml_spark.config.train import ScoreSettings, TrainSettings
from ddml_spark.config.wiki import WikiSettings
from ddml_spark.errors import DdmlError, did_you_mean


class Settings(Section):
    seed: int = Field(0, ge=0, lt=2**31, description="Fixes every random choice.")
    engine: EngineSettings = Field(default_factory=EngineSettings)
    spark: dict[str, str | int | float | bool] = Field(
        {}, description="Spark properties for a session that `ddml` starts, as in `--set spark.executor.memory=8g`."
    )
    ingest: IngestSettings = Field(default_factory=IngestSettings)
    wiki: WikiSettings = Field(default_factory=WikiSettings)
    notes: NoteSettings = Field(default_factory=NoteSettings)
    tables: TableSettings = Field(default_factory=TableSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    score: ScoreSettings = Field(default_factory=ScoreSettings)
    suggest: SuggestSettings = Field(default_factory=SuggestSettings)
    evaluate: EvaluateSettings = Field(default_factory=EvaluateSettings)
    diffusion: DiffusionSettings = Field(default_factory=DiffusionSettings)
    rank: RankSettings = Field(default_factory=RankSettings)
    classify: ClassifySettings = Field(default_factory=ClassifySettings)
    communities: CommunitiesSettings = Field(default_factory=CommunitiesSettings)

    def changed(self, changes: Mapping[str, Any]) -> Settings:
        """A checked copy with some dotted keys, such as `train.solver`, set anew."""
        return load_settings(self.model_dump(exclude_unset=True), changes)

    def spark_properties(self) -> dict[str, str]:
        return {f"spark.{key}": str(value) for key, value in self.spark.items()}


def load_settings(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win. Keys may be dotted or nested, and None leaves a key as it was."""
    fields = dict(declared())
    tree: dict[str, Any] = {}
    for layer in layers:
        for key, value in _flattened(layer):
            *sections, name = _path_of(key, fields)
            node = tree
            for section in sections:
                node = node.setdefault(section, {})
            node[name] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        raise DdmlError(_explained(error, fields)) from None


def declared(section: type[Section] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Each dotted key, with its declaration."""
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from declared(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def preset(name: str | None) -> dict[str, Any]:
    presets = {file.name.removesuffix(".toml"): file for file in (files(__package__) / "presets").iterdir()}
    if name is None or name == "default":
        return {}
    if name not in presets:
        raise DdmlError(f"There is no preset {name!r}. Choose from: default, {', '.join(sorted(presets))}.")
    return tomllib.loads(presets[name].read_text(encoding="utf-8"))


def parse_assignment(text: str) -> dict[str, Any]:
    """`key=value`, where lists and tables are written as in TOML and the key's type reads anything else."""
    key, equals, value = (piece.strip() for piece in text.partition("="))
    if not equals:
        raise DdmlError(f"--set takes key=value, as in --set features.rank=30, but was given {key!r}.")
    try:
        return {key: tomllib.loads(f"value = {value}")["value"] if value.startswith(("[", "{", '"')) else value}
    except tomllib.TOMLDecodeError:
        raise DdmlError(f'The value of {key} is not valid TOML. Write a list as ["a", "b"].') from None


def _flattened(layer: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in layer.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def _path_of(key: str, fields: Mapping[str, FieldInfo]) -> list[str]:
    if key in fields:
        return key.split(".")
    for name, field in fields.items():
        if key.startswith(f"{name}.") and isinstance(field.get_default(call_default_factory=True), dict):
            return [*name.split("."), key.removeprefix(f"{name}.")]
    same_ending = [name for name in fields if name.endswith(f".{key}")]
    hint = f" Did you mean {' or '.join(map(repr, same_ending))}?" if same_ending else did_you_mean(key, fields)
    raise DdmlError(f"There is no setting {key!r}.{hint} `ddml settings` lists them all.")


def _explained(error: ValidationError, fields: Mapping[str, FieldInfo]) -> str:
    """One sentence on the first wrong setting, with each form that a union of types would accept."""
    problems = error.errors()
    places = [".".join(map(str, problem["loc"])) + "." for problem in problems]
    key = next((key for key in fields if places[0].startswith(f"{key}.")), None)
    reasons = [
        problem["msg"].removeprefix("Input ").removeprefix("Value error, ")
        for problem, place in zip(problems, places, strict=True)
        if key is None or place.startswith(f"{key}.")
    ]
    return f"{key} cannot be {problems[0]['input']!r}: it {', or '.join(reasons)}." if key else reasons[0]
