"""Every learner under both solvers, on one split into training and test graphs."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import product
from typing import Any, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config import Settings
from ddml_spark.config.train import Learner, Solver
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.metrics import Ranking, f1, places_of
from ddml_spark.kernels.rows import find_entries
from ddml_spark.stages.score import score
from ddml_spark.stages.train import train
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model
from ddml_spark.store.output import Draft, Stored

_ROC_POINTS = 200


@dataclass
class ResultTables:
    """Tables that grow a few rows at a time, each row marked with its experiment, solver and learner."""

    tables: dict[str, list[pa.Table]] = field(default_factory=lambda: defaultdict(list))

    def add(self, table: str, method: tuple[str, str, str], columns: Any) -> None:
        rows = pa.table(columns)
        for place, (name, value) in enumerate(zip(("experiment", "solver", "learner"), method, strict=True)):
            rows = rows.add_column(place, name, pa.repeat(value, len(rows)))
        self.tables[table].append(rows)

    def write(self, out: Draft) -> None:
        for name, parts in self.tables.items():
            out.part(name).write_table(pa.concat_tables(parts, promote_options="default"))
        out.record(counts={"results": len(self.tables["metrics"])})


@dataclass(frozen=True)
class Comparison:
    """Models learn from `training`, and predict the categories of `test` that `settings.score` names."""

    name: str
    training: Corpus
    test: Corpus
    settings: Settings
    features: Stored | None = None

    def run(self, engine: Engine, results: ResultTables) -> None:
        for solver, learner in product(get_args(Solver), get_args(Learner)):
            method = self.name, solver, learner
            note(", ".join(method) + ":")
            model, scored = self.predict(engine, solver, learner)
            links, groups = self.truth(scored)
            places = places_of(scored["score"].to_numpy())
            results.add("metrics", method, _metrics(scored["predicted"].to_numpy(), places, links, groups))
            roc = Ranking(places, links, np.zeros_like(groups)).roc().thinned(_ROC_POINTS)
            results.add("roc", method, {"false_positive_rate": roc.x, "true_positive_rate": roc.y})
            for table in ("metric", "convergence"):
                results.add(table, method, model.table(table))
        everything = _metrics(np.ones_like(links), np.zeros_like(places), links, groups)
        results.add("metrics", (self.name, "none", "fully connected"), everything)

    def predict(self, engine: Engine, solver: str, learner: str) -> tuple[Model, pa.Table]:
        """A model, and its scores for all pairs of the test categories."""
        chosen = {"train.solver": solver, "train.learner": learner, "train.signals": False, "score.top": "all"}
        settings = self.settings.changed(chosen)
        trained, scored = Draft.in_scratch(engine.scratch(), "model"), Draft.in_scratch(engine.scratch(), "links")
        train(engine, self.training, settings, trained, self.features)
        model = Model.open(trained.seal().location)
        score(engine, self.test, model, settings, scored)
        return model, scored.seal().table("links", ["category", "src", "dst", "score", "predicted"])

    def truth(self, scored: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Whether each scored pair is a link, and the number of its category."""
        links = find_entries(self.test.all_links(), self.test.find(scored["src"]), self.test.find(scored["dst"])) >= 0
        if not links.any():
            raise DdmlError("The test categories have no links inside them to compare with. Choose others.")
        return links, pc.index_in(scored["category"], pc.unique(scored["category"])).to_numpy()


def _metrics(
    predicted: np.ndarray, places: np.ndarray, links: np.ndarray, groups: np.ndarray
) -> dict[str, list[float]]:
    """Means over the test graphs."""
    ranking = Ranking(places, links, groups)
    each = {"f1": f1(predicted, links, groups), "auc": ranking.auc(), "average_precision": ranking.average_precision()}
    return {name: [float(np.nanmean(values))] for name, values in each.items()}
