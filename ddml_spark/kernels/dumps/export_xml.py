"""Pages in MediaWiki's export XML, schemas 0.3 to 0.11.

An exporter escapes every `<` in content, so any run of whole pages can be read without the rest of its file.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from ddml_spark.kernels import scanning as scan
from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.scanning import ABSENT, GREATER, LESS, SLASH, peek, step
from ddml_spark.kernels.strings import strings_from
from ddml_spark.kernels.wikitext.entities import read_entity

PAGE = np.dtype(
    [
        *((f"{name}_{edge}", np.int64) for name in ("title", "redirect", "text") for edge in ("start", "end")),
        ("namespace", np.int64),  # ABSENT in schemas that lack <ns>
        ("revision", np.int64),  # of two revisions, the later has the higher number
        ("is_redirect", bool),
        ("is_wikitext", bool),
        ("is_whole", bool),  # it has a title, and its tags close
    ],
    align=True,
)
_PAGE, _TITLE, _NS, _REDIRECT, _REVISION, _ID, _TIMESTAMP, _MODEL, _TEXT, _WIKITEXT = map(
    scan.key_of, ("page", "title", "ns", "redirect", "revision", "id", "timestamp", "model", "text", "wikitext")
)
_PROOFREAD = scan.key_of("proofread")  # Wikisource's `proofread-page` and `proofread-index` are wikitext too
_PAGE_START, _PAGE_END, _TITLE_ATTRIBUTE = map(scan.byte_array, (b"<page>", b"</page>", b"title="))
_CDATA_START, _CDATA_END = scan.byte_array(b"<![CDATA["), scan.byte_array(b"]]>")
_COMMENT_END = scan.byte_array(b"-->")
_ID_BITS = 31


def find_pages(xml: np.ndarray) -> np.ndarray:
    """A PAGE for each `<page>`: where its fields lie, for its latest revision."""
    pages = np.zeros(len(xml) // len(_PAGE_START) + 2, PAGE)
    return pages[: _find_pages(xml, pages)]


def read_field(xml: np.ndarray, pages: np.ndarray, field: str) -> pa.LargeStringArray:
    """The pages' "title", "redirect" or "text", unescaped."""
    starts, ends = pages[f"{field}_start"].copy(), pages[f"{field}_end"].copy()
    offsets, out = np.zeros(len(pages) + 1, np.int64), np.empty((ends - starts).sum(), np.uint8)
    _unescape(xml, starts, ends, offsets, out)
    return strings_from(offsets, out)


def revision_id(revision: int) -> int:
    """The wiki's own number, from the `revision` of a PAGE."""
    return max(revision, 0) & ((1 << _ID_BITS) - 1)


def revision_keys(hours: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """As the `revision` of a PAGE, from times written YYYYMMDDHH and the wiki's own numbers."""
    return (hours & 0xFFFFFFFF) << _ID_BITS | ids & ((1 << _ID_BITS) - 1)


@compiled
def _find_pages(xml: np.ndarray, pages: np.ndarray) -> int:
    count, at = 0, _next_tag(xml, 0)
    while at < len(xml):
        if scan.looking_at(xml, at, _PAGE_START):
            count, at = count + 1, _read_page(xml, at + len(_PAGE_START), pages[count], pages[len(pages) - 1])
        elif scan.looking_at(xml, at, _PAGE_END):
            count += 1  # a page that lost its start, and so is not whole
        at = _next_tag(xml, at + 1)
    return count


@step
def _read_page(xml: np.ndarray, at: int, page: Any, revision: Any) -> int:
    """Fills in `page`, using `revision` as scratch, and returns where reading stopped."""
    page.namespace, page.revision, page.is_wikitext = ABSENT, -1, True
    depth, in_revision = 0, False
    while True:
        tag = _next_tag(xml, at)
        closing = peek(xml, tag + 1) == SLASH
        name, name_end = scan.name_key(xml, tag + 1 + closing, 0)
        at = scan.find_byte(xml, name_end, GREATER) + 1
        if at > len(xml) or name == _PAGE:
            page.is_whole = closing and at <= len(xml) and depth == 0 and page.title_end > page.title_start
            return tag
        if closing:
            depth -= 1
            if in_revision and depth == 0:
                in_revision = False
                _keep_if_later(page, revision)
            continue
        empty = xml[at - 2] == SLASH
        start, end = at, at if empty else _next_tag(xml, at)
        if depth == 0 and name == _REVISION and not empty:
            in_revision, revision.is_wikitext = True, True
            revision.revision = revision.text_start = revision.text_end = 0
        elif depth == 0 and name == _REDIRECT:
            _read_redirect(xml[:at], name_end, page)
        elif depth == 0 and name == _TITLE:
            page.title_start, page.title_end = start, end
        elif depth == 0 and name == _NS:
            page.namespace = _digits(xml[start:end], 9)
        elif depth == 1 and in_revision:  # deeper lie the contributor and other content slots
            _read_revision_field(xml, name, (start, end), revision)
        depth, at = depth + (not empty), end


@step
def _next_tag(xml: np.ndarray, at: int) -> int:
    at = scan.find_byte(xml, at, LESS)
    while peek(xml, at + 1) == scan.BANG:
        end = _CDATA_END if scan.looking_at(xml, at, _CDATA_START) else _COMMENT_END
        at = scan.find_byte(xml, scan.find(xml, at, end), LESS)
    return at


@step
def _read_redirect(tag: np.ndarray, at: int, page: Any) -> None:
    """Older schemas mark a redirect without naming its target."""
    page.is_redirect = True
    quote = scan.find(tag, at, _TITLE_ATTRIBUTE) + len(_TITLE_ATTRIBUTE)
    if quote < len(tag):
        page.redirect_start, page.redirect_end = quote + 1, scan.find_byte(tag, quote + 1, peek(tag, quote))


@step
def _read_revision_field(xml: np.ndarray, name: int, span: tuple[int, int], revision: Any) -> None:
    """Revisions are ordered by their hour and then by id, because imported ones are old but have new ids."""
    start, end = span
    if name == _TEXT:
        revision.text_start, revision.text_end = start, end
    elif name == _MODEL:
        revision.is_wikitext = scan.name_key(xml, start, 0)[0] in (_WIKITEXT, _PROOFREAD)
    elif name == _TIMESTAMP:
        revision.revision |= (_digits(xml[start:end], len("YYYYMMDDHH")) & 0xFFFFFFFF) << _ID_BITS
    elif name == _ID:
        revision.revision |= _digits(xml[start:end], 18) & ((1 << _ID_BITS) - 1)


@step
def _keep_if_later(page: Any, revision: Any) -> None:
    if revision.revision >= page.revision:
        page.revision, page.is_wikitext = revision.revision, revision.is_wikitext
        page.text_start, page.text_end = revision.text_start, revision.text_end


@step
def _digits(content: np.ndarray, most: int) -> int:
    """The number that the first digits make, whatever stands between them."""
    number = 0
    for at in range(len(content)):
        if most and scan.is_digit(peek(content, at)):
            number, most = number * 10 + peek(content, at) - scan.ZERO, most - 1
    return number


@compiled
def _unescape(xml: np.ndarray, starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(starts)):
        offsets[i + 1] = _unescape_one(xml[starts[i] : ends[i]], out, offsets[i])


@step
def _unescape_one(content: np.ndarray, out: np.ndarray, written: int) -> int:
    at = 0
    while at < len(content):
        byte = content[np.uint64(at)]
        if byte == scan.AMPERSAND:
            code, at = read_entity(content, at)
            written = scan.write_character(out, written, code)
        elif byte == scan.RETURN:  # XML reads any line ending as a newline
            out[written] = scan.NEWLINE
            at, written = at + 1 + (peek(content, at + 1) == scan.NEWLINE), written + 1
        elif byte != LESS:
            out[np.uint64(written)] = byte
            at, written = at + 1, written + 1
        elif scan.looking_at(content, at, _CDATA_START):
            end = scan.find(content, at, _CDATA_END)
            for inside in range(at + len(_CDATA_START), end):
                out[written] = content[inside]
                written += 1
            at = end + len(_CDATA_END)
        else:
            at = scan.find(content, at, _COMMENT_END) + len(_COMMENT_END)
    return written
