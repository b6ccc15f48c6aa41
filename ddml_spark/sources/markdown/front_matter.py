"""The properties at the top of a note: YAML, or Hugo's TOML."""

import re
import tomllib
from typing import NamedTuple

import yaml

MAX_FRONT_MATTER = 1 << 16
_MAX_DEPTH = 32
_OPENING = re.compile(r"\s*+(---|\+\+\+)[ \t]*+\r?\n")
_CLOSING = {
    "---": re.compile(r"\n(?:---|\.\.\.)[ \t\r]*+(?:\n|\Z)"),
    "+++": re.compile(r"\n\+\+\+[ \t\r]*+(?:\n|\Z)"),
}
_PROPERTY = re.compile(r"^[^\s:][^:\n]*+:(\s|$)", re.MULTILINE)
_NULLS = ("", "~", "null")
_LISTS = ("tags", "tag", "categories")
_Parser = getattr(getattr(yaml, "cyaml", None), "CParser", yaml.BaseLoader)
_DEPTHS = {yaml.SequenceStartEvent: 1, yaml.MappingStartEvent: 1, yaml.SequenceEndEvent: -1, yaml.MappingEndEvent: -1}


class FrontMatter(NamedTuple):
    length: int  # in characters, with its fences
    properties: dict[str, list[str]] | None  # each top-level key's values; None if they cannot be read
    is_yaml: bool = False


def front_matter_of(source: str) -> FrontMatter:
    """Prose between two horizontal rules is no front matter."""
    opening = _OPENING.match(source)
    closing = opening and _CLOSING[opening[1]].search(source, opening.end() - 1)
    if not opening or not closing:
        return FrontMatter(0, {})
    inside, is_yaml = source[opening.end() : closing.start() + 1], opening[1] == "---"
    if is_yaml and inside.strip() and not _PROPERTY.search(inside):
        return FrontMatter(0, {})
    read = _yaml_properties if is_yaml else _toml_properties
    return FrontMatter(closing.end(), read(inside) if len(inside) <= MAX_FRONT_MATTER else None, is_yaml)


def _toml_properties(front_matter: str) -> dict[str, list[str]] | None:
    try:
        table = tomllib.loads(front_matter)
    except ValueError, RecursionError:
        return None
    lists = {key: values if isinstance(values, list) else [values] for key, values in table.items()}
    return {key.casefold(): [str(each) for each in values] for key, values in lists.items()}


def _listed(words: str) -> list[str]:
    """A list that is written as one string: `a b`, `#a #b`, or `a b, c`."""
    return [] if words in _NULLS else [each.strip() for each in re.split(",| #" if "," in words else " ", words)]


def _yaml_properties(front_matter: str) -> dict[str, list[str]] | None:
    """Values stay as written, so that the alias `No` is a word. Events run nothing, and expand no anchors."""
    properties: dict[str, list[str]] = {}
    depth, key = 0, None
    try:
        for event in iter(_Parser(front_matter.expandtabs(2)).get_event, None):
            if event.__class__ is yaml.ScalarEvent:
                if key is None:
                    key = event.value.casefold()
                    continue
                if depth == 1 and key in _LISTS:
                    properties[key] = _listed(event.value)
                elif event.style or event.value not in _NULLS:
                    properties.setdefault(key, []).append(event.value.strip())
            else:
                depth += _DEPTHS.get(event.__class__, 0)
                if depth > _MAX_DEPTH:
                    return None
            if depth == 1:
                key = None
    except yaml.YAMLError:
        return None
    return properties
