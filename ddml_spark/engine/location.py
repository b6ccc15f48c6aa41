"""A file or folder, on this machine or in shared storage."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from glob import has_magic
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from ddml_spark.engine import arrays, copies, filesystems, walking
from ddml_spark.engine.attempts import Receipt, current_attempt
from ddml_spark.engine.hashing import checksums
from ddml_spark.errors import DamagedOutput

_LOCAL = pafs.LocalFileSystem()


@dataclass(frozen=True, order=True)
class Location:
    """An absolute local path or a URI. It holds no connection, so it travels to tasks."""

    uri: str

    @classmethod
    def of(cls, path: str | os.PathLike[str] | Location) -> Location:
        return path if isinstance(path, Location) else cls(filesystems.normalised(os.fspath(path)))

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, child: str) -> Location:
        return Location(f"{'' if self.uri == '/' else self.uri}/{child}")

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        """A root, such as a bucket, is its own parent."""
        above = self.uri.rpartition("/")[0] or "/"
        return Location(above) if self.is_local or "://" in above else self

    @property
    def is_local(self) -> bool:
        return "://" not in self.uri

    @property
    def filesystem(self) -> pafs.FileSystem:
        return self._resolved()[0]

    @property
    def path(self) -> str:
        """What `filesystem` calls this location."""
        return self._resolved()[1]

    def _resolved(self) -> tuple[pafs.FileSystem, str]:
        if self.is_local:
            return _LOCAL, self.uri
        scheme, _, rest = self.uri.partition("://")
        authority, _, inside = rest.partition("/")
        filesystem, root = filesystems.connect(scheme, authority)
        return filesystem, f"{root.rstrip('/')}/{inside}".rstrip("/") or "/"

    def relative_to(self, folder: Location) -> str:
        return self.uri.removeprefix(folder.uri).lstrip("/")

    def path_from(self, folder: Location) -> str:
        """How a manifest in `folder` names this location, so that the two can move together. `resolve` undoes it."""
        if self.parent == folder.parent not in (self, folder) and not os.path.islink(folder.uri):
            return f"../{self.name}"
        if self.is_local and folder.is_local:
            return Path(os.path.relpath(self._in_real_folder, os.path.realpath(folder.uri))).as_posix()
        return self.relative_to(folder) if self.uri.startswith(f"{folder}/") else self.uri

    def resolve(self, path: str) -> Location:
        """Where a path leads from this folder."""
        if "://" in path or os.path.isabs(path):
            return Location(path)
        if self.is_local:
            beside = posixpath.dirname(path) == ".." and not os.path.islink(self.uri)
            return Location.of(os.path.join(self.uri if beside else os.path.realpath(self.uri), path))
        scheme, _, rest = self.uri.partition("://")
        return Location(f"{scheme}://{posixpath.normpath(f'{rest}/{path}')}")

    @property
    def _in_real_folder(self) -> str:
        return os.path.join(os.path.realpath(self.parent.uri), self.name)

    def contains(self, other: Location) -> bool:
        """Whether `other` is this location or lies below it, through symbolic links too."""
        outer, inner = (os.path.realpath(each.uri) if each.is_local else each.path for each in (self, other))
        return self.is_local == other.is_local and PurePosixPath(inner).is_relative_to(outer)

    def info(self) -> pafs.FileInfo:
        # As bytes, since a file's name need not be UTF-8.
        return self.filesystem.get_file_info(os.fsencode(self.path))

    def exists(self) -> bool:
        return bool(self.info().type != pafs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == pafs.FileType.Directory)

    def size(self) -> int:
        return int(self.info().size)

    def listing(self, recursive: bool = True) -> dict[Location, pafs.FileInfo]:
        """Each file and folder below this one, in name order. For the user's folders, there is `walk`."""
        if not self.is_folder():
            return {}
        if self.is_local:
            # Arrow's own listing fails on a name that is not UTF-8, and follows loops of links.
            found = {entry: entry.info() for entry in map(Location, walking.local_entries(self.uri, recursive))}
            return {entry: info for entry, info in found.items() if info.type != pafs.FileType.NotFound}
        return {self / name: info for name, info in filesystems.listed(self.filesystem, self.path, recursive).items()}

    def files(self) -> list[Location]:
        """This file, or every file below this folder."""
        if self.info().is_file:
            return [self]
        return [location for location, info in self.listing().items() if info.is_file]

    def walk(self) -> dict[Location, int]:
        """This file, or each of the user's files below this folder, with its size, in name order.

        A file counts once, however many symbolic links lead to it. Hidden entries and ddml's outputs are left out.
        """
        if not self.is_folder():
            return {self: info.size} if (info := self.info()).is_file else {}
        if self.is_local:
            sizes = walking.local_files(self.uri)
        else:
            sizes = {file.relative_to(self): info.size for file, info in self.listing().items() if info.is_file}
            sizes = walking.visible(sizes, lambda name: (self / name).read_bytes())
        return {self / name: sizes[name] for name in sorted(sizes)}

    def glob(self) -> list[Location]:
        """The files and folders that this pattern matches. A name that exists is no pattern."""
        if self.exists():
            return [self]
        if not has_magic(self.uri) or self.parent == self:
            return []
        folders = self.parent.glob()
        if self.name == "**":
            return sorted({each for folder in folders if folder.is_folder() for each in folder._folders()})
        children = (child for folder in folders for child in folder.listing(recursive=False))
        visible = (child for child in children if self.name.startswith(".") or not child.name.startswith("."))
        return [child for child in visible if PurePosixPath(child.name).match(self.name)]

    def _folders(self) -> set[Location]:
        """This folder, and those below it that lead to the user's files."""
        parents = {parent for file in self.walk() for parent in PurePosixPath(file.relative_to(self)).parents[:-1]}
        return {self, *(self / str(parent) for parent in parents)}

    def open(self) -> pa.NativeFile:
        return self.filesystem.open_input_file(os.fsencode(self.path))

    def read_bytes(self) -> bytes:
        # Python opens a local file several times faster than Arrow, which counts for a folder of notes.
        with open(self.uri, "rb", buffering=0) if self.is_local else self.open() as file:
            return bytes(file.read())

    @contextmanager
    def create(self, *, keep_copy: bool = False) -> Iterator[pa.NativeFile]:
        """A stream whose file appears only when it is whole. A failure leaves any earlier file as it was."""
        # The content is written on this machine first, since a remote stream that is cut short commits what it has.
        local = (self.parent if self.is_local else Location.of(copies.local_folder())) / filesystems.partial_name()
        local.parent.make_folder()
        try:
            with local.filesystem.open_output_stream(local.path, compression=None) as stream:
                yield stream
            self._commit(local)
            if keep_copy and not self.is_local:
                copies.keep(local.uri)
        finally:
            with suppress(OSError):
                os.remove(local.uri)

    def _commit(self, local: Location) -> None:
        if attempt := current_attempt():
            _copy_names(attempt.job).pop(self, None)
            if self.uri.startswith(attempt.drafts):
                by_another = self.uri not in attempt.receipts and self.exists()
                size = (kept := self if by_another else local).size()
                attempt.receipts[self.uri] = Receipt(size, checksums({kept: size})[kept])
                if by_another:
                    return
        if self.is_local:
            os.replace(local.uri, self.uri)
        else:
            self.parent.make_folder()
            filesystems.upload(local.uri, self.filesystem, self.path)

    def write_bytes(self, content: bytes | pa.Buffer) -> None:
        with self.create() as stream:
            stream.write(content)

    def write_table(self, table: pa.Table, **options: Any) -> None:
        with self.create() as stream:
            pq.write_table(table, stream, write_page_checksum=True, **options)

    def read_table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """One Parquet file, or all the parts in a folder."""
        parts = [file for file in self.files() if file == self or not file.name.startswith((".", "_"))]
        return pa.concat_tables(part._read_parquet(columns) for part in parts or [self])

    def _read_parquet(self, columns: Sequence[str] | None) -> pa.Table:
        with self.open() as file:
            try:
                return pq.ParquetFile(file, page_checksum_verification=True).read(columns)
            except (pa.ArrowInvalid, OSError) as error:
                raise damaged(self, str(error)) from None

    def save_arrays(self, **named: Any) -> None:
        with self.create(keep_copy=True) as stream:
            arrays.write(named, stream)

    def load_arrays(self) -> dict[str, Any]:
        """What `save_arrays` wrote, read-only and mapped into memory."""
        content = self._mapped() if self.is_local else self._copied()
        if content is None:
            raise damaged(self, "its checksum is wrong")
        return arrays.decode(content)

    def _mapped(self) -> pa.Buffer | None:
        info, content = self.info(), pa.memory_map(self.uri).read_buffer()
        if (version := (self, info.size, info.mtime_ns)) not in _intact:
            if not arrays.is_intact(content):
                return None
            _intact.add(version)
        return content

    def _copied(self) -> pa.Buffer | None:
        names = _copy_names(attempt.job) if (attempt := current_attempt()) else {}
        if self in names and (content := copies.mapped(names[self])) is not None:
            return content
        with self.open() as remote:
            names[self] = copies.name_of(remote)
            return copies.fetched(names[self], remote)

    def move_to(self, target: Location) -> None:
        target.parent.make_folder()
        filesystems.move(self.filesystem, self.path, target.path)

    def remove(self) -> None:
        """In a task on Spark this does nothing, since another attempt may need the file. The driver clears scratch."""
        if not current_attempt():
            with suppress(FileNotFoundError):
                (self.filesystem.delete_dir if self.is_folder() else self.filesystem.delete_file)(self.path)

    def make_folder(self) -> None:
        if not filesystems.is_object_store(self.filesystem):
            self.filesystem.create_dir(self.path)


_intact: set[tuple[Location, int, int]] = set()


@lru_cache(maxsize=1)
def _copy_names(job: str) -> dict[Location, str]:
    """No file changes after a job has read it, so a worker asks the store about each one once."""
    return {}


def damaged(location: Location, cause: str) -> DamagedOutput:
    return DamagedOutput(f"{location} is damaged: {cause}. Restore it, or write it again with --overwrite.")
