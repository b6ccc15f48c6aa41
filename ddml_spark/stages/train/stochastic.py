"""Triplet steps on every shard in parallel, averaged after each round, until held-out links rank no better."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import progress
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.ddml.parameters import Parameters, Preference, nearest_psd
from ddml_spark.kernels.ddml.sgd import Sgd, TripletSource
from ddml_spark.stages.train.sample import TrainingSample
from ddml_spark.store.output import Checkpoint, Draft

# M starts as a multiple of I. On topics that already ranks well, and carries over to unseen ones. On plain vectors
# it must stay below the margin, or pairs that it happens to favour would never be corrected.
_START_ON_TOPICS, _START_ON_VECTORS = 6.0, 0.5
_BETTER = 0.998  # a round counts as better if it leaves at most this share of the errors


class Descent(NamedTuple):
    """`sgd` on the `TripletSource` in a file."""

    sgd: Sgd
    source: Location
    max_rounds: int
    patience: int
    psd: bool = False

    def run(
        self, engine: Engine, start: Parameters, checkpoint: Checkpoint | None = None
    ) -> tuple[Parameters, list[float]]:
        """The parameters with the best AUC on held-out links, and that AUC before the first round and after each."""
        current = best = start
        aucs: list[float] = []
        if checkpoint and (saved := checkpoint.load()):
            current, aucs = Parameters.from_arrays(saved), saved["aucs"].tolist()
            best = Parameters.from_arrays({name: saved[f"best_{name}"] for name in current.arrays()})
        with progress("Training the metric") as advance:
            while len(aucs) <= self.max_rounds and not self.has_stalled(aucs):
                shards = engine.map(partial(self._shard, current, len(aucs)), range(self.sgd.shards))
                stepped, tallies = zip(*shards, strict=True)
                right, asked = np.sum(tallies, axis=0)
                aucs.append(float(right / asked) if asked else 0.5)
                best = current if aucs[-1] == max(aucs) else best
                current = Parameters.mean(stepped)
                if self.psd:
                    current = current._replace(metric=nearest_psd(current.metric))
                if checkpoint:
                    bests = {f"best_{name}": array for name, array in best.arrays().items()}
                    checkpoint.save(**current.arrays(), **bests, aucs=np.array(aucs))
                advance()
        return best, aucs

    def has_stalled(self, aucs: list[float]) -> bool:
        return len(aucs) > self.patience and 1 - max(aucs[-self.patience :]) >= _BETTER * (
            1 - max(aucs[: -self.patience])
        )

    def _shard(self, parameters: Parameters, round_: int, shard: int) -> tuple[Parameters, tuple[float, int]]:
        """One task both validates the last round's average and steps on from it, which halves the rounds on Spark."""
        source = TripletSource.from_arrays(self.source.load_arrays())
        stepped = self.sgd.step(source, parameters, round_, shard) if round_ < self.max_rounds else parameters
        return stepped, self.sgd.validate(source, parameters, shard)


def prepare_descent(engine: Engine, sample: TrainingSample, settings: Settings) -> tuple[Descent, Parameters]:
    """The descent that the settings ask for, and its starting point."""
    wanted, topics, file = settings.train.sgd, sample.encoding.topics, engine.scratch()
    steps = wanted.steps or int(min(50 * sample.n_links, 100_000 / min(max(sample.dimensions / 64, 1) ** 2, 10)))
    sgd = Sgd(settings.train.learner, wanted.shards, steps, wanted.rate or (0.002 if topics else 0.05), settings.seed)
    engine.call(partial(_deal, sample, settings.seed, file))
    flat, strength = Preference.flat(sample.n_traits), _START_ON_TOPICS if topics else _START_ON_VECTORS
    start = Parameters(strength * np.eye(sample.dimensions), flat, flat)
    return Descent(sgd, file, wanted.max_rounds, wanted.patience, settings.train.psd), start


def fit_by_sgd(engine: Engine, sample: TrainingSample, settings: Settings, out: Draft) -> Parameters:
    """Writes `convergence(round, steps, auc)`."""
    descent, start = prepare_descent(engine, sample, settings)
    best, aucs = descent.run(engine, start, out.checkpoint("sgd"))
    rounds = np.arange(len(aucs))
    steps = rounds * descent.sgd.steps * descent.sgd.shards
    out.part("convergence").write_table(pa.table({"round": rounds, "steps": steps, "auc": aucs}))
    out.record(solver={"rounds": len(aucs) - 1, "held_out_auc": max(aucs), "converged": descent.has_stalled(aucs)})
    return best


def _deal(sample: TrainingSample, seed: int, file: Location) -> None:
    batch, graphs = sample.load()
    file.save_arrays(**TripletSource.of(batch.nodes, graphs, seed).arrays())
