"""True beside predicted links, for a few categories that are small enough to draw."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.strings import as_strings
from ddml_spark.report.charts import Ring, ring
from ddml_spark.report.listings import linked
from ddml_spark.report.views import read_batches, view_of
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored

_CATEGORIES, _CANDIDATES = 8, 16
_FEWEST_PAGES, _BEST_SIZE, _MOST_PAGES = 2, 30, 48


class Comparison(NamedTuple):
    category: str
    n_pages: int
    ring: Ring
    found: int
    missed: int
    extra: int


def comparisons(corpus: Corpus, links: Stored) -> list[Comparison]:
    """Categories are picked by their size and true links, never by how well they were predicted."""
    chosen = _chosen_categories(corpus, links)
    scored = view_of(links, "links").having(["category"], pa.array(chosen, pa.large_string()))
    shown = as_strings(corpus.names().take(np.concatenate([np.empty(0, int), *(ids for ids, _ in chosen.values())])))
    scored = scored.where(lambda rows: rows["predicted"]).having(["src"], shown).having(["dst"], shown)
    predicted = pa.concat_tables(scored.batches())
    found = []
    for category, (ids, n_pages) in chosen.items():
        names = as_strings(corpus.names().take(ids))
        rows = predicted.filter(pc.equal(as_strings(predicted["category"]), category))
        ends = pa.table({end: pc.index_in(as_strings(rows[end]), names) for end in ("src", "dst")}).drop_null()
        guess, truth = np.zeros((len(ids), len(ids)), np.bool_), _true_links(corpus, ids)
        guess[ends["src"].to_numpy(), ends["dst"].to_numpy()] = True
        counts = (int(each.sum()) for each in (truth & guess, truth & ~guess, guess & ~truth))
        found.append(Comparison(category, n_pages, ring(names.to_pylist(), truth, guess), *counts))
    return found


def _chosen_categories(corpus: Corpus, links: Stored) -> dict[str, tuple[np.ndarray, int]]:
    """The ids to draw for each category, and its full size."""
    names, members = corpus.categories()
    scored = [pc.unique(as_strings(batch["category"])) for batch in read_batches(links, "links", ["category"])]
    is_scored = pc.is_in(as_strings(names), pa.chunked_array(scored)).to_numpy(zero_copy_only=False)
    sizes = np.diff(members.indptr)
    rows = np.flatnonzero(is_scored & (sizes >= _FEWEST_PAGES))
    rows = rows[np.argsort(np.abs(np.log(sizes[rows] / _BEST_SIZE)), kind="stable")[:_CANDIDATES]]
    drawn = {row: members.indices[members.indptr[row] : members.indptr[row + 1]][:_MOST_PAGES] for row in rows}
    linked_first = sorted(drawn, key=lambda row: _true_links(corpus, drawn[row]).sum() < len(drawn[row]) / 2)
    return {str(names[row].as_py()): (drawn[row], sizes[row]) for row in linked_first[:_CATEGORIES]}


def _true_links(corpus: Corpus, ids: np.ndarray) -> np.ndarray:
    return linked(corpus, np.repeat(ids, len(ids)), np.tile(ids, len(ids))).reshape(len(ids), len(ids))
