"""Which files of a folder are the user's own."""

import os
import re
from collections import deque
from collections.abc import Callable
from itertools import islice
from pathlib import Path, PurePosixPath

MANIFEST = "manifest.json"
WORK = ".ddml"  # inside an output, while it is written
# Web sites have files of that name too.
_OUR_MANIFEST = re.compile(rb'\{\s*"writer": "ddml"')


def local_files(root: str) -> dict[str, int]:
    """Each file's size, by its path from `root`. Symbolic links come last, so a file keeps its real name."""
    real_root = os.path.realpath(root)
    sizes: dict[str, int] = {}
    seen: set[str] = set()
    waiting = deque([("", real_root)])
    while waiting:
        name, real = waiting.popleft()
        if real in seen:
            continue
        seen.add(real)
        if os.path.isfile(real):
            sizes[name] = os.path.getsize(real)
        elif os.path.isdir(real) and not (name and (Path(real_root).is_relative_to(real) or _is_output(real))):
            for entry in sorted(os.scandir(real), key=lambda entry: entry.name):
                if entry.name.startswith("."):
                    continue
                inner = f"{name}/{entry.name}" if name else entry.name
                if entry.is_symlink():
                    waiting.append((inner, os.path.realpath(entry.path)))
                elif not entry.is_file():
                    waiting.appendleft((inner, entry.path))
                elif entry.path not in seen:
                    # Taken at once, since the listing has told its type, and a folder of notes has many.
                    seen.add(entry.path)
                    sizes[inner] = entry.stat().st_size
    return sizes


def local_entries(root: str, recursive: bool) -> list[str]:
    """The paths of everything in a folder, in order. Links to folders are not entered, and dead ones not listed."""
    paths: list[str] = []
    for folder, folders, files in islice(os.walk(root), None if recursive else 1):
        paths += (Path(folder, name).as_posix() for name in (*folders, *files))
    return sorted(filter(os.path.exists, paths))


def local_bytes(path: str, start: int, size: int) -> bytes:
    """A bare descriptor opens in half the time of Python's file and less of Arrow's, which counts for many notes."""
    file = os.open(path, os.O_RDONLY)
    try:
        return os.pread(file, size, start)
    finally:
        os.close(file)


def visible(sizes: dict[str, int], read: Callable[[str], bytes]) -> dict[str, int]:
    """What `local_files` would keep of a remote listing."""
    shown = {name: size for name, size in sizes.items() if "/." not in f"/{name}"}
    manifests = (name for name in shown if name.endswith(f"/{MANIFEST}"))
    outputs = tuple(f"{PurePosixPath(name).parent}/" for name in manifests if _OUR_MANIFEST.match(read(name)))
    outputs += tuple({name.partition(f"/{WORK}/")[0] + "/" for name in sizes if f"/{WORK}/" in name})
    return {name: size for name, size in shown.items() if not name.startswith(outputs)}


def _is_output(folder: str) -> bool:
    manifest = Path(folder, MANIFEST)
    return Path(folder, WORK).is_dir() or (manifest.is_file() and bool(_OUR_MANIFEST.match(manifest.read_bytes())))
