"""The handle through which tasks read the signals of pairs of pages."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.csr import Csr, from_pairs, stack
from ddml_spark.kernels.rows import best_pairs, find_entries, spans, take_rows
from ddml_spark.kernels.signals.content import SIGNAL_NAMES, content_rows, names_the_page
from ddml_spark.kernels.signals.mentions import DETAILS, EXACT_COUNT, SURENESS, Mentions, details_at
from ddml_spark.kernels.signals.similarity import (
    KEYWORDS,
    WORDS_SHOWN,
    dot_rows,
    keyword_index,
    most_similar,
    shared_columns,
)
from ddml_spark.kernels.signals.wording import joined, listed
from ddml_spark.stages.signals.files import ArrayFile, BlockFiles

_PAGES_AT_ONCE = 10_000


@dataclass(frozen=True)
class Signals:
    """Every method takes page ids in any order, and is fastest on large batches with equal sources together."""

    n_pages: int
    informative: bool  # without text or words, every signal is 0
    has_mentions: bool
    vocabulary_file: ArrayFile
    pages_file: ArrayFile
    vector_files: BlockFiles
    mention_files: BlockFiles

    def columns(self, src: np.ndarray, dst: np.ndarray, details: np.ndarray | None = None) -> list[np.ndarray]:
        """The pairs' SIGNAL_NAMES, in groups of columns. A caller that has their `details` spares a search."""
        if not self.informative:
            return [np.zeros((len(src), len(SIGNAL_NAMES)), np.uint8)]
        mentions = self.details(src, dst) if details is None else details, self.details(dst, src)
        return content_rows((src, dst), self.cosine(src, dst), mentions, **self.pages_file.arrays)

    def cosine(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        if not self.informative or not len(src):
            return np.zeros(len(src), np.float32)
        sources, source_rows = np.unique(src, return_inverse=True)
        left, cosines = self.vectors(sources), np.empty(len(src), np.float32)
        zeros = np.zeros(len(self.words()), np.float32)
        for arrays, at, rows in self.vector_files.holding(dst):
            cosines[at] = dot_rows(left, _vectors(arrays), source_rows[at], rows, zeros)
        return cosines

    def mentioned(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """Whether src's text holds dst's title or a redirect's, word for word and in any letter case."""
        return self.details(src, dst)[:, EXACT_COUNT] > 0

    def details(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """uint8 (pairs, len(DETAILS)): how src mentions dst."""
        details = np.zeros((len(src), len(DETAILS)), np.uint8)
        for arrays, at, rows in self.mention_files.holding(src) if self.has_mentions else ():
            details[at] = details_at(arrays["details"], find_entries(Mentions(**arrays).rows, rows, dst[at]))
        return details

    def reasons(self, src: np.ndarray, dst: np.ndarray) -> pa.Array:
        """The phrase by which src mentions dst, or else words that they share, or else null."""
        return pc.coalesce(self.mention_reasons(src, dst), self.word_reasons(src, dst))

    def mention_reasons(self, src: np.ndarray, dst: np.ndarray) -> pa.Array:
        phrases, sources = [pa.array([], pa.large_string())], np.full(len(src), -1)
        for arrays, at, rows in self.mention_files.holding(src) if self.has_mentions else ():
            entries = find_entries(Mentions(**arrays).rows, rows, dst[at])
            found = np.flatnonzero(names_the_page(details_at(arrays["details"], entries)))
            sources[at[found]] = sum(map(len, phrases)) + np.arange(len(found))
            phrases.append(pc.replace_substring_regex(arrays["phrases"].take(entries[found]), r"\s+", " "))
        return joined('mentions "', pa.concat_arrays(phrases).take(pa.array(sources, mask=sources < 0)), '"')

    def word_reasons(self, src: np.ndarray, dst: np.ndarray) -> pa.Array:
        if not self.informative or not len(src):
            return pa.nulls(len(src), pa.string())
        sources, source_rows = np.unique(src, return_inverse=True)
        left, words, shared = self.vectors(sources), self.words(), np.empty((len(src), WORDS_SHOWN), np.int32)
        zeros = np.zeros(len(words), np.float32)
        for arrays, at, rows in self.vector_files.holding(dst):
            shared[at] = shared_columns(left, _vectors(arrays), source_rows[at], rows, zeros)
        return joined("shares words: ", listed([words.take(pa.array(ids, mask=ids < 0)) for ids in shared.T], ", "))

    def candidates(self, pages: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Sorted (src, dst) within the sorted `pages`, at most `top` for each: sure mentions, then similar pages."""
        if not self.informative or not len(pages):
            return np.empty(0, np.int32), np.empty(0, np.int32)
        keywords, local = self.vectors(pages, KEYWORDS), np.full(self.n_pages, -1, np.int32)
        index = keyword_index(keywords, len(self.words()))
        local[pages] = np.arange(len(pages))
        found = []
        for first in range(0, len(pages), _PAGES_AT_ONCE):
            rows = np.arange(first, min(first + _PAGES_AT_ONCE, len(pages)))
            similar = most_similar(take_rows(keywords, rows), index, first, len(pages), top)
            mentioned, details = self.mentions_of(pages[rows])
            inside = local[mentioned.indices] >= 0
            merits = from_pairs(
                np.concatenate([similar.entry_rows(), mentioned.entry_rows()[inside]]),
                np.concatenate([similar.indices, local[mentioned.indices[inside]]]),
                np.concatenate([similar.weights, _mention_merit(details[inside])]),
                len(rows),
            )
            best = np.sort(best_pairs(src := merits.entry_rows(), merits.weights, top))
            found.append((pages[rows[src[best]]], pages[merits.indices[best]]))
        sources, targets = map(np.concatenate, zip(*found, strict=True))
        return sources, targets

    def words(self) -> pa.Array:
        return self.vocabulary_file.arrays["words"]

    def vectors(self, pages: np.ndarray, longest: int | None = None) -> Csr:
        """The tf-idf rows of some sorted pages, or each one's `longest` heaviest words."""
        return stack([take_rows(_vectors(held), rows, longest) for held, _, rows in self.vector_files.holding(pages)])

    def mentions_in(self, block: int) -> Mentions:
        return Mentions(**self.mention_files.files[block].arrays)

    def mentions_of(self, pages: np.ndarray) -> tuple[Csr, np.ndarray]:
        """The pages that each of some sorted pages mentions, and the details of those mentions."""
        if not self.has_mentions:
            none = np.empty(0, np.int32)
            return from_pairs(none, none, None, len(pages)), np.empty((0, len(DETAILS)), np.uint8)
        pieces, details = [], []
        for arrays, _, rows in self.mention_files.holding(pages):
            mentions = Mentions(**arrays)
            indptr, entries = spans(mentions.indptr[rows], mentions.indptr[rows + 1] - mentions.indptr[rows])
            pieces.append(mentions.rows._replace(indptr=indptr, indices=mentions.pages[entries]))
            details.append(mentions.details.take(entries, axis=0))
        return stack(pieces), np.concatenate(details)


def _vectors(arrays: dict[str, Any]) -> Csr:
    return Csr(arrays["indptr"], arrays["indices"], arrays["weights"])


def _mention_merit(details: np.ndarray) -> np.ndarray:
    """On the scale of a cosine: the title itself outweighs any, and a doubtful mention only breaks ties."""
    return np.where(names_the_page(details), 0.04, 0.001).astype(np.float32) * details[:, SURENESS]
