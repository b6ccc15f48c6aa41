"""The problems that the links alone show: broken links, orphans and dead ends."""

import re
from collections import Counter, defaultdict
from difflib import get_close_matches
from functools import cached_property
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from ddml_spark.kernels.strings import as_strings
from ddml_spark.stages.check.rows import block_of, problems
from ddml_spark.store.corpus import Corpus

_NO_PART_OF_A_NAME = re.compile(r"^(?:ref|link|post):|[#?].*|\.(?:mdx?|markdown|html?)(?=[#?]|$)", re.IGNORECASE)
_FOLDER_PAGE = re.compile(r"/(?:_?index|readme)$", re.IGNORECASE)
_SIMILAR_ENOUGH = 0.8
_CANDIDATES, _MOST_POSTINGS = 20, 2000


def orphans(corpus: Corpus, block: int) -> pa.Table:
    pages = np.flatnonzero(np.diff(corpus.incoming(block).indptr) == 0) + corpus.ids(block).start
    return problems(pages, ["no page links here"] * len(pages))


def dead_ends(corpus: Corpus, block: int) -> pa.Table:
    pages = np.flatnonzero(np.diff(corpus.links(block).indptr) == 0) + corpus.ids(block).start
    return problems(pages, ["it links to no page"] * len(pages))


def broken_links(corpus: Corpus, block: int) -> pa.Table:
    if not (rows := block_of(corpus, "broken_links", block)):
        return problems(np.empty(0, np.int32), [])
    pages, messages = LikelyPages(corpus), []
    sources = as_strings(corpus.names().take(rows["id"])).to_pylist()
    for source, target in zip(sources, rows["target"].to_pylist(), strict=True):
        likely = pages.meant_by(target, source)
        messages.append(f'"{target}" leads nowhere' + (f". Did you mean {likely}?" if likely else ""))
    return problems(rows["id"].to_numpy(), messages, rows["target"], rows["line"])


class LikelyPages:
    """Finds the page that a broken link was meant for: one that has moved, or whose name is nearly the same."""

    def __init__(self, corpus: Corpus) -> None:
        names, aliases = as_strings(corpus.names()).to_pylist(), corpus.table("aliases")
        self._pages = defaultdict[str, set[str]](set)
        for page, alias in (
            *enumerate(names),
            *zip(aliases["id"].to_pylist(), aliases["alias"].to_pylist(), strict=True),
        ):
            self._pages[_key(alias)].add(names[page])

    def meant_by(self, target: str, source: str) -> str | None:
        """Of namesakes, the one whose path is most like the link's, and then the nearest to its source."""
        path = unquote(_NO_PART_OF_A_NAME.sub("", target))
        key = _key(path)
        if key and key not in self._pages:
            key = next(iter(get_close_matches(key, self._candidates(key), 1, _SIMILAR_ENOUGH)), "")
        named, own = set(path.split("/")[:-1]), set(source.split("/")[:-1])

        def likeness(name: str) -> tuple[int, int, str]:
            steps = set(name.split("/")[:-1])
            return len(steps & named), len(steps & own), name

        return max(self._pages.get(key, ()) if key else (), key=likeness, default=None)

    def _candidates(self, key: str) -> list[str]:
        postings = (self._by_trigram.get(trigram, ()) for trigram in _trigrams(key))
        shared = Counter(each for keys in postings if len(keys) <= _MOST_POSTINGS for each in keys)
        return [each for each, _ in shared.most_common(_CANDIDATES)]

    @cached_property
    def _by_trigram(self) -> dict[str, list[str]]:
        postings = defaultdict(list)
        for key in self._pages:
            for trigram in _trigrams(key):
                postings[trigram].append(key)
        return postings


def _key(path: str) -> str:
    """A page's last name, in lower case and with spaces for its punctuation.

    >>> _key("guide/Getting_started/index")
    'getting started'
    """
    return re.sub(r"[\W_]+", " ", _FOLDER_PAGE.sub("", path.rstrip("/")).rpartition("/")[2].casefold()).strip()


def _trigrams(key: str) -> list[str]:
    return [f"  {key} "[at : at + 3] for at in range(len(key) + 1)]
