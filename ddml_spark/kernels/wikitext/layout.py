"""Lines, lists, tables and templates: the markup that arranges a page."""

from ddml_spark.kernels import scanning as scan
from ddml_spark.kernels.scanning import BANG, CLOSE_BRACE, DASH, NEWLINE, OPEN_BRACE, PIPE, hot_step, peek, step
from ddml_spark.kernels.wikitext import frames, state
from ddml_spark.kernels.wikitext.frames import CELL, CELL_CONTENT, LINK, ONE_LINE, Parser, innermost
from ddml_spark.kernels.wikitext.links import LinkTable
from ddml_spark.kernels.wikitext.places import take_back
from ddml_spark.kernels.wikitext.templates import read_template

_INDENT = scan.byte_set(b" \t\r")
_LINE_MARKS = scan.byte_set(b" \t\r*#:;=")
_LIST_MARKS = scan.byte_set(b"*#:;")
_DASHES = scan.byte_set(b"-")
_RULE, _TABLE_START = scan.byte_array(b"----"), scan.byte_array(b"{|")
_PLUS = ord("+")


@step
def read_newline(parser: Parser, at: int) -> int:
    """Two plain lines are one paragraph, so only a space stands between them."""
    is_plain = not innermost(parser).kind & ONE_LINE
    paragraph_ends = peek(parser.source, scan.skip(parser.source, at + 1, _INDENT)) == NEWLINE
    _close_line(parser, paragraph_ends)
    is_filled = state.end_block(parser)
    after = start_line(parser, at + 1)
    if is_plain and is_filled and not paragraph_ends and after == at + 1:
        parser.text[parser.now.written - 1] = scan.SPACE
    return after


@step
def end_page(parser: Parser) -> None:
    _close_line(parser, False)
    end = parser.now.written
    while end and parser.text[end - 1] <= scan.SPACE:
        end -= 1
    take_back(parser, end)


@step
def _close_line(parser: Parser, paragraph_ends: bool) -> None:
    """Closes what cannot outlast the line. A link may go on over several lines, but not past its paragraph."""
    while innermost(parser).kind & (ONE_LINE | LINK if paragraph_ends else ONE_LINE):
        state.pop(parser)


@step
def start_line(parser: Parser, at: int) -> int:
    """Passes over a line's opening marks. Templates often open tables, so rows and cells need no `{|` before them."""
    source, kind = parser.source, innermost(parser).kind
    if kind == frames.GALLERY:
        state.push(parser, frames.GALLERY_FILE)
    if kind == frames.GALLERY or kind & LINK:
        return at
    opening, at = peek(source, at), scan.skip(source, at, _LINE_MARKS)
    first, second = peek(source, at), peek(source, at + 1)
    if scan.looking_at(source, at, _RULE):
        return scan.skip(source, at, _DASHES)
    if scan.looking_at(source, at, _TABLE_START) or (first == PIPE and second == DASH):
        state.push(parser, frames.TABLE_ATTRIBUTES)
        return at + 2
    if first == PIPE and second == CLOSE_BRACE:
        return at + 1 if peek(source, at + 2) == CLOSE_BRACE else at + 2
    if first in (PIPE, BANG):
        state.push(parser, CELL)
        is_caption = first == PIPE and second == _PLUS
        innermost(parser).is_prose &= not is_caption
        return at + 1 + is_caption
    if _LIST_MARKS[opening]:
        state.push(parser, frames.LIST_ITEM)
    elif opening in (scan.EQUALS, scan.SPACE):
        state.push(parser, frames.HEADING if opening == scan.EQUALS else frames.PREFORMATTED)
    return at


@hot_step
def read_separator(parser: Parser, at: int) -> int:
    """At a `|` that does not end a link's target, or at a `!`."""
    frame, byte = innermost(parser), peek(parser.source, at)
    if frame.kind in (CELL, CELL_CONTENT) and peek(parser.source, at + 1) == byte:
        _end_field(parser, CELL)
        return at + 2
    if byte == BANG:
        return state.copy(parser, at)
    if frame.kind in (CELL, frames.VARIANTS) and frame.links == parser.now.links:
        take_back(parser, frame.mark)
        frame.kind = CELL_CONTENT if frame.kind == CELL else frame.kind
    elif frame.kind & frames.OPTIONS or frame.kind == frames.GALLERY_FILE:
        _end_field(parser, frames.CAPTION if frame.kind & LINK else frames.GALLERY_CAPTION)
    else:
        state.separate(parser)
    return at + 1


@step
def _end_field(parser: Parser, next_kind: int) -> None:
    state.end_field(parser)
    state.end_block(parser)
    state.next_field(parser, next_kind)


@step
def open_brace(parser: Parser, at: int, table: LinkTable) -> int:
    source, now = parser.source, parser.now
    if peek(source, at + 1) == OPEN_BRACE:
        triple = peek(source, at + 2) == OPEN_BRACE and peek(source, at + 3) != OPEN_BRACE
        if not triple:
            read_template(parser, at, table)
        state.push(parser, frames.PARAMETER if triple else frames.TEMPLATE)
        return at + 2 + triple
    if now.written > innermost(parser).mark and parser.text[now.written - 1] == DASH:
        # `-{zh-hans:…; zh-hant:…}-` spells one phrase in several scripts.
        take_back(parser, now.written - 1)
        state.push(parser, frames.VARIANTS)
    else:
        state.write(parser, OPEN_BRACE)
    return at + 1


@step
def close_brace(parser: Parser, at: int) -> int:
    source, frame = parser.source, innermost(parser)
    if frame.kind == frames.VARIANTS and peek(source, at + 1) == DASH:
        parser.now.depth -= 1
        return at + 2
    if peek(source, at + 1) != CLOSE_BRACE:
        state.write(parser, CLOSE_BRACE)
        return at + 1
    at += 2
    if frame.template:
        parser.now.depth = frame.template
        at += innermost(parser).kind == frames.PARAMETER and peek(source, at) == CLOSE_BRACE
        state.pop(parser)
        state.separate_from(parser, at)
    return at
