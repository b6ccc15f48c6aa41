"""Reading a generator's configuration, without running any of it."""

import json
import tomllib
from typing import Any

import yaml

from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.sources.markdown.directory import joined


def config_text(file: Location) -> str:
    return file.read_bytes().decode("utf-8-sig", errors="replace")


def read_config(file: Location) -> dict[str, Any]:
    """A table of YAML, TOML or JSON. In YAML every value is a string, and tags such as `!!python/name` are ignored."""
    content = config_text(file)
    try:
        if file.name.endswith((".yml", ".yaml")):
            return table(yaml.load(content, yaml.BaseLoader))
        return table((tomllib if file.name.endswith(".toml") else json).loads(content))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise DdmlError(f"{file} says how the notes are read, but it is not valid: {cause}. Correct it.") from None


def table(value: object) -> dict[str, Any]:
    return {str(key): each for key, each in value.items()} if isinstance(value, dict) else {}


def setting(config: object, *keys: str) -> Any:
    """The value below these keys, in any letter case, or None."""
    for key in keys:
        config = next((value for name, value in table(config).items() if name.lower() == key.lower()), None)
    return config


def text(config: object, *keys: str) -> str:
    value = setting(config, *keys)
    return str(value) if isinstance(value, str | bool) else ""


def texts(config: object, *keys: str) -> list[str]:
    value = setting(config, *keys)
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def folder(path: str, within: str = "") -> str:
    """As `Dialect.folders` has it. One above the home holds none of its paths."""
    inside = joined(within.rstrip("/"), path)
    return "../" if inside is None else f"{inside}/" if inside else ""
