"""The `train` stage: averaging, repeatability, recovery, and the sample that it learns from."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ddml_spark.config import load_settings
from ddml_spark.config.engine import EngineSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.ddml.synthetic import generate
from ddml_spark.stages.paper.protocols import synthetic_comparison
from ddml_spark.stages.train import train
from ddml_spark.stages.train.stage import describe
from ddml_spark.store.model import Model
from ddml_spark.store.output import Checkpoint, Draft

GENERATED = generate("degree-preferences", 12, 30)
QUICK = {"train.sgd.steps": 5000, "train.sgd.max_rounds": 8, "train.cutting_plane.penalty": 1e3}


def comparison_on(engine, changes):
    return synthetic_comparison(engine, "test", GENERATED, 8, load_settings(QUICK, changes))


def trained(engine, comparison, out=None):
    out = out or Draft.in_scratch(engine.scratch(), "model")
    train(engine, comparison.training, comparison.settings, out)
    model = Model.open(out.seal().location)
    arrays = model.parameters().metric, *model.decision(signals=False).arrays().values()
    return np.concatenate([array.ravel() for array in arrays])


def test_four_averaged_workers_match_one(engine):
    aucs = []
    for shards in (1, 4):
        comparison = comparison_on(engine, {"train.sgd.shards": shards, "train.sgd.steps": 80_000 // shards})
        _, scored = comparison.predict(engine, "sgd", "ddml")
        aucs.append(roc_auc_score(comparison.truth(scored)[0], scored["score"]))

    assert min(aucs) > 0.95
    assert aucs[1] == pytest.approx(aucs[0], abs=0.01)


@pytest.mark.parametrize("solver", ["sgd", "cutting-plane"])
def test_one_seed_gives_one_model_on_any_number_of_cores(tmp_path, solver):
    def on(workers, seed):
        with Engine(Location.of(tmp_path), EngineSettings(workers=workers)) as engine:
            return trained(engine, comparison_on(engine, {"seed": seed, "train.solver": solver}))

    model = on(1, seed=0)

    assert np.array_equal(model, on(3, seed=0))
    assert not np.array_equal(model, on(1, seed=1))


@pytest.mark.parametrize("solver", ["sgd", "cutting-plane"])
def test_spark_gives_the_model_and_the_links_that_threads_do(engine, spark_engine, solver):
    comparison = comparison_on(engine, {"train.sgd.max_rounds": 2, "train.cutting_plane.max_iterations": 3})

    assert comparison.predict(spark_engine, solver, "ddml")[1].equals(comparison.predict(engine, solver, "ddml")[1])


@pytest.mark.parametrize("solver", ["sgd", "cutting-plane"])
def test_interrupted_training_resumes_where_it_was(engine, monkeypatch, solver):
    comparison, saves, save = comparison_on(engine, {"train.solver": solver}), [], Checkpoint.save

    def save_and_stop_at_the_third(self, **arrays):
        save(self, **arrays)
        saves.append(self)
        if len(saves) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop_at_the_third)
    out = Draft.in_scratch(engine.scratch(), "model")
    with pytest.raises(KeyboardInterrupt):
        trained(engine, comparison, out)
    resumed, rounds_in_all = trained(engine, comparison, out), len(saves)

    assert np.array_equal(resumed, trained(engine, comparison))
    assert len(saves) == 2 * rounds_in_all


@pytest.mark.parametrize("max_pages", [100, 10_000])
def test_the_sample_holds_exactly_the_links_inside_its_categories(engine, make_corpus, max_pages):
    rng = np.random.default_rng(0)
    links = {(a, b) for a, b in rng.integers(150, size=(9000, 2)).tolist() if a != b}
    categories = [(page, f"c{c}") for c in range(6) for page in rng.choice(150, 15 * (c + 1), replace=False).tolist()]
    vectors = dict(enumerate(rng.random((150, 2))))
    corpus = make_corpus(links=sorted(links), categories=categories, vectors=vectors, block_bytes=1)
    settings = load_settings({"train.max_pages": max_pages, "train.categories": [f"c{c}" for c in range(6)]})

    batch, graphs = describe(engine, corpus, settings, None).load()

    assert len(batch.pages) == len(categories) if max_pages > len(categories) else len(batch.pages) <= 1.2 * max_pages
    names = corpus.names().to_numpy()[batch.pages]
    for start, stop in zip(graphs.bounds, graphs.bounds[1:], strict=False):
        for node in range(start, stop):
            assert graphs.links.row(node).tolist() == [
                n for n in range(start, stop) if (names[node], names[n]) in links
            ]
