"""Where a page's running prose and its links stand, in its visible text and in its source.

`start` and `stop` are byte offsets into the page's own text. Lines and columns count from 1, and are 0 where unknown.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.csr import offsets_of, pair_keys
from ddml_spark.kernels.strings import string_buffers

SPAN = pa.struct(dict.fromkeys(("start", "stop", "line", "column"), pa.int32()))
PROSE = pa.large_list(SPAN)


class Prose(NamedTuple):
    """The spans in which a link may be written. Page i has `offsets[i]:offsets[i + 1]`, sorted by `start`."""

    offsets: np.ndarray  # int64, and the others int32
    start: np.ndarray
    stop: np.ndarray
    line: np.ndarray
    column: np.ndarray

    def of_page(self, page: int) -> Prose:
        first, stop = self.offsets[page : page + 2].tolist()
        return Prose(np.array([0, stop - first]), *(column[first:stop] for column in self[1:]))

    def to_arrow(self) -> pa.LargeListArray:
        return pa.LargeListArray.from_arrays(self.offsets, pa.StructArray.from_arrays(self[1:], fields=list(SPAN)))

    @classmethod
    def from_arrow(cls, lists: pa.Array) -> Prose:
        spans = lists.flatten()
        columns = (spans.field(name).fill_null(0).to_numpy() for name in cls._fields[1:])
        return cls(offsets_of(lists.value_lengths().fill_null(0).to_numpy()), *columns)


class LinkPlaces(NamedTuple):
    """Each occurrence of a link. Page i has `offsets[i]:offsets[i + 1]`, sorted by `start`."""

    offsets: np.ndarray  # int64, and the others int32
    target: np.ndarray  # a page id, or -1 for a missing page
    start: np.ndarray  # of the label, or -1 where that is not in the text
    stop: np.ndarray
    line: np.ndarray  # of the link's markup
    column: np.ndarray
    in_prose: np.ndarray  # bool: without its markup the label would be running prose

    @classmethod
    def none(cls, n_pages: int) -> LinkPlaces:
        empty = np.empty(0, np.int32)
        return cls(np.zeros(n_pages + 1, np.int64), empty, empty, empty, empty, empty, np.empty(0, np.bool_))


def pages_of(offsets: np.ndarray) -> np.ndarray:
    """The page of each span or link, counted within the block."""
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def lines_as_prose(text: pa.Array) -> Prose:
    """A span for each line that is not empty, since plain text is its own source.

    >>> prose = lines_as_prose(pa.array(["ab\\n\\nc", "", "d"]))
    >>> [each.tolist() for each in prose]
    [[0, 2, 2, 3], [0, 4, 0], [2, 5, 1], [1, 3, 1], [1, 1, 1]]
    """
    bounds, data = string_buffers(text)
    breaks = np.flatnonzero(data[bounds[0] : bounds[-1]] == ord("\n")) + bounds[0]
    firsts = np.searchsorted(breaks, bounds)
    offsets = firsts + np.arange(len(bounds))
    pages = pages_of(offsets)
    start = np.insert(breaks + 1, firsts[:-1], bounds[:-1]) - bounds[pages]
    stop = np.insert(breaks, firsts[1:], bounds[1:]) - bounds[pages]
    line = np.arange(len(pages)) - offsets[pages] + 1
    filled = stop > start
    columns = (each[filled].astype(np.int32) for each in (start, stop, line, np.ones_like(line)))
    return Prose(offsets_of(np.bincount(pages[filled], minlength=len(text))), *columns)


def with_labels(prose: Prose, links: LinkPlaces, unlinked: np.ndarray) -> Prose:
    """The prose as if the `unlinked` occurrences were plain words: each label joins the spans that it touches.

    A joined span keeps the line and column of its first piece.
    """
    labels = unlinked & links.in_prose & (links.start >= 0) & (links.stop > links.start)
    pages = np.concatenate([pages_of(prose.offsets), pages_of(links.offsets)[labels]])
    columns = [np.concatenate([getattr(prose, name), getattr(links, name)[labels]]) for name in Prose._fields[1:]]
    order = np.argsort(pair_keys(pages, columns[0]), kind="stable")
    pages, is_label = pages[order], order >= len(prose.start)
    start, stop, line, column = (each[order] for each in columns)
    is_first = np.ones(len(pages), np.bool_)
    is_first[1:] = (pages[1:] != pages[:-1]) | (start[1:] > stop[:-1]) | ~(is_label[1:] | is_label[:-1])
    firsts = np.flatnonzero(is_first)
    offsets = offsets_of(np.bincount(pages[firsts], minlength=len(prose.offsets) - 1))
    return Prose(offsets, start[firsts], np.maximum.reduceat(stop, firsts), line[firsts], column[firsts])
