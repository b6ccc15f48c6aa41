"""The pass over a batch of pages. Its time and memory are linear in their bytes, whatever they hold."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels import scanning as scan
from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.places import Prose, pages_of
from ddml_spark.kernels.scanning import hot_step, peek, step
from ddml_spark.kernels.strings import string_buffers, strings_from
from ddml_spark.kernels.wikitext import frames, layout, links, places, state, tags
from ddml_spark.kernels.wikitext.dialect import Dialect
from ddml_spark.kernels.wikitext.frames import Parser, innermost
from ddml_spark.kernels.wikitext.links import LinkTable
from ddml_spark.kernels.wikitext.titles import MAX_TITLE_BYTES, look_up_name

_MARKUP = scan.byte_set(b"[]{}<&|!\n\r'=_:")
_IN_PAIRS = scan.byte_set(b"!'=_")  # alone, these are text
_APOSTROPHES, _EQUALS_SIGNS = scan.byte_set(b"'"), scan.byte_set(b"=")
_SWITCH_WORD = scan.byte_set(bytes(range(scan.UPPER_A, scan.UPPER_Z + 1)) + bytes(range(0x80, 0x100)))
_SWITCH_MARK, _AFTER_SCHEME = scan.byte_array(b"__"), scan.byte_array(b"://")


class Links(NamedTuple):
    """Every `[[…]]`, categories and pictures included, and the pages that hatnotes name."""

    page: np.ndarray
    namespace: np.ndarray
    title: pa.LargeStringArray  # normalised, without its prefix
    leading_colon: np.ndarray  # `[[:Category:X]]` points at a category without joining it
    start: np.ndarray  # this and the rest are as in `LinkPlaces`
    stop: np.ndarray
    line: np.ndarray
    column: np.ndarray
    in_prose: np.ndarray


class Parsed(NamedTuple):
    text: pa.LargeStringArray  # what a reader sees, templates and references aside
    prose: Prose
    links: Links
    properties: np.ndarray  # for each page, the bits DISAMBIGUATION and HIDDEN_CATEGORY


def parse_wikitext(pages: pa.Array, dialect: Dialect) -> Parsed:
    """Each page's text, prose and links.

    >>> from ddml_spark.kernels.wikitext.titles import TitleRules
    >>> dialect = Dialect.build(TitleRules.build({"File": 6}, case_sensitive=[], dotted_i=False), {}, {}, trail="s")
    >>> page = parse_wikitext(pa.array(["Two '''[[cat]]s'''{{cn}}.[[File:x.jpg|left|On a [[mat]]]]"]), dialect)
    >>> page.text.to_pylist(), page.links.title.to_pylist(), page.prose.column.tolist()
    (['Two cats.\\nOn a mat'], ['Cat', 'X.jpg', 'Mat'], [1, 25])
    """
    offsets, source = string_buffers(pages)
    # Each buffer has room for the worst case. The memory that is never written costs nothing.
    text, ends = np.empty(len(source) + 1, np.uint8), np.zeros((3, len(offsets)), np.int64)
    stack = np.empty(np.diff(offsets).max(initial=0) + 2, frames.FRAME)
    spots = np.empty(len(source) // 2 + len(offsets), frames.PLACE)
    rows = np.empty(len(source) // len("|a") + 1, links.FOUND_LINK)
    table = LinkTable(rows, np.empty(2 * (len(source) + MAX_TITLE_BYTES), np.uint8), dialect)
    cursor = np.zeros(1, frames.CURSOR)
    _parse_pages(offsets, source, ends, text, stack, spots, cursor, table)

    text_ends, spot_ends, properties = ends
    spots, rows = spots[: spot_ends[-1]], rows[: cursor["links"][0]]
    is_span, closed = spots["link"] == frames.PROSE, np.flatnonzero(rows["closed"])
    spans, labels, found = spots.compress(is_span), spots.compress(~is_span), rows.take(closed)
    span_pages = pages_of(spot_ends)[is_span]
    owners, positions = np.concatenate([span_pages, found["page"]]), np.concatenate([spans["at"], found["at"]])
    of_spans, of_links = np.split(places.lines_and_columns(offsets, source, owners, positions), [len(spans)], axis=1)
    span_offsets = offsets_of(np.bincount(span_pages, minlength=len(pages)))
    prose = Prose(span_offsets, spans["start"].copy(), spans["stop"].copy(), *of_spans)

    bounds = np.full((2, len(rows)), -1, np.int32)
    bounds[:, labels["link"]] = labels["start"], labels["stop"]
    start, stop = bounds.take(closed, axis=1)
    titles = strings_from(np.concatenate([[0], rows["end"]]), table.titles).take(closed)
    placed = (start, stop, *of_links, found["in_prose"] & (start >= 0))
    written = Links(found["page"], found["namespace"], titles, found["leading_colon"], *placed)
    return Parsed(strings_from(text_ends, text), prose, written, properties[1:])


@compiled
def _parse_pages(
    offsets: np.ndarray,
    source: np.ndarray,
    ends: np.ndarray,
    text: np.ndarray,
    stack: np.ndarray,
    spots: np.ndarray,
    cursor: np.ndarray,
    table: LinkTable,
) -> None:
    """Column i + 1 of `ends` gets the end of page i's text, the end of its places, and its properties."""
    now, root = cursor[0], stack[0]
    root.kind, root.mark, root.template, root.island, root.is_prose = frames.PAGE, 0, 0, 0, True
    for page in range(len(offsets) - 1):
        wikitext = source[offsets[page] : offsets[page + 1]]
        now.page, now.first_place, now.last_comment = page, now.places, len(wikitext)
        now.written = now.depth = now.prose_from = now.unclosed_tags = now.properties = 0
        _parse_page(Parser(wikitext, text[ends[0, page] :], stack, spots, now), table)
        ends[0, page + 1], ends[1, page + 1], ends[2, page + 1] = (
            ends[0, page] + now.written,
            now.places,
            now.properties,
        )


@step
def _parse_page(parser: Parser, table: LinkTable) -> None:
    at = _copy_plain(parser, layout.start_line(parser, 0))
    while at < len(parser.source):
        at = _copy_plain(parser, _read_markup(parser, at, table))
    layout.end_page(parser)


@hot_step
def _copy_plain(parser: Parser, start: int) -> int:
    source, text, at, written = parser.source, parser.text, start, parser.now.written
    # Unsigned indices spare the test for negative ones.
    while at < len(source):
        byte = source[np.uint64(at)]
        if _MARKUP[byte] and (not _IN_PAIRS[byte] or peek(source, at + 1) == byte):
            break
        text[np.uint64(written)] = byte
        at, written = at + 1, written + 1
    parser.now.written = written
    places.note_copy(parser, start, written - (at - start))
    return at


@hot_step
def _read_markup(parser: Parser, at: int, table: LinkTable) -> int:
    """Deals with the mark at a position, and returns the position after it."""
    byte = peek(parser.source, at)
    in_target = innermost(parser).kind in (frames.TARGET, frames.COMPUTED_TARGET)
    if byte == scan.PIPE and in_target:
        links.end_target(parser, table, True)
        return at + 1
    if byte in (scan.PIPE, scan.BANG):
        return layout.read_separator(parser, at)
    if byte == scan.OPEN_SQUARE:
        return links.open_bracket(parser, at)
    if byte == scan.CLOSE_SQUARE:
        return links.close_bracket(parser, at, table)
    if byte == scan.OPEN_BRACE:
        return layout.open_brace(parser, at, table)
    if byte == scan.CLOSE_BRACE:
        return layout.close_brace(parser, at)
    if byte == scan.LESS:
        return tags.read_angle_bracket(parser, at)
    if byte == scan.AMPERSAND:
        return tags.write_entity(parser, at)
    if byte == scan.NEWLINE:
        return layout.read_newline(parser, at)
    end = at if in_target else _skip_styling(parser, at, table.dialect)
    return end if end > at else state.copy(parser, at)


@step
def _skip_styling(parser: Parser, at: int, dialect: Dialect) -> int:
    """The end of the bold or italic mark, heading mark, switch or web address at a position, or `at` if none."""
    source, byte = parser.source, peek(parser.source, at)
    if byte == scan.RETURN:
        return at + 1
    if byte in (scan.APOSTROPHE, scan.EQUALS) and peek(source, at + 1) == byte:
        return scan.skip(source, at, _EQUALS_SIGNS if byte == scan.EQUALS else _APOSTROPHES)
    if scan.looking_at(source, at, _AFTER_SCHEME):
        return links.skip_address(parser, at)
    if byte == scan.COLON and innermost(parser).kind == frames.VARIANTS:
        places.take_back(parser, innermost(parser).mark)
        return at + 1
    if scan.looking_at(source, at, _SWITCH_MARK):
        end = at + 1
        while peek(source, end) == scan.UNDERSCORE and _SWITCH_WORD[peek(source, end + 1)]:
            end = scan.skip(source, end + 1, _SWITCH_WORD)
        if end > at + 1 and scan.looking_at(source, end, _SWITCH_MARK):
            parser.now.properties |= max(look_up_name(dialect.switches, source[at:end], dialect.titles.capitals), 0)
            return end + len(_SWITCH_MARK)
    return at
