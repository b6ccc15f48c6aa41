"""An edited page as a unified diff, which `patch -p1` and `git apply` take in the collection's folder."""

import codecs
import os
import re
from difflib import diff_bytes, unified_diff
from io import BytesIO

from ddml_spark.editing.edits import Edited

_NEEDS_QUOTES = re.compile(rb'["\\\x00-\x1f\x7f]')
_NO_LAST_NEWLINE = b"\n\\ No newline at end of file\n"


def diff_of(page: Edited) -> bytes:
    """In the page's own encoding and line endings, but for UTF-16, which Git too compares as UTF-8.

    >>> print(diff_of(Edited("a", "a.md", {}, b"Bees\\n", b"[[Bees]]\\n")).decode().expandtabs(1), end="")
    --- a/a.md
    +++ b/a.md
    @@ -1 +1 @@
    -Bees
    +[[Bees]]
    """
    before, after = (BytesIO(_comparable(each)).readlines() for each in (page.before, page.after))
    old, new = (_header(side + os.fsencode(page.file)) for side in (b"a/", b"b/"))
    if page.revision is not None:
        old = old.removesuffix(b"\t") + f"\t(revision {page.revision})".encode()
    lines = diff_bytes(unified_diff, before, after, old, new)
    return b"".join(line if line.endswith(b"\n") else line + _NO_LAST_NEWLINE for line in lines)


def _comparable(content: bytes) -> bytes:
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16").encode() if is_utf16 else content


def _header(path: bytes) -> bytes:
    """A tab ends a name that has spaces."""
    if _NEEDS_QUOTES.search(path):
        return b'"' + _NEEDS_QUOTES.sub(lambda found: b"\\%03o" % ord(found[0]), path) + b'"'
    return path + b"\t" * (b" " in path)
