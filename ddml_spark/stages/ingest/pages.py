"""What a block knows of each page, from the rows that the sources gave for it: usually one, perhaps none or several."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.csr import offsets_of, pair_keys
from ddml_spark.kernels.places import PROSE, LinkPlaces, Prose, lines_as_prose
from ddml_spark.kernels.strings import as_strings, contiguous

_COLUMNS = pa.schema(
    {
        "id": pa.int32(),
        "part": pa.int32(),
        "text": pa.large_string(),
        "title": pa.large_string(),
        "file": pa.large_string(),
        "revision": pa.int64(),
        "is_target": pa.bool_(),
        "prose": PROSE,
    }
)


class PageRows:
    """A page's rows are put in an order that their content decides. Its places and its file are those of the first."""

    def __init__(self, ids: range, parts: Sequence[pa.Table]) -> None:
        rows = pa.concat_tables([_COLUMNS.empty_table(), *parts], promote_options="default")
        pages = rows["id"].to_numpy() - ids.start
        newest = np.flatnonzero(_is_newest(pages, rows["revision"]))
        self.ids, self.rows = ids, rows
        self.offsets = offsets_of(np.bincount(pages[newest], minlength=len(ids)))
        lengths = np.diff(self.offsets)
        self.order = newest[np.argsort(pages[newest], kind="stable")]
        if (several := np.repeat(lengths > 1, lengths)).any():
            self.order[several] = self.order[several][_by_content(rows.take(self.order[several]))]
        self.firsts = pa.array(np.append(self.order, 0)[self.offsets[:-1]], mask=lengths == 0)

    def count_joined(self) -> int:
        """How many pages have several texts."""
        has_text = pc.binary_length(self.rows["text"]).fill_null(0).to_numpy()[self.order] > 0
        return int(np.count_nonzero(np.diff(offsets_of(has_text)[self.offsets]) > 1))

    def first(self, column: str) -> pa.Array:
        return contiguous(self.rows[column].take(self.firsts))

    def titles(self, names: pa.Array) -> pa.Array:
        titles = self._all("title")
        first = pc.list_element(pc.if_else(pc.greater(titles.value_lengths(), 0), titles, None), 0)
        return pc.coalesce(first, as_strings(names))

    def text(self) -> pa.Array:
        return pc.binary_join(self._all("text"), pa.scalar("\n", pa.large_string()))

    def is_target(self) -> np.ndarray:
        is_target = np.ones(len(self.ids), np.bool_)
        flags = self._all("is_target")
        is_target[flags.value_parent_indices().filter(pc.invert(flags.values))] = False
        return is_target

    def files(self) -> pa.Table:
        file, revision = self.first("file"), self.first("revision")
        rows = pa.table({"id": np.arange(self.ids.start, self.ids.stop), "file": file, "revision": revision})
        return rows.filter(pc.or_(file.is_valid(), revision.is_valid()))

    def prose(self, text: pa.Array) -> Prose:
        spans = self.first("prose")
        if spans.null_count:
            plain = spans.is_null().to_numpy(zero_copy_only=False)
            both = pa.concat_arrays([spans, lines_as_prose(text.filter(plain)).to_arrow()])
            spans = both.take(np.where(plain, len(spans) + np.cumsum(plain) - 1, np.arange(len(spans))))
        return Prose.from_arrow(spans)

    def link_places(self, links: pa.Table, text: pa.Array) -> LinkPlaces:
        """Of the links that were read with their page's first row, since the others' offsets are into other text."""
        pages = links["id"].to_numpy() - self.ids.start
        own = np.flatnonzero(links["part"].to_numpy() == self.first("part").fill_null(-1).to_numpy()[pages])
        order = own[np.argsort(pair_keys(pages[own], links["start"].to_numpy()[own] + 1), kind="stable")]
        pages = pages[order]
        target, start, stop, line, column, in_prose = (links[name].to_numpy()[order] for name in LinkPlaces._fields[1:])
        # Compiled kernels check no bounds, and a part that holds one page twice has the links of both copies.
        outside = stop > pc.binary_length(text).to_numpy()[pages]
        start[outside], stop[outside], in_prose[outside] = -1, -1, False
        offsets = offsets_of(np.bincount(pages, minlength=len(self.ids)))
        return LinkPlaces(offsets, target, start, stop, line, column, in_prose)

    def _all(self, column: str) -> pa.LargeListArray:
        """Each page's values that are not null."""
        valid = self.rows[column].is_valid().to_numpy()[self.order]
        values = contiguous(self.rows[column].take(self.order[valid]))
        return pa.LargeListArray.from_arrays(offsets_of(valid)[self.offsets], values)


def _by_content(rows: pa.Table) -> np.ndarray:
    """Notes come first, then wiki pages, then plain text."""
    keys = rows.select(["id", "file", "text", "title", "revision"]).add_column(2, "is_plain", rows["prose"].is_null())
    return pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy()


def _is_newest(pages: np.ndarray, revisions: pa.ChunkedArray) -> np.ndarray:
    """Keeps one of a page's numbered revisions, and every row that has no number."""
    numbered = np.flatnonzero(revisions.is_valid().to_numpy())
    order = numbered[np.lexsort((revisions.drop_null().to_numpy(), pages[numbered]))]
    keep = np.ones(len(pages), np.bool_)
    keep[order[:-1][np.diff(pages[order]) == 0]] = False
    return keep
