"""How the corpus's authors link: which wordings they turn into links, and how thoroughly the source is linked."""

import numpy as np

from ddml_spark.kernels.csr import offsets_of
from ddml_spark.linking.anchors import quoted_mentions
from ddml_spark.linking.mentions import LINKED, SEEN, link_probabilities
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import Signal
from ddml_spark.linking.sources import density
from ddml_spark.linking.tallies import ANY_NAME, NAME_TRAITS

_REACHES = (8, 32, 160)  # tokens on either side of a mention
_TOKENS_A_STEP = 4


def _rates(pairs: PairBatch) -> list[np.ndarray]:
    groups, mentioned = pairs.mentioned.groups, pairs.sources.mentioned
    sureness = mentioned.occurrences.records["sureness"]
    surest, first = (link_probabilities(mentioned.tallies[groups[k]], sureness[groups[k]]) for k in ("surest", "first"))
    strength = np.log1p(groups["rate"] * 50)
    return [pairs.where_mentioned([surest, mentioned.tallies[groups["surest"], SEEN], first, strength])]


def _name_rates(pairs: PairBatch) -> list[np.ndarray]:
    """The rate of all the target's names together, which a wording that has seldom been seen falls back on."""
    groups, mentioned, graph = pairs.mentioned.groups, pairs.sources.mentioned, pairs.view.graph
    at, pages = np.where(groups["anchor"] >= 0, groups["anchor"], groups["surest"]), groups["page"]
    own, traits = mentioned.occurrences.records["tallied"][at] >> ANY_NAME, pairs.index.arrays("forms")["traits"][pages]
    seen = (traits[:, NAME_TRAITS.index("any_seen")] - (own >> SEEN & 1)) * graph.has_links(pages)
    linked = (traits[:, NAME_TRAITS.index("any_linked")] - (own >> LINKED & 1)) * (graph.into.lengths(pages) > 0)
    rate = (linked + 0.4) / (seen + 1)
    smoothed = (mentioned.tallies[at, LINKED] + 2 * rate) / (mentioned.tallies[at, SEEN] + 2)
    odds = np.log(smoothed + 0.02) - np.log(1.05 - np.minimum(smoothed, 1)) + 4
    return [pairs.where_mentioned([rate, seen, smoothed, odds * (groups["anchor"] >= 0)])]


def _densities(pairs: PairBatch) -> list[np.ndarray]:
    """Near a mention, density tells a list where all else is linked from a bibliography where nothing is."""
    sources, groups = pairs.sources, pairs.mentioned.groups
    (rows, every, occurrences, *_), linked = sources.mentioned, sources.linked_mentions
    owners, rates, positions = rows.entry_rows(), rows.weights, occurrences.records["position"]
    # The sources' texts are laid end to end, far enough apart that no window spans two.
    gap = max(_REACHES) // _TOKENS_A_STEP + 1
    starts = offsets_of(occurrences.lengths // _TOKENS_A_STEP + 1 + gap) + gap
    spots, spot = (positions[each["surest"]] // _TOKENS_A_STEP + starts[each["row"]] for each in (every, groups))
    links_until, expected_until = (np.bincount(spots, each, starts[-1]).cumsum() for each in (linked, rates))
    nearby = []
    for reach in _REACHES:
        low, high = spot - reach // _TOKENS_A_STEP - 1, spot + reach // _TOKENS_A_STEP
        links, expected = links_until[high] - links_until[low], expected_until[high] - expected_until[low]
        # Rounding keeps the running sum's error, which depends on the batch, out of the result.
        nearby += [density(links, (expected - groups["rate"]).round(3)), links]
    unlinked = np.bincount(owners, rates * ~linked, len(sources))
    thinness = pairs.where_mentioned([-np.log(np.minimum(sources.link_density(linked), 1))[groups["row"]]])
    return [sources.link_density(linked)[pairs.rows], unlinked[pairs.rows], pairs.where_mentioned(nearby), thinness]


def _target_rates(pairs: PairBatch) -> list[np.ndarray]:
    traits = pairs.index.arrays("forms")["traits"].take(pairs.dst, axis=0)
    rate, linked = (traits[:, NAME_TRAITS.index(name)] for name in ("name_link_rate", "linked"))
    return [
        np.where(pairs.view.graph.has_links(pairs.dst), rate, 0.3),
        pairs.view.graph.into.lengths(pairs.dst) - linked,
    ]


LINK_RATE = Signal(
    "link_rates",
    ("link_rate", "link_rate_support", "first_link_rate", "log_link_rate"),
    _rates,
    needs=["text", "links"],
    explain=quoted_mentions,
    prior={"log_link_rate": 0.5},
)
NAME_RATE = Signal(
    "name_rates",
    ("any_name_rate", "any_name_support", "smoothed_link_rate", "anchor_link_odds"),
    _name_rates,
    needs=["text", "links"],
    explain=quoted_mentions,
    prior={"anchor_link_odds": 0.1},
)
LINK_DENSITY = Signal(
    "link_density",
    (
        "link_density",
        "links_expected",
        *(f"{name}_within_{reach}" for reach in _REACHES for name in ("link_density", "links")),
        "mention_in_thin_page",
    ),
    _densities,
    needs=["text", "links"],
    prior={"mention_in_thin_page": 0.5},
)
# These count the pair's own link, so nothing can be learned from them under a hiding.
TARGET_RATE = Signal(
    "target_rates", ("name_link_rate", "unmentioned_links"), _target_rates, needs=["text", "links"], default=False
)
