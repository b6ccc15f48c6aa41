"""A file or folder, on this machine or in shared storage."""

import os
import posixpath
import re
import shutil
import tempfile
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from glob import has_magic
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq
from cachetools import LRUCache, cached

from ddml_spark.engine import arrays, walking
from ddml_spark.errors import DamagedOutput, DdmlError

PARTIAL_SUFFIX = ".partial"
_MOST_DOWNLOADED_BYTES = 8 << 30
_CREDENTIALS = re.compile(r"://[^/@]*:(?!\d+/)[^@]*@|[?&]\w+=")


@dataclass(frozen=True, order=True)
class Location:
    """An absolute local path or a URI. It holds no connection, so it travels to tasks."""

    uri: str

    @classmethod
    def of(cls, path: "str | os.PathLike[str] | Location") -> "Location":
        if isinstance(path, Location):
            return path
        text = os.fspath(path)
        if text.startswith("file:/"):
            text = unquote(urlsplit(text).path)
        if "://" not in text:
            return cls(Path(os.path.abspath(os.path.expanduser(text))).as_posix())
        if _CREDENTIALS.search(text):
            raise DdmlError(
                f"A {text.partition(':')[0]}:// path holds a password or options, which would end up in logs. "
                "Set them in the environment instead, as AWS_ACCESS_KEY_ID or AWS_ENDPOINT_URL for example."
            )
        return cls(text.rstrip("/"))

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, child: str) -> "Location":
        return Location(f"{self.uri.rstrip('/')}/{child}")

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return Location(self.uri.rpartition("/")[0] or "/")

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
            return pafs.LocalFileSystem(), self.uri
        scheme, _, rest = self.uri.partition("://")
        authority, _, inside = rest.partition("/")
        filesystem, root = _connect(scheme, authority)
        return filesystem, f"{root.rstrip('/')}/{inside}".rstrip("/")

    def relative_to(self, folder: "Location") -> str:
        return self.uri.removeprefix(folder.uri).lstrip("/")

    def path_from(self, folder: "Location") -> str:
        """How a manifest in `folder` names this location, so that the two can move together. `resolve` undoes it."""
        if self.parent == folder.parent and not os.path.islink(folder.uri):
            return f"../{self.name}"
        if self.is_local and folder.is_local:
            return Path(os.path.relpath(self._in_real_folder, os.path.realpath(folder.uri))).as_posix()
        return self.relative_to(folder) if self.uri.startswith(f"{folder}/") else self.uri

    def resolve(self, path: str) -> "Location":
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

    def contains(self, other: "Location") -> bool:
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

    def listing(self, recursive: bool = True) -> dict["Location", pafs.FileInfo]:
        """Each file and folder below this one, in name order. For the user's folders, there is `walk`."""
        if not self.is_folder():
            return {}
        if self.is_local:
            # Arrow's own listing fails on a name that is not UTF-8, and follows loops of links.
            found = {entry: entry.info() for entry in map(Location, walking.local_entries(self.uri, recursive))}
            return {entry: info for entry, info in found.items() if info.type != pafs.FileType.NotFound}
        root = self.path
        infos = self.filesystem.get_file_info(pafs.FileSelector(root, allow_not_found=True, recursive=recursive))
        return {self / info.path[len(root) :].strip("/"): info for info in sorted(infos, key=lambda info: info.path)}

    def files(self) -> list["Location"]:
        """This file, or every file below this folder."""
        if self.info().is_file:
            return [self]
        return [location for location, info in self.listing().items() if info.is_file]

    def walk(self) -> dict["Location", int]:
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

    def glob(self) -> list["Location"]:
        """The files and folders that this pattern matches. A name that exists is no pattern."""
        if self.exists():
            return [self]
        if not has_magic(self.uri):
            return []
        folders = self.parent.glob()
        if self.name == "**":
            return sorted({each for folder in folders if folder.is_folder() for each in folder._folders()})
        children = (child for folder in folders for child in folder.listing(recursive=False))
        visible = (child for child in children if self.name.startswith(".") or not child.name.startswith("."))
        return [child for child in visible if PurePosixPath(child.name).match(self.name)]

    def _folders(self) -> set["Location"]:
        """This folder, and those below it that lead to the user's files."""
        parents = {parent for file in self.walk() for parent in PurePosixPath(file.relative_to(self)).parents[:-1]}
        return {self, *(self / str(parent) for parent in parents)}

    def open(self) -> pa.NativeFile:
        return self.filesystem.open_input_file(os.fsencode(self.path))

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    @contextmanager
    def create(self) -> Iterator[pa.NativeFile]:
        """A stream whose file appears only when it is whole, so that a retried task cannot mangle it."""
        # An object store shows an upload only once it ends, and its renames are copies.
        direct = self._in_object_store
        partial = self if direct else self.parent / f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
        self.parent.make_folder()
        try:
            with self.filesystem.open_output_stream(partial.path, compression=None) as stream:
                yield stream
        except BaseException:
            with suppress(OSError):
                partial.remove()
            raise
        if not direct:
            self.filesystem.move(partial.path, self.path)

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
        with self.create() as stream:
            arrays.write(named, stream)

    def load_arrays(self) -> dict[str, Any]:
        """What `save_arrays` wrote, read-only and mapped into memory."""
        info = self.info()
        version = (info.size, info.mtime_ns)
        content = pa.memory_map(self.uri).read_buffer() if self.is_local else _download(self, version)
        if (self, version) not in _intact:
            if not arrays.is_intact(content):
                raise damaged(self, "its checksum is wrong")
            _intact.add((self, version))
        return arrays.decode(content)

    def move_to(self, target: "Location") -> None:
        target.parent.make_folder()
        self.filesystem.move(self.path, target.path)

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            (self.filesystem.delete_dir if self.is_folder() else self.filesystem.delete_file)(self.path)

    def make_folder(self) -> None:
        if not self._in_object_store:
            self.filesystem.create_dir(self.path)

    @property
    def _in_object_store(self) -> bool:
        return self.filesystem.type_name in ("s3", "gcs")


_intact: set[tuple[Location, tuple[int, int]]] = set()


def damaged(location: Location, cause: str) -> DamagedOutput:
    return DamagedOutput(f"{location} is damaged: {cause}. Restore it, or write it again with --overwrite.")


@cache
def _connect(scheme: str, authority: str) -> tuple[pafs.FileSystem, str]:
    """The filesystem of a bucket or cluster, and the path of its root."""
    if scheme in ("s3", "s3a", "s3n"):
        return pafs.S3FileSystem(endpoint_override=os.environ.get("AWS_ENDPOINT_URL")), authority
    try:
        return pafs.FileSystem.from_uri(f"{scheme}://{authority}/")
    except pa.ArrowException:
        raise DdmlError(f"Cannot open {scheme}://{authority}. Use a local path, or s3, gs, abfss or hdfs.") from None


@cached(LRUCache(_MOST_DOWNLOADED_BYTES, getsizeof=lambda copy: max(len(copy), 1 << 20)), lock=threading.Lock())
def _download(location: Location, version: tuple[int, int]) -> pa.Buffer:
    """A local copy that has no name, so the disk gets its space back however the process ends."""
    with location.open() as remote, tempfile.NamedTemporaryFile(prefix="ddml-") as copy:
        shutil.copyfileobj(remote, copy, 32 << 20)
        copy.flush()
        return pa.memory_map(copy.name).read_buffer()
