"""The rows of `problems`, before they get their names and files."""

import numpy as np
import pyarrow as pa

from ddml_spark.store.corpus import Corpus

SCHEMA = pa.schema({"id": pa.int32(), "target": pa.large_string(), "line": pa.int32(), "message": pa.large_string()})


def problems(
    pages: np.ndarray, messages: list[str], targets: pa.Array | None = None, lines: pa.Array | None = None
) -> pa.Table:
    """A problem of a whole page has no line."""
    given = (pa.nulls(len(pages)) if each is None else each for each in (targets, lines))
    return pa.table([pa.array(pages), *given, pa.array(messages, pa.string())], names=SCHEMA.names).cast(SCHEMA)


def block_of(corpus: Corpus, table: str, block: int) -> pa.Table | None:
    """A block has no part of a table in which it has no rows."""
    return next((part.read_table() for part in corpus.parts(table) if part.name.startswith(f"part-{block:05}")), None)
