"""From a note's source to its text, prose and links, each with its place."""

import re

import numpy as np

from ddml_spark.sources.html import parse_fragment
from ddml_spark.sources.markdown.events import Walk
from ddml_spark.sources.markdown.front_matter import FrontMatter, front_matter_of
from ddml_spark.sources.markdown.outline import outline_properties, outline_tags
from ddml_spark.sources.markdown.places import Unplaced, placed
from ddml_spark.sources.markdown.source import MASK, SPACE, Source, lines_and_columns
from ddml_spark.sources.markdown.syntax import VAULT, Syntax, templates
from ddml_spark.sources.note import NO_PROSE, BrokenNote, Link, LinkKind, Note

_PROPERTY_LINK = re.compile(r"\[\[([^\[\]\n|]++)[^\[\]\n]*+\]\]|\[[^\[\]\n]*+\]\(<?([^()<>\[\n]++)>?\)")


def parse_markdown(written: str, syntax: Syntax = VAULT) -> Note:
    """By default, in the syntax of a collection that has no configuration. Raises BrokenNote.

    >>> note = parse_markdown("# Bees\\n\\nThey visit [[Rose|roses]].")
    >>> note.title, note.text, note.prose.tolist()
    ('Bees', 'Bees\\nThey visit roses.', [[5, 16, 3, 1], [21, 22, 3, 26]])
    >>> note.links[0].target, note.links[0].column, note.links[0].markup
    ('Rose', 12, '[[Rose|roses]]')
    """
    source = Source(written)
    return with_places(*parse_unplaced(source, front_matter_of(source.text), syntax))


def parse_unplaced(source: Source, front_matter: FrontMatter, syntax: Syntax) -> tuple[Note, Unplaced]:
    """The note without its prose and the links of its text, and what `placed` needs to find those."""
    try:
        listed = _links_in_properties(source, front_matter, syntax)
        source.blank(front_matter.length)
        for step in syntax.steps:
            step(source)
        walk = Walk(source.text.encode(), syntax)
        walk.read(source.events())
    except BaseException as error:
        # A panic of the parser has no class that could be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise BrokenNote("notes that the Markdown parser fails on") from None
    properties = front_matter.properties or {}
    if syntax.outline:
        properties |= outline_properties(source)
    text, is_invalid = walk.shown.removesuffix(b"\n").decode(), front_matter.properties is None
    note = Note(text, NO_PROSE, listed, walk.heading or None, walk.tags, properties, is_invalid)
    return note, Unplaced(source, walk)


def with_places(note: Note, unplaced: Unplaced | None) -> Note:
    if unplaced:
        found = placed([unplaced])
        columns = [each.tolist() if isinstance(each, np.ndarray) else each for each in found.links]
        markup = [unplaced.source.written[start:stop] for start, stop in found.markup.tolist()]
        note.prose = found.prose
        note.links += map(Link, *columns, markup, strict=False)
    return note


def _links_in_properties(source: Source, front_matter: FrontMatter, syntax: Syntax) -> list[Link]:
    found = [(each, LinkKind.IMPLIED) for each in outline_tags(source)] if syntax.outline else []
    if syntax.tags and front_matter.is_yaml:
        listed = _PROPERTY_LINK.finditer(source.text, 0, front_matter.length)
        found += [(each, LinkKind.WIKILINK if each[1] else LinkKind.INLINE) for each in listed]
    if not found:
        return []
    lines, columns = lines_and_columns([source.written], np.array([each.start() for each, _ in found]))
    return [
        Link((each[1] or each[2]).strip(), kind, line=line, column=column, markup=each[0])
        for (each, kind), line, column in zip(found, lines.tolist(), columns.tolist(), strict=True)
    ]


def parse_template(source: Source, front_matter: FrontMatter) -> Note:
    """A page of Hugo's or Jekyll's that is written in HTML, with front matter and template calls."""
    source.blank(front_matter.length)
    templates(source)
    note = parse_fragment(source.text.replace(MASK, " ").replace(SPACE, " ").encode())
    note.properties, note.has_invalid_properties = front_matter.properties or {}, front_matter.properties is None
    return note
