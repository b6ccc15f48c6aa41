"""Which stemmer serves a word, by its script and the collection's language."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
lazy import stop_words


class Grammar(NamedTuple):
    """Stemmers also remove endings that make another word, so a plural or case form must differ only in `endings`."""

    script: str  # as Unicode's names of letters begin
    endings: str | None = None  # letters, without accents; None where words take long chains of endings
    declensions: tuple[str, ...] = ()  # up to six sets of endings, where one stem takes several: χώρα is not χώρος


_GREEK_DECLENSIONS = (
    "οσ ου ο οι ων ουσ",
    "ο ου α ων",
    "α ασ εσ ων",
    "η ησ εσ ων εισ εων εωσ",
    "ια ιασ ιεσ ιων",
    "ι ιο ιοσ ιου ια ιοι ιων ιουσ",
)
# By the code of a Snowball stemmer. The first of each script serves it in collections of other languages.
GRAMMARS = {
    "en": Grammar("LATIN", "eis"),
    "ru": Grammar("CYRILLIC", "авгеимоухыьэюя"),
    "el": Grammar("GREEK", "αεηινοσυω", _GREEK_DECLENSIONS),
    "ar": Grammar("ARABIC", "اةتنوي"),
    "hi": Grammar("DEVANAGARI"),
    "hy": Grammar("ARMENIAN"),
    "ta": Grammar("TAMIL"),
    "ca": Grammar("LATIN", "aes"),
    "cs": Grammar("LATIN", "acehimouv"),
    "da": Grammar("LATIN", "enrst"),
    "de": Grammar("LATIN", "emnrs"),
    "eo": Grammar("LATIN", "jn"),
    "es": Grammar("LATIN", "es"),
    "et": Grammar("LATIN"),
    "eu": Grammar("LATIN"),
    "fa": Grammar("ARABIC", "انهي"),
    "fi": Grammar("LATIN"),
    "fr": Grammar("LATIN", "sx"),
    "hu": Grammar("LATIN"),
    "it": Grammar("LATIN", "aehio", ("o i", "a e", "e i")),
    "lt": Grammar("LATIN", "aeijmosu"),
    "ne": Grammar("DEVANAGARI"),
    "nl": Grammar("LATIN", "ens"),
    "no": Grammar("LATIN", "aenrst"),
    "pl": Grammar("LATIN", "acehimouw"),
    "pt": Grammar("LATIN", "es"),
    "ro": Grammar("LATIN", "aeiloru"),
    "sr": Grammar("LATIN CYRILLIC", "aeghimouvавгеимоух"),
    "sv": Grammar("LATIN", "aenorst"),
    "tr": Grammar("LATIN"),
    "yi": Grammar("HEBREW"),
}
_BY_SCRIPT = ("en", "ru", "el", "ar", "hi", "hy", "ta")
_SAME_GRAMMAR = {"simple": "en", "nb": "no", "nn": "no", "bs": "sr", "hr": "sr", "sh": "sr"}

_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 100, 1000
_FEWEST_STOP_WORDS, _LEAST_SHARE, _LEAD = 10, 0.1, 2


def primary_code(language: str | None) -> str | None:
    """
    >>> primary_code("pt_BR"), primary_code("nb")
    ('pt', 'no')
    """
    code = re.split("[-_]", (language or "").lower())[0]
    return _SAME_GRAMMAR.get(code, code) or None


def stemmers_by_script(code: str | None) -> dict[str, str]:
    """A language without a stemmer gets none, since its script's might harm it. One unknown gets each script's."""
    if code is not None and code not in GRAMMARS:
        return {}
    return {script: each for each in (*_BY_SCRIPT, code or "en") for script in GRAMMARS[each].script.split()}


def guess_language(texts: pa.Array) -> str | None:
    """The language whose stop words clearly lead in a sample of the texts, if it has a stemmer."""
    spread = texts.take(list(range(0, len(texts), len(texts) // _SAMPLE_TEXTS + 1))) if len(texts) else texts
    sample = pc.utf8_slice_codeunits(
        spread.cast(pa.large_string()), 0, _SAMPLE_CHARACTERS * _SAMPLE_TEXTS // max(len(spread), 1)
    )
    words = re.findall(
        r"[^\s\d!-@\[-`]{2,}", unicodedata.normalize("NFC", " ".join(sample.drop_null().to_pylist())).lower()
    )
    counts = Counter(words)
    used = {code: counts.keys() & stop_words.get_stop_words(code) for code in sorted(stop_words.LANGUAGE_MAPPING)}

    def occurrences(some: set[str]) -> int:
        return sum(map(counts.__getitem__, some))

    best = max(used, key=lambda code: occurrences(used[code]))
    own = used.pop(best)
    common = len(own) >= _FEWEST_STOP_WORDS and occurrences(own) >= _LEAST_SHARE * len(words)
    leads = all(occurrences(own - rival) >= _LEAD * occurrences(rival - own) for rival in used.values())
    return code if common and leads and (code := primary_code(best)) in GRAMMARS else None
