"""The few templates that are understood without being expanded: hatnotes, and marks of a page's kind."""

from ddml_spark.kernels import scanning as scan
from ddml_spark.kernels.scanning import EQUALS, PIPE, peek, step
from ddml_spark.kernels.wikitext import links, titles
from ddml_spark.kernels.wikitext.dialect import HATNOTE
from ddml_spark.kernels.wikitext.frames import Parser
from ddml_spark.kernels.wikitext.links import LinkTable

_PLAIN = ~scan.byte_set(b"|{}[]<")
_BLANK, _NUMBER = scan.byte_set(b" \t\r\n"), scan.byte_set(b" \t\r\n0123456789")
_TEMPLATE_END, _COMMENT_START, _ESCAPED_PIPE = map(scan.byte_array, (b"}}", b"<!--", b"{{!}}"))


@step
def read_template(parser: Parser, at: int, table: LinkTable) -> None:
    """At a template's `{{`. Its text is left to the main pass."""
    name_end = scan.skip(parser.source, at + 2, _PLAIN)
    if _ends_field(parser, name_end):
        dialect = table.dialect
        role = titles.look_up_name(dialect.templates, parser.source[at + 2 : name_end], dialect.titles.capitals)
        if role == HATNOTE:
            _read_hatnote(parser, at, name_end, table)
        elif role != scan.ABSENT:
            parser.now.properties |= role


@step
def _read_hatnote(parser: Parser, opening: int, at: int, table: LinkTable) -> None:
    """Each numbered or unnamed parameter is a link, as in `{{Main|Cat|2=Dog{{!}}hounds|l1=cats}}`."""
    source = parser.source
    while peek(source, at) == PIPE:
        start, at = at + 1, scan.skip(source, at + 1, _PLAIN)
        number_end = scan.skip(source, start, _NUMBER)
        start = scan.skip(source, number_end + 1 if peek(source, number_end) == EQUALS else start, _BLANK)
        stop, has_label = at, scan.looking_at(source, at, _ESCAPED_PIPE)
        while stop > start and _BLANK[source[stop - 1]]:
            stop -= 1
        if (has_label or _ends_field(parser, at)) and scan.find_byte(source[:stop], start, EQUALS) == stop:
            link, _, _ = links.add_link(parser, table, source[start:stop], opening, False)
            if link >= 0:
                table.rows[link].closed = table.rows[link].leading_colon = True
        if has_label:
            at = scan.skip(source, at + len(_ESCAPED_PIPE), _PLAIN)


@step
def _ends_field(parser: Parser, at: int) -> bool:
    source = parser.source
    if peek(source, at) == PIPE or scan.looking_at(source, at, _TEMPLATE_END):
        return True
    return scan.looking_at(source, at, _COMMENT_START)
