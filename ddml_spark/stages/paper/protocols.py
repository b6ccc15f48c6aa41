"""The splits of the paper's experiments. Each writes the tables `metrics`, `roc`, `metric` and `convergence`."""

from typing import get_args

import numpy as np
import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.config.ingest import IngestSettings
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.ddml.graphs import Graphs, owners
from ddml_spark.kernels.ddml.synthetic import Family, Generated, generate
from ddml_spark.kernels.rows import take_rows
from ddml_spark.sources.part import Part
from ddml_spark.stages.features import features
from ddml_spark.stages.ingest import build_corpus, derive_corpus
from ddml_spark.stages.paper.comparison import Comparison, ResultTables
from ddml_spark.stages.score.categories import categories_of, choose
from ddml_spark.stages.train.tables import metric_table
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

_TRAINING_GRAPHS, _TEST_GRAPHS, _NODES = 30, 10, 40


def synthetic_experiments(engine: Engine, settings: Settings, out: Draft) -> None:
    """Graphs from an inner product, from a full M, and from a full M with degree preferences."""
    results = ResultTables()
    for family in get_args(Family):
        generated = generate(family, _TRAINING_GRAPHS + _TEST_GRAPHS, _NODES, seed=settings.seed)
        results.add("metric", (family, "none", "truth"), metric_table(generated.truth.metric))
        synthetic_comparison(engine, family, generated, _TRAINING_GRAPHS, settings).run(engine, results)
    results.write(out)


def synthetic_comparison(
    engine: Engine, name: str, generated: Generated, n_training: int, settings: Settings
) -> Comparison:
    """The first graphs are for training, and the rest for testing."""
    _, vectors, graphs = generated
    training, test = (
        graph_corpus(engine, vectors[nodes], graphs.subgraphs(nodes))
        for nodes in np.split(np.arange(len(vectors)), [graphs.bounds[n_training]])
    )
    return Comparison(name, training, test, settings)


def graph_corpus(engine: Engine, vectors: np.ndarray, graphs: Graphs) -> Corpus:
    """A corpus in scratch space, with a category for each graph."""
    names, rows = np.arange(len(vectors)), pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    part = Part(
        links=pa.table({end: ids.astype(np.int64) for end, ids in graphs.link_pairs()._asdict().items()}),
        vectors=pa.table({"name": names, "vector": rows}),
        categories=pa.table({"name": names, "category": owners(graphs.bounds).astype(str)}),
    )
    out = Draft.in_scratch(engine.scratch(), "corpus")
    build_corpus(engine, [lambda: [part]], IngestSettings(), out)
    return Corpus.open(out.seal().location)


def wikipedia_protocol(engine: Engine, corpus: Corpus, settings: Settings, out: Draft) -> None:
    """Train on `train.categories` and test on `score.categories`.

    The topics come from the words of both. No test page, and so none of its links, is seen in training.
    """
    if not (settings.train.categories and settings.score.categories):
        raise DdmlError("With a corpus, name the categories to learn from with --train, and to predict with --test.")
    categories = categories_of(corpus)
    known, unseen = (
        take_rows(categories.members, choose(categories, side.categories)).indices
        for side in (settings.train, settings.score)
    )
    known = np.setdiff1d(known, unseen)
    if not len(known) or not len(unseen):
        raise DdmlError("--train and --test each need a category of two pages or more, with pages of its own.")
    both = derive_corpus(engine, corpus, engine.scratch(), keep_pages=np.union1d(known, unseen))
    training = derive_corpus(engine, both, engine.scratch(), keep_pages=both.find(corpus.names().take(known)))
    topics, results = Draft.in_scratch(engine.scratch(), "features"), ResultTables()
    features(engine, both, settings, topics)
    Comparison("wikipedia", training, both, settings, topics.seal()).run(engine, results)
    results.write(out)
