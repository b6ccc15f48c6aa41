"""Regrouping rows between two rounds of tasks: each writer leaves one file, and each reader takes its slice.

A file is an Arrow IPC stream for each bucket, and then where each starts, from the last to the first. Opening Arrow's
own file format would take several times as long as reading a small slice does.
"""

import struct
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from ddml_spark.engine.location import Location
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.names import grouped
from ddml_spark.kernels.strings import contiguous

_REQUESTS_AT_ONCE = 16  # a small read from shared storage is nearly all waiting


def scatter(location: Location, table: pa.Table, buckets: np.ndarray, n_buckets: int) -> None:
    """Write each row to its bucket, keeping the rows' order within it."""
    # NumPy sorts 16-bit keys by radix, in linear time.
    buckets = buckets.astype(np.min_scalar_type(n_buckets))
    order = np.argsort(buckets, kind="stable")
    columns = [
        grouped(column, buckets, n_buckets)
        if column.type == pa.string() and not column.null_count
        else column.take(order)
        for column in table.columns
    ]
    scatter_runs(location, pa.table(columns, schema=table.schema), np.bincount(buckets, minlength=n_buckets))


def scatter_runs(location: Location, table: pa.Table, lengths: np.ndarray | Sequence[int]) -> None:
    """Write rows that are in the order of their buckets already."""
    rows = pa.record_batch(list(map(contiguous, table.columns)), schema=table.schema)
    with location.create() as stream:
        starts = [0]
        for start, stop in pairwise(offsets_of(lengths).tolist()):
            with pa.ipc.new_stream(stream, table.schema) as writer:
                writer.write_batch(rows[start:stop])
            starts.append(stream.tell())
        stream.write(np.array(starts[::-1], np.int64))


def gather(locations: Sequence[Location], bucket: int) -> pa.Table:
    """One bucket's rows from every writer, in the writers' order. A column that a writer lacks is null."""
    return pa.concat_tables(gather_runs(locations, bucket), promote_options="default")


def gather_runs(locations: Sequence[Location], bucket: int) -> list[pa.Table]:
    """One bucket's rows, as a table from each writer."""
    if all(location.is_local for location in locations):
        return [_read_run(bucket, location) for location in locations]
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        return list(pool.map(partial(_read_run, bucket), locations))


def _read_run(bucket: int, location: Location) -> pa.Table:
    with location.open() as file:
        stop, start = struct.unpack("2q", file.read_at(16, file.size() - 8 * (bucket + 2)))
        file.seek(start)
        return pa.ipc.open_stream(file.read_buffer(stop - start)).read_all()
