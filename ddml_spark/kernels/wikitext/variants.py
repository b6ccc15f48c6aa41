"""Titles in one script, for the wikis that are written in several."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.kernels import scanning as scan
from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.strings import string_buffers, strings_from


class Transliteration(NamedTuple):
    offsets: np.ndarray  # code point c becomes spellings[offsets[c]:offsets[c + 1]], or stays where that is empty
    spellings: np.ndarray

    @classmethod
    def build(cls, letters: Mapping[str, str]) -> Transliteration:
        spelled = {ord(old): new.encode() for old, new in sorted(letters.items())}
        lengths = np.zeros(max(spelled) + 2, np.int32)
        lengths[1:][list(spelled)] = list(map(len, spelled.values()))
        return cls(lengths.cumsum(), scan.byte_array(b"".join(spelled.values())))

    def apply(self, titles: pa.Array) -> pa.LargeStringArray:
        """Each title, letter by letter.

        >>> Transliteration.build({"Њ": "Nj", "у": "u"}).apply(pa.array(["Њу 1"])).to_pylist()
        ['Nju 1']
        """
        offsets, data = string_buffers(titles)
        ends, out = np.zeros(len(offsets), np.int64), np.empty(len(data) * np.diff(self.offsets).max(), np.uint8)
        _transliterate(offsets, data, self, ends, out)
        return strings_from(ends, out)


@compiled
def _transliterate(
    offsets: np.ndarray, data: np.ndarray, table: Transliteration, ends: np.ndarray, out: np.ndarray
) -> None:
    written, spelled, spellings = 0, table.offsets, table.spellings
    for i in range(len(offsets) - 1):
        at = offsets[i]
        while at < offsets[i + 1]:
            code, at = scan.read_character(data, at)
            if code + 1 < len(spelled) and spelled[code] < spelled[code + 1]:
                for position in range(spelled[code], spelled[code + 1]):
                    out[written] = spellings[position]
                    written += 1
            else:
                written = scan.write_character(out, written, code)
        ends[i + 1] = written
