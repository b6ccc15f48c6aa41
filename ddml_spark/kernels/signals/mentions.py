"""The pages that each text mentions, and how, in one pass over the text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr, offsets_of, pair_keys
from ddml_spark.kernels.rows import NO_WEIGHTS, frozen, spans
from ddml_spark.kernels.signals.context import FORMS, LEFT, PROPER_CAPITAL, RIGHT, read_context
from ddml_spark.kernels.signals.matching import match_names
from ddml_spark.kernels.signals.spelling import Tokens, spell
from ddml_spark.kernels.signals.titles import NAME, SHORT, TitleIndex
from ddml_spark.kernels.strings import strings_from

_OF_CONTEXT = ("sureness", "capital", "capitals_beside", "punctuation_beside", "company")
_OF_MATCH = ("inflection", "nested", "case_differs", "ahead", "rivals")
_TOTALS = (
    "count",
    "exact_count",  # of a title or redirect, word for word
    "listed_count",  # between punctuation marks
    "proper_count",  # with a capital, and no part of a longer name
    "most_company",
)
_POSITIONS = ("earliness", "first_earliness", "share_after", "last_share_after")
TELLING = (*_OF_CONTEXT, *_OF_MATCH, *_TOTALS, *_POSITIONS, "kind", "words", "bytes")

# One byte each, about the surest of a text's mentions of a page unless they say otherwise. All are 0 for no mention.
DETAILS = (*TELLING, "form", "first_form", "place_high", "place_low")
SURENESS, EXACT_COUNT, BYTES, FORM, FIRST_FORM, PLACE_HIGH, PLACE_LOW = map(
    DETAILS.index, ("sureness", "exact_count", "bytes", *DETAILS[len(TELLING) :])
)
TOKENS_A_PLACE = 4

_GROUP = np.dtype([(name, np.int32) for name in ("text", "page", "first", "surest", "last", *_TOTALS)])


class Mentions(NamedTuple):
    """For each text, the sorted pages that it mentions. `details` and `phrases` have an entry for each of those."""

    indptr: np.ndarray
    pages: np.ndarray
    details: np.ndarray  # uint8 (mentions, len(DETAILS))
    phrases: pa.LargeStringArray  # as the text has them
    own_forms: np.ndarray  # uint8 (texts, FORMS): how often each text calls its own page by each form

    @property
    def rows(self) -> Csr:
        return Csr(self.indptr, self.pages, NO_WEIGHTS)


def find_mentions(texts: pa.Array, index: TitleIndex, first_page: int, n_pages: int) -> Mentions:
    """Match the texts of pages `first_page` onwards, at least one, against the index."""
    index = TitleIndex(frozen(index.names).view(NAME), frozen(index.starts), frozen(index.sieve), int(index.bits))
    slots = np.full(n_pages, -1, np.int32)
    chunks = [_summarise(tokens, match_names(tokens, index), first_page + at, slots) for at, tokens in spell(texts)]
    lengths, pages, details, phrases, own_forms = map(np.concatenate, zip(*chunks, strict=True))
    return Mentions(
        offsets_of(lengths), pages, details, strings_from(offsets_of(details[:, BYTES]), phrases), own_forms
    )


def details_at(details: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Some rows of `details`, where the entry -1 gives that of no mention."""
    if not len(details):
        return np.zeros((len(entries), len(DETAILS)), np.uint8)
    return details.take(entries, axis=0) * (entries >= 0)[:, None]


def places(details: np.ndarray) -> np.ndarray:
    """Where in its text each mention is, in steps of TOKENS_A_PLACE."""
    return details[:, PLACE_HIGH].astype(np.int32) << 8 | details[:, PLACE_LOW]


def form_cells(pages: np.ndarray, details: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the surest and the first form of each mention fall in a flattened table of (pages, FORMS)."""
    first_cell = pages.astype(np.int64) * FORMS
    return first_cell + details[:, FORM], first_cell + details[:, FIRST_FORM]


def counted_cells(pages: np.ndarray, details: np.ndarray) -> np.ndarray:
    """The cells in which some mentions count: each under its surest form, and under its first if that is another."""
    surest, first = form_cells(pages, details)
    return np.concatenate([surest, first[first != surest]])


def _summarise(tokens: Tokens, matches: np.ndarray, first_page: int, slots: np.ndarray) -> tuple[np.ndarray, ...]:
    """The fields of `Mentions` for one chunk, with rows' lengths for `indptr` and bare bytes for `phrases`."""
    n_texts, context = len(tokens.indptr) - 1, read_context(tokens, matches)
    own = np.flatnonzero(matches["text"] + first_page == matches["page"])
    own_forms = np.bincount(matches["text"][own] * FORMS + context["form"][own], minlength=n_texts * FORMS)
    groups = np.zeros(len(matches), _GROUP)
    groups = groups[: _group(matches, context, first_page, slots, groups)]
    groups = groups.take(np.argsort(pair_keys(groups["text"], groups["page"])))
    details = _details(tokens, matches, context, groups)
    phrases = tokens.data[spans(tokens.bounds[matches["first"][groups["surest"]], 0], details[:, BYTES])[1]]
    lengths = np.bincount(groups["text"], minlength=n_texts)
    return lengths, groups["page"].copy(), details, phrases, _as_bytes(own_forms).reshape(-1, FORMS)


def _details(tokens: Tokens, matches: np.ndarray, context: np.ndarray, groups: np.ndarray) -> np.ndarray:
    surest, surest_context = matches.take(groups["surest"]), context.take(groups["surest"])
    opening, length = tokens.indptr[groups["text"]], np.diff(tokens.indptr)[groups["text"]]
    first, position, last = (matches["first"][groups[which]] - opening for which in ("first", "surest", "last"))
    place = np.minimum(position // TOKENS_A_PLACE, 0xFFFF)
    columns = {
        **{name: surest_context[name] for name in (*_OF_CONTEXT, "form")},
        **{name: surest[name] for name in _OF_MATCH},
        **{name: groups[name] for name in _TOTALS},
        "earliness": _earliness(position),
        "first_earliness": _earliness(first),
        "share_after": 255 * (length - position) // length,
        "last_share_after": 255 * (length - last) // length,
        "kind": surest["kind"] + 1,
        "words": surest["last"] + 1 - surest["first"],
        "bytes": tokens.bounds[surest["last"], 1] - tokens.bounds[surest["first"], 0],
        "first_form": context["form"][groups["first"]],
        "place_high": place >> 8,
        "place_low": place & 0xFF,
    }
    return np.stack([_as_bytes(columns[name]) for name in DETAILS], axis=1)


def _as_bytes(values: np.ndarray) -> np.ndarray:
    return values if values.dtype == np.uint8 else np.minimum(values, 255).astype(np.uint8)


def _earliness(positions: np.ndarray) -> np.ndarray:
    """255 for a text's first token, and 10 less with each doubling of the position."""
    return 255 - 10 * np.log2(positions + 1, dtype=np.float32)


@compiled
def _group(matches: np.ndarray, contexts: np.ndarray, first_page: int, slots: np.ndarray, groups: np.ndarray) -> int:
    """Fill in a group for each text and other page that it mentions, and return their number.

    `slots` holds -1 for every page, and is left so.
    """
    count = 0
    for at in range(len(matches)):
        match, context = matches[at], contexts[at]
        if match.page == first_page + match.text:
            continue
        if slots[match.page] < 0 or groups[slots[match.page]].text != match.text:
            slots[match.page], group = count, groups[count]
            group.text, group.page, group.first, group.surest = match.text, match.page, at, at
            count += 1
        group = groups[slots[match.page]]
        if context.sureness > contexts[group.surest].sureness:
            group.surest = at
        group.exact_count += match.kind <= SHORT and not match.inflection
        if group.count and matches[group.last].first == match.first:
            continue  # the same words, read as another of the page's names
        group.last = at
        group.count += 1
        if not match.nested:
            group.listed_count += context.punctuation_beside == LEFT | RIGHT
            group.proper_count += context.capital == PROPER_CAPITAL and not context.capitals_beside
            group.most_company = max(group.most_company, context.company)
    for at in range(count):
        slots[groups[at].page] = -1
    return count
