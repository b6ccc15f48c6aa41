"""A finished output, and the manifest that vouches for it."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import pyarrow as pa

from ddml_spark.engine.location import Location, damaged
from ddml_spark.errors import DdmlError

MANIFEST = "manifest.json"
FORMAT_VERSION = 2
_WRITER = "ddml"


def write_manifest(folder: Location, facts: dict[str, Any]) -> None:
    manifest = {"writer": _WRITER, "format_version": FORMAT_VERSION, **facts}
    # `tolist` turns NumPy's numbers and arrays into Python's.
    text = json.dumps(manifest, indent=2, ensure_ascii=False, default=lambda value: value.tolist())
    (folder / MANIFEST).write_bytes(text.encode())


def read_manifest(folder: Location) -> dict[str, Any] | None:
    """The manifest of a folder that `ddml` wrote, or None for any other folder."""
    file = folder / MANIFEST
    if not folder.is_folder() or not file.exists():
        return None
    try:
        manifest = json.loads(file.read_bytes())
    except ValueError:
        raise DdmlError(f"{file} is damaged, or is not ddml's. Restore it, or write to another folder.") from None
    if not isinstance(manifest, dict) or manifest.get("writer") != _WRITER:
        return None
    if manifest["format_version"] > FORMAT_VERSION:
        raise DdmlError(
            f"{folder} has format version {manifest['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade ddml to open it."
        )
    return manifest


@dataclass(frozen=True)
class Stored:
    """A whole output. Two are equal when they are the same writing of the same folder."""

    location: Location
    writing: str
    manifest: dict[str, Any] = field(compare=False, repr=False)

    @classmethod
    def open(cls, path: "str | Location", *kinds: str) -> Self:
        """Open an output of one of `kinds`, or of any kind. A folder of `ddml run` stands for its stages."""
        from ddml_spark.store.publishing import finish_interrupted

        location = Location.of(path)
        finish_interrupted(location)
        manifest = read_manifest(location)
        wanted = " or ".join(kinds) or "output"
        if manifest is None:
            state = f"has no {MANIFEST}, so it is not a finished" if location.exists() else "does not exist. Name a"
            maker = " `ddml ingest` makes one." if kinds == ("corpus",) else ""
            raise DdmlError(f"{location} {state} {wanted} folder of ddml.{maker}")
        if kinds and manifest["kind"] not in kinds:
            if manifest["kind"] == "run" and (stages := [kind for kind in kinds if (location / kind).exists()]):
                return cls.open(location / stages[0], *kinds)
            raise DdmlError(f"{location} holds {manifest['kind']}, not {wanted}. Name a {wanted} folder.")
        _check_files(location, manifest["files"])
        return cls(location, manifest["id"], manifest)

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    @property
    def tables(self) -> list[str]:
        return sorted({name.rpartition("/")[0] for name in self.manifest["files"] if "/part-" in name})

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        return (self.location / name).read_table(columns)


def _check_files(folder: Location, sizes: dict[str, int]) -> None:
    found = {location.relative_to(folder): info.size for location, info in folder.listing().items()} if sizes else {}
    for name, size in sizes.items():
        if found.get(name) != size:
            raise damaged(
                folder / name, f"it has {found[name]} bytes, not {size}" if name in found else "it is missing"
            )
