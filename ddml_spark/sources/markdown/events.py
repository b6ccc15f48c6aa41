"""One pass over the CommonMark parser's events, for a note's visible text, prose and links."""

import html
import re
from typing import Any

from ddml_spark.sources.html import parse_fragment
from ddml_spark.sources.markdown.endings import is_attachment, without_ending
from ddml_spark.sources.markdown.inline import Text
from ddml_spark.sources.markdown.source import MASK, Events
from ddml_spark.sources.note import LinkKind

# A member takes ten times as long to find in its enumeration.
_HTML, _INLINE, _WIKILINK = LinkKind.HTML, LinkKind.INLINE, LinkKind.WIKILINK
_BACKSLASH = ord("\\")
_EMPHASES = frozenset(("Emphasis", "Strong", "Strikethrough"))
_KINDS = dict.fromkeys(("Reference", "Collapsed", "Shortcut"), LinkKind.REFERENCE)
_HTML_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)")
_HREF = re.compile(r"""\s(?:href|to)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))""", re.IGNORECASE)
_ANCHOR = re.compile(rb"<a\s[^<>]*+>", re.IGNORECASE)
_HARMLESS_TAGS = frozenset(("b", "del", "em", "i", "img", "input", "ins", "mark", "s", "strong", "u", "wbr"))


class Walk(Text):
    def read(self, events: Events) -> None:
        """Most of ingest's time is spent here, so the commonest events come first and take no further call."""
        source, shown, prose, labels, find_flag = self.source, self.shown, self.prose, self.labels, self.flags.find
        for event, where in events:
            if "Text" in event:
                start, stop = where["start"], where["end"]
                # The parser leaves out the backslash of an escape that opens a run.
                first = start - 1 if start and source[start - 1] == _BACKSLASH else start
                if find_flag(1, first, stop) >= 0 and self.add_marked_run(first, stop):
                    continue
                if not (labels or self.in_heading or self.unclosed):
                    at = len(shown)
                    prose += (at, at + stop - start, start)
                shown += source[start:stop]
            elif "End" in event:
                tag = event["End"]
                if tag == "Link":
                    while labels and self._end_link(where["end"]) is _HTML:
                        pass
                elif tag.__class__ is not str or tag not in _EMPHASES:
                    if labels or self.in_heading:
                        self._end_inlines(tag, where["end"])
                    self.end_block()
            elif "Start" in event:
                tag = event["Start"]
                if tag.__class__ is str:
                    if tag == "HtmlBlock":
                        self._add_html_block(events, where["start"], where["end"])
                elif "Link" in tag:
                    self._start_link(tag["Link"], events, where["start"], where["end"])
                elif "Image" in tag:
                    self._add_image(tag["Image"], events, where["start"], where["end"])
                else:
                    self.end_block()
                    if "CodeBlock" in tag:
                        _take_element(events)
                    elif "Heading" in tag:
                        self.in_heading = True
            elif event == "Rule":
                self.end_block()
            elif event.__class__ is str:  # a line break
                shown += b" "
            elif "Code" in event:
                shown += event["Code"].encode()
            elif "InlineHtml" in event:
                self._add_html_tag(event["InlineHtml"], where["start"], where["end"])

    def _start_link(self, link: dict[str, Any], events: Events, start: int, stop: int) -> None:
        kind, target = link["link_type"], link["dest_url"]
        if kind.__class__ is not str:
            self._start_wikilink(target, kind["WikiLink"]["has_pothole"], events, start, stop)
        elif kind in ("Autolink", "Email"):
            _take_element(events)
            self.add_link("mailto:" * (kind == "Email") + target, _INLINE, len(self.shown), start, stop)
        else:
            self.labels.append((target, _KINDS.get(kind, _INLINE), len(self.shown), start))

    def _add_image(self, image: dict[str, Any], events: Events, start: int, stop: int) -> None:
        _take_element(events)
        target = image["dest_url"].removesuffix("\\")
        kind = _INLINE if isinstance(image["link_type"], str) else _WIKILINK
        if kind is _WIKILINK or without_ending(target) != target:
            self.add_link(target, kind, len(self.shown), start, stop)

    def _start_wikilink(self, target: str, has_label: bool, events: Events, start: int, stop: int) -> None:
        # In a table, the bar is escaped.
        target, before = target.removesuffix("\\").replace("\n", " "), len(self.shown)
        if has_label:
            self.labels.append((target, _WIKILINK, before, start))
            return
        _take_element(events)
        if self.syntax.outline:
            self.shown += target.encode()
            self.tags += [target] if self.source[start - 1 : start] == b"#" else []
        elif "." not in target and "/" not in target and "#" not in target:  # as most are
            self.shown += target.strip().encode()
        elif not is_attachment(target):
            name, _, heading = target.partition("#")
            self.shown += (without_ending(name.rpartition("/")[2].strip()) or heading.lstrip("^")).encode()
        self.add_link(target, _WIKILINK, before, start, stop)

    def _end_inlines(self, block: Any, stop: int) -> None:
        while self.labels:
            self._end_link(stop)
        if self.in_heading and self.heading is None:
            opens = block == {"Heading": "H1"} and b"\n" not in self.shown.lstrip()
            self.heading = self.shown.decode().strip() if opens else ""
        self.in_heading = False

    def _end_link(self, stop: int) -> LinkKind:
        target, kind, label_start, start = self.labels.pop()
        self.add_link(target, kind, label_start, start, stop)
        return kind

    def _add_html_tag(self, markup: str, start: int, stop: int) -> None:
        found = _HTML_TAG.match(markup)
        closing, name = (found[1], found[2].lower()) if found else ("", "")
        is_open = self.labels and self.labels[-1][1] is _HTML
        if name == "br":
            self.shown += b" "
        elif name in ("a", "link") and not closing and (target := _href(markup)):
            if is_open:
                self._end_link(start)
            self.labels.append((target, _HTML, len(self.shown), start))
        elif name in ("a", "link") and closing and is_open:
            self._end_link(stop)
        elif name and name not in _HARMLESS_TAGS and not markup.endswith("/>"):
            self.unclosed = max(self.unclosed + (-1 if closing else 1), 0)

    def _add_html_block(self, events: Events, start: int, stop: int) -> None:
        """Its words are shown, but Markdown written among them would not be rendered."""
        markup = "".join(event.get("Html", "") for event in _take_element(events)).replace(MASK, " ")
        self.end_block()
        if markup.startswith("<!--") and markup.find("-->") + 3 == len(markup.rstrip()):
            return
        fragment, before = parse_fragment(markup.encode()), len(self.shown)
        self.shown += fragment.text.encode()
        anchors: dict[str, list[tuple[int, int]]] = {}
        for tag in reversed(list(_ANCHOR.finditer(self.source, start, stop))):
            anchors.setdefault(_href(tag[0].decode().replace(MASK, " ")), []).append(tag.span())
        for link in fragment.links:
            # The HTML parser repeats a link that is left open, and the source does not.
            if places := anchors.get(link.target):
                label = (link.start + before, link.stop + before) if link.start >= 0 else (-1, -1)
                self.links += (link.target, link.kind, *label, False)
                self.markup += places.pop()
        if self.heading is None and not before:
            self.heading = fragment.heading
        self.end_block()


def _href(tag: str) -> str:
    found = _HREF.search(tag)
    return html.unescape(found[found.lastindex or 0]).strip() if found else ""


def _take_element(events: Events) -> list[dict[str, Any]]:
    """The events up to the end of the element that has just started."""
    inside, depth = [], 1
    for event, _ in events:
        if event.__class__ is not str:
            if "Start" in event:
                depth += 1
            elif "End" in event and not (depth := depth - 1):
                break
            inside.append(event)
    return inside
