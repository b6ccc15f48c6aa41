"""Builds a note's visible text, and finds what CommonMark leaves in a run of text although it is no prose."""

import html
import re
import string
from typing import Any

from ddml_spark.sources.markdown.syntax import Syntax
from ddml_spark.sources.note import MAX_LINKS, BrokenNote, LinkKind

# All but spaces and punctuation, as in Obsidian, so that vowel signs and emoji belong to a tag.
_LETTER = rb"(?!\xe2\x80[^\x8c\x8d]|\xc2\xa0|\xe3\x80[\x80-\x82]|\xef\xbc\x8c)[\xc0-\xff][\x80-\xbf]*+"
_TAG = rb"(?>(?:[\w/-]++|" + _LETTER + rb"){1,1000})"
# Each branch starts with a plain byte, which lets the search skip to the next of those.
_MARKS = [
    rb"\x1a\x1a*+(?P<hidden>)",
    rb"\[[!^][^\[\]\s]{1,100}+\][:+-]?(?P<note>)",  # a callout's kind, or a footnote's mark
    rb"\{(?::|[ ]?(?:[.#][A-Za-z]|\w{1,20}=))[^{}]{0,200}+\}(?P<attributes>)",
    rb"==(?:(?<!\S==)(?=\S)|(?<=\S==)(?!\w))(?P<highlight>)",
    rb"\^(?<!\S\^)[\w-]++$(?P<block>)",
    rb"\[TOC\](?P<contents>)",
    rb"\[(?P<opening>)",
    rb"\](?P<closing>)",
    rb"\\\\?[(\[](?P<escaped_opening>)",  # or the start of MathJax
    rb"\\\\?[)\]](?P<escaped_closing>)",
    rb"\\(?P<escaped>[!-/:-@\[-`{-~])",
    rb"&#?\w{1,32};(?P<entity>)",
    rb"://[!-~]*+(?P<address>)",
    rb"\.(?<=www\.)[!-~]++(?P<host>)",
    rb"@[\w.-]++(?P<mail>)",
    rb":(?<!\S:)[a-z][a-z\d_+-]{1,60}+:(?P<emoji>)",
    rb"#(?<![^\s\x1a]#)(?P<tag>" + _TAG + rb")",
]
_MARK = re.compile(b"|".join(_MARKS))
_OUTLINE_MARK = re.compile(b"|".join([*_MARKS, rb"\(\((?P<reference>[\da-f-]{36})\)\)"]))
_FLAGS = bytes(byte in b"\x1a[]{=^\\&:@#(" for byte in range(256))
_FLAGS_WITH_DOT = bytes(flag or byte == ord(".") for byte, flag in enumerate(_FLAGS))
_HIDDEN = frozenset(("hidden", "note", "attributes", "highlight", "block", "contents"))
_WORD = (string.ascii_letters + string.digits + "._+-").encode()


class Text:
    """Offsets are bytes, of `source` or of `shown`."""

    def __init__(self, source: bytes, syntax: Syntax) -> None:
        self.source, self.syntax = source, syntax
        self.shown = bytearray()
        # A 1 for each byte at which a mark may start. Few runs have any, and these are quicker to find than a mark.
        self.flags = source.translate(_FLAGS_WITH_DOT if b"www." in source else _FLAGS)
        self.prose: list[int] = []  # start, stop and the start in the source, of one span after another
        self.links: list[Any] = []  # the first five fields of Link, of one link after another
        self.markup: list[int] = []  # start and stop in the source, of one link after another
        self.tags: list[str] = []
        self.labels: list[tuple[str, LinkKind, int, int]] = []  # open links: target, kind, label's and markup's start
        self.in_heading = False
        self.heading: str | None = None  # empty once it is known that no first-level heading opens the note
        self.unclosed = 0  # brackets and inline HTML elements, which reach at most to the block's end
        self._find_mark = (_OUTLINE_MARK if syntax.outline else _MARK).search

    def end_block(self) -> None:
        self.unclosed = 0
        if self.shown and self.shown[-1] != 10:
            self.shown.append(10)

    def add_marked_run(self, start: int, stop: int) -> bool:
        """Add text that the parser found within one line, unless it turns out to be plain words."""
        source = self.source
        mark = self._find_mark(source, start, stop)
        if not mark:
            return False
        while mark:
            first = mark.start()
            if mark.lastgroup in ("address", "host", "mail"):
                first = start + len(source[start:first].rstrip(_WORD))
            self._add_words(start, first)
            start = mark.end()
            self._add_mark(mark, source[first:start])
            mark = self._find_mark(source, start, stop)
        self._add_words(start, stop)
        return True

    def add_link(self, target: str, kind: LinkKind, label_start: int, start: int, stop: int) -> None:
        """Its label is all that was shown since `label_start`, and its markup is source[start:stop]."""
        if len(self.markup) >= 2 * MAX_LINKS:
            raise BrokenNote(f"notes with over {MAX_LINKS:,} links")
        self.markup += (start, stop)
        if label_start == len(self.shown):
            self.links += (target, kind, -1, -1, False)
        else:
            is_quiet = self.labels or self.in_heading or self.unclosed or self.source.find(b"`", start, stop) >= 0
            self.links += (target, kind, label_start, len(self.shown), not is_quiet and kind != "implied")

    def _add_words(self, start: int, stop: int) -> None:
        if start < stop and not (self.labels or self.in_heading or self.unclosed):
            self.prose += (len(self.shown), len(self.shown) + stop - start, start)
        self.shown += self.source[start:stop]

    def _add_mark(self, mark: re.Match[bytes], written: bytes) -> None:
        kind, before = mark.lastgroup or "", len(self.shown)
        if kind in _HIDDEN:
            return
        if kind.endswith(("opening", "closing")):
            self.unclosed = max(self.unclosed + (1 if kind.endswith("opening") else -1), 0)
            self.shown += written[-1:]
        elif kind == "escaped":
            self.shown += written[1:]
        elif kind == "entity":
            self.shown += html.unescape(written.decode()).replace("\n", " ").encode()
        elif kind == "reference":
            self.add_link(f"(({mark[kind].decode()}))", LinkKind.IMPLIED, before, *mark.span())
        elif kind == "tag" and self.syntax.tags and not self.labels and not mark[kind].isdigit():
            self.shown += mark[kind]
            self.tags.append(mark[kind].decode())
            if self.syntax.outline:
                self.add_link(self.tags[-1], LinkKind.IMPLIED, before, *mark.span())
        elif kind == "address" and not self.labels:
            address, start = written.rstrip(b".,;:!?)"), mark.end() - len(written)
            if self.syntax.autolinks:
                self.add_link(address.decode(), LinkKind.INLINE, before, start, start + len(address))
            self.shown += written[len(address) :]
        else:
            self.shown += written
