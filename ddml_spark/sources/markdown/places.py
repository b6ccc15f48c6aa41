"""Where prose and links stand in their notes as those were written, found for many notes at once.

NumPy takes longer to start on a short note's few offsets than the parser takes to read the note.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.csr import offsets_of
from ddml_spark.sources.markdown.inline import Text
from ddml_spark.sources.markdown.source import SPACE, Source, characters, lines_and_columns


class Unplaced(NamedTuple):
    source: Source
    text: Text  # its offsets into the source are bytes of `source.text`


class Links(NamedTuple):
    """Columns of the fields of `Link`."""

    target: Sequence[str]
    kind: Sequence[str]
    start: Sequence[int]
    stop: Sequence[int]
    in_prose: np.ndarray
    line: np.ndarray
    column: np.ndarray


class Placed(NamedTuple):
    prose: np.ndarray  # rows as in `Note`
    prose_notes: np.ndarray  # the number of each row's note
    links: Links
    link_notes: np.ndarray
    markup: np.ndarray  # each link's start and stop, in characters of its note


def placed(notes: Sequence[Unplaced]) -> Placed:
    spans, prose_notes = _rows([note.text.prose for note in notes], 3)
    markup, link_notes = _rows([note.text.markup for note in notes], 2)
    span_starts, markup = _as_written(notes, (spans[:, 2:], prose_notes), (markup, link_notes))
    offsets = np.concatenate([span_starts[:, 0], markup[:, 0]])
    lines, columns, is_prose = _places(notes, offsets, np.concatenate([prose_notes, link_notes]))
    n_spans = len(spans)

    for (source, text), rows in _runs(notes, prose_notes, [note.source.is_reworded for note in notes]):
        words = (text.shown[start:stop].decode() for start, stop in spans[rows, :2].tolist())
        is_prose[rows] &= np.fromiter(map(source.written.startswith, words, offsets[rows].tolist(), strict=True), bool)
    kept = is_prose[:n_spans].nonzero()[0]
    prose = np.stack([column[kept] for column in (*spans.T[:2], lines, columns)], axis=1, dtype=np.int32)

    fields = list(chain.from_iterable(note.text.links for note in notes))
    targets = [target.replace(SPACE, " ").strip() for target in fields[::5]]
    in_prose = np.array(fields[4::5], bool) & is_prose[n_spans:]
    links = Links(targets, fields[1::5], fields[2::5], fields[3::5], in_prose, lines[n_spans:], columns[n_spans:])
    return Placed(prose, prose_notes[kept], links, link_notes, markup)


def _as_written(notes: Sequence[Unplaced], *tables: tuple[np.ndarray, np.ndarray]) -> Iterator[np.ndarray]:
    """From bytes of what was parsed to characters of what was written. Each table comes with its rows' notes."""
    parsed = [note.text.source for note in notes]
    firsts, count = _firsts(parsed), characters(b"\n".join(parsed))
    for byte_offsets, owners in tables:
        offsets = count(firsts[owners, None] + byte_offsets) - count(firsts)[owners, None]
        for (source, _), rows in _runs(notes, owners, [bool(note.source.cuts) for note in notes]):
            offsets[rows] = source.uncut(offsets[rows])
        yield offsets


def _places(notes: Sequence[Unplaced], offsets: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each character's line and column, and whether it lies outside the quiet stretches."""
    written = [note.source.written for note in notes]
    firsts = _firsts(written)
    joined = firsts[owners] + offsets
    lines, columns = lines_and_columns(written, np.concatenate([firsts, joined]))
    stretches, quiet_notes = _rows([note.source.quiet for note in notes], 2)
    starts, stops = np.sort(stretches + firsts[quiet_notes, None], axis=0).T
    is_prose = starts.searchsorted(joined, "right") <= stops.searchsorted(joined, "right")
    return lines[len(notes) :] - lines[owners] + 1, columns[len(notes) :], is_prose


def _firsts(texts: Sequence[str] | Sequence[bytes]) -> np.ndarray:
    """Where each starts once they are joined by line breaks."""
    return offsets_of(np.fromiter(map(len, texts), np.int64) + 1)[:-1]


def _rows(numbers: Sequence[list[int]], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Each note's flat list as rows of one array, and the note of each row."""
    lengths = np.fromiter(map(len, numbers), np.int64)
    rows = np.fromiter(chain.from_iterable(numbers), np.int64, lengths.sum()).reshape(-1, width)
    return rows, np.arange(len(numbers)).repeat(lengths // width)


def _runs(notes: Sequence[Unplaced], owners: np.ndarray, chosen: list[bool]) -> Iterator[tuple[Unplaced, slice]]:
    """The chosen notes, with their rows."""
    for at in np.flatnonzero(chosen).tolist():
        yield notes[at], slice(*owners.searchsorted([at, at + 1]))
