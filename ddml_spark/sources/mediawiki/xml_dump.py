"""An XML dump as splits, each of which reads the pages that start in its range of the file."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial

from ddml_spark.errors import DdmlError
from ddml_spark.sources.mediawiki import reasons
from ddml_spark.sources.mediawiki.files import BATCH_BYTES, MAX_RECORD_BYTES, DumpFile
from ddml_spark.sources.mediawiki.site import Site
from ddml_spark.sources.mediawiki.xml_pages import PageReader
from ddml_spark.sources.part import Part, Split

_PAGE_START, _PAGE_END = b"<page>", b"</page>"
_REVISION_START, _REVISION_END = b"<revision>", b"</revision>"
_TEXT_KEPT_ELSEWHERE = re.compile(rb'<text[^<>]* (?:id|location)="[^<>]*/>')


def xml_splits(dump: DumpFile, head: bytes, site: Site, split_bytes: int) -> list[Split]:
    if _TEXT_KEPT_ELSEWHERE.search(head) and b"</text>" not in head:
        raise DdmlError(
            f"{dump.location} is a stub dump: it lists revisions but holds no text or links. "
            "Use the wiki's pages-articles dump, which `ddml fetch` downloads."
        )
    return [partial(_read_span, dump, site, span) for span in dump.spans(split_bytes)]


def _read_span(dump: DumpFile, site: Site, span: range) -> Iterator[Part]:
    reader = PageReader(dump, site)
    for pages in page_runs(dump, span):
        yield reader.read(pages) if pages else Part(dropped=Counter({reasons.CUT_OFF: 1}), closed=True)


def page_runs(dump: DumpFile, span: range) -> Iterator[bytes]:
    """Batches of the whole pages that start in the span. An empty one stands for a cut that is allowed."""
    pending, next_batch, at_end = bytearray(), BATCH_BYTES, False
    for piece, at_end in dump.records(span, _PAGE_START):  # noqa: B007
        pending += piece
        if len(pending) >= next_batch:
            if pages := _take_pages(pending) or _take_revisions(pending):
                yield pages
            elif len(pending) > MAX_RECORD_BYTES:
                raise dump.too_large("page")
            next_batch = len(pending) + BATCH_BYTES
    if pages := _take_pages(pending):
        yield pages
    unfinished, file_closes = _PAGE_START in pending, b"</mediawiki>" in pending
    if unfinished and (file_closes or not at_end):
        raise dump.damaged("a <page> never closes")
    if at_end and not file_closes:
        dump.cut_off()
        yield b""


def _take_pages(pending: bytearray) -> bytes:
    """Removes and returns the whole pages."""
    last = pending.rfind(_PAGE_END)
    return _take(pending, 0, last + len(_PAGE_END)) if last >= 0 else b""


def _take_revisions(pending: bytearray) -> bytes:
    """A page with its whole history can outgrow memory, so its whole revisions leave as a page of their own."""
    first, last = pending.find(_REVISION_START), pending.rfind(_REVISION_END)
    if not 0 <= first < last:
        return b""
    return bytes(pending[:first]) + _take(pending, first, last + len(_REVISION_END)) + _PAGE_END


def _take(pending: bytearray, start: int, end: int) -> bytes:
    taken = bytes(memoryview(pending)[start:end])
    del pending[start:end]
    return taken
