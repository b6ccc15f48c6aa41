"""Joining arrays on disk, so that a task can make one whole array from many pieces while it holds only one."""

import tempfile
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.strings import string_buffers, strings_from


def join(pieces: Iterable[np.ndarray]) -> np.ndarray:
    """`np.concatenate` of one or more pieces, read-only, and mapped from a file that goes when the array does."""
    with tempfile.NamedTemporaryFile(prefix="ddml-") as file:
        n_rows = 0
        for piece in pieces:
            file.write(np.ascontiguousarray(piece).data)
            n_rows += len(piece)
        file.flush()
        whole = np.frombuffer(pa.memory_map(file.name).read_buffer(), piece.dtype).reshape(n_rows, *piece.shape[1:])
    whole.flags.writeable = False
    return whole


def join_rows(blocks: Sequence[Csr]) -> Csr:
    """The blocks' rows, one block after another."""
    if len(blocks) == 1:
        return blocks[0]
    indptr = _join_offsets([block.indptr for block in blocks])
    return Csr(indptr, join(block.indices for block in blocks), join(block.weights for block in blocks))


def join_names(pieces: Sequence[pa.Array]) -> pa.Array:
    """Strings or integers."""
    if pa.types.is_integer(pieces[0].type):
        return pa.array(join(piece.to_numpy() for piece in pieces))
    strings = list(map(string_buffers, pieces))
    content = join(data[offsets[0] : offsets[-1]] for offsets, data in strings)
    return strings_from(_join_offsets([offsets for offsets, _ in strings]), content)


def _join_offsets(runs: Sequence[np.ndarray]) -> np.ndarray:
    starts = np.cumsum([0, *(run[-1] - run[0] for run in runs)])
    return join(run[min(at, 1) :] + (starts[at] - run[0]) for at, run in enumerate(runs))
