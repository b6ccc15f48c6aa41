"""What the words around a match say about it."""

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.mentions.names import LABEL, SHORT
from ddml_spark.kernels.mentions.spelling import AFTER_PUNCTUATION, CAPITAL, OPENS_SENTENCE, Tokens

SUREST = 24
LEFT, RIGHT = 1, 2
PROPER_CAPITAL = 2

_NEAR = 8  # tokens

CONTEXT = np.dtype(
    [
        ("sureness", np.uint8),  # up to SUREST, for a whole name as it is written
        ("capital", np.uint8),  # 1 for a capital that opens a sentence, PROPER_CAPITAL for any other
        ("capitals_beside", np.uint8),  # LEFT | RIGHT; they suggest a longer name
        ("punctuation_beside", np.uint8),  # LEFT | RIGHT; as in a list
        ("company", np.uint8),  # names that start nearby
    ]
)


def read_context(tokens: Tokens, matches: np.ndarray) -> np.ndarray:
    """The CONTEXT of each match."""
    context = np.empty(len(matches), CONTEXT)
    _read_context(tokens.flags, matches, context)
    name_starts = np.zeros(len(tokens.flags) + 1, np.int32)
    name_starts[matches["first"][(context["sureness"] >= SUREST - 2) & (matches["kind"] != LABEL)] + 1] = 1
    names_before, first, text = name_starts.cumsum(), matches["first"], matches["text"]
    window = np.maximum(first - _NEAR, tokens.indptr[text]), np.minimum(first + _NEAR + 1, tokens.indptr[text + 1])
    context["company"] = names_before[window[1]] - names_before[window[0]]
    return context


@compiled
def _read_context(flags: np.ndarray, matches: np.ndarray, contexts: np.ndarray) -> None:
    for at in range(len(matches)):
        match, context = matches[at], contexts[at]
        # A text's first token counts as after punctuation, so no look sideways reaches into another text.
        before, own = flags[match.first - 1], flags[match.first]
        after = flags[match.last + 1] if match.last + 1 < len(flags) else AFTER_PUNCTUATION
        parted_left, parted_right = own & AFTER_PUNCTUATION > 0, after & AFTER_PUNCTUATION > 0
        capital_left = not parted_left and before & (CAPITAL | OPENS_SENTENCE) == CAPITAL
        context.capitals_beside = LEFT * capital_left + RIGHT * (not parted_right and after & CAPITAL > 0)
        context.punctuation_beside = LEFT * parted_left + RIGHT * parted_right
        context.capital = (own & CAPITAL) * (1 if own & OPENS_SENTENCE else PROPER_CAPITAL)

        partial = match.kind > SHORT
        doubts = 4 * match.nested + 3 * partial + 2 * match.case_differs + min(match.inflection, 2)
        context.sureness = SUREST - 2 * doubts - (partial and match.first == match.last)
