"""From a note's source to its text, prose and links, each with its place."""

import re

import numpy as np

from ddml_spark.sources.html import parse_fragment
from ddml_spark.sources.markdown.events import Walk
from ddml_spark.sources.markdown.front_matter import FrontMatter, front_matter_of
from ddml_spark.sources.markdown.outline import outline_properties, outline_tags
from ddml_spark.sources.markdown.source import MASK, SPACE, Source
from ddml_spark.sources.markdown.syntax import VAULT, Syntax, templates
from ddml_spark.sources.note import BrokenNote, Link, LinkKind, Note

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
    front_matter = front_matter_of(source.text)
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
    prose, links = _placed(walk, source)
    properties = (front_matter.properties or {}) | (outline_properties(source) if syntax.outline else {})
    text = walk.shown.removesuffix(b"\n").decode()
    return Note(
        text, prose, listed + links, walk.heading or None, walk.tags, properties, front_matter.properties is None
    )


def _placed(walk: Walk, source: Source) -> tuple[np.ndarray, list[Link]]:
    """The prose and the links, at their places in the note as it was written."""
    prose = np.array(walk.prose, np.int32).reshape(-1, 4)
    n_spans = len(prose)
    offsets = source.offsets(np.array(walk.prose[2::4] + walk.markup, np.int64))
    lines, columns = source.places(offsets)
    prose[:, 2], prose[:, 3] = lines[:n_spans], columns[:n_spans]
    firsts, lasts = offsets[n_spans::2].tolist(), offsets[n_spans + 1 :: 2].tolist()
    places = zip(lines[n_spans::2].tolist(), columns[n_spans::2].tolist(), firsts, lasts, strict=True)
    links = [
        Link(target.replace(SPACE, " ").strip(), kind, start, stop, in_prose, line, column, source.written[first:last])
        for (target, kind, start, stop, in_prose), (line, column, first, last) in zip(walk.links, places, strict=True)
    ]
    if source.quiet:
        is_quiet = source.is_quiet(offsets)
        for at in is_quiet[n_spans::2].nonzero()[0]:
            links[at] = links[at]._replace(in_prose=False)
        prose, offsets = prose[~is_quiet[:n_spans]], offsets[~is_quiet]
    if source.is_reworded:
        words = (walk.shown[start:stop].decode() for start, stop in prose[:, :2].tolist())
        prose = prose[np.fromiter(map(source.written.startswith, words, offsets.tolist()), bool)]
    return prose, links


def _links_in_properties(source: Source, front_matter: FrontMatter, syntax: Syntax) -> list[Link]:
    found = [(each, LinkKind.IMPLIED) for each in outline_tags(source)] if syntax.outline else []
    if syntax.tags and front_matter.is_yaml:
        listed = _PROPERTY_LINK.finditer(source.text, 0, front_matter.length)
        found += [(each, LinkKind.WIKILINK if each[1] else LinkKind.INLINE) for each in listed]
    if not found:
        return []
    lines, columns = source.places(np.array([each.start() for each, _ in found]))
    return [
        Link((each[1] or each[2]).strip(), kind, line=line, column=column, markup=each[0])
        for (each, kind), line, column in zip(found, lines.tolist(), columns.tolist(), strict=True)
    ]


def parse_template(written: str) -> Note:
    """A page of Hugo's or Jekyll's that is written in HTML, with front matter and template calls."""
    source = Source(written)
    front_matter = front_matter_of(source.text)
    source.blank(front_matter.length)
    templates(source)
    note = parse_fragment(source.text.replace(MASK, " ").replace(SPACE, " ").encode())
    note.properties, note.has_invalid_properties = front_matter.properties or {}, front_matter.properties is None
    return note
