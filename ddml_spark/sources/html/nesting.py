"""Refuses HTML on which a parser that follows the standard would take quadratic time or memory."""

import re
from collections import Counter

from ddml_spark.sources.note import BrokenNote

MAX_DEPTH = 1000
_MOST_COPIES = 2_000_000
_TAG = re.compile(rb"<(?:(script|style)\b.*?(?:</\1|\Z)|!--.*?(?:-->|\Z)|(/?)([a-z][^\s/<>]*+))", re.DOTALL)
# These need no end tag.
_FLAT = re.compile(
    rb"a|area|base|br|col|d[dt]|embed|hr|img|input|li|link|meta|option|p|r[pt]|source|t[dhr]|track|wbr"
    rb"|circle|ellipse|line|path|polygon|polyline|rect|stop|use"
)
# While one of these is open, the parser copies it into each new block.
_FORMATTING = frozenset(b"b big code em font i nobr s small strike strong tt u".split())


def check_nesting(markup: bytes) -> None:
    if markup.count(b"<") <= MAX_DEPTH:
        return
    opened, depth, formatting, copies = Counter[bytes](), 0, 0, 0
    for _, closing, name in _TAG.findall(markup.lower()):
        copies += formatting
        if name and not _FLAT.fullmatch(name) and (opened[name] or not closing):
            step = -1 if closing else 1
            opened[name] += step
            depth += step
            formatting += step * (name in _FORMATTING)
        if depth > MAX_DEPTH or copies > _MOST_COPIES:
            raise BrokenNote(f"notes whose HTML nests too deeply (the limit is {MAX_DEPTH:,} elements)")
