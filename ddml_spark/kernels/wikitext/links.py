"""Internal links, pictures, categories and web addresses."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels import scanning as scan
from ddml_spark.kernels.scanning import COLON, OPEN_SQUARE, SLASH, peek, step
from ddml_spark.kernels.wikitext import frames, places, state, titles
from ddml_spark.kernels.wikitext.dialect import Dialect
from ddml_spark.kernels.wikitext.frames import Parser, innermost
from ddml_spark.kernels.wikitext.places import take_back

FOUND_LINK = np.dtype(
    [
        *((name, np.int32) for name in ("page", "namespace")),
        ("end", np.int32),  # of its title
        ("at", np.int32),  # where its markup starts in the source
        *((name, bool) for name in ("leading_colon", "closed", "in_prose")),
    ],
    align=True,
)
# With its section and its percent-encoding, a target is longer than its title.
_MAX_TARGET_BYTES = 2048
_LONGEST_SCHEME = 8
_ANNOTATION, _MAIL = scan.byte_array(b"::"), scan.byte_array(b"mailto:")
_ADDRESS = ~scan.byte_set(b'[]<>{}|"' + bytes(range(scan.SPACE + 1)))


class LinkTable(NamedTuple):
    rows: np.ndarray  # of FOUND_LINK
    titles: np.ndarray  # their titles' bytes, end to end
    dialect: Dialect


@step
def open_bracket(parser: Parser, at: int) -> int:
    source = parser.source
    address_end = _address_end(source, at + 1)
    if address_end:
        state.push(parser, frames.EXTERNAL_LINK)
        return address_end + (peek(source, address_end) == scan.SPACE)
    if peek(source, at + 1) != OPEN_SQUARE or peek(source, at + 2) == OPEN_SQUARE or _address_end(source, at + 2):
        state.write(parser, OPEN_SQUARE)
        # `[[[` opens no link, so none can be written in the plain text that comes next.
        parser.now.prose_from = max(parser.now.prose_from, at + 2)
        return at + 1
    if innermost(parser).kind in (frames.TARGET, frames.COMPUTED_TARGET):
        parser.now.depth -= 1
    state.push(parser, frames.TARGET)
    innermost(parser).at = at
    return at + 2


@step
def close_bracket(parser: Parser, at: int, table: LinkTable) -> int:
    frame = innermost(parser)
    if frame.kind == frames.EXTERNAL_LINK:
        parser.now.depth -= 1
        return at + 1
    if peek(parser.source, at + 1) != scan.CLOSE_SQUARE:
        state.write(parser, scan.CLOSE_SQUARE)
        return at + 1
    if frame.kind & frames.LINK:
        if frame.kind & frames.ONE_LINE:
            end_target(parser, table, False)
        if frame.link >= 0:
            table.rows[frame.link].closed = True
        if frame.kind == frames.LABEL:
            return _end_label(parser, at + 2, table)
        state.pop(parser)
        if frame.kind == frames.CAPTION:
            state.end_block(parser)
        state.separate_from(parser, at + 2)
    return at + 2


@step
def _end_label(parser: Parser, at: int, table: LinkTable) -> int:
    """After the `]]`. The letters that follow are the link's trail, as the s of `[[bee]]s` is."""
    frame, now, trail = innermost(parser), parser.now, table.dialect.trail
    now.depth -= 1
    code, end = scan.read_character(parser.source, at)
    while code < len(trail) and trail[code]:
        for position in range(at, end):
            state.write(parser, peek(parser.source, position))
        at = end
        code, end = scan.read_character(parser.source, at)
    # A link cannot hold another, so the outer of the two has no label.
    if frame.link >= 0 and frame.links == now.links:
        table.rows[frame.link].in_prose = places.is_prose(parser, frame.at)
        places.note_label(parser, frame.link, frame.mark)
    return at


@step
def end_target(parser: Parser, table: LinkTable, has_label: bool) -> None:
    """Notes the link whose target was just written, and turns its frame into that of what follows."""
    frame, now = innermost(parser), parser.now
    target, is_computed = parser.text[frame.mark : now.written], frame.kind == frames.COMPUTED_TARGET
    frame.link, namespace, leading_colon = add_link(parser, table, target, frame.at, is_computed)
    kind = frames.LABEL
    if not leading_colon and namespace in (titles.CATEGORY, titles.OTHER_LANGUAGE):
        kind = frames.SORT_KEY
    elif not leading_colon and namespace == titles.FILE:
        kind = frames.CAPTION
    if has_label or kind != frames.LABEL:
        take_back(parser, frame.mark)
        if kind == frames.CAPTION:
            now.depth -= 1
            state.end_block(parser)
            now.depth += 1
        state.next_field(parser, kind)
    else:
        frame.kind, frame.links = kind, now.links
        if len(target) <= _MAX_TARGET_BYTES and not is_computed:
            _show_value(parser, target)


@step
def add_link(parser: Parser, table: LinkTable, target: np.ndarray, at: int, is_computed: bool) -> tuple[int, int, bool]:
    """The link's row or -1, its namespace, and whether a colon led its target. `at` is where its markup starts."""
    now = parser.now
    namespace, length, leading_colon = titles.INVALID, 0, False
    if len(target) <= _MAX_TARGET_BYTES:
        room = table.titles[now.title_bytes :]
        namespace, length, leading_colon = titles.normalise(target, table.dialect.titles, room)
    if is_computed:
        length = 0
    # Without a title, as in `[[#History]]`, the link stays on its page.
    elif not length and namespace == titles.MAIN:
        return -1, namespace, leading_colon
    row = table.rows[now.links]
    now.links, now.title_bytes = now.links + 1, now.title_bytes + length
    row.page, row.end, row.at, row.leading_colon = now.page, now.title_bytes, at, leading_colon
    row.namespace, row.closed, row.in_prose = namespace if length else titles.INVALID, False, False
    return now.links - 1, namespace, leading_colon


@step
def _show_value(parser: Parser, target: np.ndarray) -> None:
    """Semantic MediaWiki shows `[[Located in::Peru]]` as Peru."""
    value = scan.find(target, 1, _ANNOTATION) + len(_ANNOTATION)
    if value < len(target):
        take_back(parser, innermost(parser).mark)
        for at in range(value, len(target)):
            state.write(parser, peek(target, at))


@step
def skip_address(parser: Parser, at: int) -> int:
    """At the `://` of a bare web address: takes back its scheme, and passes over the rest."""
    now = parser.now
    floor = max(innermost(parser).mark, now.written - _LONGEST_SCHEME)
    end = now.written
    while end > floor and scan.is_letter(peek(parser.text, end - 1)):
        end -= 1
    take_back(parser, end)
    return scan.skip(parser.source, at, _ADDRESS)


@step
def _address_end(source: np.ndarray, at: int) -> int:
    """Where the web address that starts at a position ends, or 0 if none starts there."""
    scheme_end = at
    while scheme_end - at < _LONGEST_SCHEME and scan.is_letter(peek(source, scheme_end)):
        scheme_end += 1
    slashes = scheme_end + 1 if peek(source, scheme_end) == COLON else at
    if (peek(source, slashes) == SLASH and peek(source, slashes + 1) == SLASH) or scan.looking_at(source, at, _MAIL):
        return scan.skip(source, slashes, _ADDRESS)
    return 0
