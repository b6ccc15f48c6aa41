"""Logseq's syntax: properties on lines of their own, macros, and blocks in Org's manner."""

import re
from collections.abc import Iterator

from ddml_spark.sources.markdown.source import MASK, Source, masked
from ddml_spark.sources.markdown.syntax import Syntax, bracketed_labels

_PROPERTY = re.compile(r"(?m)^(?P<lead>[ \t]*+(?:- )?)(?P<key>[^\s:]++)::(?:[ \t]++|(?=\r?$))(?P<value>[^\r\n]*+)")
_UNSEEN = re.compile(
    r"#\+BEGIN_(SRC|QUERY|EXAMPLE|COMMENT|EXPORT)\b(?:(?!#\+BEGIN_\1).){0,100000}?#\+END_\1|#\+(?:BEGIN|END)_\w++"
    r"|:LOGBOOK:(?:(?!:LOGBOOK:).){0,100000}?:END:|(?:SCHEDULED|DEADLINE): <[^<>\n]*+>",
    re.DOTALL | re.IGNORECASE,
)
_MACRO = re.compile(r"\{\{(?:embed ++(\[\[[^\[\]\n]++\]\]|\(\([\w-]++\)\)) *+|(?:(?!\{\{).){1,2000}?)\}\}")
_LABELLED = re.compile(r"\]\(\[\[([^\[\]\n]++)\]\]\)")
_VALUE = re.compile(r"\[\[([^\[\]]++)\]\]|#?([^,，\s\[#][^,，\[#]*+)")
_PAGE_LISTS = ("tags", "alias", "aliases", "title")  # with or without markup
_FIRST_BLOCK = re.compile(r"\s*+(?>(?:(?:- )?[ \t]*+[^\s:]++::[^\n]*+\n?){0,1000})")


def _outline(source: Source) -> None:
    source.rewrite(_UNSEEN)
    source.dedent()

    def without_key(found: re.Match[str]) -> str:
        source.silence(found.start(), found.end())
        has_markup = re.search(r"\[\[|#|\(\(|\]\(", found["value"]) and found["key"].lower() not in _PAGE_LISTS
        shown = found["value"] if has_markup else ""
        return found["lead"] + shown.rjust(len(found[0]) - len(found["lead"]), MASK)

    source.rewrite(_PROPERTY, without_key)
    source.rewrite(_MACRO, _embedded)
    source.rewrite(_LABELLED, lambda found: f"](<[{found[1]}]>)")


def _embedded(macro: re.Match[str]) -> str:
    if not macro[1]:
        return masked(macro)
    embed = f"!{macro[1]}" if macro[1].startswith("[") else macro[1]
    return (embed + MASK * (macro.end() - macro.end(1))).rjust(len(macro[0]), MASK)


def outline_tags(source: Source) -> Iterator[re.Match[str]]:
    """Each page that a `tags::` line names, in its last group."""
    for found in source.matches(_PROPERTY):
        if found["key"].lower() == "tags":
            yield from _VALUE.finditer(found.string, *found.span("value"))


def outline_properties(source: Source) -> dict[str, list[str]]:
    """The page's own, which its first block holds, and under `id` those of all its blocks."""
    first_block = _FIRST_BLOCK.match(source.written)
    properties: dict[str, list[str]] = {}
    for found in _PROPERTY.finditer(source.written):
        key, value = found["key"].casefold(), found["value"].strip()
        if key == "id" or (first_block and found.start() < first_block.end()):
            listed = [value] if key == "title" else [(each[1] or each[2]).strip() for each in _VALUE.finditer(value)]
            properties.setdefault(key, []).extend(listed)
    return properties


OUTLINE = Syntax((_outline, bracketed_labels), tags=True, outline=True)
