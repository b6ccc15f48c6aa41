"""What the words around a match say about it."""

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined
from ddml_spark.kernels.mentions.hashing import WHOLE
from ddml_spark.kernels.mentions.index import LABEL, SHORT
from ddml_spark.kernels.mentions.judging import BROKEN, GUESS, Record
from ddml_spark.kernels.mentions.spelling import AFTER_PUNCTUATION, CAPITAL, OPENS_SENTENCE, Tokens
from ddml_spark.kernels.tokens import mix

SUREST = 24
LEFT, RIGHT = 1, 2
PROPER_CAPITAL = 2
_NEAR = 8  # tokens


@compiled
def read_context(tokens: Tokens, hashes: np.ndarray, offsets: np.ndarray, mentions: np.ndarray) -> None:
    """Fill in the fields of MENTION records that matching leaves open. `offsets` divides them by text."""
    names_before = np.empty(len(tokens.records) + 1, np.int32)
    for row in range(len(offsets) - 1):
        records = tokens.records[tokens.indptr[row] : tokens.indptr[row + 1]]
        for position in range(len(records) + 1):
            names_before[position] = 0
        for at in range(offsets[row], offsets[row + 1]):
            mention = mentions[at]
            _describe(mention, records, hashes)
            names_before[mention.position + 1] |= mention.sureness >= SUREST - 2 and mention.kind != LABEL
        for position in range(len(records)):
            names_before[position + 1] += names_before[position]
        for at in range(offsets[row], offsets[row + 1]):
            position = mentions[at].position
            stop, start = min(position + _NEAR + 1, len(records)), max(position - _NEAR, 0)
            mentions[at].company = names_before[stop] - names_before[start]


@inlined
def _describe(mention: Record, tokens: np.ndarray, hashes: np.ndarray) -> None:
    first, stop = mention.position, mention.position + mention.words
    # A text's first token counts as after punctuation, so its look to the left is ignored.
    before, own = tokens[first - 1].flags, tokens[first].flags
    after = tokens[stop].flags if stop < len(tokens) else AFTER_PUNCTUATION
    parted_left, parted_right = own & AFTER_PUNCTUATION > 0, after & AFTER_PUNCTUATION > 0
    capital_left = not parted_left and before & (CAPITAL | OPENS_SENTENCE) == CAPITAL
    mention.capitals_beside = LEFT * capital_left + RIGHT * (not parted_right and after & CAPITAL > 0)
    mention.punctuation_beside = LEFT * parted_left + RIGHT * parted_right
    mention.capital = (own & CAPITAL) * (1 if own & OPENS_SENTENCE else PROPER_CAPITAL)

    partial = mention.kind > SHORT
    doubts = 4 * mention.nested + 3 * partial + 2 * mention.case_differs + min(mention.inflection, GUESS)
    mention.sureness = SUREST - 2 * doubts - (partial and mention.words == 1)

    wording = np.uint64(mention.inflection >= BROKEN)  # so that the mail of e-mail is not taken for a label
    for position in range(first, stop):
        wording = mix(wording, hashes[tokens[position].word, WHOLE])
    mention.wording = wording >> np.uint64(48)
