"""A dump file as pieces of UTF-8, from any range of its bytes where its compression allows that."""

import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, repeat

import indexed_bzip2

from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.dumps import bzip2
from ddml_spark.kernels.scanning import byte_array

PIECE_BYTES = 4 << 20
BATCH_BYTES = 16 << 20  # of XML, SQL or JSON for each Part
MAX_RECORD_BYTES = 64 << 20  # MediaWiki itself stops a page at 2 MB

_HEAD_BYTES = 1 << 16
_SIGNATURES = {b"BZh": "bz2", b"\x1f\x8b": "gzip", b"\xfd7zXZ": "xz"}
_BZ2_RATIO = 4
_MOST_BLOCKS_AT_ONCE = 16


@dataclass(frozen=True)
class DumpFile:
    location: Location
    size: int
    compression: str | None
    allow_truncated: bool
    utf16: bool = False

    @classmethod
    def open(cls, location: Location, allow_truncated: bool) -> tuple[DumpFile, bytes]:
        """The file, and its first 64 kB."""
        with location.open() as file:
            size, signature = file.size(), file.read(8)
        compression = next((name for start, name in _SIGNATURES.items() if signature.startswith(start)), None)
        dump = cls(location, size, compression, allow_truncated)
        head = dump._head()
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            dump = replace(dump, utf16=True)
            head = dump._head()
        return dump, head.removeprefix(codecs.BOM_UTF8)

    def _head(self) -> bytes:
        head = b""
        for piece in self.pieces(range(self.size)):
            head += piece
            if len(head) >= _HEAD_BYTES:
                break
        return head[:_HEAD_BYTES]

    def spans(self, split_bytes: int) -> list[range]:
        """Ranges that tasks can read apart. The last comes first, so that a cut-off file is refused at once."""
        if self.utf16 or self.compression in ("gzip", "xz"):
            return [range(self.size)]
        count = max(1, min(self.size, round(self.size * (_BZ2_RATIO if self.compression else 1) / split_bytes)))
        spans = [range(self.size * i // count, self.size * (i + 1) // count) for i in range(count)]
        return [spans[-1], *spans[:-1]]

    def records(self, span: range, opener: bytes) -> Iterator[tuple[bytes, bool]]:
        """Pieces of the records whose `opener` starts in the span, each with whether the file ends after it."""
        own, beyond = self.pieces(span), self.pieces(range(span.stop, self.size))
        window, own_bytes, started = b"", 0, span.start == 0
        for piece, is_own in chain(zip(own, repeat(True)), zip(beyond, repeat(False))):
            window, own_bytes = window + piece, own_bytes + len(piece) * is_own
            if not started and 0 <= (first := window.find(opener)) < own_bytes:
                window, own_bytes, started = window[first:], own_bytes - first, True
            if started and (foreign := window.find(opener, max(own_bytes, 0))) >= 0:
                yield window[:foreign], False
                return
            # An opener may straddle two pieces.
            done = max(len(window) - len(opener) + 1, 0)
            if started:
                yield window[:done], False
            elif own_bytes <= done and not is_own:
                return
            window, own_bytes = window[done:], own_bytes - done
        if started:
            yield window, True

    def pieces(self, span: range) -> Iterator[bytes]:
        """The content of the span: for bzip2, of the blocks that start in it."""
        if not span:
            return
        pieces = self._bz2_pieces(span) if self.compression == "bz2" else self._stream_pieces(span)
        try:
            yield from (text.encode() for text in codecs.iterdecode(pieces, "utf-16")) if self.utf16 else pieces
        except EOFError:
            self.cut_off()
        except (gzip.BadGzipFile, zlib.error, lzma.LZMAError, UnicodeError) as error:
            raise self.damaged(str(error)) from None

    def cut_off(self) -> None:
        if not self.allow_truncated:
            raise DdmlError(
                f"{self.location} is cut off: it ends before the dump does. "
                "Download it again, or pass --allow-truncated to read it up to the cut."
            )

    def damaged(self, cause: str) -> DdmlError:
        return DdmlError(f"{self.location} is damaged: {cause}. Download or export it again.")

    def too_large(self, record: str) -> DdmlError:
        return DdmlError(
            f"{self.location} holds a {record} of more than {MAX_RECORD_BYTES >> 20} MB, which is the limit. "
            "Remove it, or download the file again if it is damaged."
        )

    def _stream_pieces(self, span: range) -> Iterator[bytes]:
        with self.location.open() as file:
            if self.compression:
                with gzip.open(file) if self.compression == "gzip" else lzma.open(file) as stream:
                    # Unlike `read`, `read1` hands over everything that precedes a cut.
                    yield from iter(partial(stream.read1, _HEAD_BYTES), b"")
                return
            start, length = span.start, _HEAD_BYTES
            while start < span.stop:
                yield file.read_at(min(length, span.stop - start), start)
                start, length = start + length, min(2 * length, PIECE_BYTES)

    def _bz2_pieces(self, span: range) -> Iterator[bytes]:
        """A task that only finishes its last page wants one block, so batches start small."""
        count = 1
        for streams in self._bz2_windows(span):
            while batch := b"".join(islice(streams, count)):
                count = min(2 * count, _MOST_BLOCKS_AT_ONCE)
                # Much faster than the standard library's decoder, but it frees the GIL only when it runs in parallel.
                with indexed_bzip2.open(io.BytesIO(batch), parallelization=2) as stream:
                    try:
                        yield from iter(partial(stream.read, PIECE_BYTES), b"")
                    except RuntimeError, ValueError:
                        raise self.damaged("a bzip2 block fails its checksum") from None

    def _bz2_windows(self, span: range) -> Iterator[Iterator[bytes]]:
        """For each window on the file, the span's blocks in it, as a stream each."""
        start = span.start
        while start < span.stop:
            with self.location.open() as file:
                data = byte_array(file.read_at(min(PIECE_BYTES, self.size - start), start))
            at_end, limit = start + len(data) == self.size, 8 * (span.stop - start)
            blocks = bzip2.find_blocks(data, at_end)
            if bzip2.has_gap(data, blocks, start == 0) or (len(blocks) < 2 and not at_end):
                raise self.damaged(f"a bzip2 block after byte {start:,} is broken")
            # The next window starts with this one's last block, so that no gap between blocks goes unseen.
            whole = blocks if at_end else blocks[:-1]
            yield (bzip2.as_stream(data, first, end) for first, end, _ in whole if end and first < limit)
            if at_end:
                if blocks and (blocks[-1].end is None or blocks[-1].followed_at):
                    raise EOFError
                return
            start += blocks[-1].start // 8
