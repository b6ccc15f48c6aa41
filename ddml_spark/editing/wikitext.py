"""Links in a wiki's articles, and in plain texts, which get a wiki's links too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ddml_spark.editing.edits import Edit, Outcome
from ddml_spark.editing.placing import PlacedLink, Placing, Rendering
from ddml_spark.editing.styles import percent_encoded
from ddml_spark.sources.mediawiki import parse_articles


class Editable(NamedTuple):
    title: str
    source: str
    ingested: Rendering
    edits: Sequence[Edit]


def with_wiki_links(site: Mapping[str, Any], articles: Sequence[Editable]) -> list[tuple[str, dict[Edit, str]]]:
    """`with_links` for each article. They are parsed together, and so are their drafts."""
    titles = [article.title for article in articles]
    renderings = _rendered([article.source for article in articles], site, titles)
    placings = [
        Placing(source, now, ingested, edits, Wikitext(site, title))
        for (title, source, ingested, edits), now in zip(articles, renderings, strict=True)
    ]
    drafts = _rendered([placing.draft for placing in placings], site, titles)
    return list(map(Placing.finish, placings, drafts, strict=True))


def _rendered(sources: Sequence[str], site: Mapping[str, Any], titles: Sequence[str]) -> Iterator[Rendering]:
    for text, prose, links, _, categories in parse_articles(sources, site, titles):
        placed = map(PlacedLink, *(links[name].to_pylist() for name in ("start", "stop", "dst")), strict=True)
        yield Rendering(text.encode(), np.column_stack(prose[1:]), list(placed), tuple(categories))


@dataclass(frozen=True)
class Wikitext:
    site: Mapping[str, Any]
    title: str

    def render(self, source: str) -> Rendering:
        return next(_rendered([source], self.site, [self.title]))

    def spellings(self, anchor: str, dst: str) -> Iterator[str]:
        """Only the wiki's language says which letters may trail a link, so `render` decides.

        >>> list(Wikitext({}, "Rose").spellings("bees", "Bee"))[:2]
        ['[[bee]]s', '[[Bee|bees]]']
        """
        name, trail = anchor[: len(dst)], anchor[len(dst) :]
        if name[:1].upper() + name[1:] == dst or name == dst:
            yield f"[[{name}]]{trail}"
        yield f"[[{dst}|{anchor}]]"
        yield f"[[:{dst}|{anchor}]]"  # to a category or a file
        yield f"[[{dst}|{anchor}]]<nowiki/>"  # the next letters are no trail


def with_plain_links(text: str, edits: Sequence[Edit]) -> tuple[str, dict[Edit, str]]:
    """Plain text has no markup to keep. Where a wikilink cannot hold the name or the words, a Markdown link does.

    >>> with_plain_links("Bees like C#.", [Edit("Bee", "Bees", 1, 1), Edit("C#", "C#", 1, 11)])[0]
    '[[Bee|Bees]] like [C#](C%23).'
    """
    lines, outcomes = text.split("\n"), dict[Edit, str]()
    # From the end, so that columns hold.
    for edit in sorted(edits, key=lambda edit: (edit.line, edit.column), reverse=True):
        line, (dst, anchor, *_) = "".join(lines[edit.line - 1 : edit.line]), edit
        if not line.startswith(anchor, edit.column - 1):
            outcomes[edit] = Outcome.MOVED
            continue
        link = f"[[{dst}]]" if anchor == dst else f"[[{dst}|{anchor}]]"
        if set(dst + anchor) & set("[]|#"):
            label = anchor.replace("[", r"\[").replace("]", r"\]")
            link = f"[{label}]({percent_encoded(dst)})"
        lines[edit.line - 1] = line[: edit.column - 1] + link + line[edit.column - 1 + len(anchor) :]
        outcomes[edit] = Outcome.WRITTEN
    return "\n".join(lines), outcomes
