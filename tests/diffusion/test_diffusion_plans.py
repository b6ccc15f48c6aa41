import numpy as np
import pytest
import scipy.sparse as sp
from graphs import communities_graph, corpus_of, random_links

from ddml_spark.config import load_settings
from ddml_spark.config.engine import EngineSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.stages.diffusion.plans import lay_out
from ddml_spark.stages.rank import rank
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft


class Dying(Engine):
    """Counts its rounds, and fails after the tasks of round `last`, before the driver can note them."""

    rounds, last = 0, None

    def map(self, task, items, label=None):
        results = super().map(task, items, label)
        self.rounds += 1
        if self.rounds == self.last:
            raise KeyboardInterrupt
        return results


@pytest.mark.parametrize("last", [1, 2, 7, -2, -1])
def test_a_killed_driver_resumes_with_the_same_result(make_corpus, tmp_path, last):
    corpus = corpus_of(make_corpus, random_links(0), block_bytes=2000)
    settings = load_settings({"diffusion.plan": "partitioned"})

    def attempt(name, last=None):
        with Dying(Location.of(tmp_path)) as engine:
            engine.last, out = last, Draft.in_scratch(Location.of(tmp_path / name), "ranks")
            rank(engine, corpus, settings, out, [0, 3])
            return out.seal().table("ranks"), engine.rounds

    expected, rounds = attempt("calm")
    last = last if last > 0 else rounds + last + 1
    with pytest.raises(KeyboardInterrupt):
        attempt("killed", last)
    assert attempt("killed") == (expected, rounds - last + 1)


def test_hundreds_of_sweeps_leave_no_more_files_than_the_first_few(make_corpus, tmp_path):
    counts = []

    class Counting(Engine):
        def map(self, task, items, label=None):
            counts.append(sum(path.is_file() for path in tmp_path.rglob("*")))
            return super().map(task, items, label)

    settings = load_settings({"diffusion": {"plan": "partitioned", "solver": "paper", "alpha": 0.96}})
    with Counting(Location.of(tmp_path)) as engine:
        out = Draft.in_scratch(Location.of(tmp_path / "out"), "ranks")
        rank(engine, make_corpus(links=[("a", "b")]), settings, out, ["a"])
    assert len(counts) > 300
    assert max(counts) == counts[3]


def test_a_graph_larger_than_a_tasks_memory_is_partitioned_and_read_through_windows(ranked, make_corpus, tmp_path):
    random = np.random.default_rng(0)
    links = sp.coo_array((np.ones(150_000), random.integers(50_000, size=(2, 150_000))), shape=(50_000, 50_000))
    corpus, settings = corpus_of(make_corpus, links, block_bytes=1 << 20), {"diffusion.alpha": 0.3}
    with Engine(Location.of(tmp_path), EngineSettings(task_memory_mb=1, workers=2)) as small:
        cramped = ranked(corpus, [1, 2], settings, on=small)
    roomy = ranked(corpus, [1, 2], settings)
    assert (cramped.manifest["plan"], roomy.manifest["plan"]) == ("partitioned", "local")
    assert cramped.table("ranks")["name"] == roomy.table("ranks")["name"]
    np.testing.assert_allclose(cramped.table("ranks")["score"], roomy.table("ranks")["score"], rtol=1e-8)


@pytest.mark.parametrize(
    ("links", "columns", "plan"),
    [(10**6, 1, "local"), (10**6, 500, "replicated"), (10**9, 1, "partitioned"), (10**9, 500, "partitioned")],
)
def test_auto_follows_the_sizes_on_a_cluster(tmp_path, links, columns, plan):
    manifest = {
        "counts": {"pages": links // 25, "links": links},
        "holds": [],
        "bounds": list(range(0, links // 25 + 1, 40_000)),
    }
    cluster = Engine(Location.of(tmp_path), EngineSettings(master="yarn", workers=32))
    assert (
        lay_out(cluster, Corpus(Location.of(tmp_path), "", manifest), columns, load_settings().diffusion).plan == plan
    )


@pytest.mark.parametrize("plan", ["auto", "replicated", "partitioned"])
def test_spark_gives_the_labels_of_threads(classified, make_corpus, spark_engine, plan):
    links, truth = communities_graph(0, inside=0.06)
    corpus, seeds = (
        corpus_of(make_corpus, links, block_bytes=5000),
        {page: int(truth[page]) for page in range(0, 120, 9)},
    )
    rough = {"diffusion": {"alpha": 0.3, "tolerance": 1e-3}}
    on_spark = classified(corpus, seeds, rough | {"diffusion.plan": plan}, on=spark_engine).table("labels")
    on_threads = classified(corpus, seeds, rough).table("labels")
    assert on_spark.drop_columns("score") == on_threads.drop_columns("score")
    np.testing.assert_allclose(on_spark["score"].to_numpy(), on_threads["score"].to_numpy(), rtol=1e-6)
