"""What one split yields: pairs with their truth, and each method's predictions for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import holding_notes, progress
from ddml_spark.engine.runner import Engine
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

TEST_LINKS = "test links"  # the name of the user's own split


class PairPredictions(NamedTuple):
    """One value for each pair. Without `predicted`, a threshold on the scores decides."""

    scores: np.ndarray
    predicted: np.ndarray | None = None
    probabilities: np.ndarray | None = None


class JudgedPairs(NamedTuple):
    """Figures are means over `groups`, numbered from 0: categories, source pages, or one for the user's split."""

    src: np.ndarray
    dst: np.ndarray
    links: np.ndarray
    groups: np.ndarray


@dataclass
class ScoredSplit:
    name: str
    page_names: pa.Array  # by the ids in `pairs`
    pairs: JudgedPairs
    training: Corpus
    held_out: pa.Array  # names of the pages whose links training never saw
    categories: pa.Array | None = None  # of the groups
    predictions: dict[str, PairPredictions] = field(default_factory=dict)
    undirected: bool = False  # whether a pair stands for its reverse too
    random_negatives: bool = False  # whether the false pairs were drawn to go with the user's links


@dataclass(frozen=True)
class Evaluation:
    """What every step shares, under one seed."""

    engine: Engine
    settings: Settings
    out: Draft
    notes: list[str] = field(default_factory=list)  # what a reader of the figures must know

    def training_folder(self, name: str) -> Location:
        return self.out.location / "corpora" / name if self.settings.evaluate.keep_corpora else self.engine.scratch()

    def random(self, purpose: str) -> np.random.Generator:
        """Each choice has its own stream, so a split is the same whichever others are made."""
        return np.random.default_rng([self.settings.seed, *purpose.encode()])


@contextmanager
def step(label: str) -> Iterator[None]:
    """One line of progress in place of the dozens from the stages inside, which speak of other corpora."""
    with progress(label), holding_notes([]):
        yield
