"""What MediaWiki knows of each language and no dump lists. `data_prep/mediawiki_languages.py` makes the tables."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from ddml_spark.kernels.wikitext.variants import Transliteration

# Languages that convert between the same scripts as another.
_SHARED_VARIANTS = {"gan": "zh", "wuu": "zh", "sh": "sr"}


@cache
def _table(name: str) -> dict[str, Any]:
    table = json.loads(files(__package__).joinpath(name).read_bytes())
    del table["credit"]
    return table


def _chain(language: str | None) -> list[dict[str, Any]]:
    """The facts of a language, then of those that it falls back on. A code such as `de-x-formal` loses its end."""
    table, code = _table("languages.json"), (language or "").lower()
    code = table.get(code, {}).get("renamed", code)
    while code and code not in table:
        code = code.rpartition("-")[0]
    own = table.get(code, {})
    return [own, *(table.get(each, {}) for each in own.get("fallback", [])), table["en"]]


def primary_code(language: str) -> str:
    """Without a script or region, and for Wikimedia's older codes such as `simple` and `zh-yue`, the standard one."""
    return _table("languages.json").get(language, {}).get("renamed", language).partition("-")[0]


def namespace_aliases(language: str | None) -> dict[str, int]:
    return {name: key for facts in reversed(_chain(language)) for name, key in facts.get("namespaces", {}).items()}


def words(language: str | None, kind: str) -> list[str]:
    """`kind` is a key of the table, such as `my_language`."""
    return list(dict.fromkeys(word for facts in _chain(language) for word in facts.get(kind, [])))


@cache
def words_of_any_language(kind: str) -> list[str]:
    """For words that can mean nothing else, and so also serve a dump that does not name its language."""
    return sorted({word for facts in _table("languages.json").values() for word in facts.get(kind, [])})


def link_trail(language: str | None) -> str:
    """The letters that join a link's label when they follow its `]]`."""
    bounds = list(map(ord, next(facts["trail"] for facts in _chain(language) if "trail" in facts)))
    return "".join(
        chr(code) for first, last in zip(bounds[::2], bounds[1::2], strict=True) for code in range(first, last + 1)
    )


@cache
def transliteration(language: str | None) -> Transliteration | None:
    """Into the one script in which titles are compared, if the language has several."""
    code = primary_code((language or "").lower())
    letters = _table("variants.json").get(_SHARED_VARIANTS.get(code, code))
    return Transliteration.build(letters) if letters else None
