"""Stored link models. `train` and `suggest` keep their rankers and DDML's parameters in the same files."""

from dataclasses import asdict
from typing import Any, NamedTuple, Self

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.kernels.ddml.calibration import Decision
from ddml_spark.kernels.ddml.encoding import Encoding
from ddml_spark.kernels.ddml.parameters import Parameters
from ddml_spark.store.basis import Basis
from ddml_spark.store.manifest import Stored
from ddml_spark.store.migration import migrated_ranker
from ddml_spark.store.output import Draft


class StoredRanker(NamedTuple):
    """The features by name, with the arrays of `linking.ranker.Ranker`."""

    features: list[str]
    weights: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    leaves: np.ndarray

    def save(self, out: Draft) -> None:
        arrays = self._asdict()
        out.record(signals=arrays.pop("features"))
        _file(out.location, "ranker").save_arrays(**arrays)


class Model(Stored):
    """A model folder is self-contained, so it scores a corpus that it never saw."""

    @classmethod
    def open(cls, path: str | Location, *kinds: str) -> Self:
        return super().open(path, *kinds or ["model"])

    @property
    def basis(self) -> Basis | None:
        """None for a model of the user's own vectors."""
        return Basis.of(self)

    @property
    def encoding(self) -> Encoding:
        return Encoding(**self.manifest["encoding"])

    @property
    def dimensions(self) -> int:
        return int(self.manifest["counts"]["dimensions"])

    @property
    def training(self) -> dict[str, Any] | None:
        """How a suggestions folder's ranker was trained, or None if it has none."""
        return self.manifest.get("model")

    @property
    def uses_mentions(self) -> bool:
        return bool((self.training or self.manifest)["mentions"])

    def ranker(self) -> StoredRanker | None:
        if not (self.manifest.get("signals") or self.training):
            return None
        if self.manifest["format_version"] < 3:
            return StoredRanker(**migrated_ranker(self))
        return StoredRanker(self.manifest["signals"], **_file(self.location, "ranker").load_arrays())

    def parameters(self) -> Parameters | None:
        """M, S and T, as the solver left them."""
        file = _file(self.location, "parameters")
        return (
            Parameters.from_arrays(file.load_arrays())
            if file.relative_to(self.location) in self.manifest["files"]
            else None
        )

    def decision(self, *, signals: bool) -> Decision:
        """The calibrated degree preferences that go with the ranker, or with xᵢᵀMxⱼ alone."""
        return Decision.from_arrays(_decision_file(self.location, signals).load_arrays())


def save_parameters(folder: Location, parameters: Parameters) -> None:
    _file(folder, "parameters").save_arrays(**parameters.arrays())


def save_decision(folder: Location, decision: Decision, *, signals: bool) -> None:
    _decision_file(folder, signals).save_arrays(**decision.arrays())


def record_inputs(out: Draft, encoding: Encoding, dimensions: int, mentions: bool) -> None:
    """What scoring must give the model."""
    out.record(counts={"dimensions": dimensions}, encoding=asdict(encoding), mentions=mentions)


def _file(folder: Location, name: str) -> Location:
    return folder / "arrays" / f"{name}.arrows"


def _decision_file(folder: Location, signals: bool) -> Location:
    return _file(folder, "signal-decision" if signals else "vector-decision")
