"""What the readers of notes and of tables share. It loads no kernel, so a process that parses notes starts quickly."""

import codecs
from collections.abc import Iterable, Sequence

from ddml_spark.config.tables import TableSettings
from ddml_spark.errors import DdmlError


def encoding_of(head: bytes, settings: TableSettings) -> str:
    """A byte-order mark states the encoding, as in Excel's "Unicode Text"."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        return "utf-8" if head.startswith(codecs.BOM_UTF8) else codecs.lookup(settings.encoding).name
    except LookupError:
        raise DdmlError(f"tables.encoding: no encoding is called {settings.encoding!r}. Try cp1252.") from None


def grouped[Item](items: Sequence[Item], sizes: Iterable[int], limit: int) -> list[list[Item]]:
    """Runs of items whose sizes add up to at most `limit`, so that small files share a task."""
    groups: list[list[Item]] = []
    total = 0
    for item, size in zip(items, sizes, strict=True):
        if not groups or total + size > limit:
            groups.append([])
            total = 0
        groups[-1].append(item)
        total += size
    return groups
