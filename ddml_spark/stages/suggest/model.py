"""The model that `suggest` ranks with: trained on the corpus's own links, or taken from an earlier folder."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.engine.exchange import Exchange, Round
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.kernels.ddml.parameters import Parameters
from ddml_spark.linking import metric
from ddml_spark.linking.ranker import Examples, Ranker
from ddml_spark.linking.scorer import Scorer
from ddml_spark.linking.signals import default_signals
from ddml_spark.linking.sources import View
from ddml_spark.linking.training import Fold, examples_of, plan_folds
from ddml_spark.stages.index import index_of
from ddml_spark.stages.train.stochastic import Descent
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.index import Index
from ddml_spark.store.manifest import read_manifest
from ddml_spark.store.model import Model, save_parameters
from ddml_spark.store.output import Draft

_TREES = 200
_MOST_ROUNDS, _PATIENCE = 8, 2


class Trained(NamedTuple):
    scorer: Scorer
    facts: dict[str, Any]  # of the training

    def save(self, out: Draft) -> None:
        self.scorer.ranker.stored().save(out)
        if self.scorer.parameters:
            save_parameters(out.location, self.scorer.parameters)
        out.record(model=self.facts)


def trained_scorer(engine: Engine, corpus: Corpus, settings: Settings, model: Model | None = None) -> Trained:
    if model is not None:
        return stored_scorer(engine, index_of(engine, corpus), model, settings.seed)
    if not corpus.n_links:
        raise MissingInput("The corpus has no links to learn from. Add some, or give --model an earlier run's folder.")
    wanted, seed = settings.suggest, settings.seed
    view = View.of(index_of(engine, corpus), mentions=wanted.mentions)
    signals = default_signals(view.holds, wanted.without)
    untrained, parameters, rounds = Ranker.untrained(signals), None, None
    if "vectors" in view.holds:
        parameters, rounds = engine.call_with_rounds(partial(_fit_metric, view.index, seed))
    folds = engine.call(partial(plan_folds, view, wanted, seed))
    sample = partial(_send_examples, view, untrained, rounds, wanted.budget(corpus.n_pages, top=0), folds)
    _, [(ranker, hidden_links, examples)] = engine.chain(
        Round(sample, len(folds), "Hiding links"), Round(partial(_fit, view.holds, wanted.without, seed), 1, "Learning")
    )
    facts: dict[str, Any] = {kind: kind in view.holds for kind in ("words", "vectors")} | {
        "mentions": "text" in view.holds
    }
    facts |= {"missing_share": folds[0].hiding.scattered, "hidden_links": hidden_links, "examples": examples}
    return Trained(
        Scorer(view, ranker, parameters), facts | {"trees": len(ranker.trees.leaves), "metric_rounds": rounds}
    )


def stored_scorer(engine: Engine, index: Index, model: Model, seed: int) -> Trained:
    """A ranker serves any corpus with its kind of content. M belongs to one index, and is learned for another."""
    facts, stored, corpus = model.training, model.ranker(), index.corpus
    if facts is None or stored is None:
        raise DdmlError(
            f"{model.location} holds no model, as it was made by diffusion. Leave out --model to train one."
        )
    view = View.of(index, mentions=facts["mentions"])
    had = _content(facts["words"], facts["mentions"], facts.get("vectors", False))
    if had != (has := _content(corpus.has_words, "text" in view.holds, "vectors" in facts and corpus.has_vectors)):
        raise DdmlError(
            f"The model in {model.location} learned from {had}, but the corpus has {has}, so its probabilities would "
            "be wrong. Leave out --model to train on this corpus."
        )
    parameters = model.parameters()
    if parameters and not model.is_made_from(corpus):
        parameters, _ = engine.call_with_rounds(partial(_fit_metric, index, seed))
    return Trained(Scorer(view, Ranker.of(stored), parameters), facts)


def model_beside(corpus: Corpus) -> Model | None:
    """That of the run which the corpus belongs to, if any."""
    folder = corpus.location.parent / "suggestions"
    model = Model.open(folder, "suggestions") if read_manifest(folder) else None
    return model if model and model.training and model.is_made_from(corpus) else None


def _content(words: bool, text: bool, vectors: bool) -> str:
    return (
        "links and text" if text else "links and words" if words else "links and vectors" if vectors else "links alone"
    )


def _fit_metric(index: Index, seed: int, engine: Engine) -> tuple[Parameters, int]:
    """DDML's parameters, and the rounds after which they did best."""
    start, file = metric.starting_point(index), engine.scratch()
    if not index.corpus.n_links:
        return start, 0
    file.save_arrays(**metric.triplet_source(index, View.of(index).graph.out, seed).arrays())
    parameters, aucs = Descent(metric.optimiser(index.corpus.n_links, seed), file, _MOST_ROUNDS, _PATIENCE).run(
        engine, start
    )
    return parameters, len(aucs) - 1 - int(np.argmax(aucs[::-1]))


def _send_examples(
    view: View, untrained: Ranker, rounds: int | None, budget: int, folds: list[Fold], number: int, exchange: Exchange
) -> None:
    for name, array in examples_of(view, untrained, rounds, budget, folds[number])._asdict().items():
        exchange.send_runs(pa.table({name: array.ravel()}), [array.size], name)


def _fit(holds: frozenset[str], without: list[str], seed: int, _: int, exchange: Exchange) -> tuple[Ranker, int, int]:
    signals = default_signals(holds, without)
    rows, *rest = (exchange.receive(name)[name].to_numpy() for name in Examples._fields)
    examples = Examples(rows.reshape(-1, len(Ranker.untrained(signals).features)), *rest)
    return Ranker.fit(signals, examples, seed, _TREES), int(examples.labels.sum()), len(examples.labels)
