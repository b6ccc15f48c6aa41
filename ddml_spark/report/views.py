"""A stored table as people want to see it: named by their own keys, filtered, and best rows first.

Tables are read a batch at a time, so memory follows the rows that are shown and not the size of the output.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ddml_spark.engine.location import damaged
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.strings import as_strings
from ddml_spark.store.corpus import Corpus, nearest
from ddml_spark.store.manifest import Stored

PAGE_COLUMNS = ("name", "src", "dst", "query")
_BATCH_ROWS = 1 << 17
_SPELLING_BATCHES = 8
_ORDERS = {
    "suggestions": ("-score", "src", "dst"),
    "links": ("-predicted", "-score", "category", "src", "dst"),
    "ranks": ("rank", "query"),
    "nodes": ("-links_in", "name"),
}


@dataclass(frozen=True)
class View:
    name: str
    batches: Callable[[], Iterable[pa.Table]]  # at least one, perhaps empty

    @property
    def columns(self) -> list[str]:
        return list(next(iter(self.batches())).column_names)

    def where(self, wanted: Callable[[pa.Table], pa.ChunkedArray]) -> View:
        return replace(self, batches=lambda: (batch.filter(wanted(batch)) for batch in self.batches()))

    def having(self, columns: Sequence[str], values: pa.Array) -> View:
        """The rows with one of the strings in any of the columns."""
        return self.where(lambda rows: reduce(pc.or_, (pc.is_in(as_strings(rows[each]), values) for each in columns)))

    def best(self, limit: int | None) -> tuple[pa.Table, int]:
        """The first `limit` rows in the table's own order, and how many there are in all."""
        keys = [(key.lstrip("-"), "descending" if key[0] == "-" else "ascending") for key in _ORDERS.get(self.name, ())]
        kept: list[pa.Table] = []
        total = 0
        for batch in self.batches():
            total += len(batch)
            kept.append(batch)
            # Cutting at every batch would sort the same rows again and again.
            if limit is not None and sum(map(len, kept)) > 2 * limit:
                rows = pa.concat_tables(kept)
                kept = [rows.take(pc.select_k_unstable(rows, limit, keys) if keys else np.arange(limit))]
        rows = pa.concat_tables(kept)
        rows = (rows.sort_by(keys) if keys else rows)[:limit]
        return rows.sort_by([("query", "ascending"), ("rank", "ascending")]) if self.name == "ranks" else rows, total


def view_of(stored: Stored, table: str) -> View:
    if stored.kind != "corpus":
        return View(table, partial(read_batches, stored, table))
    corpus = Corpus.open(stored.location)
    return View(table, partial(_pages, corpus) if table == "nodes" else partial(_named, corpus, table))


def edits_and_related(suggestions: View) -> tuple[View, View]:
    """The suggestions that have words to carry their link, and the rest. Formats 1 and 2 have only the rest."""

    def is_edit(rows: pa.Table) -> pa.ChunkedArray:
        return pc.is_valid(rows["anchor"] if "anchor" in rows.column_names else pa.nulls(len(rows)))

    return suggestions.where(is_edit), suggestions.where(lambda rows: pc.invert(is_edit(rows)))


def read_batches(stored: Stored, table: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
    for location in stored.parts(table):
        with location.open() as file:
            try:
                part = pq.ParquetFile(file, page_checksum_verification=True)
                if part.metadata.num_rows == 0:
                    yield part.read(columns)
                for batch in part.iter_batches(_BATCH_ROWS, columns=columns):
                    yield pa.Table.from_batches([batch])
            except (pa.ArrowInvalid, OSError) as error:
                raise damaged(location, str(error)) from None


def _pages(corpus: Corpus) -> Iterator[pa.Table]:
    for block in range(corpus.n_blocks):
        ids = corpus.ids(block)
        links_in, links_out = (np.diff(links.indptr) for links in (corpus.incoming(block), corpus.links(block)))
        yield pa.table({"name": corpus.names()[ids.start : ids.stop], "links_in": links_in, "links_out": links_out})


def _named(corpus: Corpus, table: str) -> Iterator[pa.Table]:
    """A corpus's table with names in place of ids."""
    names = corpus.names()
    for batch in read_batches(corpus, table):
        columns = dict(zip(batch.column_names, batch.columns, strict=True))
        yield pa.table(
            {
                "name" if name == "id" else name: names.take(column) if name in ("id", "src", "dst") else column
                for name, column in columns.items()
            }
        )


def about_pages(view: View, pages: Sequence[str], corpus: Corpus | None, columns: list[str] | None = None) -> View:
    """The rows that name one of the pages. A redirect stands for its page, and a misspelling is an error."""
    columns = columns or _page_columns(view, "--page")
    unseen = set(pages)
    for batch in view.having(columns, pa.array(pages, pa.large_string())).batches():
        unseen.difference_update(name for each in columns for name in pc.unique(as_strings(batch[each])).to_pylist())
        if not unseen:
            break
    if unseen and corpus is None:
        raise _unknown("page", min(unseen), view, columns)
    names = [*pages]
    if unseen and corpus is not None:
        names += as_strings(corpus.names().take(corpus.require(sorted(unseen), "--page"))).to_pylist()
    return view.having(columns, pa.array(names, pa.large_string()))


def in_categories(view: View, categories: Sequence[str], corpus: Corpus | None) -> View:
    """The rows of these categories, or else the rows whose page, or whose link's source, is in one."""
    if own := [name for name in view.columns if name in ("category", "community")]:
        known = as_strings(corpus.categories().names).to_pylist() if corpus else []
        for category in sorted({*categories}.difference(known)):
            if not any(map(len, view.having(own, pa.array([category], pa.large_string())).batches())):
                raise _unknown("category", category, view, own)
        return view.having(own, pa.array(categories, pa.large_string()))
    columns = [name for name in _page_columns(view, "--category") if name in ("name", "src")]
    if corpus is None:
        raise DdmlError("--category needs the corpus that this result was made from, which has been moved or deleted.")
    names, members = corpus.categories()
    names = as_strings(names)
    rows = [names.index(category).as_py() for category in categories]
    if min(rows) < 0:
        category = categories[rows.index(-1)]
        raise DdmlError(f"--category: the corpus has no category {category!r}.{nearest(category, names)}")
    ids = np.concatenate([members.indices[members.indptr[row] : members.indptr[row + 1]] for row in rows])
    return view.having(columns, as_strings(corpus.names().take(ids)))


def _page_columns(view: View, option: str) -> list[str]:
    columns = [name for name in view.columns if name in PAGE_COLUMNS]
    if not columns:
        raise DdmlError(f"{option} does not apply to the table {view.name}, which names no pages.")
    return columns


def _unknown(what: str, name: str, view: View, columns: Sequence[str]) -> DdmlError:
    seen = [as_strings(batch[each]) for batch in islice(view.batches(), _SPELLING_BATCHES) for each in columns]
    hint = nearest(name, pc.unique(pa.chunked_array(seen)).drop_null())
    return DdmlError(f"--{what}: the table {view.name} has no {what} {name!r}.{hint}")
