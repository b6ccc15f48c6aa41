"""Turning the numbers of a spool's names into page ids, through redirects and past pages that were not chosen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.engine.location import Location
from ddml_spark.stages.ingest.numbering import MISSING, Numbering
from ddml_spark.stages.ingest.spool import Spool

SUPERSEDED = -2


class PageIds(NamedTuple):
    """For each of a spool's names, a page id or the reason that there is none."""

    as_target: np.ndarray  # where a link to the name leads
    as_owner: np.ndarray  # the page that gets the name's text, links and categories


@dataclass(frozen=True)
class Resolver:
    n_numbered: int  # pages, before any are left out
    targets: Location | None  # what `follow_redirects` wrote
    kept: Location | None = None  # the sorted numbers of the chosen pages

    def resolve(self, spool: Spool) -> PageIds:
        answers = (spool.location / "numbers").load_arrays()
        as_target = self.ids(answers["numbers"])
        if not self.targets and not len(answers["superseded"]):
            # One array for both halves the memory that a part's links read at random.
            return PageIds(as_target, as_target)
        as_owner = as_target.copy()
        if spool.closed:
            # A wiki's redirect page may have links and categories of its own, which are not its target's.
            as_owner[answers["numbers"] >= self.n_numbered] = MISSING
        older = answers["superseded"]
        as_owner[older[as_target[older] >= 0]] = SUPERSEDED
        return PageIds(as_target, as_owner)

    def ids(self, numbers: np.ndarray) -> np.ndarray:
        """The page that each number leads to, or MISSING."""
        if self.targets:
            numbers, is_redirect = numbers.copy(), numbers >= self.n_numbered
            numbers[is_redirect] = self.targets.load_arrays()["targets"][numbers[is_redirect] - self.n_numbered]
        if self.kept:
            kept = self.kept.load_arrays()["kept"]
            ids = np.searchsorted(kept, numbers).astype(np.int32)
            return np.where(kept.take(ids, mode="clip") == numbers, ids, MISSING)
        return numbers


def follow_redirects(spools: Sequence[Spool], numbering: Numbering, file: Location) -> Counter[str]:
    """Save the page at the end of each redirect's chain, and count those that have none."""
    n_pages, targets = numbering.n_pages, np.full(numbering.n_redirects, MISSING, np.int32)
    is_fallback = numbering.is_fallback()
    counted = ~is_fallback
    for spool in spools:
        if spool.has("redirects"):
            rows = _onward(spool, "redirects", n_pages)
            rows = rows.sort_by("revision") if spool.has("redirects", "revision") else rows
            # Of two redirects with one name, the later wins.
            targets[rows["name"].to_numpy()] = rows["target"].to_numpy()
            counted[rows["name"].to_numpy()] = ~rows["leads_outside"].to_numpy()
        if spool.has("fallbacks"):
            names, onward = (column.to_numpy() for column in _onward(spool, "fallbacks", n_pages).columns)
            used = is_fallback[names] & (onward != names + n_pages)
            # The lowest number wins, and MISSING is the highest of all without its sign.
            np.minimum.at(targets.view(np.uint32), names[used], onward[used].view(np.uint32))
    # Each pass doubles the distance covered, so what is still unresolved at the end is a loop.
    for _ in range(len(targets).bit_length()):
        chained = np.flatnonzero(targets >= n_pages)
        targets[chained] = targets[targets[chained] - n_pages]
    faults = {"redirects in a loop": targets >= n_pages, "redirects to missing pages": targets == MISSING}
    targets[targets >= n_pages] = MISSING
    file.save_arrays(targets=targets)
    return Counter({reason: int((fault & counted).sum()) for reason, fault in faults.items()})


def _onward(spool: Spool, table: str, n_pages: int) -> pa.Table:
    """The rows that hold, with `name` as a position among the redirects and `target` as a number."""
    answers, rows = (spool.location / "numbers").load_arrays(), spool.table(table)
    names, onward = (answers["numbers"][rows[column].to_numpy()] for column in ("name", "target"))
    holds = (names >= n_pages) & ~np.isin(rows["name"].to_numpy(), answers["superseded"])
    return rows.set_column(0, "name", [names - n_pages]).set_column(1, "target", [onward]).filter(holds)
