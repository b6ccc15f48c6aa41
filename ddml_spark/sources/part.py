"""What every reader yields, whatever its format."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa


@dataclass
class Part:
    """A bounded piece of the input. Names are strings or integers, plain or dictionary-encoded, and never null."""

    pages: pa.Table | None = None  # name[, text][, title][, revision]; of a name's revisions the highest is kept
    links: pa.Table | None = None  # src, dst[, weight]
    redirects: pa.Table | None = None  # name, target
    categories: pa.Table | None = None  # name, category
    subcategories: pa.Table | None = None  # category, parent
    word_counts: pa.Table | None = None  # name, word, count
    vectors: pa.Table | None = None  # name, vector
    dropped: Counter[str] = field(default_factory=Counter)  # how many rows were left out, by reason
    closed: bool = False  # as in a wiki: only `pages` makes nodes, and a link to any other name is dropped

    def tables(self) -> dict[str, pa.Table]:
        """Those that have rows."""
        return {name: table for name, table in vars(self).items() if isinstance(table, pa.Table) and len(table)}


Split = Callable[[], Iterable[Part]]
"""The picklable work of one task."""


@dataclass
class Reading:
    splits: list[Split]
    facts: dict[str, Any] = field(default_factory=dict)  # for the manifest
