"""The places in a text where a page's name occurs."""

import numpy as np

from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.mentions.names import FEW, LABEL, MAX_TOKENS, SHORT, NameIndex, name_key, sieve_bit, with_case
from ddml_spark.kernels.mentions.spelling import CUTS, OPENS_BLOCK, STEM, Tokens
from ddml_spark.kernels.tokens import mix

MAX_PHRASE_BYTES = 255
_MOST_A_TOKEN = 64

MATCH = np.dtype(
    [
        ("text", np.int32),
        ("page", np.int32),
        ("first", np.int32),  # tokens
        ("last", np.int32),
        ("wording", np.uint16),  # a hash of the text's words
        ("kind", np.uint8),
        ("inflection", np.uint8),  # 0 word for word, and higher as more letters differ
        ("case_differs", np.uint8),
        ("nested", np.uint8),  # inside a longer title
        ("ahead", np.uint8),  # surer readings of the same words
        ("rivals", np.uint8),
    ]
)


def match_names(tokens: Tokens, index: NameIndex) -> np.ndarray:
    """Every MATCH, in the order of their first tokens. Of those inside a longer title, only exact ones are kept."""
    room = 8 * len(tokens.flags) + 2 * _MOST_A_TOKEN  # memory that stays untouched costs nothing
    while (count := _match(tokens, index, matches := np.empty(room, MATCH))) < 0:
        room *= 4
    return matches[:count]


@compiled
def _match(tokens: Tokens, index: NameIndex, matches: np.ndarray) -> int:
    """The number of matches, or -1 if they do not fit."""
    names, directory, sieve, bits = index
    indptr, bounds, hashes, flags, _ = tokens
    count, text, reach = 0, 0, -1  # `reach` is the last token of any title that began earlier
    for first in range(len(flags)):
        while first >= indptr[text + 1]:
            text += 1
        if count + _MOST_A_TOKEN > len(matches):
            return -1
        stems, spelling, case, longest, found = np.uint64(0), np.uint64(0), 0, -1, count
        for last in range(first, min(indptr[text + 1], first + MAX_TOKENS)):
            if bounds[last, 1] - bounds[first, 0] > MAX_PHRASE_BYTES or (last > first and flags[last] & OPENS_BLOCK):
                break
            case, taken = with_case(case, np.int64(flags[last]), last - first), False  # type: ignore[arg-type]
            for cut in range(CUTS):
                if not hashes[last, cut]:
                    break
                key, taken_by_closer = name_key(stems, hashes[last, cut]), taken
                byte, bit = sieve_bit(key, bits)
                if not sieve[byte] & bit:
                    continue
                for at in range(directory[byte], directory[byte + 1]):
                    name = names[at]
                    if name.key != key or found == count + _MOST_A_TOKEN:
                        continue
                    respelt = name.spelling != spelling >> np.uint64(48)
                    if (cut or respelt) and (name.kind > SHORT or name.ahead + name.rivals >= FEW):
                        continue
                    if name.kind == LABEL:
                        known = False
                        for other in matches[count:found]:
                            known |= (
                                other.page == name.page
                                and other.last == last
                                and not other.inflection
                                and other.kind <= SHORT
                            )
                        if known:
                            continue
                    match, found = matches[found], found + 1
                    match.text, match.first, match.last = text, first, last
                    match.page, match.kind = name.page, name.kind
                    match.inflection = cut + 4 * name.cut + 16 * respelt
                    match.wording = mix(spelling, hashes[last, 0]) >> np.uint64(48)
                    match.case_differs = case != name.case
                    match.ahead, match.rivals = name.ahead + taken_by_closer, name.rivals
                    if name.kind <= SHORT and match.inflection <= 1:
                        taken, longest = True, last
            stems, spelling = mix(stems, hashes[last, STEM]), mix(spelling, hashes[last, 0])
            byte, bit = sieve_bit(stems, bits)
            if not sieve[byte] & bit:
                break
        for at in range(count, found):
            match = matches[at]
            match.nested = match.last <= reach or match.last < longest
            if not match.nested or match.kind == LABEL or (match.kind <= SHORT and not match.inflection):
                matches[count] = match
                count += 1
        reach = max(reach, longest)
    return count
