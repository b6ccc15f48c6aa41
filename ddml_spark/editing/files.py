"""Replacing notes, each whole or not at all."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from ddml_spark.editing.edits import Edited
from ddml_spark.engine.filesystems import PARTIAL_SUFFIX
from ddml_spark.engine.location import Location

_PREFIX = ".ddml-"


class Folder:
    """A collection on this machine's disk."""

    def __init__(self, root: Location) -> None:
        self.root, self._swept = Path(root.uri).resolve(), set[Path]()

    def confined(self, page: Edited) -> Edited:
        """The page, left as it was if its file is a symbolic link to somewhere else."""
        is_inside = self._path(page).is_relative_to(self.root)
        return page if is_inside else page.failed("the note is a symbolic link that leaves the collection")

    def write(self, page: Edited) -> Edited:
        """The page as it now is. The note keeps its permissions, and a symbolic link stays one."""
        page, path = self.confined(page), self._path(page)
        if page.after == page.before:
            return page
        try:
            self._sweep(path.parent)
            is_written = _replace(path, page.before, page.after)
        except OSError as error:
            return page.failed(f"the note cannot be written: {error.strerror}")
        return page if is_written else page.failed("the note was changed while it was being edited")

    def _path(self, page: Edited) -> Path:
        return (self.root / page.file).resolve()

    def _sweep(self, folder: Path) -> None:
        """Remove what a killed job left."""
        if folder not in self._swept:
            self._swept.add(folder)
            for file in folder.glob(f"{_PREFIX}*{PARTIAL_SUFFIX}"):
                file.unlink(missing_ok=True)


def as_typed(file: Location) -> str:
    """From the working folder where it lies below that, so that an editor or a CI service can open it."""
    return file.uri.removeprefix(f"{Location.of('.')}/")


def _replace(path: Path, before: bytes, after: bytes) -> bool:
    handle, partial = tempfile.mkstemp(PARTIAL_SUFFIX, _PREFIX, path.parent)
    try:
        with open(handle, "wb") as file:
            file.write(after)
            file.flush()
            os.fsync(handle)
        # Only root can give a file away, but its group's members can keep its group.
        for owner in ((-1, path.stat().st_gid), (path.stat().st_uid, -1)):
            with suppress(PermissionError):
                os.chown(partial, *owner)
        shutil.copystat(path, partial)
        os.utime(partial)
        if is_unchanged := path.read_bytes() == before:
            os.replace(partial, path)
        return is_unchanged
    finally:
        Path(partial).unlink(missing_ok=True)
