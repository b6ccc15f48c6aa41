"""Named NumPy and Arrow arrays as one Arrow IPC record batch, which maps back into memory without a copy."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from ddml_spark.kernels.strings import contiguous

CHECKSUM_BYTES = 8


def write(arrays: Mapping[str, Any], stream: pa.NativeFile) -> None:
    """An IPC stream of one row, in which each column is a list that holds one array, and then its checksum."""
    fields, columns = [], []
    for name, array in arrays.items():
        if isinstance(array, pa.Array | pa.ChunkedArray):
            values, layout = contiguous(array), None
        else:
            dense = np.asarray(array, order="C")
            values = pa.array(dense.reshape(-1).view(np.uint8))
            layout = {"dtype": dense.dtype.str, "shape": json.dumps(dense.shape)}
        columns.append(pa.LargeListArray.from_arrays([0, len(values)], values))
        fields.append(pa.field(name, columns[-1].type, metadata=layout))
    batch, sink = pa.record_batch(columns, schema=pa.schema(fields)), _Summing(stream)
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    stream.write(sink.checksum.digest())


class _Summing:
    """Sums up what passes through to a stream, so that no copy of the whole is needed."""

    closed = False

    def __init__(self, stream: pa.NativeFile) -> None:
        self.stream, self.checksum = stream, xxhash.xxh3_64()

    def write(self, content: bytes | pa.Buffer) -> None:
        self.checksum.update(content)
        self.stream.write(content)


def is_intact(content: pa.Buffer) -> bool:
    """Compiled kernels check no bounds, so they must never see a damaged array."""
    return xxhash.xxh3_64_digest(content[:-CHECKSUM_BYTES]) == content[-CHECKSUM_BYTES:].to_pybytes()


def decode(content: pa.Buffer) -> dict[str, Any]:
    batch = pa.ipc.open_stream(content).read_next_batch()
    arrays = {}
    for field, column in zip(batch.schema, batch.columns, strict=True):
        values = column.values
        if field.metadata:
            raw = np.frombuffer(values.buffers()[1] or b"", np.uint8, len(values))
            values = raw.view(field.metadata[b"dtype"].decode()).reshape(json.loads(field.metadata[b"shape"]))
            values.flags.writeable = False
        arrays[field.name] = values
    return arrays
