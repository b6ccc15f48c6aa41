"""The sentence around some words, and the column at which they stand."""

import numpy as np

from ddml_spark.kernels.compiled import compiled, inlined

_REACH = 160  # bytes on either side
_LINE_FEED, _SPACE = b"\n "
_STOPS = tuple(b".!?")
_IDEOGRAPHIC_STOP = tuple("。".encode())


@compiled
def count_characters(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The code points in each `data[start:stop]` of UTF-8, of shape (ranges,)."""
    counts = np.zeros(len(starts), np.int32)
    for at in range(len(starts)):
        for byte in data[starts[at] : stops[at]]:
            counts[at] += byte & 0xC0 != 0x80
    return counts


@compiled
def sentences_around(data: np.ndarray, words: np.ndarray, texts: np.ndarray, wrapped: bool) -> np.ndarray:
    """For byte ranges `words` (n, 2) inside `texts` (n, 2), those of their sentences, cut between words if long.

    A sentence starts after any earlier copy of the words, so that they are found in it by search. In `wrapped` text,
    only a blank line ends a block.

    >>> data = np.frombuffer(b"Hot. A kiln fires clay. Yes", np.uint8)
    >>> sentences_around(data, np.array([[7, 11]]), np.array([[0, 27]]), False).tolist()
    [[5, 23]]
    """
    sentences = np.empty_like(words)
    for at in range(len(words)):
        start, stop, first, last = words[at, 0], words[at, 1], texts[at, 0], texts[at, 1]
        left, right = start, stop
        while left > first and not _is_boundary(data, left, first, last, wrapped):
            if _repeats(data, left - 1, start, stop) or start - left >= _REACH:
                left = _word_boundary(data, left, start, 1)
                break
            left -= 1
        while right < last and not _is_boundary(data, right, first, last, wrapped):
            if right - stop >= _REACH:
                right = _word_boundary(data, right, stop, -1)
                break
            right += 1
        while left < start and data[left] <= _SPACE:
            left += 1
        while right > stop and data[right - 1] <= _SPACE:
            right -= 1
        sentences[at, 0], sentences[at, 1] = left, right
    return sentences


@inlined
def _is_boundary(data: np.ndarray, at: int, first: int, last: int, wrapped: bool) -> bool:
    """Whether a sentence ends before the byte `at`."""
    if data[at] == _LINE_FEED and (not wrapped or (at + 1 < last and data[at + 1] <= _SPACE)):
        return True
    if at - first >= 3 and (data[at - 3], data[at - 2], data[at - 1]) == _IDEOGRAPHIC_STOP:
        return True
    # A small letter after the stop marks an abbreviation.
    return data[at] <= _SPACE and data[at - 1] in _STOPS and not (at + 1 < last and 0x61 <= data[at + 1] <= 0x7A)


@inlined
def _repeats(data: np.ndarray, at: int, start: int, stop: int) -> bool:
    for offset in range(stop - start):  # noqa: SIM110
        if data[at + offset] != data[start + offset]:
            return False
    return True


@inlined
def _word_boundary(data: np.ndarray, at: int, limit: int, step: int) -> int:
    """The nearest space from `at` towards `limit`, or in a script without spaces the nearest character."""
    for space in range(at, limit, step):
        if data[space] <= _SPACE:
            return space
    while data[at] & 0xC0 == 0x80:
        at += step
    return at
