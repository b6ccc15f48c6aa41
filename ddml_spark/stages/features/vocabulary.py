"""Choosing words by how many pages use them, which needs no list of stop words for any language."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config import Settings
from ddml_spark.config.features import FeatureSettings
from ddml_spark.engine.exchange import Exchange, Round
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import MissingInput
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.names import encode
from ddml_spark.kernels.strings import as_strings, string_buffers
from ddml_spark.stages.features.groups import BLOCKS_A_TASK, block_groups
from ddml_spark.store.corpus import Corpus

_NUMBER_OR_INITIAL = r"^(\p{Nd}+|[\p{Latin}\p{Greek}\p{Cyrillic}])$"
# Where more of the words are general, the corpus has few subjects, and those are their words.
_FEW_GENERAL_WORDS = 0.05


class Vocabulary(NamedTuple):
    """Sorted words, how many pages use each, and how many pages have any words."""

    words: pa.LargeStringArray
    page_counts: np.ndarray
    n_pages: int

    def idf(self) -> np.ndarray:
        """Smoothed inverse document frequencies, 1 + log((1 + pages) / (1 + pages with the word)), as float32."""
        return (1 + np.log((1 + self.n_pages) / (1 + self.page_counts))).astype(np.float32)


def choose_vocabulary(
    engine: Engine, corpus: Corpus, settings: Settings, max_words: int | None = None, *, for_topics: bool = False
) -> Vocabulary:
    """The most used words that are neither too rare nor too common; or, where too few pass that test, of all words.

    Numbers and initials help to tell two pages apart, but `for_topics` leaves them out, as they make topics of noise.
    It also halves the share of pages that may use a word, since general words blur the topics.
    """
    if not corpus.has_words:
        raise MissingInput("The corpus has no words. Ingest a dump, notes, --docs or --word-counts.")
    # The user's own word counts may well name words by number.
    plain_words = for_topics and "word_counts" not in corpus.manifest["holds"]
    choice = _Choice(settings.features, max_words or settings.features.max_words, plain_words)
    if corpus.n_blocks <= BLOCKS_A_TASK:
        best, n_pages = engine.call(partial(choice.of_corpus, corpus), "Choosing words")
    else:
        groups = block_groups(corpus)
        counted, by_bucket = engine.chain(
            Round(partial(_send_counts, corpus, groups), len(groups), "Choosing words"),
            Round(choice.of_bucket, -(-corpus.n_blocks // BLOCKS_A_TASK)),
        )
        n_pages = sum(counted)
        best = choice.best(pa.concat_tables(by_bucket), n_pages)
    useful = best.filter(choice.is_useful(best, n_pages))
    chosen = (useful if len(useful) >= min(settings.features.rank, choice.max_words) else best).sort_by("word")
    general = chosen["pages"].to_numpy() > settings.features.max_share / 2 * n_pages
    if for_topics and general.sum() < _FEW_GENERAL_WORDS * len(general):
        chosen = chosen.filter(~general)
    return Vocabulary(as_strings(chosen["word"]), chosen["pages"].to_numpy(), n_pages)


@dataclass(frozen=True)
class _Choice:
    """Picks from tables of (word, pages)."""

    settings: FeatureSettings
    max_words: int
    plain_words: bool

    def of_corpus(self, corpus: Corpus) -> tuple[pa.Table, int]:
        counts, n_pages = _count_pages(corpus, range(corpus.n_blocks))
        return self.best(counts, n_pages), n_pages

    def of_bucket(self, _: int, exchange: Exchange) -> pa.Table:
        return self.best(_added([exchange.receive()]), int(exchange.receive("pages")["pages"].to_numpy().sum()))

    def is_useful(self, counts: pa.Table, n_pages: int) -> np.ndarray:
        pages = counts["pages"].to_numpy()
        useful = (pages >= self.settings.min_pages) & (pages <= self.settings.max_share * n_pages)
        if self.plain_words:
            useful[useful] = ~pc.match_substring_regex(counts["word"].filter(useful), _NUMBER_OR_INITIAL).to_numpy()
        return useful

    def best(self, counts: pa.Table, n_pages: int) -> pa.Table:
        """Useful words first, then by use. Ties go by spelling, so the split into blocks changes nothing."""
        if len(counts) <= self.max_words:
            return counts
        merit = counts["pages"].to_numpy() + self.is_useful(counts, n_pages) * n_pages
        contenders = merit >= np.partition(merit, -self.max_words)[-self.max_words]
        counts = counts.filter(contenders)
        keys = pa.table({"merit": merit[contenders], "word": counts["word"]})
        return counts.take(pc.sort_indices(keys, [("merit", "descending"), ("word", "ascending")])[: self.max_words])


def _count_pages(corpus: Corpus, blocks: range) -> tuple[pa.Table, int]:
    """(word, pages) over some blocks, and the number of their pages that have words."""
    counts, n_pages = [], 0
    for block in blocks:
        words = corpus.words(block)
        pages = words.page_frequencies()
        counts.append(pa.table({"word": as_strings(words.vocabulary), "pages": pages}).filter(pages > 0))
        n_pages += int(np.count_nonzero(np.diff(words.counts.indptr)))
    return _added(counts), n_pages


def _send_counts(corpus: Corpus, groups: Sequence[range], number: int, exchange: Exchange) -> int:
    counts, n_pages = _count_pages(corpus, groups[number])
    offsets, data = string_buffers(counts["word"])
    byte_sums = np.diff(offsets_of(data)[offsets])
    exchange.send(counts, byte_sums % exchange.n_buckets)
    exchange.send(pa.table({"pages": [n_pages] * exchange.n_buckets}), np.arange(exchange.n_buckets), "pages")
    return n_pages


def _added(counts: Iterable[pa.Table]) -> pa.Table:
    """The sum for each word. Encoding and counting is several times as fast as Arrow's `group_by`."""
    table = pa.concat_tables(counts)
    words, positions = encode(table["word"])
    return pa.table({"word": words, "pages": np.bincount(positions, table["pages"]).astype(np.int64)})
