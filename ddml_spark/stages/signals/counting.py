"""Counting the mentions of each page by form, which takes them from the block of their text to that of the page."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.engine.shuffle import shuffle
from ddml_spark.kernels.signals.context import FORMS

Cells = Callable[[int], Sequence[np.ndarray]]
"""For a block of texts and each of some tables of (pages, FORMS), the cells to add 1 to."""


def count_cells(engine: Engine, cells: Cells, n_tables: int, bounds: np.ndarray) -> list[Location]:
    """For each block of pages, a file of int32 `counts` with the shape (tables, pages, FORMS)."""
    senders = [partial(_counted, cells, bounds, block) for block in range(len(bounds) - 1)]
    return shuffle(engine, senders, partial(_added, n_tables, bounds), len(senders))


def _counted(cells: Cells, bounds: np.ndarray, block: int) -> tuple[pa.Table, np.ndarray]:
    distinct, counts = zip(*(np.unique(each, return_counts=True) for each in cells(block)), strict=True)
    tables, flat = np.repeat(np.arange(len(counts), dtype=np.int8), list(map(len, counts))), np.concatenate(distinct)
    rows = pa.table({"table": tables, "cell": flat, "count": np.concatenate(counts, dtype=np.int32)})
    return rows, np.searchsorted(bounds[1:] * FORMS, flat, side="right")


def _added(n_tables: int, bounds: np.ndarray, block: int, rows: pa.Table) -> dict[str, np.ndarray]:
    counts = np.zeros((n_tables, bounds[block + 1] - bounds[block], FORMS), np.int32)
    places = rows["table"].to_numpy().astype(np.int64) * counts[0].size + rows["cell"].to_numpy()
    np.add.at(counts.reshape(-1), places - bounds[block] * FORMS, rows["count"].to_numpy())
    return {"counts": counts}
