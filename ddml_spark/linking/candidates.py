"""The few pairs that are worth scoring: by mentions, by the metric, by diffusion, and by paths and similar pages."""

import numpy as np

from ddml_spark.kernels.csr import Csr, from_pairs, pair_keys
from ddml_spark.kernels.mentions import is_name
from ddml_spark.kernels.rows import NO_WEIGHTS, best_pairs, find_entries, heaviest, take_rows
from ddml_spark.kernels.similarity import KEYWORDS, keyword_index, most_similar
from ddml_spark.kernels.topology.paths import explore
from ddml_spark.linking.content import nearest_pages
from ddml_spark.linking.pairs import Embedded, PairBatch
from ddml_spark.linking.sources import Sources, View

_PAGES_AT_ONCE = 10_000


def outgoing(
    sources: Sources, embedded: Embedded | None, budget: int, allowed: np.ndarray, extra: Csr | None = None
) -> tuple[PairBatch, np.ndarray]:
    """Sorted unlinked pairs from each source to `allowed` pages, and which of them are not merely among the `extra`.

    Up to `budget` are mentioned, as many are close by paths, and a quarter as many come from each of the two papers.
    """
    view, few = sources.view, budget // 4 + 1
    lists = [sources.spreading.nearest(few, allowed, view.path_budget // 4)]
    if embedded:
        lists.append(nearest_pages(view.index, embedded.queries, sources.pages, allowed, few))
        lists[-1] = lists[-1].kept(lists[-1].weights > 0)
    if "text" in view.holds:
        mentioned = sources.mentioned.rows
        lists.append(heaviest(mentioned.kept(allowed[mentioned.indices] & ~sources.linked_mentions), budget))
    if np.count_nonzero(allowed) <= min(2 * budget, len(allowed) - 1) // 2:
        targets = np.flatnonzero(allowed).astype(np.int32)
        lists.append(Csr(np.arange(len(sources) + 1) * len(targets), np.tile(targets, len(sources)), NO_WEIGHTS))
    n_found = sum(len(each.indices) for each in lists)
    lists += [extra] if extra else []
    rows, dst = np.concatenate([each.entry_rows() for each in lists]), np.concatenate([each.indices for each in lists])
    weights = (np.arange(len(dst)) < n_found).astype(np.float32)
    usable = (find_entries(sources.adjacency.out, rows, dst) < 0) & (dst != sources.pages[rows])
    wanted = from_pairs(rows[usable], dst[usable], weights[usable], len(sources))

    found, paths = explore(view.adjacency, sources.adjacency, sources.pages, wanted, budget, allowed)
    rows = found.entry_rows()
    place = np.arange(len(rows)) - found.indptr[rows]
    is_found = np.ones(len(rows), np.bool_)
    is_found[place < wanted.lengths(rows)] = wanted.weights > 0
    # Of a pair that comes twice, the later is the one that the search found.
    order = np.argsort(keys := pair_keys(rows, found.indices), kind="stable")
    order = order[np.diff(keys[order], append=-1) != 0]
    return PairBatch(sources, rows[order], found.indices[order], embedded, explored=paths[order]), is_found[order]


def incoming(targets: Sources, budget: int) -> tuple[np.ndarray, np.ndarray]:
    """Unlinked (src, dst) for each of `targets`: up to `budget` sources that mention it, and as many close to it."""
    view, linking = targets.view, targets.adjacency.into
    wanted = linking.kept(np.zeros(len(linking.indices), np.bool_))
    if "text" in view.holds:
        wanted, details = targets.mentioned_by
        merits = details[:, 0] * np.float32(256) + details[:, 2] + 4 * np.minimum(details[:, 1], 8)
        unlinked = find_entries(linking, wanted.entry_rows(), wanted.indices) < 0
        wanted = heaviest(wanted._replace(weights=merits).kept(unlinked), budget)
    everyone = np.ones(view.index.n_pages, np.bool_)
    found, _ = explore(view.adjacency.reversed(), targets.adjacency.reversed(), targets.pages, wanted, budget, everyone)
    return found.indices, targets.pages[found.entry_rows()]


def among(view: View, pages: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted pairs of positions in the sorted `pages`, at most `top` from each: sure mentions, then similar words."""
    index, local = view.index, np.full(view.index.n_pages, -1, np.int32)
    keywords, local[pages] = take_rows(index.rows("keywords"), pages, KEYWORDS), np.arange(len(pages))
    postings, found = keyword_index(keywords, len(index.arrays("vocabulary")["idf"])), []
    for first in range(0, len(pages), _PAGES_AT_ONCE):
        rows = np.arange(first, min(first + _PAGES_AT_ONCE, len(pages)))
        merits = most_similar(take_rows(keywords, rows), postings, rows, len(pages), top)
        if "text" in view.holds:
            mentioned = Sources(view, pages[rows]).mentioned
            groups = mentioned.groups[local[mentioned.groups["page"]] >= 0]
            surest = mentioned.occurrences.records.take(groups["surest"])
            # On the scale of a cosine: the name itself outweighs any, and a guess only breaks ties.
            worth = np.where(is_name(surest), 0.04, 0.001).astype(np.float32) * surest["sureness"]
            columns = (
                (merits.entry_rows(), groups["row"]),
                (merits.indices, local[groups["page"]]),
                (merits.weights, worth),
            )
            merits = from_pairs(*map(np.concatenate, columns), len(rows))  # type: ignore[call-arg, arg-type]
        best = np.sort(best_pairs(src := merits.entry_rows(), merits.weights, top))
        found.append((rows[src[best]], merits.indices[best]))
    sources, targets = map(np.concatenate, zip(*found, strict=True))
    return sources, targets
