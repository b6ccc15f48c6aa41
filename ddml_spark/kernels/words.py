"""Word counts in one compiled pass over the bytes.

Words are the tokens of `kernels.tokens`, in lower case and Unicode form NFKC. In scripts without spaces they are the
overlapping pairs of neighbouring characters, which needs no dictionary; a character that stands alone is a word too.
"""

import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from scipy.sparse import csr_array

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.names import encode_sorted
from ddml_spark.kernels.strings import string_buffers, strings_from
from ddml_spark.kernels.tokens import INVISIBLE, SEPARATOR, UNSPACED, character_table, mix, next_token

MAX_WORD_BYTES = 128  # longer runs are encoded data, not words


class WordCounts(NamedTuple):
    """`counts` has a row for each page and a float32 weight in the column of each of its words."""

    vocabulary: pa.LargeStringArray
    counts: Csr

    def page_frequencies(self) -> np.ndarray:
        """For each word, the number of pages that use it."""
        return np.bincount(self.counts.indices, minlength=len(self.vocabulary))

    def in_vocabulary(self, vocabulary: pa.Array) -> Csr:
        """The same counts with the columns of another vocabulary. Words that it lacks are left out."""
        columns = pc.index_in(self.vocabulary, value_set=vocabulary.cast(self.vocabulary.type)).fill_null(-1)
        renumbered = Csr(*_renumber(*self.counts, columns.to_numpy()))
        return Csr.from_scipy(renumbered.to_scipy(len(vocabulary)))

    def square_roots(self, vocabulary: pa.Array) -> csr_array:
        """What NMF factors: the square root of each count, in the columns of `vocabulary`."""
        counts = self.in_vocabulary(vocabulary)
        return counts._replace(weights=np.sqrt(counts.weights)).to_scipy(len(vocabulary))


def count_words(texts: pa.Array | pa.ChunkedArray) -> WordCounts:
    """Count the words of each text, over a sorted vocabulary of the words found. A null text is an empty one.

    >>> words = count_words(pa.array(["The cat, the hat", None, "東京都"]))
    >>> words.vocabulary.to_pylist()
    ['cat', 'hat', 'the', '京都', '東京']
    >>> words.counts.weights.tolist()
    [1.0, 1.0, 2.0, 1.0, 1.0]
    """
    offsets, data = string_buffers(texts)
    # Room for the distinct words of natural text; the rare text that needs more is scanned again.
    bits = max(int(offsets[-1] - offsets[0]) // 32, 1024).bit_length()
    while (scanned := _scan(offsets, data, character_table(), bits))[0] is False:
        bits += 2
    _, indptr, indices, weights, spelling_offsets, spelling_bytes = scanned
    vocabulary, columns = encode_sorted(normalise_words(strings_from(spelling_offsets, spelling_bytes)))
    unsorted = Csr(indptr, columns[indices], weights).to_scipy(len(vocabulary))
    matrix = unsorted.tocsc().tocsr()  # two counting sorts beat a comparison sort of each row
    matrix.sum_duplicates()
    return WordCounts(vocabulary, Csr.from_scipy(matrix))


def normalise_words(spellings: pa.Array) -> pa.Array:
    """One form for each word. It is applied to distinct spellings only, and most of those are ASCII."""
    words = pc.utf8_lower(spellings)
    foreign = pc.invert(pc.string_is_ascii(words))
    visible = pc.replace_substring_regex(words.filter(foreign), INVISIBLE, "")
    composed = pa.array([unicodedata.normalize("NFKC", word) for word in visible.to_pylist()], words.type)
    return pc.replace_with_mask(words, foreign, pc.utf8_lower(composed))


@compiled
def _scan(offsets: np.ndarray, data: np.ndarray, table: np.ndarray, bits: int) -> tuple:
    """Whether 2^(bits-1) words sufficed; unsorted CSR counts; the offsets and bytes of each word's first spelling.

    Words are told apart by 64-bit hashes: among a million, the odds of any clash are 1 in 30 million.
    """
    capacity, shift = 1 << bits - 1, np.uint64(64 - bits)
    slots = np.zeros(1 << bits, np.uint32)  # word + 1, by linear probing
    hashes, tally = np.empty(capacity, np.uint64), np.zeros(capacity, np.int32)
    starts, spelling_offsets = np.empty(capacity, np.int64), np.zeros(capacity + 1, np.int64)
    most_entries = (offsets[-1] - offsets[0]) // 2 + len(offsets)  # untouched memory costs nothing
    indices, weights = np.empty(most_entries, np.int32), np.empty(most_entries, np.float32)
    indptr = np.zeros(len(offsets), np.int64)
    n_words = n_entries = 0
    for row in range(len(offsets) - 1):
        position, stop, paired_until = offsets[row], offsets[row + 1], -1
        while n_words < capacity:
            start, position, key, kind = next_token(data, position, stop, table)
            if kind == SEPARATOR:
                break
            end = position
            if kind == UNSPACED:
                next_start, next_end, next_key, next_kind = next_token(data, position, stop, table)
                if next_kind == UNSPACED and next_start == end:
                    key, end, paired_until = mix(key, next_key), next_end, next_end
                elif end == paired_until:
                    continue
            if end - start > MAX_WORD_BYTES:
                continue
            slot = key >> shift
            while slots[slot] and hashes[slots[slot] - np.uint32(1)] != key:
                slot = slot + np.uint64(1) & np.uint64(len(slots) - 1)
            if not slots[slot]:
                hashes[n_words], starts[n_words] = key, start
                spelling_offsets[n_words + 1] = spelling_offsets[n_words] + end - start
                n_words += 1
                slots[slot] = n_words
            word = slots[slot] - np.uint32(1)
            indices[np.uint64(n_entries)] = word  # kept only if new to this row: cheaper than a branch
            n_entries += tally[word] == 0
            tally[word] += 1
        for entry in range(indptr[row], n_entries):
            weights[entry] = tally[indices[entry]]
            tally[indices[entry]] = 0
        indptr[row + 1] = n_entries
    spellings = np.empty(spelling_offsets[n_words], np.uint8)
    for found in range(n_words):
        for byte in range(spelling_offsets[found], spelling_offsets[found + 1]):
            spellings[byte] = data[starts[found] + byte - spelling_offsets[found]]
    return (
        n_words < capacity,
        indptr,
        indices[:n_entries],
        weights[:n_entries],
        spelling_offsets[: n_words + 1],
        spellings,
    )


@compiled
def _renumber(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, columns: np.ndarray) -> tuple:
    """CSR arrays with column j renamed to columns[j], or dropped where that is negative."""
    new_indptr = np.zeros(len(indptr), np.int64)
    new_indices, new_weights = np.empty(len(indices) + 1, np.int32), np.empty(len(indices) + 1, np.float32)
    kept = 0
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            column = columns[indices[entry]]
            new_indices[kept] = column
            new_weights[kept] = weights[entry] if len(weights) else 1
            kept += column >= 0
        new_indptr[row + 1] = kept
    return new_indptr, new_indices[:kept], new_weights[:kept]
