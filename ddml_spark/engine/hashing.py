"""Checksums of files and of facts, by XXH3."""

import json
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, NamedTuple, Protocol

import xxhash

from ddml_spark.engine.walking import local_bytes

_PIECE_BYTES = 256 << 20
_READ_BYTES = 8 << 20
# A request to an object store takes as long as a megabyte of its answer.
_REQUEST_BYTES = 1 << 20
_READERS = 8
_UNREADABLE = b"unreadable"


class Readable(Protocol):
    """What hashing needs of a `Location`."""

    @property
    def uri(self) -> str: ...

    @property
    def is_local(self) -> bool: ...

    def open(self) -> Any: ...


class Cluster(Protocol):
    """What hashing needs of an `Engine`."""

    @property
    def on_cluster(self) -> bool: ...

    def map(self, task: Callable[[Any], Any], items: Iterable[Any], label: str | None = None) -> list[Any]: ...


class _Piece(NamedTuple):
    file: Readable
    start: int
    size: int


def digest(facts: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(facts, sort_keys=True).encode())


def checksums[File: Readable](sizes: Mapping[File, int], cluster: Cluster | None = None) -> dict[File, str]:
    """Each file's checksum, from one pass over its bytes. A cluster's executors read what is large and remote."""
    batches = _batches(sizes)
    if cluster and len(batches) > _READERS and not any(file.is_local for file in sizes) and cluster.on_cluster:
        hashed = cluster.map(_hashed, batches, "Checking files")
    elif len(batches) == 1:
        hashed = [_hashed(batches[0])]
    else:
        with ThreadPoolExecutor(_READERS) as pool:
            hashed = list(pool.map(_hashed, batches))
    of_pieces: dict[Readable, bytes] = dict.fromkeys(sizes, b"")
    for piece, checksum in zip(chain(*batches), chain(*hashed), strict=True):
        of_pieces[piece.file] += checksum
    return {file: xxhash.xxh3_64_hexdigest(of_pieces[file]) for file in sizes}


def _batches[File: Readable](sizes: Mapping[File, int]) -> list[list[_Piece]]:
    """Large files are cut and small ones gathered, so that each batch is about the same work."""
    batches: list[list[_Piece]] = []
    room = 0
    for file, size in sizes.items():
        for start in range(0, size, _PIECE_BYTES):
            if room <= 0:
                batches.append([])
                room = _PIECE_BYTES
            batches[-1].append(piece := _Piece(file, start, min(_PIECE_BYTES, size - start)))
            room -= piece.size + (0 if file.is_local else _REQUEST_BYTES)
    return batches


def _hashed(pieces: list[_Piece]) -> list[bytes]:
    return list(map(_hashed_piece, pieces))


def _hashed_piece(piece: _Piece) -> bytes:
    checksum, stop = xxhash.xxh3_128(), piece.start + piece.size
    starts = range(piece.start, stop, _READ_BYTES)
    try:
        if piece.file.is_local:
            for start in starts:
                checksum.update(local_bytes(piece.file.uri, start, min(_READ_BYTES, stop - start)))
        else:
            with piece.file.open() as stream:
                stream.seek(piece.start)
                for start in starts:
                    checksum.update(stream.read(min(_READ_BYTES, stop - start)))
    except PermissionError:
        # Only a reader knows whether the file matters.
        return _UNREADABLE
    return checksum.digest()
