"""What the parser knows as it goes.

Text is written as soon as it is read. Each opening mark pushes a frame that remembers where the text stood, and closing
a hidden construct takes the text back to there. So nothing is read twice, nesting needs no limit, and a construct that
never closes hides nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from ddml_spark.kernels.scanning import step

# What a frame does.
ONE_LINE = 1  # the end of the line closes it
HIDDEN = 2  # closing it removes its text
OPTIONS = 4  # its fields may be a picture's options
LINK = 8  # `]]` closes it
ISLAND = 16  # a tag's body, whose marks cannot close anything outside
FLOW = 32  # its text is running prose, if that around it is

# Kinds of frames: a serial number above the bits for what they do.
PAGE = 1 << 6 | FLOW
TEMPLATE = 2 << 6 | HIDDEN | FLOW  # its text stays only if it never closes, and then it was no template
PARAMETER = 3 << 6 | HIDDEN | FLOW
TARGET = 4 << 6 | LINK | ONE_LINE
COMPUTED_TARGET = 5 << 6 | LINK | ONE_LINE  # holds a template or a tag, so its title is unknown
LABEL = 6 << 6 | LINK
SORT_KEY = 7 << 6 | LINK | HIDDEN
CAPTION = 8 << 6 | LINK | OPTIONS
EXTERNAL_LINK = 9 << 6 | ONE_LINE
REFERENCE = 10 << 6 | ISLAND | HIDDEN
GALLERY = 11 << 6 | ISLAND
GALLERY_FILE = 12 << 6 | ONE_LINE | HIDDEN
GALLERY_CAPTION = 13 << 6 | ONE_LINE | OPTIONS
TABLE_ATTRIBUTES = 14 << 6 | ONE_LINE | HIDDEN
CELL = 15 << 6 | ONE_LINE | FLOW  # no single `|` has ended its attributes yet
CELL_CONTENT = 16 << 6 | ONE_LINE | FLOW
VARIANTS = 17 << 6 | ONE_LINE
LIST_ITEM = 18 << 6 | ONE_LINE | FLOW
HEADING = 19 << 6 | ONE_LINE
PREFORMATTED = 20 << 6 | ONE_LINE

FRAME = np.dtype(
    [
        ("kind", np.int64),
        ("at", np.int64),  # for a link, the position of its `[[` in the source
        ("mark", np.int64),  # the length of the text when the frame, or its present field, began
        ("links", np.int64),  # the number of links at that time
        ("link", np.int64),  # the link that closing the frame confirms, or -1
        ("template", np.int64),  # the depth of the innermost template on this island, or 0
        ("island", np.int64),  # the depth of the innermost island, or 0
        ("is_prose", bool),
    ],
    align=True,
)
PROSE = -1
PLACE = np.dtype(
    [
        ("at", np.int32),  # where a span starts in the source
        ("start", np.int32),  # in the text
        ("stop", np.int32),
        ("link", np.int32),  # the link whose label this is, or PROSE
    ]
)
CURSOR = np.dtype(
    [
        *((name, np.int64) for name in ("page", "written", "depth", "links", "title_bytes", "places")),
        ("first_place", np.int64),  # of this page
        ("prose_from", np.int64),  # the source before this lies in a tag such as <code>
        ("last_comment", np.int64),  # no comment ends after this
        ("unclosed_tags", np.int64),  # of unknown extensions
        ("properties", np.int64),  # the bits that this page's templates and switches set
    ]
)


class Parser(NamedTuple):
    source: np.ndarray  # one page's wikitext
    text: np.ndarray  # room for its text
    frames: np.ndarray  # of FRAME
    places: np.ndarray  # of PLACE, for all pages
    now: Any  # a CURSOR


@step
def innermost(parser: Parser) -> Any:
    return parser.frames[parser.now.depth]
