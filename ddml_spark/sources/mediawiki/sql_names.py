"""Rows of MediaWiki's tables, which speak in ids, as rows that speak in names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.location import Location
from ddml_spark.kernels.names import find
from ddml_spark.kernels.strings import as_strings
from ddml_spark.kernels.wikitext.titles import CATEGORY
from ddml_spark.sources.mediawiki import reasons
from ddml_spark.sources.mediawiki.site import Site, hidden_categories
from ddml_spark.sources.part import Part

_TITLED = pa.schema({"id": pa.int64(), "namespace": pa.int64(), "title": pa.large_string()})
_PAGES = _TITLED.append(pa.field("is_redirect", pa.int64()))
PROPERTIES = ("disambiguation", "hiddencat")  # the rows of `page_props` that matter
_UNKNOWN = -1000  # the namespace of an id that names nothing of interest


def save_names(page: Sequence[Location], linktarget: Sequence[Location], site: Site, out: Location) -> int:
    """Saves what `Names` reads, and returns the number of redirects among the chosen pages.

    Most link targets were never written. Leaving them out keeps the memory to that of the pages and categories.
    """

    def kept(batches: Sequence[Location], schema: pa.Schema, keep: Callable[[pa.Table], np.ndarray]) -> pa.Table:
        tables = (batch.read_table(schema.names) for batch in batches)
        chosen = [rows.filter(keep(rows) | (rows["namespace"].to_numpy() == CATEGORY)) for rows in tables]
        return pa.concat_tables([schema.empty_table(), *chosen]).sort_by("id")

    pages = kept(page, _PAGES, lambda rows: site.has_chosen(rows["namespace"].to_numpy()))
    written = _full_names(pages, site).sort()
    targets = kept(linktarget, _TITLED, lambda rows: find(written, _full_names(rows, site)) >= 0)
    arrays = {f"page_{name}": pages[name] for name in pages.column_names}
    out.save_arrays(**arrays, **{f"target_{name}": targets[name] for name in targets.column_names})
    return int(np.count_nonzero(pages["is_redirect"].to_numpy()[site.has_chosen(pages["namespace"].to_numpy())]))


def _full_names(rows: pa.Table, site: Site) -> pa.Array:
    return site.full_names(rows["namespace"].to_numpy(), as_strings(rows["title"]))


@dataclass(frozen=True)
class Names:
    arrays: dict[str, Any]
    site: Site

    @staticmethod
    def by_target_id(rows: pa.Table) -> np.ndarray:
        """While a wiki migrates, its link tables have both columns, and a row may fill either."""
        return np.asarray(pc.binary_length(rows["title"]).to_numpy() == 0) & (rows["target"].to_numpy() != 0)

    def owners(self, rows: pa.Table) -> pa.Table:
        """The page that each row belongs to."""
        return self._look_up("page", rows["id"].to_numpy(), _PAGES)

    def targets(self, rows: pa.Table, namespaces: np.ndarray) -> pa.Table:
        """The namespace and title that each row links to. `namespaces` are those of the rows that hold a title."""
        by_id = self.by_target_id(rows)
        found = self._look_up("target", rows["target"].to_numpy(), _TITLED)
        namespaces = np.where(by_id, found["namespace"].to_numpy(), namespaces)
        return pa.table({"namespace": namespaces, "title": pc.if_else(by_id, found["title"], rows["title"])})

    def is_chosen(self, rows: pa.Table) -> np.ndarray:
        return self.site.has_chosen(rows["namespace"].to_numpy())

    def is_article(self, pages: pa.Table) -> np.ndarray:
        return self.is_chosen(pages) & (pages["is_redirect"].to_numpy() == 0)

    def of(self, rows: pa.Table, chosen: np.ndarray) -> pa.Array:
        return _full_names(rows.filter(chosen), self.site)

    def no_targets(self, pages: pa.Table, chosen: np.ndarray) -> pa.Table:
        names = self.of(pages, chosen)
        return pa.table({"name": names, "is_target": np.zeros(len(names), np.bool_)})

    def _look_up(self, table: str, ids: np.ndarray, schema: pa.Schema) -> pa.Table:
        known = self.arrays[f"{table}_id"].to_numpy()
        at = np.searchsorted(known, ids)
        found = at < len(known)
        found[found] = known[at[found]] == ids[found]
        positions = pa.array(at, mask=~found)
        fill = {"namespace": _UNKNOWN, "title": "", "is_redirect": 0}
        columns = [name for name in schema.names if name in fill]
        return pa.table(
            {name: self.arrays[f"{table}_{name}"].take(positions).fill_null(fill[name]) for name in columns}
        )


def _pages(rows: pa.Table, names: Names) -> Part:
    articles = names.is_article(rows)
    pages = pa.table({"name": names.of(rows, articles), "title": rows["title"].filter(articles)})
    return Part(pages=pages, dropped=reasons.tally({reasons.OTHER_NAMESPACE_PAGE: ~names.is_chosen(rows)}), closed=True)


def _redirects(rows: pa.Table, names: Names) -> Part:
    owners = names.owners(rows)
    wanted = names.is_chosen(owners) & ~names.is_article(owners)
    inside = names.is_chosen(rows) & (rows["interwiki"].to_numpy() == 0)
    redirects = pa.table({"name": names.of(owners, wanted & inside), "target": names.of(rows, wanted & inside)})
    return Part(redirects=redirects, dropped=reasons.tally({reasons.REDIRECT_ELSEWHERE: wanted & ~inside}), closed=True)


def _links(rows: pa.Table, names: Names) -> Part:
    owners, targets = names.owners(rows), names.targets(rows, rows["namespace"].to_numpy())
    written, inside = names.is_article(owners), names.is_chosen(targets)
    unknown = targets["namespace"].to_numpy() == _UNKNOWN
    dropped = {
        reasons.LINK_FROM_ELSEWHERE: ~written,
        reasons.OTHER_NAMESPACE_LINK: written & ~inside & ~unknown,
        reasons.UNKNOWN_TARGET: written & unknown,
    }
    links = pa.table({"src": names.of(owners, written & inside), "dst": names.of(targets, written & inside)})
    return Part(links=links, dropped=reasons.tally(dropped), closed=True)


def _categories(rows: pa.Table, names: Names) -> Part:
    owners, targets = names.owners(rows), names.targets(rows, np.full(len(rows), CATEGORY))
    known = targets["namespace"].to_numpy() == CATEGORY
    members, branches = known & names.is_article(owners), known & (owners["namespace"].to_numpy() == CATEGORY)
    dropped = {reasons.MEMBER_FROM_ELSEWHERE: known & ~members & ~branches, reasons.UNKNOWN_CATEGORY: ~known}
    tree = pa.table({"category": owners["title"], "parent": targets["title"]}).filter(branches)
    return Part(
        pages=names.no_targets(owners, members & names.site.disambiguates(targets["title"])),
        categories=pa.table({"name": names.of(owners, members), "category": targets["title"].filter(members)}),
        subcategories=tree,
        hidden_categories=hidden_categories(tree),
        dropped=reasons.tally(dropped),
        closed=True,
    )


def _properties(rows: pa.Table, names: Names) -> Part:
    owners = names.owners(rows)
    disambiguates, is_hidden = (np.asarray(pc.equal(rows["title"], name)) for name in PROPERTIES)
    hidden = pa.table({"category": owners["title"]}).filter(is_hidden & (owners["namespace"].to_numpy() == CATEGORY))
    pages = names.no_targets(owners, disambiguates & names.is_article(owners))
    return Part(pages=pages, hidden_categories=hidden, closed=True)


READERS = {
    "page": _pages,
    "redirect": _redirects,
    "pagelinks": _links,
    "categorylinks": _categories,
    "page_props": _properties,
}
