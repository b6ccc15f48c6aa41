"""Taking links out of a graph, so that they can be looked for from what is left."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import frozen

SHOWN, HIDDEN, ERASED = range(3)  # a hidden link leaves its label in the text, and an erased one does not
NEW, STUB, ORPHAN, USUAL = range(4)
_LEAST_LOST_BY_STUBS = 0.4


class Hiding(NamedTuple):
    """Shares of the links, and of the pages that lose theirs.

    Draws are hashes of the pages' ids, so a link meets the same fate in whichever block it is read. Successive turns
    under one seed take different links and pages, as folds do, until each has had its turn.
    """

    seed: tuple[int, ...]
    symmetric: bool  # both directions go together, or one would give the other away
    scattered: float = 0.0  # links, wherever they are
    erased: float = 0.0  # more of those, as if their sentences were not yet written
    new_pages: float = 0.0  # lose every link
    stubs: float = 0.0  # lose most or all of the links from them
    orphans: float = 0.0  # lose the links to them
    turn: int = 0

    def link_fates(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """uint8 (links,): SHOWN, HIDDEN or ERASED."""
        shares = self.scattered, self.erased, self.turn * self.scattered
        ends = frozen(src, np.int32), frozen(dst, np.int32)
        return _link_fates(*ends, self._keys(), self._page_bands(), tuple(map(float, shares)), self.symmetric)

    def page_fates(self, pages: np.ndarray) -> np.ndarray:
        """uint8 (pages,): NEW, STUB, ORPHAN or USUAL."""
        return _page_fates(frozen(pages, np.int32), self._keys()[0], self._page_bands())

    def applied(self, links: Csr, first_page: int = 0, *, incoming: bool = False) -> Csr:
        """The links that stay, of those from the pages `first_page` onwards, or of those to them."""
        here, there = links.entry_rows() + np.int32(first_page), links.indices
        return links.kept(self.link_fates(*((there, here) if incoming else (here, there))) == SHOWN)

    def _keys(self) -> np.ndarray:
        return np.random.SeedSequence(self.seed).generate_state(3, np.uint64)

    def _page_bands(self) -> np.ndarray:
        """Where the draws of each fate end, and then how far this turn shifts them."""
        return np.append(np.cumsum([self.new_pages, self.stubs, self.orphans], dtype=float), self.turn * self.new_pages)


@compiled
def _link_fates(
    src: np.ndarray, dst: np.ndarray, keys: np.ndarray, bands: np.ndarray, shares: tuple, symmetric: bool
) -> np.ndarray:
    (scattered, erased, shift), fates = shares, np.empty(len(src), np.uint8)
    for link in range(len(src)):
        a, b = np.int64(src[link]), np.int64(dst[link])
        chance = scattered
        if bands[ORPHAN]:
            lost_by_target = _loss(keys, b, bands) if symmetric else 1.0 * (_fate(keys[0], b, bands) in (NEW, ORPHAN))
            chance = max(chance, _loss(keys, a, bands), lost_by_target)
        draw = (_draw(keys[1], b << 32 | a if symmetric and b < a else a << 32 | b) + shift) % 1
        fates[link] = HIDDEN if draw < chance else ERASED if draw >= 1 - erased else SHOWN
    return fates


@compiled
def _page_fates(pages: np.ndarray, key: np.uint64, bands: np.ndarray) -> np.ndarray:
    fates = np.empty(len(pages), np.uint8)
    for at in range(len(pages)):
        fates[at] = _fate(key, np.int64(pages[at]), bands)
    return fates


@inlined
def _loss(keys: np.ndarray, page: np.int64, bands: np.ndarray) -> float:
    """The chance that the page loses a link from it. Half of the stubs lose them all."""
    fate = _fate(keys[0], page, bands)
    if fate == STUB:
        return _LEAST_LOST_BY_STUBS + 2 * (1 - _LEAST_LOST_BY_STUBS) * _draw(keys[2], page)
    return 1.0 if fate == NEW else 0.0


@inlined
def _fate(key: np.uint64, page: np.int64, bands: np.ndarray) -> int:
    draw = (_draw(key, page) + bands[USUAL]) % 1
    return int(draw >= bands[NEW]) + int(draw >= bands[STUB]) + int(draw >= bands[ORPHAN])


@inlined
def _draw(key: np.uint64, position: np.int64) -> float:
    """The number in [0, 1) that SplitMix64 gives at a position of its sequence."""
    bits = key + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) / 2.0**53
