"""Opening and closing frames, and writing text."""

import numpy as np

from ddml_spark.kernels import scanning as scan
from ddml_spark.kernels.scanning import EQUALS, NEWLINE, SPACE, hot_step, peek, step
from ddml_spark.kernels.wikitext.frames import (
    CELL,
    COMPUTED_TARGET,
    FLOW,
    HIDDEN,
    ISLAND,
    OPTIONS,
    PARAMETER,
    TARGET,
    TEMPLATE,
    Parser,
    innermost,
)
from ddml_spark.kernels.wikitext.places import note_copy, take_back

_BLANK = scan.byte_set(b" \t\n")
_NAME = scan.byte_set(bytes(range(scan.LOWER_A, scan.LOWER_Z + 1)) + b"-_" + bytes(range(0x80, 0x100)))
_LONGEST_OPTION = 24


@step
def push(parser: Parser, kind: int) -> None:
    spoil_target(parser)
    outer = innermost(parser)
    parser.now.depth += 1
    depth, frame = parser.now.depth, innermost(parser)
    frame.kind, frame.mark, frame.links, frame.link = kind, parser.now.written, parser.now.links, -1
    frame.template = depth if kind in (TEMPLATE, PARAMETER) else 0 if kind & ISLAND else outer.template
    frame.island = depth if kind & ISLAND else outer.island
    frame.is_prose = outer.is_prose and kind & FLOW != 0


@step
def pop(parser: Parser) -> None:
    end_field(parser)
    parser.now.depth -= 1


@step
def end_field(parser: Parser) -> None:
    """Takes back the innermost frame's latest text, unless a reader sees it."""
    frame, now = innermost(parser), parser.now
    if frame.kind & HIDDEN:
        take_back(parser, frame.mark)
    elif frame.links == now.links and (frame.kind & OPTIONS or frame.kind == CELL):
        field = parser.text[frame.mark : now.written]
        if _is_setting(field) or (frame.kind & OPTIONS and _is_keyword(field)):
            take_back(parser, frame.mark)


@step
def next_field(parser: Parser, kind: int) -> None:
    frame = innermost(parser)
    frame.kind, frame.mark, frame.links = kind, parser.now.written, parser.now.links


@step
def _is_setting(field: np.ndarray) -> bool:
    """As `alt=A cat` or `colspan=2`."""
    start = scan.skip(field, 0, _BLANK)
    end = scan.skip(field, start, _NAME)
    return 0 < end - start <= _LONGEST_OPTION and peek(field, scan.skip(field, end, _BLANK)) == EQUALS


@step
def _is_keyword(field: np.ndarray) -> bool:
    """As `thumb`, `мини`, `upright 1.2` or `135 px`.

    Each language has its own keywords and dumps list none, but they are single short words with no ASCII capital.
    """
    start = scan.skip(field, 0, _BLANK)
    words = 0
    for at in range(start, len(field)):
        byte = peek(field, at)
        if scan.UPPER_A <= byte <= scan.UPPER_Z or (at - start >= _LONGEST_OPTION and byte > SPACE):
            return False
        words += _NAME[byte] and (at == start or field[at - 1] == SPACE)
    return words <= 1


@step
def write(parser: Parser, byte: int) -> None:
    parser.text[parser.now.written] = byte
    parser.now.written += 1


@step
def copy(parser: Parser, at: int) -> int:
    """Writes a mark that turned out to be plain text, and returns the position after it."""
    write(parser, peek(parser.source, at))
    note_copy(parser, at, parser.now.written - 1)
    return at + 1


@step
def end_block(parser: Parser) -> bool:
    """Ends the text's last line, and returns whether that held anything."""
    now, end = parser.now, parser.now.written
    while end > innermost(parser).mark and parser.text[end - 1] <= SPACE and parser.text[end - 1] != NEWLINE:
        end -= 1
    take_back(parser, end)
    is_filled = now.written > 0 and parser.text[now.written - 1] != NEWLINE
    if is_filled:
        write(parser, NEWLINE)
    return is_filled


@hot_step
def separate(parser: Parser) -> None:
    """Keeps the words on either side of removed markup apart."""
    if parser.now.written and parser.text[parser.now.written - 1] > SPACE:
        write(parser, SPACE)


@step
def separate_from(parser: Parser, at: int) -> None:
    """As `separate`, but puts no space before the punctuation at a position of the source."""
    byte = peek(parser.source, at)
    if scan.is_letter(byte) or scan.is_digit(byte) or byte >= 0x80 or byte == scan.OPEN_SQUARE:
        separate(parser)


@step
def spoil_target(parser: Parser) -> None:
    if innermost(parser).kind == TARGET:
        innermost(parser).kind = COMPUTED_TARGET
