"""Turning the numbers of a spool's names into page ids, through redirects and past pages that were not chosen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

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
    n_pages, targets = numbering.n_pages, np.empty(numbering.n_redirects, np.int32)
    for spool in spools:
        if spool.has("redirects"):
            answers, rows = (spool.location / "numbers").load_arrays(), spool.table("redirects")
            rows = rows.filter(~np.isin(rows["name"].to_numpy(), answers["superseded"]))
            rows = rows.sort_by("revision") if spool.has("redirects", "revision") else rows
            names, onward = (answers["numbers"][rows[column].to_numpy()] for column in ("name", "target"))
            # Of two redirects with one name, the later wins.
            targets[names[names >= n_pages] - n_pages] = onward[names >= n_pages]
    # Each pass doubles the distance covered, so what is still unresolved at the end is a loop.
    for _ in range(len(targets).bit_length()):
        chained = np.flatnonzero(targets >= n_pages)
        targets[chained] = targets[targets[chained] - n_pages]
    in_loop, n_broken = targets >= n_pages, int((targets == MISSING).sum())
    targets[in_loop] = MISSING
    file.save_arrays(targets=targets)
    return Counter({"redirects in a loop": int(in_loop.sum()), "redirects to missing pages": n_broken})
