"""What every reader yields, whatever its format."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

DECIMAL = pa.uint32()


@dataclass
class Part:
    """A bounded piece of the input. Names are strings or integers, plain or dictionary-encoded, and never null.

    Integers are signed. A name of the type `DECIMAL` stands for the string that spells it, and is cheaper to number.

    Of the pages and redirects of one name, the highest `revision` is kept. `kernels/places.py` describes `prose` and
    the places of links, which count only for a page in the same part.
    """

    pages: pa.Table | None = None  # name[, text][, title][, revision][, prose][, is_target][, file]
    links: pa.Table | None = None  # src, dst[, weight][, start, stop, line, column, in_prose]
    broken_links: pa.Table | None = None  # name, target, line, column; unless another source has the link's page
    redirects: pa.Table | None = None  # name, target[, revision]; an empty target lies outside what is read
    fallbacks: pa.Table | None = None  # name, target: where links to the name lead if it is no page and no redirect
    categories: pa.Table | None = None  # name, category[, key]
    subcategories: pa.Table | None = None  # category, parent[, key]
    category_pages: pa.Table | None = None  # category, key; a category that has none is the one that shares its key
    hidden_categories: pa.Table | None = None  # category
    word_counts: pa.Table | None = None  # name, word, count
    vectors: pa.Table | None = None  # name, vector
    dropped: Counter[str] = field(default_factory=Counter)  # how many rows were left out, by reason
    closed: bool = False  # as in a wiki: only `pages` makes nodes, and links to other names and self-links are dropped

    def tables(self) -> dict[str, pa.Table]:
        """Those that have rows."""
        return {name: table for name, table in vars(self).items() if isinstance(table, pa.Table) and len(table)}

    def revised(self) -> dict[str, pa.Table]:
        """Its pages and its redirects, where they have revisions."""
        return {name: table for name, table in self.tables().items() if "revision" in table.column_names}


Split = Callable[[], Iterable[Part]]
"""The picklable work of one task."""


@dataclass
class Reading:
    splits: list[Split]
    facts: dict[str, Any] = field(default_factory=dict)  # for the manifest
