"""Parquet, whose columns have names and types."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from ddml_spark.errors import DdmlError
from ddml_spark.sources.tables.blocks import BLOCK_BYTES
from ddml_spark.sources.tables.columns import NUMERIC
from ddml_spark.sources.tables.numbers import is_text, without_text
from ddml_spark.sources.tables.source import Piece, Source, ignored_columns, roles_of

_SAMPLE_ROWS = 100
_MAX_BATCH_ROWS = 1 << 20


def parquet_pieces(source: Source, partition: Mapping[str, str]) -> list[Piece]:
    """A piece for each row group. `partition` holds the columns that Hive-style folder names give."""
    with _parquet(source) as file:
        metadata, schema = file.metadata, file.schema_arrow
        header = schema.names + [name for name in partition if name not in schema.names]
        positions = source.columns.match(header, source.location)
        if len(positions.get("vector", ())) > 1 and metadata.num_rows:
            sample = next(file.iter_batches(_SAMPLE_ROWS, use_threads=False)).to_pydict()
            positions = without_text(positions, lambda at: sample.get(header[at], ()))
    numbers = {at for role in NUMERIC for at in positions.get(role, ())}
    has_commas = any(is_text(field) for at, field in enumerate(schema) if at in numbers)
    ignored = ignored_columns(header, positions)
    pieces = []
    for index in range(metadata.num_row_groups):
        group = metadata.row_group(index)
        # Dictionary pages make a group far larger in memory than its stated size.
        size = max(group.total_byte_size, 16 * group.num_rows, 1)
        batch_rows = min(max(BLOCK_BYTES * group.num_rows // size, 1), _MAX_BATCH_ROWS)
        read = partial(_read_group, source, index, batch_rows, header, positions, partition)
        pieces.append(Piece(source.location, size, read, tuple(positions), ignored, has_commas=has_commas))
    return pieces


@contextmanager
def _parquet(source: Source) -> Iterator[pq.ParquetFile]:
    with source.location.open() as file:
        try:
            yield pq.ParquetFile(file, buffer_size=1 << 20, page_checksum_verification=True)
        except (pa.ArrowInvalid, OSError) as error:
            raise DdmlError(f"{source.location} is cut off or corrupt ({error}). Write or copy it again.") from None


def _read_group(
    source: Source,
    index: int,
    batch_rows: int,
    header: Sequence[str],
    positions: dict[str, list[int]],
    partition: Mapping[str, str],
) -> Iterator[pa.Table]:
    wanted = [header[at] for each in positions.values() for at in each]
    with _parquet(source) as file:
        stored = [name for name in wanted if name in file.schema_arrow.names]
        for batch in file.iter_batches(batch_rows, [index], stored, use_threads=False):
            columns = [batch[name] if name in stored else pa.repeat(partition[name], len(batch)) for name in wanted]
            yield pa.Table.from_arrays(columns, roles_of(positions))
