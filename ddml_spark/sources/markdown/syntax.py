"""What the dialects add to CommonMark's syntax. Each step rewrites one kind of markup, outside code.

A pattern stops at the next opener of its kind, so that time is linear. Repeats of groups take memory, and are bounded.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ddml_spark.sources.markdown.source import MASK, SPACE, Source, masked

Step = Callable[[Source], None]

_ADMONITION = re.compile(
    r"""(?m)^([ \t]*+)(?:(?:!!!|\?\?\?\+?) [^"\r\n]++(?:"([^\r\n]*)")?|===[+!]{0,2} "([^\r\n]*)"|:   )"""
)
_CALL = r"\{\{(?:(?!\{\{).){1,2000}?\}\}\}?|\{%(?:(?!\{%).){1,2000}?%\}"
_TEMPLATE = re.compile(_CALL, re.DOTALL)
_ADDRESS = re.compile(rf"""(\]\(|\]: |href=["'])[ \t]*+((?>(?:{_CALL}){{1,8}}))""", re.DOTALL)
_PAGE_CALL = re.compile(
    r"""\{\{[<%]\s*(?:rel)?ref\s+(?:path=)?["`]?(?P<ref>[^"`]*?)(?:["`].*?)?\s*/?[>%]\}\}"""
    r"""|\{%-?\s*(?:link\s+(?P<link>[^{}%]+?)|post_url\s+(?P<post>\S+))\s*-?%\}"""
    r"""|\{\{-?\s*["'](?P<url>[^"']*)["']\s*\|\s*(?:relative_url|absolute_url|prepend: ?site\.baseurl)\s*-?\}\}"""
)
_SITE_ROOT = re.compile(r"\{\{-?\s*site\.(?:baseurl|url|github\.url)\s*-?\}\}")
_UNSEEN_BLOCK = re.compile(
    r"\{(?:%-?|\{[<%])\s*+(highlight|comment|mermaid|katex|math)\b(?:(?!\{(?:%-?|\{[<%])\s*+\1\b).){0,100000}?"
    r"\{(?:%-?\s*+end|\{[<%]\s*+/\s*+)\1\s*+(?:-?%|[>%]\})\}",
    re.DOTALL,
)
_SHORTCODE = re.compile(r"\{\{<\s*+(?P<closing>/)?\s*+(?P<name>[\w/-]++)")
_FENCE_OF_COLONS = re.compile(r"(?m)^[ \t]*+(?::{3,}+|///(?= \w|[ \t\r]*$)|--8<--)[^\r\n]*+")
_OPEN_CONTAINER = re.compile(
    r"""<(?:\w++\s[^<>]{0,200}?\bmarkdown(?:=["']?(?:1|block|span)\b[^<>]{0,200}+)?|/?aside)>"""
)
_HTML_BLOCK = re.compile(r"<(?P<closing>/)?(?P<name>blockquote|center|details|div|dl|figure|ol|p|section|table|ul)\b")
_WIKILINK = re.compile(r"\[\[([^\[\]\n]*+)\]\]")
_BRACKETED_LABEL = re.compile(_WIKILINK.pattern + r"(?=\([^\s()/.#]{0,200}+[/.#][^\s()]{0,2000}+\))")
_COMMENT = re.compile(r"(?ms)^[ \t]*+%%.*?%%|%%(?<!\d%%)(?:(?!\n[ \t\r]*+\n).){0,100000}?%%")
_MODULE = re.compile(
    r"(?m)(?:\A|(?<=\n\n)|(?<=\n\r\n)|(?<= \n))(?:import|export) (?>(?:[^\n]*+\n(?![ \t\r]*+\n)){0,2000})[^\r\n]*+"
)
_BRACES = r"\{(?>(?:[^{}]++|\{(?>(?:[^{}]++|\{[^{}]*+\}){0,2000})\}){0,2000})\}"
_ATTRIBUTES = rf"""(?>(?:[^<>"'{{]++|"[^"<]*+"|'[^'<]*+'|{_BRACES}){{0,2000}})"""
_JSX = re.compile(rf"<(?P<closing>/)?(?P<name>[A-Za-z][\w.]*+)(?:\s{_ATTRIBUTES})?/?>|</?>")
_EXPRESSION = re.compile(rf"(?<!\\){_BRACES}")
_KEPT_TAGS = ("a", "Link", "br", "code", "pre", "style", "script")


@dataclass(frozen=True)
class Syntax:
    steps: tuple[Step, ...] = ()
    autolinks: bool = True  # a bare address is a link
    tags: bool = False  # `#tag` is a tag, and links in front matter count
    outline: bool = False  # as in Logseq: `key:: value` is a property, and a tag is a link


def admonitions(source: Source) -> None:
    """MkDocs indents what an admonition, a tab or a definition holds, as CommonMark does in a list item."""

    def as_item(found: re.Match[str]) -> str:
        indent, title = found[1], found[2] or found[3] or ""
        opening = "-   " if found[0].endswith(":   ") else "-   #"
        room = len(found[0]) - len(indent) - len(opening)
        return indent + opening + (f"{title} " if len(title) + 2 <= room else "").rjust(room)

    has_definition = "\n:" in source.signs and ":   " in source.text
    if has_definition or "!!!" in source.signs or "???" in source.signs or '==="' in source.signs:
        source.rewrite(_ADMONITION, as_item)
        source.reparse()


def containers(source: Source) -> None:
    """Lines like `:::tip` and tags like `<div markdown>` stand around ordinary Markdown. Other HTML does not."""
    if ":::" in source.signs or "\n///" in source.signs or "-<-" in source.signs:
        source.rewrite(_FENCE_OF_COLONS)
    if "<" in source.signs and (" markdown" in source.text or "<aside>" in source.text):
        source.rewrite(_OPEN_CONTAINER)
        source.reparse()
    if "</>" in source.signs:  # in most dialects, an empty line does not end an HTML block
        _silence_pairs(source, _HTML_BLOCK)


def templates(source: Source) -> None:
    """Hugo's shortcodes, Jekyll's Liquid and mdBook's helpers show nothing, but some give a link its address."""
    if "{{" in source.signs or "{%" in source.signs:
        source.rewrite(_UNSEEN_BLOCK)
        _silence_pairs(source, _SHORTCODE)
        source.rewrite(_ADDRESS, lambda found: found[1] + _address(found[2]).rjust(len(found[0]) - len(found[1])))
        source.rewrite(_TEMPLATE)


def _address(calls: str) -> str:
    rest = _SITE_ROOT.sub("", calls)
    found = _PAGE_CALL.fullmatch(rest)
    if not found or not found.lastgroup:
        return "tpl:" if rest else ""
    path = found[found.lastgroup].replace(" ", SPACE)
    return f"/{path.lstrip('/')}" if found.lastgroup == "url" else f"{found.lastgroup}:{path}"


def bracketed_labels(source: Source) -> None:
    """`[[1]](notes.md)` is an ordinary link, although it starts as a wikilink does."""
    if "]](" in source.signs:
        source.rewrite(_BRACKETED_LABEL, lambda found: f"[{MASK}{found[1]}{MASK}]")


def bracketed_references(source: Source) -> None:
    """So is `[[1]]` on a site, where the note defines `[1]`."""
    if "[[" in source.signs and "]:" in source.signs:
        defined = {label.casefold() for label in source.definitions()}
        source.rewrite(
            _WIKILINK, lambda found: f"{MASK}[{found[1]}]{MASK}" if found[1].casefold() in defined else found[0]
        )


def comments(source: Source) -> None:
    """Obsidian's `%%` hides the rest of a paragraph up to the next one, or at the start of a line, whole blocks."""
    if "%%" in source.signs:
        source.rewrite(_COMMENT)


def mdx(source: Source) -> None:
    """Imports, expressions and JSX tags show nothing. What stands between tags is Markdown, however it is indented."""
    source.rewrite(_MODULE)
    _silence_pairs(source, _JSX)
    source.rewrite(_JSX, lambda found: found[0] if found["name"] in _KEPT_TAGS else masked(found))
    source.reparse()
    source.dedent()
    source.rewrite(_EXPRESSION)


def _silence_pairs(source: Source, tag: re.Pattern[str]) -> None:
    """What stands between an opening tag and its closing one may not be rendered as Markdown, so it is no prose."""
    opened: dict[str, list[int]] = {}
    for found in source.matches(tag):
        starts = opened.setdefault(found["name"], [])
        if not found["closing"]:
            starts.append(found.end())
        elif starts:
            source.silence(starts.pop(), found.start())


SITE = Syntax((admonitions, containers, templates, bracketed_labels, bracketed_references))
VAULT = Syntax((comments, admonitions, containers, templates, bracketed_labels), tags=True)
