"""What the ending of a file's name says about it."""

import re

MARKDOWN = (".md", ".markdown", ".mdx")
HTML = (".html", ".htm")
# No reader opens these.
MEDIA = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".heic", ".tif", ".tiff", ".bmp", ".svg", ".pdf", ".epub"),
    *(".mp3", ".m4a", ".wav", ".ogg", ".flac", ".mp4", ".mov", ".mkv", ".webm", ".woff", ".woff2", ".ttf"),
)
_ATTACHMENTS = (*MEDIA, ".canvas", ".base", ".excalidraw", ".zip", ".csv", ".docx", ".xlsx", ".pptx")
_ENDING = re.compile(r"(?<=[^/])\.[A-Za-z][A-Za-z\d]{0,9}$")


def ending_of(path: str) -> str:
    """In lower case, with its dot. `v1.2` has none."""
    found = _ENDING.search(path, max(len(path) - 11, 0))
    return found[0].lower() if found else ""


def without_ending(path: str, endings: tuple[str, ...] = MARKDOWN) -> str:
    return path.rpartition(".")[0] if path.lower().endswith(endings) else path


def is_attachment(name: str) -> bool:
    """Whether a wikilink names a file that is no note. Any other ending may be part of a name, as in `Node.js`."""
    return "." in name and name.partition("#")[0].lower().endswith(_ATTACHMENTS)
