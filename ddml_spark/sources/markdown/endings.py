"""What the ending of a file's name says about it."""

import re

MARKDOWN = (".md", ".markdown", ".mdx")
HTML = (".html", ".htm")
_ATTACHMENT = re.compile(
    r"\.(png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|flac|webm|mov|mkv|canvas|base|excalidraw|zip|csv|docx"
    r"|xlsx|pptx)(#|$)",
    re.IGNORECASE,
)
_ENDING = re.compile(r"(?<=[^/])\.[A-Za-z][A-Za-z\d]{0,9}$")


def ending_of(path: str) -> str:
    """In lower case, with its dot. `v1.2` has none."""
    found = _ENDING.search(path, max(len(path) - 11, 0))
    return found[0].lower() if found else ""


def without_ending(path: str, endings: tuple[str, ...] = MARKDOWN) -> str:
    return path.rpartition(".")[0] if path.lower().endswith(endings) else path


def is_attachment(name: str) -> bool:
    """Whether a wikilink names a file that is no note. Any other ending may be part of a name, as in `Node.js`."""
    return "." in name and bool(_ATTACHMENT.search(name))
