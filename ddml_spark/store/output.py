"""An output while a stage writes it."""

import uuid
from dataclasses import dataclass, field
from typing import Any

from ddml_spark.engine.filesystems import PARTIAL_SUFFIX
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.store.manifest import MANIFEST, Stored, write_manifest

__all__ = ["Checkpoint", "Draft", "Stored"]


@dataclass(frozen=True)
class Checkpoint:
    """The latest state of an iteration. It outlives a killed driver, for a rerun with the same inputs and settings."""

    location: Location

    def save(self, **arrays: Any) -> None:
        self.location.save_arrays(**arrays)

    def load(self) -> dict[str, Any] | None:
        try:
            return self.location.load_arrays() if self.location.exists() else None
        except DdmlError:
            # A damaged checkpoint costs only the time to start again.
            return None


@dataclass
class Draft:
    """A folder that no reader sees until the stage has ended. Tasks may write parts; only the driver records."""

    location: Location
    checkpoints: Location
    facts: dict[str, Any] = field(default_factory=lambda: {"counts": {}, "dropped": {}})

    @classmethod
    def in_scratch(cls, location: Location, kind: str) -> Draft:
        """A draft for a stage's own use, which `seal` makes readable where it is."""
        draft = cls(location, location.parent / f"{location.name}-checkpoints")
        draft.record(kind=kind)
        return draft

    def part(self, table: str, index: int = 0) -> Location:
        return self.location / table / f"part-{index:05}.parquet"

    def checkpoint(self, name: str) -> Checkpoint:
        return Checkpoint(self.checkpoints / name)

    def record(self, **facts: Any) -> None:
        """Add facts to the manifest. `counts` and `dropped` gather over calls, and are shown when the command ends."""
        for name in ("counts", "dropped"):
            self.facts[name].update({key: int(count) for key, count in facts.pop(name, {}).items()})
        self.facts.update(facts)

    def manifest(self) -> dict[str, Any]:
        """The facts, with the size of each file, and the keys of the facts that are locations."""
        sizes = {
            file.relative_to(self.location): info.size
            for file, info in self.location.listing().items()
            if info.is_file and not file.name.endswith(PARTIAL_SUFFIX) and file != self.location / MANIFEST
        }
        dropped = {reason: count for reason, count in sorted(self.facts["dropped"].items()) if count}
        paths = [key for key, value in self.facts.items() if isinstance(value, Location)]
        return {**self.facts, "dropped": dropped, "paths": paths, "id": uuid.uuid4().hex, "files": sizes}

    def seal(self) -> Stored:
        write_manifest(self.location, self.manifest())
        return Stored.open(self.location)
