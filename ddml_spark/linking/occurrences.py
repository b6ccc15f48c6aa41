"""The places where a text names a page, as the index keeps them: in running prose, or in the label of a link there."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.csr import offsets_of, pair_keys
from ddml_spark.kernels.mentions import MENTION, PROPER_CAPITAL, SHORT, Mentions
from ddml_spark.kernels.places import LinkPlaces, Prose, pages_of, with_labels

IN_PROSE = -2  # the `link` of words that lie in no label
_AROUND_A_NAME = 3  # bytes, such as quotation marks, by which a label may exceed the name that it consists of
# A form is one wording of a page. "Animalia" is nearly always a link to Animal, where "animals" seldom is.
PROPER, NESTED, WHOLE, _FORM_FLAGS = 1, 2, 4, 3

OCCURRENCE = np.dtype(
    [
        *MENTION.descr,
        ("link", "i4"),  # the target of the link whose label it touches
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


def is_name(records: np.ndarray) -> np.ndarray:
    """Whether the words are the page's title, short title or redirect, perhaps inflected, and no mere guess."""
    return (records["kind"] <= SHORT) & (records["inflection"] <= 1)


def locate(found: Mentions, pages: np.ndarray, prose: Prose, links: LinkPlaces) -> Occurrences:
    """The mentions that stand where a link could, in the texts of `pages`. A page's own name names no other."""
    records, rows = found.records, pages_of(found.offsets)
    start = pair_keys(rows, records["start"])
    stop = start + records["length"]
    spans = with_labels(prose, links, np.ones(len(links.start), np.bool_))
    span_starts, span_stops = _bounds(pages_of(spans.offsets), spans.start, spans.stop)
    first, last = np.searchsorted(span_stops, start, "right"), np.searchsorted(span_stops, stop)
    kept = (span_starts[first] <= start) & (span_starts[last] < stop)

    labels = np.flatnonzero(links.in_prose & (links.stop > links.start))
    label_starts, label_stops = _bounds(pages_of(links.offsets)[labels], links.start[labels], links.stop[labels])
    label = np.searchsorted(label_stops, start, "right")
    link = np.where(label_starts[label] < stop, np.append(links.target[labels], IN_PROSE)[label], IN_PROSE)
    kept &= (link == IN_PROSE) | ((link >= 0) & (link != pages[rows]))

    own = records["page"] == pages[rows]
    words = start << 8 | records["length"]
    kept &= own | (link == records["page"]) | ~np.isin(words, words[own & is_name(records)])

    located = np.zeros(len(records), OCCURRENCE)
    located[list(MENTION.names or ())] = records
    whole = (records["kind"] <= SHORT) & (records["inflection"] == 0)
    flags = PROPER * (records["capital"] == PROPER_CAPITAL) + NESTED * (records["nested"] > 0) + WHOLE * whole
    located["form"] = records["wording"].astype(np.int32) << _FORM_FLAGS | flags
    located["link"], located["fits"] = link, first == last
    spare = label_stops[label] - label_starts[label] - records["length"]
    located["is_label"] = (link == records["page"]) & (spare >= 0) & (spare <= _AROUND_A_NAME)
    return Occurrences(offsets_of(kept)[found.offsets], located.compress(kept), found.lengths)


def _bounds(rows: np.ndarray, start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spans as keys that sort across texts, and one more past all of them."""
    end = np.iinfo(np.int64).max
    return np.append(pair_keys(rows, start), end), np.append(pair_keys(rows, stop), end)
