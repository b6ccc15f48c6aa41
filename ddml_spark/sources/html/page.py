"""The text and links that a browser shows of a page's own content."""

import re

import numpy as np
from selectolax.lexbor import LexborHTMLParser, LexborNode

from ddml_spark.sources.html.nesting import check_nesting
from ddml_spark.sources.note import Link, LinkKind, Note

_UNSEEN = (
    "script, style, template, noscript, svg, math, pre, textarea, select, button, iframe, rt, "
    "[hidden]:not([role=tabpanel]), [aria-hidden=true], .headerlink, .hash-link, .math, .katex"
)
_MENUS = "nav, footer, [role=navigation], [role=banner], [role=contentinfo], [role=search], .breadcrumb, .breadcrumbs"
# A page that does not mark its content leaves only these to go by.
_AROUND = "header, aside, " + ", ".join(
    f"#{name}, .{name}" for name in ("nav", "navbar", "navigation", "menu", "sidebar", "header", "footer", "masthead")
)
_CONTENT = ("main article, [role=main] article", "[role=main]", "main", "article", "#content", "#main")
_INLINE = frozenset("b bdi bdo del em font i img ins mark ruby s small span strong u wbr".split())  # noqa: SIM905
_NOT_PROSE = frozenset("a abbr cite code dfn kbd label q samp sub sup time tt var".split())  # noqa: SIM905
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6 caption figcaption summary".split())  # noqa: SIM905
_SPACES = re.compile(r"[ \t\n\r\f]+")
_REFRESH = re.compile(r"\s*0\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.IGNORECASE)


def parse_page(content: bytes) -> Note:
    """A whole page, without its menus, header and footer. Its prose has no place: line and column are 0."""
    check_nesting(content)
    tree = LexborHTMLParser(content, encoding=True)
    title, refresh = tree.css_first("head > title"), tree.css_first("head > meta[http-equiv=refresh i]")
    if refresh and (moved := _REFRESH.match(refresh.attrs.get("content") or "")):
        return Note(redirect=moved[1].strip())
    main = next((found[0] for selector in _CONTENT if len(found := tree.css(selector)) == 1), None)
    note = _shown(main, f"{_UNSEEN}, {_MENUS}") if main else _shown(tree.body, f"{_UNSEEN}, {_MENUS}, {_AROUND}")
    if title and not note.heading:
        note.heading = " ".join(title.text().split()) or None
    note.properties["lang"] = [(tree.root and tree.root.attrs.get("lang")) or ""]
    return note


def parse_fragment(markup: bytes) -> Note:
    check_nesting(markup)
    return _shown(LexborHTMLParser(markup).body, _UNSEEN)


def _shown(root: LexborNode | None, left_out: str) -> Note:
    if root is None:
        return Note()
    skipped = {node.mem_id for node in root.css(left_out)} - {root.mem_id}
    text, prose, links, heading, quiet = bytearray(), [], [], None, 0
    # An element comes up twice: to be entered, and then with the length of the text before it, to be left.
    stack = [(root, -1)]
    while stack:
        node, start = stack.pop()
        tag = node.tag
        if node.is_text_node:
            words = _SPACES.sub(" ", node.text_content or "").encode()
            words = words.lstrip(b" ") if text[-1:] in b" \n" else words
            if not quiet and words.strip():
                prose.append((len(text), len(text) + len(words), 0, 0))
            text += words
        elif node.is_element_node and node.mem_id not in skipped:
            if tag not in _INLINE and tag not in _NOT_PROSE and text[-1:] not in b"\n":
                text += b"\n"
            if tag in _NOT_PROSE or tag in _HEADINGS:
                quiet += 1 if start < 0 else -1
            if start < 0:
                stack.append((node, len(text)))
                stack += [(child, -1) for child in reversed(list(node.iter(include_text=True)))]
            elif tag == "a" and (address := node.attrs.get("href")):
                stop = start + len(text[start:].rstrip())
                label = (start, stop) if stop > start else (-1, -1)
                links.append(Link(address.strip(), LinkKind.HTML, *label, in_prose=stop > start and not quiet))
            elif tag == "h1" and heading is None:
                heading = " ".join(text[start:].decode().split())
    shown = text.removesuffix(b"\n").decode()
    return Note(shown, np.array(prose, np.int32).reshape(-1, 4), links, heading or None)
