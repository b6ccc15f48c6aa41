"""Cuts a text file into ranges for tasks, and a range into blocks of whole rows."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from ddml_spark.errors import DdmlError
from ddml_spark.sources.tables.source import Source, decompressed

BLOCK_BYTES = 16 << 20
MAX_ROW_BYTES = 128 << 20
_COPY_BYTES = 1 << 20
_PROBE_BYTES = 64 << 10


class Range(NamedTuple):
    start: int
    stop: int


def unpack(source: Source) -> None:
    """Write the plain copy of a file that is compressed, or is not UTF-8."""
    with decompressed(source.location, source.encoding) as read, source.text.create() as copy:
        row_bytes = 0
        while chunk := read(_COPY_BYTES):
            row_bytes = 0 if b"\n" in chunk or b"\r" in chunk else row_bytes + len(chunk)
            if row_bytes > MAX_ROW_BYTES:
                raise _too_long(source)
            copy.write(chunk)


def even_ranges(source: Source, start: int) -> list[Range]:
    """They end anywhere. A task moves its own to whole lines with `on_lines`."""
    size = source.text.size()
    return [Range(*ends) for ends in pairwise([*range(start, size, min(source.split_bytes, 2 * BLOCK_BYTES)), size])]


def on_lines(source: Source, first: int, rows: Range) -> Range:
    """The lines that start within the range, in a file whose rows start at `first`."""
    return Range(*(at if at == first else _next_line(source, at) for at in rows))


def read_range(source: Source, rows: Range) -> bytes:
    with source.text.open() as file:
        return file.read_at(rows.stop - rows.start, rows.start)


def holds_any(source: Source, rows: Range, marks: bytes) -> bool:
    """Small reads stay in the cache, and take a third of the time of one into fresh memory."""
    with source.text.open() as file:
        pieces = (file.read_at(min(_COPY_BYTES, rows.stop - at), at) for at in range(*rows, _COPY_BYTES))
        return any(mark in piece for piece in pieces for mark in marks)


def whole_lines(data: bytes) -> tuple[bytes, int]:
    end = data.rfind(b"\n") + 1
    end = max(end, data.rfind(b"\r", end) + 1)
    return data[:end], end


def read_blocks(
    source: Source, rows: Range, whole_rows: Callable[[bytes], tuple[bytes, int]] = whole_lines
) -> Iterator[bytes]:
    """`whole_rows` gives the rows that some bytes hold in full, and the offset of the rest."""
    rest, stop = b"", rows.start
    while (at := stop) < rows.stop:
        # Bytes that end with a line seldom leave a rest, and so are not copied.
        stop = min(_next_line(source, at + BLOCK_BYTES), rows.stop) if at + BLOCK_BYTES < rows.stop else rows.stop
        data = rest + read_range(source, Range(at, stop))
        if stop == rows.stop and not data.endswith(b"\n"):
            data += b"\n"
        block, end = whole_rows(data)
        rest = data[end:]
        if len(rest) > MAX_ROW_BYTES:
            raise _too_long(source)
        if block and not block.isspace():
            yield block


def _next_line(source: Source, start: int) -> int:
    with source.text.open() as file:
        file.seek(at := start)
        while probe := file.read(_PROBE_BYTES):
            if ends := [end for end in map(probe.find, (b"\n", b"\r")) if end >= 0]:
                at += min(ends)
                return at + 1 + (file.read_at(2, at) == b"\r\n")
            at += len(probe)
            if at - start > MAX_ROW_BYTES:
                raise _too_long(source)
    return at


def _too_long(source: Source) -> DdmlError:
    return DdmlError(f"{source.location} has a row longer than the limit of {MAX_ROW_BYTES >> 20} MiB.")
