"""Where each span of running prose and each link's label stands, in the text and in the source.

Both are noted on one stack as they are written, and leave it when their text is taken back.
"""

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.scanning import NEWLINE, SPACE, hot_step, step
from ddml_spark.kernels.wikitext.frames import PROSE, Parser, innermost


@hot_step
def is_prose(parser: Parser, at: int) -> bool:
    """Whether a link could be written at a position of the source, which the parser has just reached."""
    return innermost(parser).is_prose and at >= parser.now.prose_from


@hot_step
def note_copy(parser: Parser, at: int, start: int) -> None:
    """The text from `start` on was just copied from a position of the source."""
    now = parser.now
    if now.written > start and is_prose(parser, at):
        if now.places > now.first_place:
            last = parser.places[now.places - 1]
            if last.link == PROSE and last.stop == start and last.at + start - last.start == at:
                last.stop = now.written
                return
        _push(parser, at, start, now.written, PROSE)


@step
def note_label(parser: Parser, link: int, start: int) -> None:
    """The text from `start` on is a link's label."""
    stop = parser.now.written
    while start < stop and parser.text[start] <= SPACE:
        start += 1
    while start < stop and parser.text[stop - 1] <= SPACE:
        stop -= 1
    if start < stop:
        _push(parser, 0, start, stop, link)


@hot_step
def _push(parser: Parser, at: int, start: int, stop: int, link: int) -> None:
    place = parser.places[parser.now.places]
    place.at, place.start, place.stop, place.link = at, start, stop, link
    parser.now.places += 1


@hot_step
def take_back(parser: Parser, length: int) -> None:
    """Cuts the text, and the places in it, to a length."""
    now = parser.now
    now.written = length
    while now.places > now.first_place and parser.places[now.places - 1].stop > length:
        last = parser.places[now.places - 1]
        if last.link == PROSE and last.start < length:
            last.stop = length
        else:
            now.places -= 1


def lines_and_columns(offsets: np.ndarray, source: np.ndarray, pages: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Of byte positions within pages, from 1 and in code points, as (2, n). `offsets` bound the pages in `source`."""
    starts = offsets[pages]
    ends = starts + positions
    places = np.empty((2, len(pages)), np.int32)
    # The stable sort takes linear time on positions that come in a few ordered runs.
    _count(source, np.argsort(ends, kind="stable"), starts, ends, *places)
    return places


@compiled
def _count(
    source: np.ndarray, order: np.ndarray, starts: np.ndarray, ends: np.ndarray, lines: np.ndarray, columns: np.ndarray
) -> None:
    page_start, at, line, column = -1, 0, 1, 1
    for i in order:
        if starts[i] != page_start:
            page_start, at, line, column = starts[i], starts[i], 1, 1
        breaks = 0
        for position in range(at, ends[i]):
            breaks += source[np.uint64(position)] == NEWLINE
        if breaks:
            at, line, column = ends[i], line + breaks, 1
            while source[at - 1] != NEWLINE:
                at -= 1
        for position in range(at, ends[i]):
            column += source[np.uint64(position)] >> 6 != 2
        at, lines[i], columns[i] = ends[i], line, column
