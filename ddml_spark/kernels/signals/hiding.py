"""Taking links out of a graph, so that a model can learn to find them from what is left."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import Csr, offsets_of

_LOST_BY_STUBS = 0.8


class Hiding(NamedTuple):
    """Shares of the links and of the pages that lose them."""

    seed: tuple[int, ...]
    scattered: float = 0.0  # links, wherever they are
    new_pages: float = 0.0  # lose every link
    orphans: float = 0.0  # lose the links to them
    stubs: float = 0.0  # lose most of the links from them

    @property
    def expected_share(self) -> float:
        """Of all links, in a directed graph."""
        keeping_out = (1 - self.new_pages - self.stubs) * (1 - self.scattered) + self.stubs * (1 - _LOST_BY_STUBS)
        return 1 - keeping_out * (1 - self.new_pages - self.orphans)

    def applied(self, links: Csr, first_page: int = 0, *, symmetric: bool, incoming: bool = False) -> Csr:
        """The links that stay, of those from the pages `first_page` onwards, or of those to them.

        In a symmetric graph both directions go together, or one would give the other away.
        """
        # The chance of losing a link, for a new page, an orphan, a stub and any other page.
        losing_out = np.array([1, self.scattered, _LOST_BY_STUBS, self.scattered])
        losing_in = losing_out if symmetric else np.array([1.0, 1, 0, 0])
        here, there = links.entry_rows() + np.int32(first_page), np.array(links.indices, np.int32)
        src, dst = (there, here) if incoming else (here, there)
        keys = np.random.SeedSequence(self.seed).generate_state(2, np.uint64)
        fates = np.cumsum([self.new_pages, self.orphans, self.stubs], dtype=np.float64)
        stays = _stays(src, dst, keys, fates, (losing_out, losing_in), symmetric)
        return Csr(offsets_of(stays)[links.indptr], there[stays], links.weights[:0])


@compiled
def _stays(
    src: np.ndarray, dst: np.ndarray, keys: np.ndarray, fates: np.ndarray, losing: tuple, symmetric: bool
) -> np.ndarray:
    """Draws are hashes of the pages' ids, so a link meets the same fate in whichever block it is read."""
    (page_key, link_key), (losing_out, losing_in) = (keys[0], keys[1]), losing
    stays = np.empty(len(src), np.bool_)
    for link in range(len(src)):
        a, b = np.int64(src[link]), np.int64(dst[link])
        chance = max(losing_out[_fate(page_key, a, fates)], losing_in[_fate(page_key, b, fates)])
        stays[link] = _draw(link_key, b << 32 | a if symmetric and b < a else a << 32 | b) >= chance
    return stays


@inlined
def _fate(key: np.uint64, page: np.int64, fates: np.ndarray) -> int:
    draw = _draw(key, page)
    return int(draw >= fates[0]) + int(draw >= fates[1]) + int(draw >= fates[2])


@inlined
def _draw(key: np.uint64, position: np.int64) -> float:
    """The number in [0, 1) that SplitMix64 gives at a position of its sequence."""
    bits = key + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) / 2.0**53
