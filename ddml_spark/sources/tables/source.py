"""What the formats share: a file to read, and the pieces that it is cut into."""

import lzma
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa

from ddml_spark.config.tables import TableSettings
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.sources.files import encoding_of
from ddml_spark.sources.tables.columns import Columns

Spread = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]
"""`Engine.map`, or the same within one task."""
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}


def format_suffix(location: Location) -> str:
    """The lower-case extension that stands before any of compression."""
    name = PurePosixPath(location.name.lower())
    return PurePosixPath(name.stem).suffix if name.suffix in _CODECS else name.suffix


def _codec(location: Location) -> str | None:
    return _CODECS.get(PurePosixPath(location.name.lower()).suffix)


@contextmanager
def decompressed(location: Location, encoding: str = "utf-8") -> Iterator[Callable[[int | None], bytes]]:
    """A function that reads the next so many bytes of the file, or all, transcoded to UTF-8."""
    codec = _codec(location)

    def read(size: int | None) -> bytes:
        try:
            return stream.read(size)
        except UnicodeError:
            raise wrong_encoding(location, encoding) from None
        except (OSError, EOFError, lzma.LZMAError) as error:
            raise DdmlError(f"{location} is cut off or corrupt ({error}). Copy or download it again.") from None

    with location.open() as file:
        packed = pa.input_stream(lzma.open(file)) if codec == "xz" else pa.input_stream(file, codec)  # noqa: SIM115
        stream = pa.transcoding_input_stream(packed, encoding, "utf-8")
        yield read


def wrong_encoding(location: Location, encoding: str) -> DdmlError:
    return DdmlError(
        f"{location} is not {encoding.upper()} text. Save it as UTF-8, or name its encoding: "
        "--set tables.encoding=cp1252 reads what Windows writes in western languages."
    )


def read_text(location: Location, settings: TableSettings) -> str:
    with decompressed(location) as read:
        content = read(None)
    encoding = encoding_of(content, settings)
    try:
        return content.decode(encoding).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeError:
        raise wrong_encoding(location, encoding) from None


class File(NamedTuple):
    name: str  # its path below the folder that was given
    size: int


@dataclass(frozen=True)
class Source:
    """One file, and how to read it."""

    location: Location
    columns: Columns
    settings: TableSettings
    split_bytes: int
    encoding: str = "utf-8"
    copy: Location | None = None  # a place in scratch, for `blocks.unpack`

    @property
    def is_packed(self) -> bool:
        return _codec(self.location) is not None or self.encoding != "utf-8"

    @property
    def text(self) -> Location:
        """Its text as plain UTF-8, of which each task can read a part."""
        return self.copy if self.copy and self.is_packed else self.location


@dataclass(frozen=True)
class Piece:
    """A run of rows that one task can read alone. Its tables have canonical column names, and cells as found.

    All but `size` and `read` hold for the whole file, so no result depends on where it is cut.
    """

    location: Location
    size: int
    read: Callable[[], Iterable[pa.Table]]
    roles: tuple[str, ...]
    ignored: tuple[str, ...] = ()  # the columns that are not read
    header: tuple[str, ...] = ()  # the file's own names for the required columns
    semicolons: bool = False  # the delimiter of those who write decimal commas
    has_commas: bool = False  # whether a number may hold one
    decimal: str = "."
    symmetric: bool = False
    n_nodes: int = 0  # declared by the file, which numbers them from 1
    # As `read`, but a table's names may all be of the type DECIMAL, and it then needs no cleaning.
    read_decimals: Callable[[], Iterable[pa.Table]] | None = None


def ignored_columns(header: Iterable[str], positions: dict[str, list[int]]) -> tuple[str, ...]:
    used = {at for each in positions.values() for at in each}
    return tuple(name for at, name in enumerate(header) if name and at not in used)


def roles_of(positions: dict[str, list[int]]) -> list[str]:
    """The role of each column that is read, in order. `vector` may repeat."""
    return [role for role, each in positions.items() for _ in each]
