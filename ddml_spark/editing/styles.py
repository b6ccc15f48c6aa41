"""How a collection writes its links, learned by explaining those that it has."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from ddml_spark.editing.addresses import FORMS, Ends
from ddml_spark.sources.markdown.directory import folded
from ddml_spark.sources.note import Link, LinkKind

_MOST_LEARNED = 4
_DESTINATION = re.compile(r"""\]\(\s*+(.*?)(?:\s++"[^"]*+"|\s++'[^']*+')?\s*+\)$""", re.DOTALL)
_FRAGMENT = re.compile(r"""#[^"'`>\s]*+""")
_SPECIAL_IN_URL = re.compile(r"[^\w/.,~+@!'=-]")
_SPECIAL_IN_WIKILINK = re.compile(r"[\[\]|#^]")
_OPENS_A_STRING = ('"', "'", "`", "<", " ")


class Style(NamedTuple):
    """An address in one of the `FORMS`, with what stands around it, such as a call of the site's generator."""

    is_wikilink: bool
    form: str
    prefix: str = ""
    suffix: str = ""


_WIKILINK, _RELATIVE = Style(True, "bare name"), Style(False, "relative path")
# For a collection without links, and for a page that its usual style cannot name.
_DEFAULTS = {
    "obsidian": (_WIKILINK, Style(False, "path"), Style(False, "dotted path")),
    "logseq": (Style(True, "title"),),
    "mdbook": (_RELATIVE, Style(False, "bare relative url", suffix=".md")),
    "hugo": (Style(False, "rooted path", '{{< relref "', '" >}}'), Style(False, "url")),
    "jekyll": (Style(False, "path", "{% link ", " %}"), Style(False, "url")),
}


class Example(NamedTuple):
    link: Link
    label: str
    ends: Ends


@dataclass(frozen=True)
class Styles:
    ranked: tuple[Style, ...]
    ignores_case: bool  # it writes [[rose]] for the page Rose, and not [[Rose|rose]]

    @classmethod
    def learned(cls, dialect: str, examples: Iterable[Example]) -> Self:
        """Each link votes for the styles that explain most of it. A tie goes to the dialect's own, or the plainer."""
        votes, bare = Counter[Style](), 0
        for link, label, ends in examples:
            votes.update(_explanations(link, ends))
            name = ends.dst.aliases[0] if ends.dst.aliases else label
            if link.kind is LinkKind.WIKILINK and label != name and folded(label) == folded(name):
                bare += -1 if "|" in link.markup else 1
        defaults, forms = _DEFAULTS.get(dialect, (_RELATIVE,)), list(FORMS)
        ranked = sorted(
            votes, key=lambda style: (-votes[style], style not in (*defaults, _WIKILINK), forms.index(style.form))
        )
        return cls(tuple(dict.fromkeys([*ranked[:_MOST_LEARNED], *defaults])), bare > 0 or dialect == "logseq")

    def spellings(self, anchor: str, ends: Ends) -> Iterator[str]:
        for style in self.ranked:
            for address in FORMS[style.form](ends):
                if style.is_wikilink:
                    yield from self._wikilinks(anchor, style.prefix + address + style.suffix, ends)
                else:
                    written = address if style.prefix.endswith(_OPENS_A_STRING) else percent_encoded(address)
                    # The second is for a file whose encoding lacks a letter of the address.
                    for each in dict.fromkeys([written, written if written.isascii() else quote(address)]):
                        yield f"[{anchor}]({style.prefix}{each}{style.suffix})"

    def _wikilinks(self, anchor: str, name: str, ends: Ends) -> Iterator[str]:
        is_outline = ends.dialect.syntax.outline
        if _SPECIAL_IN_WIKILINK.search(name) and not is_outline:
            return
        names = ends.dst.aliases if is_outline else [name]
        if anchor == name or (self.ignores_case and folded(anchor) in map(folded, names)):
            yield f"[[{anchor}]]"
        # In a table's cell, a bar must be escaped.
        yield from [f"[{anchor}]([[{name}]])"] if is_outline else [f"[[{name}|{anchor}]]", f"[[{name}\\|{anchor}]]"]


def percent_encoded(address: str) -> str:
    """Letters of any script stay readable.

    >>> percent_encoded("Łódź (city)/C#.md")
    'Łódź%20%28city%29/C%23.md'
    """
    return _SPECIAL_IN_URL.sub(lambda found: quote(found[0]), address)


def _explanations(link: Link, ends: Ends) -> list[Style]:
    """The styles that would write this link with the least text of their own."""
    is_wikilink, found = link.kind is LinkKind.WIKILINK, []
    written = _FRAGMENT.sub("", _destination(link))
    written = written if is_wikilink else unquote(written)
    for name, form in FORMS.items():
        # A longer name would explain any path.
        for address in form(ends)[:1] if is_wikilink or name != "title" else ():
            if address and (at := written.lower().rfind(address.lower())) >= 0:
                found.append(Style(is_wikilink, name, written[:at], written[at + len(address) :]))
    least = min((len(style.prefix + style.suffix) for style in found), default=0)
    return [style for style in found if len(style.prefix + style.suffix) == (0 if is_wikilink else least)]


def _destination(link: Link) -> str:
    """As the author wrote it, or empty where that is not known."""
    if link.kind is LinkKind.WIKILINK:
        return link.target.partition("#")[0].strip()
    if link.kind is LinkKind.REFERENCE:
        return "" if ":" in link.target else link.target
    found = link.kind is LinkKind.INLINE and _DESTINATION.match(link.markup, max(link.markup.rfind("]("), 0))
    return found[1] if found else ""
