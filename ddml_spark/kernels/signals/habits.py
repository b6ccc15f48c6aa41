"""How the corpus's authors link: which mentions they turn into links, and how many links pages have."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.csr import Csr, offsets_of
from ddml_spark.kernels.rows import find_entries
from ddml_spark.kernels.signals.context import FORMS, PLAIN, PROPER, SUREST
from ddml_spark.kernels.signals.mentions import SURENESS, TOKENS_A_PLACE, counted_cells, form_cells, places
from ddml_spark.kernels.signals.walks import Graph

_REACHES = (8, 32, 160)  # tokens on either side of a mention
TARGET_SIGNALS = (
    "link_rate",  # of the mentions of the target in this form, the share that are links
    "link_rate_support",  # and how many there are
    "first_link_rate",
    "name_link_rate",  # of the mentions of the target's own name
    "unmentioned_links",  # links to the target that no mention accounts for
)
# A source's diligence is its links over those that its mentions' link rates lead one to expect. Near a mention, it
# tells a list in which everything else is linked from a bibliography in which nothing is.
SOURCE_SIGNALS = (
    "diligence",
    "links_expected",
    *(f"{name}_within_{reach}" for reach in _REACHES for name in ("diligence", "links")),
)
DEGREE_SIGNALS = ("src_out_links", "src_in_links", "dst_out_links", "dst_in_links")
SEEN, LINKED = range(2)  # the tallies count the mentions of each page in each form, as (2, pages, FORMS)
NO_TALLIES = np.zeros((2, 0, FORMS), np.int32)

# What a mention's link rate is taken to be until its form has been seen a few times, by sureness.
_USUAL_RATE = np.interp(np.arange(256), [0, SUREST - 7, SUREST - 4, SUREST], [0, 0.01, 0.05, 0.4]).astype(np.float32)


class RatedMentions(NamedTuple):
    """The mentions by some sources: `rows` has the mentioned pages, weighted by link rate."""

    rows: Csr
    details: np.ndarray
    linked: np.ndarray


def tallied_cells(mentions: Csr, details: np.ndarray, first_page: int, graph: Graph) -> list[np.ndarray]:
    """Where the mentions by pages `first_page` onwards count in the tallies, as SEEN and as LINKED.

    Those by or of a page that is too new for links say nothing.
    """
    src, dst = mentions.entry_rows() + np.int32(first_page), mentions.indices
    seen = np.flatnonzero((graph.out_degrees(src) > 0) & graph.has_links(dst))
    linked = np.flatnonzero(find_entries(graph.out, src, dst) >= 0)
    return [counted_cells(dst[chosen], details.take(chosen, axis=0)) for chosen in (seen, linked)]


def link_rates(dst: np.ndarray, details: np.ndarray, tallies: np.ndarray) -> np.ndarray:
    """The smoothed link rate of each mention's surest or first form, whichever is higher."""
    return np.maximum(*(_rate(cells, details, tallies, 0) for cells in form_cells(dst, details)))


def target_columns(src: np.ndarray, dst: np.ndarray, details: np.ndarray, graph: Graph, tallies: np.ndarray) -> list:
    """TARGET_SIGNALS for unlinked pairs."""
    if not tallies.size:
        return [np.zeros((len(src), len(TARGET_SIGNALS)), np.uint8)]
    own = (graph.out_degrees(src) > 0) & graph.has_links(dst)  # the pair itself was tallied, as no link
    surest, first = form_cells(dst, details)
    seen, linked = tallies[SEEN].take(dst, axis=0), tallies[LINKED].take(dst, axis=0)
    return [
        _rate(surest, details, tallies, own),
        (details[:, SURENESS] > 0) * (tallies[SEEN].take(surest) - own),
        _rate(first, details, tallies, own),
        (linked[:, PLAIN] + linked[:, PROPER] + 0.3) / (seen[:, PLAIN] + seen[:, PROPER] + 1),
        graph.in_degrees(dst) - linked @ np.ones(FORMS, np.int32),
    ]


def source_columns(mentions: RatedMentions, rows: np.ndarray, entries: np.ndarray) -> list[np.ndarray]:
    """SOURCE_SIGNALS for unlinked pairs, given each one's row of `mentions` and its entry there, or -1."""
    owners, rates, n_rows = mentions.rows.entry_rows(), mentions.rows.weights, mentions.rows.n_rows
    links, expected = (np.bincount(owners, weights, n_rows)[rows] for weights in (mentions.linked, rates))
    unlinked = np.bincount(owners, rates * ~mentions.linked, n_rows)[rows]

    # The sources' texts are laid end to end, far enough apart that no window spans two.
    gap, spots = max(_REACHES) // TOKENS_A_PLACE + 1, places(mentions.details)
    lengths = np.zeros(n_rows, np.int32)
    np.maximum.at(lengths, owners, spots)
    starts = offsets_of(lengths + gap) + gap
    spots = spots + starts[owners]
    links_until, expected_until = (np.bincount(spots, each, starts[-1]).cumsum() for each in (mentions.linked, rates))
    nearby, mentioned = np.zeros((len(rows), 2 * len(_REACHES)), np.float32), np.flatnonzero(entries >= 0)
    spot, own_rate = spots[entries[mentioned]], rates[entries[mentioned]]
    for column, reach in enumerate(_REACHES):
        low, high = spot - reach // TOKENS_A_PLACE - 1, spot + reach // TOKENS_A_PLACE
        near_links, near_expected = links_until[high] - links_until[low], expected_until[high] - expected_until[low]
        # Rounding keeps the running sum's error, which depends on the batch, out of the result.
        nearby[mentioned, 2 * column] = _diligence(near_links, (near_expected - own_rate).round(3))
        nearby[mentioned, 2 * column + 1] = near_links
    return [_diligence(links, expected), unlinked, nearby]


def degree_columns(src: np.ndarray, dst: np.ndarray, graph: Graph) -> list[np.ndarray]:
    return [graph.out_degrees(src), graph.in_degrees(src), graph.out_degrees(dst), graph.in_degrees(dst)]


def _diligence(links: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (links + 0.5) / (expected + 0.5)


def _rate(cells: np.ndarray, details: np.ndarray, tallies: np.ndarray, own: np.ndarray | int) -> np.ndarray:
    usual = _USUAL_RATE[details[:, SURENESS]]
    others = np.maximum(tallies[SEEN].take(cells) - own, 0).astype(np.float32)
    return (usual > 0) * (tallies[LINKED].take(cells).astype(np.float32) + usual) / (others + 1)
