"""How each source mentions each page, given which of its links are shown, and the words that would become the link."""

from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import Csr, offsets_of, pair_keys
from ddml_spark.kernels.mentions import LABEL, LEFT, PROPER_CAPITAL, RIGHT, SHORT, SUREST, is_name
from ddml_spark.kernels.prefetch import prefetch
from ddml_spark.kernels.rows import frozen, frozen_rows, position_in
from ddml_spark.linking.hiding import ERASED, HIDDEN, SHOWN
from ddml_spark.linking.occurrences import GUESSED, IN_PROSE, Occurrences

# Of each form: the texts that use it, those of them that have links, that link to its page, and that do so with these
# words; and how often the page's own text uses it.
TALLIES = USED, SEEN, LINKED, LABELLED, OWN_USE = range(5)
# What a form's link probability is taken to be until it has been seen a few times, by sureness.
_USUAL_RATE = np.interp(np.arange(256), [0, SUREST - 7, SUREST - 4, SUREST], [0, 0.01, 0.05, 0.4]).astype(np.float32)
_MUCH_BETTER = 2  # a later occurrence must have this many times the merit of the anchor to take its place
_IN_A_LONGER_NAME = 0.3
_RIVALS_WITHIN, _AHEAD = 12, 8  # occurrences

MENTIONED = np.dtype(
    [(name, "i4") for name in ("row", "page", "first", "surest", "last", "anchor")]  # occurrences; no anchor is -1
    + [(name, "i4") for name in ("count", "exact_count", "listed_count", "proper_count", "most_company", "fit_count")]
    + [(name, "f4") for name in ("rate", "rival")]
    + [("is_label", "?")]  # some of the words are in the label of a link to the page
)


class Forms(NamedTuple):
    """Row p of `rows` has the forms of page p, sorted, and `tallies` (forms, len(TALLIES)) an entry for each."""

    rows: Csr
    tallies: np.ndarray
    guesses: bool = False  # whether a title with another ending may be an anchor


class MentionedPages(NamedTuple):
    """`rows` has each source's pages, sorted and weighted by link probability, and `groups` a MENTIONED for each.

    For each occurrence, `tallies` are those of its form without its own text, and `merits` its worth as an anchor.
    """

    rows: Csr
    groups: np.ndarray
    occurrences: Occurrences
    tallies: np.ndarray
    merits: np.ndarray


class Visibility(NamedTuple):
    """Each source's links, weighted by their fates, and the row pointers of Aᵀ and A with the hidden ones left out."""

    fates: Csr
    into: np.ndarray
    out: np.ndarray


def group_mentions(
    occurrences: Occurrences,
    pages: np.ndarray,
    n_pages: int,
    forms: Forms | None,
    shown: Visibility | None,
    labels: bool,
) -> MentionedPages:
    """Without `shown` the texts are read as if no page had links. `labels` says that links have known labels."""
    nothing, n_records = Csr(np.empty(0), np.empty(0), np.empty(0)), len(occurrences.records)
    forms, shown = forms or Forms(nothing, np.empty((0, len(TALLIES)))), shown or Visibility(nothing, *nothing[:2])
    groups, tallies = np.empty(n_records, MENTIONED), np.zeros((n_records, len(TALLIES)), np.float32)
    merits = np.zeros(n_records, np.float32)
    count = _group(
        (frozen(occurrences.offsets, np.int64), frozen(occurrences.records), frozen(pages, np.int32)),
        (frozen_rows(forms.rows), frozen(forms.tallies, np.int32), labels, forms.guesses),
        (frozen_rows(shown.fates), frozen(shown.into, np.int64), frozen(shown.out, np.int64)),
        (np.zeros(n_pages, np.int32), np.zeros(n_pages, np.uint8)),
        (groups, tallies, merits),
    )
    groups = groups.take(np.argsort(pair_keys(groups["row"][:count], groups["page"][:count])))
    rows = Csr(
        offsets_of(np.bincount(groups["row"], minlength=len(pages))), groups["page"].copy(), groups["rate"].copy()
    )
    return MentionedPages(rows, groups, occurrences, tallies, merits)


def link_probabilities(tallies: np.ndarray, sureness: np.ndarray, links: int = LINKED) -> np.ndarray:
    """(links + usual) / (seen + 1) for `tallies` (n, len(TALLIES)): how often a form is a link, smoothed."""
    return (tallies[:, links] + _USUAL_RATE[sureness]) / (tallies[:, SEEN] + 1)


def earliness(positions: np.ndarray) -> np.ndarray:
    """255 for a text's first token, and 10 less with each doubling of the position."""
    return (255 - 10 * np.log2(positions + 1, dtype=np.float32)).astype(np.uint8)


@compiled
def _group(texts: tuple, forms: tuple, shown: tuple, work: tuple, found: tuple) -> int:
    """Fill in a group for each text and other page that it mentions, and return their number."""
    (offsets, records, pages), (fates, into, _), (slots, ties), (groups, tallies, merits) = texts, shown, work, found
    labels, guesses, has_links, count = forms[2], forms[3], len(into) > 0, 0
    for row in range(len(pages)):
        opened, balance = count, 0
        for entry in range(fates.indptr[row], fates.indptr[row + 1]) if has_links else range(0):
            ties[fates.indices[entry]] = 1 + fates.weights[entry]
            balance += 1 if fates.weights[entry] == HIDDEN else -1
        # Links to missing pages go the way of most of the text's others.
        broken = HIDDEN if balance > 0 or not has_links else SHOWN
        for at in range(offsets[row], offsets[row + 1]):
            _read_ahead(records, at, forms, shown, slots)
            record = records[at]
            fate = (
                HIDDEN
                if record.link == IN_PROSE
                else ties[record.link] - 1
                if has_links and record.link >= 0
                else broken
            )
            if record.page == pages[row] or fate == ERASED or (fate == SHOWN and record.link != record.page):
                continue
            _look_up(record, forms, shown, tallies, at)
            if record.kind == LABEL and not tallies[at, LABELLED]:
                continue
            if slots[record.page] <= opened:
                group, count = groups[count], count + 1
                slots[record.page] = count
                group.row, group.page, group.first, group.surest, group.last, group.anchor = (
                    row,
                    record.page,
                    at,
                    at,
                    at,
                    -1,
                )
                group.count = group.exact_count = group.listed_count = group.proper_count = 0
                group.most_company = group.fit_count = group.is_label = 0
            group = groups[slots[record.page] - 1]
            group.is_label |= record.link == record.page
            merits[at] = _merit(record, tallies, at, labels, guesses)
            if merits[at] and record.fits:
                group.fit_count += 1
                if group.anchor < 0 or merits[at] > _MUCH_BETTER * merits[group.anchor]:
                    group.anchor = at
            if record.sureness > records[group.surest].sureness:
                group.surest = at
            group.exact_count += record.kind <= SHORT and not record.inflection
            if group.count and records[group.last].start == record.start:
                continue  # the same words, read as another of the page's names
            group.last = at
            group.count += 1
            if not record.nested:
                group.listed_count += record.punctuation_beside == LEFT | RIGHT
                group.proper_count += record.capital == PROPER_CAPITAL and not record.capitals_beside
                group.most_company = max(group.most_company, record.company)
        for group in groups[opened:count]:
            group.rate = group.rival = 0
            for at in (group.surest, group.first, max(group.anchor, group.first)):
                rate = (tallies[at, LINKED] + _USUAL_RATE[records[at].sureness]) / (tallies[at, SEEN] + 1)
                group.rate = max(group.rate, rate)
            if group.anchor >= 0:
                group.rival = _strongest_rival(records, merits, group.anchor, offsets[row], offsets[row + 1])
        for entry in range(fates.indptr[row], fates.indptr[row + 1]) if has_links else range(0):
            ties[fates.indices[entry]] = 0
    return count


@inlined
def _read_ahead(records: np.ndarray, at: int, forms: tuple, shown: tuple, slots: np.ndarray) -> None:
    """In a large corpus, each thing that is looked up of a page would miss the cache."""
    rows, counts, last = forms[0], forms[1], len(records) - 1
    page = records[min(at + 2 * _AHEAD, last)].page
    prefetch(slots, page)
    if len(counts):
        prefetch(rows.indptr, page)
        prefetch(shown[1], page)
        entry = rows.indptr[records[min(at + _AHEAD, last)].page]
        prefetch(rows.indices, entry)
        prefetch(counts, entry * counts.shape[1])


@inlined
def _look_up(record: np.record, forms: tuple, shown: tuple, tallies: np.ndarray, at: int) -> None:
    """Leaving the text's own part out of the tallies keeps a hidden link from giving itself away."""
    rows, counts, into, out, page = forms[0], forms[1], shown[1], shown[2], record.page
    entry = position_in(rows.indices, rows.indptr[page], rows.indptr[page + 1], record.form) if len(counts) else -1
    for tally in range(counts.shape[1] if entry >= 0 else 0):
        tallies[at, tally] = counts[entry, tally] - (record.tallied >> tally & 1)
    if not len(into) or into[page] == into[page + 1]:
        tallies[at, LINKED] = tallies[at, LABELLED] = 0
        if not len(out) or out[page] == out[page + 1]:
            tallies[at, SEEN] = 0  # the page is too new for the want of links to say anything


@inlined
def _merit(record: np.record, tallies: np.ndarray, at: int, labels: bool, guesses: bool) -> float:
    """How likely these words are to be the link. Only a whole name, or a label that authors have used, can be."""
    names = is_name(record) or (guesses and record.form & GUESSED > 0)
    if record.nested or not (names or tallies[at, LABELLED]):
        return 0.0
    rate = (tallies[at, LABELLED if labels else LINKED] + _USUAL_RATE[record.sureness]) / (tallies[at, SEEN] + 1)
    return rate * _IN_A_LONGER_NAME if record.capital == PROPER_CAPITAL and record.capitals_beside else rate


@inlined
def _strongest_rival(records: np.ndarray, merits: np.ndarray, anchor: int, first: int, stop: int) -> float:
    """The highest merit of another page for any of the anchor's words."""
    own, strongest = records[anchor], 0.0
    for at in range(max(anchor - _RIVALS_WITHIN, first), min(anchor + _RIVALS_WITHIN + 1, stop)):
        other = records[at]
        if other.page != own.page and other.start < own.start + own.length and own.start < other.start + other.length:
            strongest = max(strongest, merits[at])
    return strongest
