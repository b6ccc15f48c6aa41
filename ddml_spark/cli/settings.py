"""`ddml settings`."""

import json
import sys
from itertools import groupby
from typing import Any

lazy from pydantic import TypeAdapter
lazy from rich.console import Console
lazy from rich.markdown import Markdown

lazy from ddml_spark.config.settings import declared

_INTRODUCTION = """\
# Settings

Give one as `--set train.solver=sgd`, or several in a TOML file with `--config FILE`. A command's own options beat
`--set`, which beats the file, which beats `--preset`. Brackets hold the other choices, or the type of a setting that
has no default. `ddml settings` prints this page.
"""


def command() -> None:
    """List every setting, with its default."""
    if sys.stdout.isatty():
        Console().print(Markdown(reference()))
    else:
        print(reference(), end="")


def reference() -> str:
    lines = [_INTRODUCTION]
    fields = sorted(declared(), key=lambda item: "." in item[0])
    for section, members in groupby(
        fields, key=lambda item: item[0].partition(".")[0] if "." in item[0] else "general"
    ):
        lines += [f"## {section}", "", "| key | default | meaning |", "|---|---|---|"]
        for key, field in members:
            default = field.get_default(call_default_factory=True)
            lines.append(f"| `{key}` | {_values(default, field.annotation)} | {field.description} |")
        lines.append("")
    return "\n".join(lines)


def _values(default: Any, annotation: Any) -> str:
    """The default, and in brackets what else it may be, where the default does not show that."""
    schema = TypeAdapter(annotation).json_schema()
    others = []
    for form in schema.get("anyOf", [schema]):
        choices = form.get("enum", [form["const"]] if "const" in form else [])
        others += [f"`{choice}`" for choice in choices if choice != default]
        if default is None and not choices and form["type"] != "null":
            others.append(form["type"])
    shown = [] if default is None else [f"`{json.dumps(default)}`"]
    return " ".join([*shown, f"({', '.join(others)})"] if others else shown)
