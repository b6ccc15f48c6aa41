"""The words that two pages share."""

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.similarity import SUBJECTS, shared_columns, values_at
from ddml_spark.linking.pairs import PairBatch
from ddml_spark.linking.signals import Signal
from ddml_spark.linking.wording import joined, listed


def shared_words(pairs: PairBatch) -> pa.Array:
    """The target's subject where the source uses it, and then their heaviest common keywords."""
    index, zeros = pairs.index, pairs.word_zeros
    subject = index.arrays("pages")["subjects"][pairs.dst, :1]
    subject = np.where(values_at(pairs.sources.words, pairs.rows, subject, zeros) > 0, subject, -1)
    shared = shared_columns(pairs.sources.keywords, index.rows("keywords"), pairs.rows, pairs.dst, zeros)
    shared[(subject[:, 0] >= 0) & (shared != subject).all(axis=1), -1] = -1
    ids, words = np.hstack([subject, np.where(shared == subject, -1, shared)]), index.arrays("vocabulary")["words"]
    return joined("shares words: ", listed([words.take(pa.array(each, mask=each < 0)) for each in ids.T], ", "))


def _cosines(pairs: PairBatch) -> list[np.ndarray]:
    """The cosine, and the same in units of what each page has with those most like it."""
    source, target = pairs.sources.of_pages("similar", "usual")[pairs.rows], pairs.index.arrays("similar")["usual"]
    return [
        pairs.cosine,
        np.sqrt(pairs.cosine),
        pairs.cosine / (source + 0.02),
        pairs.cosine / (target[pairs.dst] + 0.02),
    ]


def _subjects(pairs: PairBatch) -> list[np.ndarray]:
    """How often the source uses each of the words that the target repeats most, and how rare those that it uses are."""
    subjects = pairs.index.arrays("pages")["subjects"].take(pairs.dst, axis=0)
    counts = values_at(pairs.sources.words, pairs.rows, subjects, pairs.word_zeros)
    rarity = pairs.index.arrays("vocabulary")["idf"].take(subjects, mode="clip") * (counts > 0)
    return [
        counts,
        rarity[:, 0],
        rarity @ np.array([1, 0.7, 0.5, 0.4], np.float32),
        np.minimum(counts[:, 0], counts[:, 1]),
    ]


def _lengths(pairs: PairBatch) -> list[np.ndarray]:
    return [pairs.sources.of_pages("pages", "lengths")[pairs.rows], pairs.index.arrays("pages")["lengths"][pairs.dst]]


COSINE = Signal(
    "cosine",
    ("cosine", "root_cosine", "src_relative_cosine", "dst_relative_cosine"),
    _cosines,
    needs=["words"],
    explain=shared_words,
    prior={"root_cosine": 4.0},
)
SUBJECT = Signal(
    "subjects",
    (*(f"subject_{place + 1}_count" for place in range(SUBJECTS)), "subject_idf", "subjects_idf", "subject_pair_count"),
    _subjects,
    needs=["words"],
    explain=shared_words,
    prior={"subjects_idf": 0.03},
)
LENGTHS = Signal("lengths", ("src_length", "dst_length"), _lengths, needs=["words"])
