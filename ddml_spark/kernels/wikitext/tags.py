"""Comments, HTML tags and the tags of MediaWiki's extensions."""

import numpy as np

from ddml_spark.kernels import scanning as scan
from ddml_spark.kernels.scanning import ABSENT, GREATER, LESS, LOWER_CASE, SLASH, peek, step
from ddml_spark.kernels.wikitext import frames, state
from ddml_spark.kernels.wikitext.entities import read_entity
from ddml_spark.kernels.wikitext.frames import GALLERY, ISLAND, REFERENCE, Parser, innermost

_INLINE, _BLOCK, _INLINE_ASIDE, _BLOCK_ASIDE, _VERBATIM, _UNREAD = range(1, 7)  # an aside is shown, but is no prose
_NAMES = {
    _INLINE: "b bdi big em font i ins mark noinclude onlyinclude q section small span strong time translate u wbr",
    _BLOCK: "blockquote br center dd div dl dt hr li ol p poem table td th tr ul",
    _INLINE_ASIDE: "a abbr cite code del kbd rp rt s samp strike sub sup tt tvar var",
    _BLOCK_ASIDE: "caption h1 h2 h3 h4 h5 h6",
    _VERBATIM: "nowiki pre source syntaxhighlight",
    _UNREAD: "categorytree ce chem graph hiero includeonly inputbox mapframe maplink math score script style "
    "templatedata timeline",
    REFERENCE: "imagemap indicator ref references",
    GALLERY: "gallery",
}
_ROLES = scan.lookup_table({scan.key_of(name): role for role, names in _NAMES.items() for name in names.split()})
_COMMENT_START, _COMMENT_END = scan.byte_array(b"<!--"), scan.byte_array(b"-->")
_INSIDE_TAG = ~scan.byte_set(b"<>")
_MOST_UNCLOSED = 16
_AFTER_NAME = scan.byte_set(b" \t\r\n/>")


@step
def read_angle_bracket(parser: Parser, at: int) -> int:
    source = parser.source
    if scan.looking_at(source, at, _COMMENT_START):
        return _skip_comment(parser, at + len(_COMMENT_START))
    state.spoil_target(parser)
    closing = peek(source, at + 1) == SLASH
    key, name_end = scan.name_key(source, at + 1 + closing, LOWER_CASE)
    role, end = scan.look_up(_ROLES, key), scan.skip(source, name_end, _INSIDE_TAG)
    named = scan.is_letter(peek(source, at + 1 + closing)) and _AFTER_NAME[peek(source, name_end)]
    if not named or peek(source, end) != GREATER or (role == ABSENT and not _could_be_attributes(source[name_end:end])):
        state.write(parser, LESS)
        return at + 1
    opens = not closing and source[end - 1] != SLASH
    if role > _BLOCK_ASIDE:
        if opens:
            return _open_body(parser, role, key, end + 1)
        if closing and role != _VERBATIM:
            _close_island(parser, role)
            state.separate_from(parser, end + 1)
        return end + 1
    if opens and role not in (_INLINE, _BLOCK):
        _set_aside(parser, role, key, end + 1)
    if role in (_BLOCK, _BLOCK_ASIDE):
        state.end_block(parser)
    elif role == ABSENT:
        state.separate(parser)
    return end + 1


@step
def _set_aside(parser: Parser, role: int, key: int, at: int) -> None:
    """Unknown names are without number, so only a few searches for their closing tags may fail."""
    now = parser.now
    if at > now.prose_from and (role != ABSENT or now.unclosed_tags < _MOST_UNCLOSED):
        now.prose_from = _body_end(parser.source, at, key)
        now.unclosed_tags += role == ABSENT and now.prose_from < 0


@step
def _could_be_attributes(rest: np.ndarray) -> bool:
    """Tells a tag of an unknown extension from prose such as `x<y and y>z`."""
    one_line = scan.find_byte(rest, 0, scan.NEWLINE) == len(rest)
    return len(rest) <= len(" /") or (one_line and scan.find_byte(rest, 0, scan.EQUALS) < len(rest))


@step
def _skip_comment(parser: Parser, at: int) -> int:
    """A comment that never ends hides nothing. Noting that keeps later ones from searching again."""
    if at < parser.now.last_comment:
        end = scan.find(parser.source, at, _COMMENT_END)
        if end < len(parser.source):
            return end + len(_COMMENT_END)
        parser.now.last_comment = at
    return at


@step
def _open_body(parser: Parser, role: int, key: int, at: int) -> int:
    source = parser.source
    end = _body_end(source, at, key)
    if end < 0:
        return at
    if role & ISLAND:
        state.push(parser, role)
        if role == GALLERY:
            state.push(parser, frames.GALLERY_FILE)
        return at
    parser.now.prose_from = max(parser.now.prose_from, end)
    while role == _VERBATIM and at < end:
        if source[at] == scan.AMPERSAND:
            at = write_entity(parser, at)
        else:
            state.write(parser, peek(source, at))
            at += 1
    return end


@step
def _body_end(source: np.ndarray, at: int, key: int) -> int:
    """Where the closing tag starts, or -1 if the page ends or the same tag opens first.

    Stopping there keeps the damage of an unclosed tag local, and the searches for one name from overlapping.
    """
    at = scan.find_byte(source, at, LESS)
    while at < len(source):
        closing = peek(source, at + 1) == SLASH
        if scan.name_key(source, at + 1 + closing, LOWER_CASE)[0] == key:
            if closing:
                return at
            if peek(source, scan.skip(source, at + 1, _INSIDE_TAG) - 1) != SLASH:
                break
        at = scan.find_byte(source, at + 1, LESS)
    return -1


@step
def _close_island(parser: Parser, role: int) -> None:
    island = innermost(parser).island
    if parser.frames[island].kind == role:
        while parser.now.depth >= island:
            state.pop(parser)


@step
def write_entity(parser: Parser, at: int) -> int:
    code, end = read_entity(parser.source, at)
    if end == at + 1:
        return state.copy(parser, at)
    parser.now.written = scan.write_character(parser.text, parser.now.written, scan.SPACE if code == 0xA0 else code)
    return end
