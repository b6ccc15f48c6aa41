"""Learning from a graph's own links: hide some, gather candidates as usual, and tell which were hidden."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ddml_spark.config.suggest import SuggestSettings
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.distinct import distinct_pairs
from ddml_spark.kernels.logistic import thinning
from ddml_spark.kernels.rows import find_entries
from ddml_spark.linking import candidates, metric
from ddml_spark.linking.graph import LinkGraph
from ddml_spark.linking.hiding import NEW, SHOWN, STUB, Hiding
from ddml_spark.linking.ranker import Examples, Ranker
from ddml_spark.linking.scorer import Scorer
from ddml_spark.linking.signals import feature_matrix
from ddml_spark.linking.sources import Sources, View

_NEW_PAGES, _STUBS, _ORPHANS = 0.05, 0.05, 0.01
_LABELLED_STUBS = 0.2  # their labels teach which words deserve a link, so more are worth the loss to the graph
_MOST_TURNS, _LINKS_A_TURN = 20, 10
_MOST_SOURCES = 20_000  # for each kind of hiding
_SOURCES_AT_ONCE = 512
_RANDOM_TARGETS = 4  # for each source
_THINLY_LINKED = 0.15  # a page of lower link density cannot teach which of its mentions deserve no link
_AS_DRAFTS = 3  # one new page in this many
_OTHERS_A_LINK, _OTHERS_A_SOURCE = 4, 2  # wrong candidates that become examples
_MOST_MISSING, _PLAUSIBLY_MISSING = 0.3, 0.5
_FEW_UNLINKED = 0.02  # of the pages


@dataclass(frozen=True)
class Fold:
    """A hiding, the share of the linking pages whose candidates become examples, and the weight of those."""

    hiding: Hiding
    source_share: float
    weight: float


def missing_share(view: View, settings: SuggestSettings) -> float:
    """The share s of links that a graph is taken to lack. A sparse graph shows by its unlinked pages if it lacks more.

    Losing a share s at random leaves Σᵢ s^dᵢ pages with none. Where no plausible s gives as many as there are, they are
    new pages instead.
    """
    pages = np.bincount(np.diff(view.graph.undirected.indptr))
    if pages[0] < _FEW_UNLINKED * view.index.n_pages:
        return settings.missing_share
    shares = np.linspace(0, _PLAUSIBLY_MISSING, 51)
    enough = shares[shares[:, None] ** np.arange(1, len(pages)) @ pages[1:] >= pages[0]]
    return float(max(min(enough[0], _MOST_MISSING) if len(enough) else 0, settings.missing_share))


def plan_folds(view: View, settings: SuggestSettings, seed: int) -> list[Fold]:
    """A large graph is sampled. In a small one every link and page has its turn, so the seed changes little.

    Whole pages are hidden apart from scattered links. A new page then meets the graph much as it is, and its
    probabilities do not make up for links that only training took away.
    """
    corpus, share, symmetric = view.index.corpus, missing_share(view, settings), bool(view.graph.symmetric)
    kinds = [(Hiding((seed, 0), symmetric, share, erased=share / 2 * ("labels" in view.holds)), share, 0.7)]
    if "vectors" in view.holds:
        stubs = _LABELLED_STUBS if "labels" in view.holds else _STUBS * ("text" in view.holds)
        pages = Hiding((seed, 1), symmetric, new_pages=_NEW_PAGES, stubs=stubs, orphans=_ORPHANS * (not symmetric))
        kinds.append((pages, 2 * _NEW_PAGES + stubs, 0.3))
    folds = []
    for hiding, hidden_share, part in kinds:
        passes = part * settings.training_links / (corpus.n_links * hidden_share)
        passes = min(
            passes,
            _MOST_TURNS,
            math.ceil(corpus.n_links / _LINKS_A_TURN),
            _MOST_SOURCES / min(corpus.n_pages, corpus.n_links),
        )
        turns = math.ceil(passes)
        weight = 1 / max(passes * (hiding.scattered or hiding.new_pages), 1)
        folds += [Fold(hiding._replace(turn=turn), passes / turns, weight) for turn in range(turns)]
    return folds


def examples_of(whole: View, untrained: Ranker, rounds: int | None, budget: int, fold: Fold) -> Examples:
    """With `rounds`, DDML is trained for so many on the links that are left, as it must not have seen the others."""
    view, hiding, parameters = replace(whole, hiding=fold.hiding), fold.hiding, None
    random = np.random.default_rng((*hiding.seed, hiding.turn))
    if rounds is not None:
        parameters, n_links = metric.starting_point(view.index), len(view.graph.out.indices)
        if rounds and n_links:
            source = metric.triplet_source(view.index, view.graph.out, seed := int(random.integers(2**31)))
            parameters = metric.optimiser(n_links, seed).descend(source, parameters, rounds)
    linking = np.flatnonzero(np.diff(whole.graph.out.indptr)).astype(np.int32)
    # Where whole pages are hidden, the others teach only of links to those, and fewer of them will do.
    chances = fold.source_share * np.where(hiding.page_fates(linking) <= STUB, 3, 0.5 if hiding.new_pages else 1)
    pages = linking[random.random(len(linking)) < chances]
    scorer = Scorer(view, untrained, parameters)
    batches = np.array_split(pages, math.ceil(len(pages) / _SOURCES_AT_ONCE)) if len(pages) else []
    return joined([_sampled(scorer, batch, budget, random, fold.weight) for batch in batches], untrained)


def joined(parts: Sequence[Examples], untrained: Ranker) -> Examples:
    none = Examples(np.empty((0, len(untrained.features)), np.float32), np.empty(0, np.bool_), np.empty(0), np.empty(0))
    return Examples(*map(np.concatenate, zip(none, *parts, strict=True)))


def _sampled(scorer: Scorer, pages: np.ndarray, budget: int, random: np.random.Generator, weight: float) -> Examples:
    """Every hidden link; wrong candidates, the more often the more they look right; and random pairs, so that any
    pair can be scored."""
    view, index, hiding = scorer.view, scorer.view.index, scorer.view.hiding
    assert hiding is not None
    fates = hiding.page_fates(pages)
    sources = Sources(view, pages, unknown=(fates == NEW) & ((pages + hiding.turn) % _AS_DRAFTS == 0))
    hidden = sources.link_fates.kept(sources.link_fates.weights != SHOWN)
    extra = _with_random_targets(hidden, index.n_pages, random)
    pairs, is_candidate = candidates.outgoing(
        sources, scorer.embedded(sources), budget, index.arrays("pages")["is_target"], extra
    )

    # That nothing links to a page with no links at all says only that it is new.
    judged = LinkGraph.stored(index).has_links(pairs.dst)
    if hiding.new_pages:
        judged &= (fates <= STUB)[pairs.rows] | (
            (view.graph.into.lengths(pairs.dst) == 0) & (hiding.page_fates(pairs.dst) <= STUB + 1)
        )
    if "text" in view.holds:
        mentioned = sources.mentioned.rows
        linked = find_entries(sources.link_fates, mentioned.entry_rows(), mentioned.indices) >= 0
        judged &= (sources.link_density(linked) >= _THINLY_LINKED)[pairs.rows]
    if "labels" in view.holds and hiding.new_pages:
        # A link that stood outside the prose, as in an infobox, says nothing of whether the words there deserve one.
        at, groups = pairs.mentioned
        unlabelled = at[(groups["anchor"] >= 0) & ~groups["is_label"]]
        judged[unlabelled] &= find_entries(hidden, pairs.rows[unlabelled], pairs.dst[unlabelled]) < 0
    pairs, is_candidate = replace(pairs.take(at := np.flatnonzero(judged)), explored=pairs.paths[at]), is_candidate[at]

    rows, labels = feature_matrix(pairs, scorer.ranker.features), find_entries(hidden, pairs.rows, pairs.dst) >= 0
    chance, count = np.ones(len(pairs)), _OTHERS_A_LINK * int(labels.sum()) + _OTHERS_A_SOURCE * len(pages)
    chance[is_candidate] = thinning(scorer.ranker.log_odds(rows)[is_candidate], count)
    kept = labels | (random.random(len(pairs)) < chance)
    chance[~is_candidate] = 1 - (1 - 1 / index.n_pages) ** _RANDOM_TARGETS
    return Examples(rows[kept], labels[kept], np.full(kept.sum(), weight), -np.log(chance[kept]))


def _with_random_targets(targets: Csr, n_pages: int, random: np.random.Generator) -> Csr:
    rows = np.append(targets.entry_rows(), np.arange(targets.n_rows).repeat(_RANDOM_TARGETS))
    drawn = random.integers(n_pages, size=targets.n_rows * _RANDOM_TARGETS)
    return distinct_pairs(rows, np.append(targets.indices, drawn), targets.n_rows)
