"""The rules of each script for what makes the same word: case, normal form, vowel marks and joined prefixes."""

import re
import unicodedata
from itertools import product

from ddml_spark.kernels.tokens import INVISIBLE

_HEBREW_POINTS, _ARABIC_MARKS = r"\u0591-\u05C7", r"\u0610-\u061A\u0640\u064B-\u065F\u0670\u06D6-\u06ED"
_OPTIONAL_MARKS = re.compile(f"[{_HEBREW_POINTS}{_ARABIC_MARKS}{INVISIBLE[1:-1]}]")
_FEW_LINES = re.compile(r"(?s:.{0,100})[^\n]*\n?")
_STRESS = re.compile(r"\u0301(?<=[\u0400-\u04FF].)")
_ARABIC_VARIANTS = (("أ", "ا"), ("إ", "ا"), ("آ", "ا"), ("ٱ", "ا"), ("ی", "ي"), ("ک", "ك"))
_DOTLESS_I = ("tr", "az")

# Each prefix, with the letters of the word that it swallows: ل before the article ال is written لل.
_HEBREW = product(["", "ו"], ["", "ש", "כש"], ["", "ב", "כ", "ל", "מ", "ה", "מה"])
_ARABIC = product(["", "و", "ف"], ["", "ب", "ك", "ل", "ال", "بال", "كال", "لل"])
_PREFIXES = {"".join(parts) for parts in (*_HEBREW, *_ARABIC)} - {""}
_PREFIXED_WORD = re.compile(f"\n([{''.join(sorted({prefix[0] for prefix in _PREFIXES}))}].{{3,}})")
_WITHOUT_PREFIXES = ("fa", "ur", "ps", "ckb", "yi")
_SHORTEST_BARE_WORD = 3


def fold(lines: str, code: str | None) -> str:
    """One spelling for the word on each line, in the language with this code. Only Turkic languages tell ı from i.

    >>> fold("Straße ΟΔΌΣ Işık İzmir שָׁלוֹם", None), fold("Işık İzmir", "tr")
    ('strasse οδόσ işik izmir שלום', 'ışık izmir')
    """
    # A piece that is in normal form already costs next to nothing.
    words = "".join([unicodedata.normalize("NFKC", piece) for piece in _FEW_LINES.findall(lines)]).replace("İ", "i")
    words = words.replace("I", "ı") if code in _DOTLESS_I else words.replace("ı", "i")
    words = _STRESS.sub("", _OPTIONAL_MARKS.sub("", words.casefold())).replace("i\u0307", "i")
    for variant, letter in _ARABIC_VARIANTS:
        words = words.replace(variant, letter)
    return words


def without_prefixes(lines: str, code: str | None) -> list[tuple[int, str]]:
    """The number of each folded line that may start with Hebrew or Arabic prefixes, with each word that they leave.

    >>> without_prefixes("in\\nובעיר\\n", None)
    [(1, 'בעיר'), (1, 'עיר')]
    """
    readings, line, counted = [], 0, 0
    for found in _PREFIXED_WORD.finditer("\n" + lines) if code not in _WITHOUT_PREFIXES else ():
        word, line, counted = found[1], line + lines.count("\n", counted, found.start()), found.start()
        for length in range(1, min(len(word) - _SHORTEST_BARE_WORD, 5) + 1):
            if word[:length] in _PREFIXES:
                if word[:length].endswith("لل"):
                    readings.append((line, "ال" + word[length:]))
                readings.append((line, word[length:]))
    return readings
