"""A note's source while its dialect is rewritten as CommonMark, and the way back to what the author wrote."""

import re
import string
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from pyromark import Markdown, Options

MASK = "\x1a"  # CommonMark takes it for a letter, and the text leaves it out
SPACE = "\uffff"  # stands for one in a link's address, where CommonMark allows none
_MOST_DEDENTS = 8
_NO_SIGNS = f"{string.ascii_letters}{string.digits} \t".encode()
_INDENT = re.compile(r"[ \t]*")
_LINE = re.compile(r"[^\r\n]+")
_PARSER = Markdown(
    options=Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_WIKILINKS
)
Events = Iterator[tuple[Any, Any]]


class Source:
    """`text` is what the parser gets. A rewrite keeps every offset, and only `dedent` takes characters out."""

    def __init__(self, written: str) -> None:
        self.written = written = written.removeprefix("\ufeff")
        self.text = re.sub(r"\r(?!\n)", "\n", written) if "\r" in written else written
        self.quiet: list[int] = []  # start and stop in `written`, of stretches whose words are shown but are not prose
        self.is_reworded = False  # so that `text` may show what `written` does not
        # Only its punctuation and line ends, in which a step can rule out its markup at little cost.
        self.signs = self.text.encode("ascii", "ignore").translate(None, _NO_SIGNS).decode()
        self.cuts: list[tuple[np.ndarray, np.ndarray]] = []  # for each dedent: where, and how much is gone up to there
        self._code: list[int] | None = None

    def events(self) -> Events:
        return _PARSER.events_with_range(self.text, merge_text=True)

    def definitions(self) -> list[str]:
        """The labels that reference links may use."""
        return list(_PARSER.reference_definitions(self.text))

    def blank(self, length: int) -> None:
        """Turn the first characters into empty lines."""
        self.text = " " * (length - 1) + "\n" + self.text[length:] if length else self.text

    def matches(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """Those that do not start in fenced code, inline code or math."""
        text, at = self.text, 0
        while found := pattern.search(text, at):
            if self._code is None:
                self._code = self._find_code()
            inside = bisect_right(self._code, found.start())
            if inside % 2:
                at = self._code[inside]
            else:
                at = max(found.end(), found.start() + 1)
                yield found

    def rewrite(self, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str] | None = None) -> None:
        """Put as many characters in the place of each match. By default they hide it."""
        pieces, at = [], 0
        for found in self.matches(pattern):
            pieces += [self.text[at : found.start()], (replace or masked)(found)]
            at = found.end()
        if pieces:
            self.text = "".join([*pieces, self.text[at:]])
            self.is_reworded |= replace is not None

    def reparse(self) -> None:
        """Forget where code stands, after a rewrite that changed the blocks."""
        self._code = None

    def silence(self, start: int, stop: int) -> None:
        self.quiet += self.uncut(np.array([start, stop])).tolist() if self.cuts else (start, stop)

    def dedent(self) -> None:
        """For dialects that have no indented code: move what CommonMark takes for it to the left."""
        for _ in range(_MOST_DEDENTS):
            blocks = self._ranges(lambda event: event == {"Start": {"CodeBlock": "Indented"}})
            cuts = [
                cut for start, stop in zip(blocks[::2], blocks[1::2], strict=True) for cut in self._excess(start, stop)
            ]
            if not cuts:
                return
            starts, stops = np.array(cuts).T
            gone = np.cumsum(np.r_[0, stops - starts])
            self.cuts.append((stops - gone[1:], gone))
            kept = zip([0, *stops], [*starts, len(self.text)], strict=True)
            self.text = "".join(self.text[start:stop] for start, stop in kept)
            self.reparse()

    def uncut(self, offsets: np.ndarray) -> np.ndarray:
        """From characters of `text` to those of `written`."""
        for where, gone in reversed(self.cuts):
            offsets = offsets + gone[where.searchsorted(offsets, "right")]
        return offsets

    def _excess(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """The indentation of an indented block's first line, in each of its lines."""
        first = self.text.rfind("\n", 0, start) + 1
        width = _indent_end(self.text, first) - first
        for line in _LINE.finditer(self.text, first, stop):
            if (end := min(_indent_end(self.text, line.start()), line.start() + width)) > line.start():
                yield line.start(), end

    def _find_code(self) -> list[int]:
        if "`" not in self.signs and "~~~" not in self.signs and "$" not in self.signs:
            return []
        return self._ranges(_is_marked_code)

    def _ranges(self, wanted: Callable[[Any], bool]) -> list[int]:
        """Start, stop, start, stop, ... in characters of `text`."""
        bounds = [at for event, where in self.events() if wanted(event) for at in (where["start"], where["end"])]
        return characters(self.text.encode())(np.array(bounds, np.int64)).tolist()


def characters(utf8: bytes) -> Callable[[np.ndarray], np.ndarray]:
    """A function from byte offsets to those of characters."""
    continuations = (np.frombuffer(utf8, np.int8) < -64).nonzero()[0]
    return lambda byte_offsets: byte_offsets - continuations.searchsorted(byte_offsets)


def lines_and_columns(texts: list[str], offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of characters in the texts, as if those were joined by line breaks."""
    narrow = b"\n".join([b"", *(text.encode("latin-1", "replace") for text in texts)])
    breaks = (np.frombuffer(narrow, np.uint8) == 10).nonzero()[0]
    lines = breaks.searchsorted(offsets, "right")
    return lines, offsets - breaks[lines - 1] + 1


def masked(found: re.Match[str]) -> str:
    """The match, hidden. Lines that it fills become empty, so that they join no paragraph."""
    text, start, stop = found.string, found.start(), found.end()
    before, after = text[max(start - 80, 0) : start].rstrip(" \t"), text[stop : stop + 80].lstrip(" \t")
    opens_line, ends_line = before[-1:] in "\n", after[:1] in "\r\n"
    lines = found[0].split("\n")
    hidden = [" " * len(line) for line in lines]
    if not opens_line:
        hidden[0] = MASK * len(lines[0])
    if not ends_line:
        hidden[-1] = MASK * len(lines[-1])
    return "\n".join(hidden)


def _indent_end(text: str, at: int) -> int:
    found = _INDENT.match(text, at)
    return found.end() if found else at


def _is_marked_code(event: Any) -> bool:
    if isinstance(event, str):
        return False
    tag = event.get("Start")
    is_inline = "Code" in event or "InlineMath" in event or "DisplayMath" in event
    return is_inline or (isinstance(tag, dict) and tag.get("CodeBlock", "Indented") != "Indented")
