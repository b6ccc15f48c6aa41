"""Counting, for each wording of each page, how often the corpus's authors use it and link it."""

from typing import Any

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.csr import Csr, offsets_of, pair_keys, pairs_of
from ddml_spark.kernels.dealing import dealt
from ddml_spark.kernels.mentions import LABEL, SHORT
from ddml_spark.kernels.places import pages_of
from ddml_spark.kernels.rows import find_entries, frozen
from ddml_spark.linking.mentions import LABELLED, LINKED, OWN_USE, SEEN, TALLIES, USED, MentionedPages, earliness
from ddml_spark.linking.occurrences import GUESSED, NESTED, PROPER, WHOLE

NAME_TRAITS: tuple[str, ...] = (
    "name_share",
    "proper_share",
    "nested_share",
    "mention_share",
    "own_use",
    "name_link_rate",
    "linked",
)
NAME_TRAITS += ("any_seen", "any_linked")  # the tallies of all of a page's names together
ANY_NAME, _ANY_FORM = 4, 1 << 20  # how far those are shifted in a record's bits, and the form that stands for them
BACK_DETAILS = ("sureness", "count", "earliness")
# A share of pages is taken of at least this many, or a name met twice in a tiny corpus would pass for a common word.
_FEWEST_PAGES = 500
_FEW_LINKED = 0.05
_GOLDEN = 0x61C8864680B583EB  # for Fibonacci hashing
_MANY_GUESSES, _FEWEST_GUESSES = 0.2, 20  # as a share of the labels, and beyond it


def tally(mentioned: MentionedPages, first_page: int, links: Csr) -> pa.Table:
    """(key, count), sorted. A key is a page, a form, and bits for the tallies that so many texts count under.

    The records get their bits too.

    A text counts under its surest and its first form of a page, or a weak form would share in the links of a strong
    one; under each label; and under any name.
    """
    (_, groups, (offsets, records, _), *_), rows = mentioned, pages_of(mentioned.occurrences.offsets)
    is_named = (records["kind"][groups["surest"]] <= SHORT) & (records["nested"][groups["surest"]] == 0)
    is_linked = find_entries(links, groups["row"], groups["page"]) >= 0
    # A text that links next to none of its names says nothing of which deserve a link.
    n_named, n_linked = (np.bincount(groups["row"], each, len(offsets) - 1) for each in (is_named, is_linked))
    teaches = n_linked > _FEW_LINKED * n_named

    def bits_of(texts: np.ndarray, linked: np.ndarray) -> np.ndarray:
        return (teaches[texts] | linked) << SEEN | linked << LINKED

    own, used = records["page"] == rows + first_page, np.zeros(len(records), np.bool_)
    used[groups["surest"]] = used[groups["first"]] = True
    counted = (used | records["is_label"] | (records["kind"] == LABEL)) & ~own
    firsts, numbers = _number_forms(frozen(offsets, np.int64), frozen(records), counted)
    texts, pages, forms = (each[firsts] for each in (rows, records["page"], records["form"]))
    bits = bits_of(texts, find_entries(links, texts, pages) >= 0)
    for bit, marked in ((USED, used), (LABELLED, records["is_label"] & ~own)):
        bits[numbers[marked]] |= 1 << bit
    any_bits = bits_of(groups["row"], is_linked) * is_named
    of_page = np.append(any_bits, 0).astype(np.uint8)[find_entries(mentioned.rows, rows, records["page"])]
    records["tallied"] = np.append(bits, 0).astype(np.uint8)[numbers] | of_page << ANY_NAME
    uses: tuple = (
        (pages, forms, bits),
        (groups["page"][is_named], _ANY_FORM, any_bits[is_named]),
        (records["page"][own], records["form"][own], 1 << OWN_USE),
    )
    keys = np.concatenate([pair_keys(page, form << len(TALLIES) | marks) for page, form, marks in uses])
    # Counted here, since most texts mention a page that is named by a common word.
    keys, counts = np.unique(keys, return_counts=True)
    return pa.table({"key": keys, "count": counts.astype(np.int32)})


@compiled
def _number_forms(offsets: np.ndarray, records: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first record of each distinct text, page and form among the `counted`, and each record's number or -1."""
    firsts, numbers, count = np.empty(len(records), np.int64), np.empty(len(records), np.int64), 0
    for row in range(len(offsets) - 1):
        slots = np.full(2 * (offsets[row + 1] - offsets[row]), -1, np.int64)
        for at in range(offsets[row], offsets[row + 1]):
            if counted[at]:
                slot = _slot_of_form(slots, firsts, records, at)
                if slots[slot] < 0:
                    slots[slot], firsts[count], count = count, at, count + 1
        for at in range(offsets[row], offsets[row + 1]):
            numbers[at] = slots[_slot_of_form(slots, firsts, records, at)]
    return firsts[:count], numbers


@inlined
def _slot_of_form(slots: np.ndarray, firsts: np.ndarray, records: np.ndarray, at: int) -> int:
    key = _form_key(records[at])
    slot = (key * _GOLDEN >> 32 & 0xFFFFFFFF) * len(slots) >> 32
    while slots[slot] >= 0 and _form_key(records[firsts[slots[slot]]]) != key:
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@inlined
def _form_key(record: np.record) -> int:
    return int(record.page * _ANY_FORM + record.form)


def back_mentions(mentioned: MentionedPages, first_page: int) -> pa.Table:
    """(page, text, details): each mention as its target sees it. BACK_DETAILS are the first bytes of `details`."""
    groups = mentioned.groups
    surest = mentioned.occurrences.records.take(groups["surest"])
    details = np.zeros((len(groups), 4), np.uint8)
    details.T[:-1] = surest["sureness"], np.minimum(groups["count"], 255), earliness(surest["position"])
    texts = groups["row"] + np.int32(first_page)
    return pa.table({"page": groups["page"], "text": texts, "details": details.view(np.int32).ravel()})


def by_target(rows: pa.Table, pages: range) -> dict[str, np.ndarray]:
    """The rows of `back_mentions` for a range of pages, as a run for each."""
    targets = rows["page"].to_numpy() - pages.start
    offsets = offsets_of(np.bincount(targets, minlength=len(pages)))
    texts, details = (dealt(rows[name].to_numpy(), targets, offsets) for name in ("text", "details"))
    return {"offsets": offsets, "texts": texts, "details": details.view(np.uint8).reshape(-1, 4)[:, :-1]}


def added_up(rows: pa.Table, pages: range, n_pages: int) -> dict[str, Any]:
    """The forms of a range of pages with their tallies, and the pages' NAME_TRAITS, from the rows of `tally`."""
    order = np.argsort(keys := rows["key"].to_numpy())
    keys, counts = keys[order] - (pages.start << 32), rows["count"].to_numpy()[order]
    firsts = np.flatnonzero(np.diff(keys >> len(TALLIES), prepend=-1))
    totals = [np.append(0, np.cumsum(counts * (keys >> bit & 1)))[np.append(firsts, len(keys))] for bit in TALLIES]
    tallies = np.diff(np.stack(totals, axis=1), axis=0).astype(np.int32)
    page, form = pairs_of(keys[firsts])
    form >>= len(TALLIES)

    def total(tally: int, forms: np.ndarray | bool = True) -> np.ndarray:
        return np.bincount(page, tallies[:, tally] * forms, len(pages))

    is_name = form & (WHOLE | NESTED) == WHOLE
    named, nested = total(USED, is_name), total(USED, form & NESTED > 0)
    traits = (
        share_of_pages(named - 1, n_pages),
        (total(USED, is_name & (form & PROPER > 0)) + 0.5) / (named + 1),
        nested / (named + nested + 1),
        share_of_pages(total(USED) - 1, n_pages),
        total(OWN_USE),
        (total(LINKED, is_name) + 0.3) / (total(SEEN, is_name) + 1),
        total(LINKED, form != _ANY_FORM),
        *(total(tally, form == _ANY_FORM) for tally in (SEEN, LINKED)),
    )
    indptr = np.searchsorted(page, np.arange(len(pages) + 1))
    return {"indptr": indptr, "indices": form, "tallies": tallies, "traits": np.stack(traits, axis=1, dtype=np.float32)}


def labels_are_guesses(forms: np.ndarray, tallies: np.ndarray) -> bool:
    """Whether authors often link titles with other endings, as in an inflected language that has no stemmer."""
    return bool(
        tallies[forms & GUESSED > 0, LABELLED].sum() > _MANY_GUESSES * tallies[:, LABELLED].sum() + _FEWEST_GUESSES
    )


def share_of_pages(others: np.ndarray, n_pages: int) -> np.ndarray:
    return np.maximum(others, 0).astype(np.float32) / max(n_pages, _FEWEST_PAGES)
