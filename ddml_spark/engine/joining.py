"""Joining arrays on disk, so that a task can make one whole array from many pieces while it holds only one.

There must be at least one piece. The result is read-only, and mapped from a temporary file that goes when it does.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.strings import string_buffers, strings_from


def join(pieces: Iterable[np.ndarray]) -> np.ndarray:
    return join_each([piece] for piece in pieces)[0]


def join_each(pieces: Iterable[Sequence[np.ndarray]]) -> list[np.ndarray]:
    """The first arrays of all the pieces joined, then their second arrays, and so on."""
    with ExitStack() as opened:
        files: list = []
        for arrays in pieces:
            files = files or [opened.enter_context(tempfile.NamedTemporaryFile(prefix="ddml-")) for _ in arrays]
            for file, array in zip(files, arrays, strict=True):
                file.write(np.ascontiguousarray(array))
                file.flush()
        return [_mapped(file.name, last) for file, last in zip(files, arrays, strict=True)]


def join_rows(blocks: Iterable[Csr]) -> Csr:
    """The blocks' rows, one block after another."""
    return Csr(*join_each(with_running_offsets(blocks)))


def join_names(pieces: Sequence[pa.Array]) -> pa.Array:
    """Strings or integers."""
    if pa.types.is_integer(pieces[0].type):
        return pa.array(join(piece.to_numpy() for piece in pieces))
    strings = ((offsets, data[offsets[0] : offsets[-1]]) for offsets, data in map(string_buffers, pieces))
    return strings_from(*join_each(with_running_offsets(strings)))


def with_running_offsets(pieces: Iterable[Sequence[np.ndarray]]) -> Iterator[Sequence[np.ndarray]]:
    """Each piece's first array is of offsets. They are made to go on from those of the piece before."""
    reached = 0
    for number, (offsets, *rest) in enumerate(pieces):
        yield offsets[min(number, 1) :] - offsets[0] + reached, *rest
        reached += int(offsets[-1] - offsets[0])


def _mapped(path: str, like: np.ndarray) -> np.ndarray:
    whole = np.frombuffer(pa.memory_map(path).read_buffer(), like.dtype).reshape(-1, *like.shape[1:])
    whole.flags.writeable = False
    return whole
