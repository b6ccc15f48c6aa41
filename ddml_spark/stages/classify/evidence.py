"""What each kind of evidence hands to the model that weighs them all."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ddml_spark.engine.location import Location


class Predictions(NamedTuple):
    """One kind of evidence on some pages.

    `features` are float32 layers of shape (classes, pages), and `shares` is one such with the scores that the evidence
    gives by itself, between 0 and 1. `informed` marks the pages on which it has anything to go by.
    """

    features: Sequence[np.ndarray] | np.ndarray
    shares: np.ndarray
    informed: np.ndarray

    def save(self, file: Location) -> Location:
        file.save_arrays(**self._asdict())
        return file


class Predictor(Protocol):
    def predict(self, block: int, chunks: Sequence[slice]) -> Iterator[Predictions]:
        """The predictions for each chunk of the block's rows."""


class Evidence(NamedTuple):
    """`held_out` is a file of `Predictions` on the held-out seeds, if any. `fit` learns from all the seeds."""

    name: str
    held_out: Location | None
    fit: Callable[[], Predictor]
