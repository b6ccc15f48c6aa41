"""From learned parameters to rules that decide links: one on vectors alone, and one with the pair signals."""

from dataclasses import dataclass

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.errors import MissingInput
from ddml_spark.kernels.csr import Csr, stack
from ddml_spark.kernels.ddml.calibration import LabelledPairs, calibrate
from ddml_spark.kernels.ddml.graphs import Graphs, within_budget
from ddml_spark.kernels.ddml.parameters import Parameters, Preference
from ddml_spark.kernels.rows import NO_WEIGHTS
from ddml_spark.linking.ranker import Ranker
from ddml_spark.linking.sources import View
from ddml_spark.stages.score.pairs import Batch, PairWeigher, Reach
from ddml_spark.stages.train.ranking import SignalRows, content_signals, cross_fit
from ddml_spark.stages.train.sample import TrainingSample
from ddml_spark.stages.train.tables import preference_table
from ddml_spark.store.model import save_decision
from ddml_spark.store.output import Draft

_MOST_PAIRS = 600_000
_FAIR_SHARES = 4  # a large graph is cut down to this fraction of the pairs, unless there are fewer graphs


@dataclass(frozen=True)
class RuleMaker:
    sample: TrainingSample
    parameters: Parameters
    settings: Settings
    out: Draft

    def make(self, view: View | None) -> tuple[Ranker | None, float]:
        """Save the decision in the model's folder. Returns the ranker that it needs, and its mean training F1."""
        weigher, examples = self._examples(self.sample.n_like_scored, view)
        ranker, start = None, self.parameters
        if view is None:
            weights = weigher.weights(examples.pairs, None)
        else:
            signals = content_signals(view, self.settings.train.without)
            learned = judged = SignalRows.of(weigher, examples, signals)
            if self.sample.n_like_scored < self.sample.n_graphs:
                learned = SignalRows.of(*self._examples(self.sample.n_graphs, view), signals)
            ranker, weights = cross_fit(signals, learned, judged, self.settings.seed)
            # The ranker has read S and T, so only their slopes are left to choose.
            flat = Preference.flat(self.sample.n_traits)
            start = Parameters(start.metric, flat, flat)
        degrees = self.settings.train.learner == "ddml"
        decision, f1 = calibrate(start, weigher.batch.nodes, examples, weights, degrees=degrees)
        save_decision(self.out.location, decision, signals=view is not None)
        if view is None:
            self.out.part("degree_preferences").write_table(preference_table(decision, weigher.batch.nodes.traits))
        return ranker, f1

    def members(self) -> Csr:
        """The pages of each graph whose signals `make` reads."""
        counts = {self.sample.n_like_scored, self.sample.n_graphs}
        batches = [self._subset(count, _reach(signals=True))[0] for count in counts]
        return stack([Csr(batch.bounds, batch.pages, NO_WEIGHTS) for batch in batches])

    def _subset(self, n_graphs: int, reach: Reach) -> tuple[Batch, Graphs]:
        """A bounded sample of the first graphs."""
        rng = np.random.default_rng(self.settings.seed)
        quotas = self.sample.load()[1].sizes
        quotas[n_graphs:] = 0
        largest = _MOST_PAIRS // min(n_graphs, _FAIR_SHARES) // reach.candidates
        quotas = np.minimum(quotas, largest)
        return self.sample.subset(quotas * within_budget(reach.pair_counts(quotas), _MOST_PAIRS, rng), rng)

    def _examples(self, n_graphs: int, view: View | None) -> tuple[PairWeigher, LabelledPairs]:
        """The pairs of that sample that scoring would weigh."""
        batch, graphs = self._subset(n_graphs, reach := _reach(signals=view is not None))
        weigher = PairWeigher(batch, self.parameters, view)
        pairs = weigher.pairs(reach)
        if not len(pairs.src):
            raise MissingInput("No two pages to learn from share a word or a mention. Try --preset paper.")
        return weigher, LabelledPairs.of(graphs, pairs)


def _reach(*, signals: bool) -> Reach:
    return Reach.of(Settings().score, signals=signals)
