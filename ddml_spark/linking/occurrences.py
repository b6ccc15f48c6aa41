"""The places where a text names a page, as the index keeps them: in running prose, or in the label of a link there."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.mentions import BROKEN, GUESS, MENTION, PROPER_CAPITAL, SHORT, Mentions, is_name
from ddml_spark.kernels.places import LinkPlaces, Prose, with_labels
from ddml_spark.kernels.rows import frozen

IN_PROSE = -2  # the `link` of words that lie in no label
_AROUND_A_NAME = 3  # bytes, such as quotation marks, by which a label may exceed the name that it consists of
# A form is one wording of a page. "Animalia" is nearly always a link to Animal, where "animals" seldom is.
PROPER, NESTED, WHOLE, GUESSED, _FORM_FLAGS = 1, 2, 4, 8, 4

OCCURRENCE = np.dtype(
    [
        *MENTION.descr,
        ("link", "i4"),  # the target of the link whose label it touches, or -1 for a missing page
        ("form", "i4"),
        ("fits", "?"),  # it lies in one span, so a link could be written around it
        ("is_label", "?"),  # it is the label of a link to its page
        ("tallied", "u1"),  # a bit for each of its form's tallies that counts this text
    ]
)


class Occurrences(NamedTuple):
    """Those of text i are `records[offsets[i]:offsets[i + 1]]`, sorted by start. `lengths` counts the texts' tokens."""

    offsets: np.ndarray
    records: np.ndarray
    lengths: np.ndarray


def as_bytes(records: np.ndarray) -> np.ndarray:
    """uint8 (records, size), which is stored and copied many times as fast as fields are."""
    return records.view(np.uint8).reshape(-1, records.dtype.itemsize)


def locate(found: Mentions, pages: np.ndarray, prose: Prose, links: LinkPlaces) -> Occurrences:
    """The mentions that stand where a link could, in the texts of `pages`."""
    spans = with_labels(prose, links, np.ones(len(links.start), np.bool_))
    is_label = links.in_prose & (links.stop > links.start)
    labels = offsets_of(is_label)[links.offsets], *(each[is_label] for each in (links.start, links.stop, links.target))
    located, offsets = np.empty(len(found.records), OCCURRENCE), np.zeros(len(pages) + 1, np.int64)
    mentions = found.offsets, found.records, as_bytes(found.records), frozen(pages, np.int32)
    _locate(mentions, _frozen(*spans[:3]), _frozen(*labels), (offsets, located, as_bytes(located)))
    return Occurrences(offsets, located[: offsets[-1]], found.lengths)


def _frozen(offsets: np.ndarray, *columns: np.ndarray) -> tuple:
    return frozen(offsets, np.int64), *(frozen(column, np.int32) for column in columns)


@compiled
def _locate(mentions: tuple, spans: tuple, labels: tuple, located: tuple) -> None:
    (offsets, records, content, pages), (ends, occurrences, copies) = mentions, located
    (span_offsets, span_starts, span_stops), (label_offsets, label_starts, label_stops, targets) = spans, labels
    count = 0
    for row in range(len(pages)):
        span, label = span_offsets[row], label_offsets[row]
        for at in range(offsets[row], offsets[row + 1]):
            record = records[at]
            start, stop = record.start, record.start + record.length
            span = _first_ending_after(span_stops, span, span_offsets[row + 1], start)
            label = _first_ending_after(label_stops, label, label_offsets[row + 1], start)
            last = _first_ending_after(span_stops, span, span_offsets[row + 1], stop - 1)
            if last == span_offsets[row + 1] or span_starts[span] > start or span_starts[last] >= stop:
                continue
            link = targets[label] if label < label_offsets[row + 1] and label_starts[label] < stop else IN_PROSE
            if link == pages[row]:
                continue
            if link != record.page and _names_own_page(records, at, offsets[row], offsets[row + 1], pages[row]):
                continue
            for byte in range(content.shape[1]):
                copies[count, byte] = content[at, byte]
            kept, count = occurrences[count], count + 1
            kept.link, kept.fits, kept.tallied = link, span == last, 0
            kept.is_label = (
                link == record.page and label_stops[label] - label_starts[label] <= record.length + _AROUND_A_NAME
            )
            kept.form = np.int32(record.wording) << _FORM_FLAGS | PROPER * (record.capital == PROPER_CAPITAL)
            kept.form |= NESTED * (record.nested > 0) | WHOLE * (record.kind <= SHORT and not record.inflection)
            kept.form |= GUESSED * (record.kind <= SHORT and GUESS <= record.inflection < BROKEN)
        ends[row + 1] = count


@inlined
def _first_ending_after(stops: np.ndarray, first: int, end: int, position: int) -> int:
    while first < end and stops[first] <= position:
        first += 1
    return first


@inlined
def _names_own_page(records: np.ndarray, at: int, first: int, end: int, page: int) -> bool:
    """Whether these words, read as another page's name, are also that of the text's own: a namesake is not meant."""
    record, other = records[at], at
    while other > first and records[other - 1].start == record.start:
        other -= 1
    while record.page != page and other < end and records[other].start == record.start:
        own = records[other]
        if own.page == page and own.length == record.length and is_name(own):
            return True
        other += 1
    return False
