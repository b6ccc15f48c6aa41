"""What an output is made from, by content: stored outputs by their digest, and the user's files by their bytes."""

import posixpath
import uuid
from collections.abc import Sequence
from functools import cached_property

from ddml_spark.engine.frames import TABLE_PREFIX
from ddml_spark.engine.hashing import Cluster, checksums, digest
from ddml_spark.engine.location import Location
from ddml_spark.store.journal import finish_interrupted
from ddml_spark.store.manifest import Stored, read_manifest
lazy from ddml_spark.sources.markdown.dialects import configuration_files
lazy from ddml_spark.sources.markdown.endings import HTML, MARKDOWN, MEDIA


class Provenance:
    """The inputs of a stage that writes `kind`. A run stands for its corpus if it comes first, or else its model."""

    def __init__(self, kind: str, inputs: Sequence[str | Location | Stored]) -> None:
        self.kind = kind
        model = "suggestions" if kind == "suggestions" else "model"
        self.tables = [each for each in inputs if isinstance(each, str) and each.startswith(TABLE_PREFIX)]
        self.stored: list[Stored] = []
        self.matches: list[Location] = []  # the user's files and folders
        self.paths: list[str | Location] = []
        for position, given in enumerate(inputs):
            if isinstance(given, str) and given in self.tables:
                self.paths.append(given)
            elif stored := _output(given, model if position else "corpus"):
                self.stored.append(stored)
                self.paths.append(stored.location)
            elif not isinstance(given, Stored):
                self.matches += Location.of(given).glob()
                self.paths.append(Location.of(given))

    @property
    def locations(self) -> list[Location]:
        return [*(each.location for each in self.stored), *self.matches]

    @property
    def n_bytes(self) -> int:
        return sum(self._read.values()) + sum(sum(each.manifest["files"].values()) for each in self.stored)

    def digest(self, cluster: Cluster | None = None) -> str:
        """The same wherever the inputs are moved to, as long as they move together."""
        configuration = self._configuration()
        found = checksums(self._read | configuration, cluster)
        files = [
            [(file.relative_to(match) or file.name, found.get(file)) for file in sizes]
            for match, sizes in zip(self.matches, self._sizes, strict=True)
        ]
        # Notes from several folders are named by their paths from the folder that holds them all.
        root = posixpath.commonpath([match.uri for match in self.matches if match.is_local] or ["/"])
        layout = [match.uri.removeprefix(root) for match in self.matches if match.is_local]
        # A catalog does not say when a table last changed, so nothing made from one is ever reused.
        tables = self.tables and uuid.uuid4().hex
        configured = [(file.name, found[file]) for file in configuration]
        return digest([[each.digest for each in self.stored], files, layout, configured, tables])

    def _configuration(self) -> dict[Location, int]:
        """A site's own settings, which may lie above its notes."""
        if self.kind != "corpus":
            return {}
        folders = {
            match.parent if match in sizes else match
            for match, sizes in zip(self.matches, self._sizes, strict=True)
            if any(file.name.lower().endswith(MARKDOWN + HTML) for file in sizes)
        }
        return {file: file.info().size or 0 for folder in sorted(folders) for file in configuration_files(folder)}

    @cached_property
    def _sizes(self) -> list[dict[Location, int]]:
        return [match.walk() for match in self.matches]

    @cached_property
    def _read(self) -> dict[Location, int]:
        """Links may lead to a collection's images and the like, so their names count, but no reader opens them."""
        files = {file: size for sizes in self._sizes for file, size in sizes.items()}
        if self.kind != "corpus":
            return files
        return {file: size for file, size in files.items() if not file.name.lower().endswith(MEDIA)}


def _output(given: str | Location | Stored, of_a_run: str) -> Stored | None:
    if isinstance(given, Stored):
        return given
    finish_interrupted(location := Location.of(given))
    manifest = read_manifest(location)
    return Stored.open(location, of_a_run if manifest["kind"] == "run" else manifest["kind"]) if manifest else None
