"""Parallel SGD with parameter averaging: in a round, each shard steps on its own links from the same parameters."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.ddml.encoding import Nodes
from ddml_spark.kernels.ddml.graphs import Graphs
from ddml_spark.kernels.ddml.parameters import Parameters
from ddml_spark.kernels.ddml.triplets import TrainingLinks, draw, falls, svm_steps, swap_steps

_HELD_OUT = 10  # one link in this many
_FEWEST_TO_HOLD_OUT = 100
_VALIDATION_TRIPLETS = 10_000, 40_000  # between these, a quarter of a round's steps
_MOST_REPEATS = 8
_STEPS_AT_ONCE = 1 << 15


class TripletSource(NamedTuple):
    """Graphs whose links, by number, are shuffled into a `pool` to step on and some `held_out` to validate on."""

    nodes: Nodes
    links: TrainingLinks
    pool: np.ndarray
    held_out: np.ndarray

    @classmethod
    def of(cls, nodes: Nodes, graphs: Graphs, seed: int) -> TripletSource:
        counts = graphs.link_counts
        links = np.random.default_rng(seed).permutation(counts.sum()).astype(np.int32)
        held_out = links[: len(links) // _HELD_OUT] if len(links) >= _FEWEST_TO_HOLD_OUT else links[:0]
        pool = links[len(held_out) :]
        # A graph is drawn in proportion to the root of its links, so that one dense graph cannot decide the model.
        repeats = np.repeat(np.sqrt(counts.max() / np.maximum(counts, 1)).round().clip(1, _MOST_REPEATS), counts)
        pool, held_out = (np.repeat(part, repeats[part].astype(np.int64)) for part in (pool, held_out))
        return cls(nodes, TrainingLinks.of(graphs), pool, held_out if len(held_out) else pool)

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self.nodes._asdict(), **self.links._asdict(), "pool": self.pool, "held_out": self.held_out}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> TripletSource:
        links = TrainingLinks(*(arrays[name] for name in TrainingLinks._fields))
        return cls(Nodes(arrays["points"], arrays["traits"]), links, arrays["pool"], arrays["held_out"])


@dataclass(frozen=True)
class Sgd:
    """Round r takes `steps` steps of the size rate / √(r + 1) on each of `shards` shards."""

    learner: str
    shards: int
    steps: int
    rate: float
    seed: int
    slopes: bool = True  # whether preferences fall with the degree

    def step(self, source: TripletSource, parameters: Parameters, round_: int, shard: int) -> Parameters:
        nodes, links, pool, _ = source
        own = np.array_split(pool, self.shards)[shard % len(pool)]
        rng, rate = np.random.default_rng([self.seed, shard, round_ + 1]), self.rate / np.sqrt(round_ + 1)
        for done in range(0, self.steps, _STEPS_AT_ONCE):
            triplets = draw(links, own, min(self.steps - done, _STEPS_AT_ONCE), rng)
            triplets.log_degrees[:] *= self.slopes
            if self.learner == "svm":
                parameters = svm_steps(parameters, nodes, triplets, rate=rate)
            else:
                parameters, _ = swap_steps(parameters, nodes, triplets, rate=rate, degrees=self.learner == "ddml")
        return parameters

    def validate(self, source: TripletSource, parameters: Parameters, shard: int) -> tuple[float, int]:
        """How many of the shard's held-out triplets, the same in every round, are ranked rightly, and of how many."""
        wanted = int(np.clip(self.steps * self.shards // 4, *_VALIDATION_TRIPLETS)) // self.shards + 1
        triplets = draw(source.links, source.held_out, wanted, np.random.default_rng([self.seed, shard]))
        right = (1 + np.sign(falls(parameters, source.nodes, triplets))) / 2
        return float(right.sum()), len(right)

    def descend(self, source: TripletSource, parameters: Parameters, rounds: int) -> Parameters:
        """So many rounds in this process."""
        for round_ in range(rounds):
            parameters = Parameters.mean([self.step(source, parameters, round_, shard) for shard in range(self.shards)])
        return parameters
