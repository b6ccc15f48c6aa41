"""A finished output, and the manifest that vouches for it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import pyarrow as pa

from ddml_spark.engine.hashing import Cluster, checksums, digest
from ddml_spark.engine.location import Location, damaged
from ddml_spark.engine.walking import MANIFEST
from ddml_spark.errors import DdmlError
from ddml_spark.store.journal import finish_interrupted

FORMAT_VERSION = 3
INDEX = "index"  # the folder, inside a corpus's, of the index that is built from it
PORTABLE = ("model", "features")  # these serve any corpus, not only the one that they were learnt from
_WRITER = "ddml"
_ALWAYS_THERE = {"format_version", "kind", "files"}


def as_json(facts: Mapping[str, Any], folder: Location) -> dict[str, Any]:
    """The facts as a manifest in `folder` holds them: locations relative to it, and NumPy's numbers as Python's."""

    def plain(value: Any) -> Any:
        return value.path_from(folder) if isinstance(value, Location) else value.tolist()

    return dict(json.loads(json.dumps(facts, default=plain)))


def write_manifest(folder: Location, facts: Mapping[str, Any], at: Location | None = None) -> None:
    """`at` is where the folder will be once it is published."""
    manifest = {"writer": _WRITER, "format_version": FORMAT_VERSION, **as_json(facts, at or folder)}
    text = json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=2, ensure_ascii=False)
    # What Python makes of a file name that is not UTF-8 is a valid escape in JSON.
    (folder / MANIFEST).write_bytes(text.encode(errors="backslashreplace"))


def read_manifest(folder: Location) -> dict[str, Any] | None:
    """The manifest of a folder that `ddml` wrote, or None for any other folder."""
    file = folder / MANIFEST
    if not folder.is_folder() or not file.exists():
        return None
    content = file.read_bytes()
    if b'"writer": "ddml"' not in content and b'"ddml_version"' not in content:
        return None
    try:
        manifest = json.loads(content)
    except ValueError:
        raise damaged(file, "it is not JSON") from None
    if not isinstance(manifest, dict) or not manifest.keys() >= _ALWAYS_THERE:
        raise damaged(file, "a key is missing")
    if manifest["format_version"] > FORMAT_VERSION:
        raise DdmlError(
            f"{folder} has format version {manifest['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade ddml to open it."
        )
    return manifest


def check_manifest(folder: Location, manifest: Mapping[str, Any]) -> None:
    if "digest" in manifest and manifest.get("checksum") != _checksum(manifest):
        raise damaged(folder / MANIFEST, "its checksum is wrong")


def _checksum(manifest: Mapping[str, Any]) -> str:
    return digest({key: value for key, value in manifest.items() if key != "checksum"})


def digest_of(manifest: Mapping[str, Any]) -> str:
    """What identifies an output's content. Before format 3, and in scratch, only its writing does."""
    return str(manifest.get("digest") or manifest.get("id"))


def outdated_by(stage: Location) -> str | None:
    """The name of an output beside this one, where this one was made from another."""
    manifest, corpus = read_manifest(stage) or {}, read_manifest(stage.parent / "corpus") or {}
    if stage.name == "corpus":
        return None
    if "made_from" not in manifest:
        # Formats 1 and 2 do not say, but a corpus that does is newer.
        return "corpus" if "digest" in corpus else None
    if corpus and manifest["kind"] not in PORTABLE and digest_of(corpus) not in manifest["made_from"].values():
        return "corpus"
    for path, expected in manifest["made_from"].items():
        if (source := stage.resolve(path)).parent == stage.parent:
            finish_interrupted(source)
            if (found := read_manifest(source)) and digest_of(found) != expected:
                return source.name
    return None


@dataclass(frozen=True)
class Stored:
    """A whole output. Two are equal when they are the same writing of the same folder."""

    location: Location
    writing: str
    manifest: dict[str, Any] = field(compare=False, repr=False)

    @classmethod
    def open(cls, path: str | Location, *kinds: str) -> Self:
        """Open an output of one of `kinds`, or of any kind. A folder of `ddml run` stands for its stages."""
        location = Location.of(path)
        finish_interrupted(location)
        manifest = read_manifest(location)
        wanted = " or ".join(kinds) or "result"
        if manifest is None:
            if location.is_folder() and read_manifest(location / "corpus"):
                raise DdmlError(f"{location} is not a finished {wanted} or run. Finish it, or name a folder in it.")
            state = f"has no {MANIFEST}, so it is not a finished" if location.exists() else "does not exist. Name a"
            maker = " `ddml ingest` makes one." if kinds == ("corpus",) else ""
            raise DdmlError(f"{location} {state} {wanted} folder of ddml.{maker}")
        if kinds and manifest["kind"] not in kinds:
            if manifest["kind"] == "run" and (stages := [kind for kind in kinds if (location / kind).exists()]):
                return cls._open_stage(location / stages[0], kinds)
            raise DdmlError(f"{location} holds {manifest['kind']}, not {wanted}. Name a {wanted} folder.")
        _check_files(location, manifest["files"])
        return cls(location, manifest["id"], manifest)

    @classmethod
    def _open_stage(cls, stage: Location, kinds: tuple[str, ...]) -> Self:
        stored = cls.open(stage, *kinds)
        if source := outdated_by(stage):
            raise DdmlError(f"{stage} was made from another {source}. Run `ddml run` again, with --overwrite.")
        return stored

    @property
    def kind(self) -> str:
        return str(self.manifest["kind"])

    @property
    def digest(self) -> str:
        return digest_of(self.manifest)

    @property
    def tables(self) -> list[str]:
        return sorted({name.rpartition("/")[0] for name in self.manifest["files"] if "/part-" in name})

    def parts(self, table: str) -> list[Location]:
        return [self.location / name for name in sorted(self.manifest["files"]) if name.startswith(f"{table}/part-")]

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        return pa.concat_tables(part.read_table(columns) for part in self.parts(name) or [self.location / name])

    def locate(self, path: str) -> Location:
        """Where a path of the manifest leads now."""
        return self.location.resolve(path)

    @property
    def inputs(self) -> list[Location]:
        return [self.locate(path) for path in self.manifest.get("inputs", ())]

    def is_made_from(self, source: Stored) -> bool:
        """By content, wherever `source` is. Formats 1 and 2 tell only by place."""
        if "made_from" in self.manifest:
            return source.digest in self.manifest["made_from"].values()
        return "digest" not in source.manifest and bool({source.location, source.location.parent} & {*self.inputs})

    def source(self, kind: str) -> Location | None:
        """The output of `kind` that this one was made from, if it is still there or beside this one, unchanged."""
        for location in (*self.inputs, self.location.parent / kind):
            try:
                found = Stored.open(location, kind)
            except DdmlError, OSError:
                continue
            if self.is_made_from(found):
                return found.location
        return None

    def check_unchanged(self) -> None:
        if digest_of(read_manifest(self.location) or {}) != self.digest:
            raise DdmlError(f"{self.location} has been replaced since it was opened. Start again from the new one.")

    def verify(self, cluster: Cluster | None = None) -> None:
        """Read every byte. Opening checks only sizes, and readers only what they read."""
        check_manifest(self.location, self.manifest)
        expected = {self.location / name: checksum for name, checksum in self.manifest.get("checksums", {}).items()}
        sizes = {file: self.manifest["files"][file.relative_to(self.location)] for file in expected}
        for file, checksum in checksums(sizes, cluster).items():
            if checksum != expected[file]:
                raise damaged(file, "its checksum is wrong")


def _check_files(folder: Location, sizes: dict[str, int]) -> None:
    found = {location.relative_to(folder): info.size for location, info in folder.listing().items()} if sizes else {}
    for name, size in sizes.items():
        # A listing does not follow links to folders.
        if (actual := found[name] if name in found else (folder / name).info().size) != size:
            raise damaged(folder / name, "it is missing" if actual is None else f"it has {actual} bytes, not {size}")
