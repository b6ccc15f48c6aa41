"""Arrow strings as the two flat arrays that compiled kernels read and write."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_INTEGER = r"^(0|-?[1-9][0-9]{0,18})$"


def contiguous(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, copied only where there are several chunks."""
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def as_strings(values: pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    return contiguous(values.cast(pa.large_string()))


def as_integers(values: pa.Array | pa.ChunkedArray) -> pa.Int64Array:
    """Null for a string that is not exactly how an integer is spelled, such as `007`."""
    if not pa.types.is_integer(values.type):
        wide = pc.if_else(pc.match_substring_regex(values, _INTEGER), values, None).cast(pa.decimal128(19))
        values = pc.if_else(pc.and_(pc.greater_equal(wide, -(2**63)), pc.less_equal(wide, 2**63 - 1)), wide, None)
    return contiguous(values.cast(pa.int64()))


def string_buffers(strings: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Read-only (offsets, bytes): string i is the UTF-8 in `bytes[offsets[i]:offsets[i + 1]]`. A null is empty."""
    array = as_strings(strings)
    if array.null_count:
        array = array.fill_null("")
    _, offset_buffer, byte_buffer = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[array.offset :] if len(array) else np.zeros(1, np.int64)
    offsets, data = offsets[: len(array) + 1], np.frombuffer(byte_buffer or b"", np.uint8)
    # Numba would compile a second copy of each kernel for writeable arrays.
    offsets.flags.writeable = data.flags.writeable = False
    return offsets, data


def strings_from(offsets: np.ndarray, data: np.ndarray) -> pa.LargeStringArray:
    """The inverse of `string_buffers`, without a copy."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
