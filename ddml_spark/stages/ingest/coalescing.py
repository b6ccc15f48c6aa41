"""Joining a split's parts into few large ones.

Each part sends its distinct names to be numbered, and a slice of its rows to every block, so the fewer the better.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.strings import as_strings
from ddml_spark.sources.part import Part

_MOST_BYTES = 64 << 20


def coalesced(parts: Iterable[Part]) -> Iterator[Part]:
    run = _Run()
    for part in parts:
        if not run.accepts(part):
            yield run.joined()
            run = _Run()
        run.add(part)
    yield run.joined()


class _Run:
    def __init__(self) -> None:
        self.tables: dict[str, list[pa.Table]] = {}
        self.copies: list[pa.Array] = []
        self.dropped, self.closed, self.n_bytes = Counter[str](), False, 0

    def accepts(self, part: Part) -> bool:
        theirs = part.tables()
        if not self.tables or not theirs:
            return True
        shared = {name: self.tables[name] for name in self.tables.keys() & theirs}
        if self.closed != part.closed or any(ours[0].schema != theirs[name].schema for name, ours in shared.items()):
            return False
        # Which copy of a page its links and categories belong to is known only by the part that they are in.
        if (names := _copies(part)) and self.copies:
            ours = pa.chunked_array(self.copies, pa.large_string())
            if pc.any(pc.is_in(ours, pa.concat_arrays(names))).as_py():
                return False
        return self.n_bytes + sum(table.nbytes for table in theirs.values()) <= _MOST_BYTES

    def add(self, part: Part) -> None:
        self.dropped += part.dropped
        self.copies += _copies(part)
        for name, table in part.tables().items():
            self.tables.setdefault(name, []).append(table)
            self.closed, self.n_bytes = part.closed, self.n_bytes + table.nbytes

    def joined(self) -> Part:
        tables = {name: pa.concat_tables(pieces) for name, pieces in self.tables.items()}
        return Part(**tables, dropped=self.dropped, closed=self.closed)


def _copies(part: Part) -> list[pa.Array]:
    """The names of pages and redirects whose copies must be told apart: those with revisions or places."""
    tables = [table for table in part.tables().values() if {"revision", "prose"} & {*table.column_names}]
    return [as_strings(table["name"]) for table in tables]
