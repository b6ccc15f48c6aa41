"""The `train` stage."""

from functools import partial

from ddml_spark.config import Settings
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.kernels.ddml.parameters import Parameters
from ddml_spark.stages.features import fit_basis, page_vectors
from ddml_spark.stages.index import index_of, narrowed
from ddml_spark.stages.score.categories import categories_of, choose
from ddml_spark.stages.score.pairs import content_view
from ddml_spark.stages.train.rules import RuleMaker
from ddml_spark.stages.train.sample import TrainingSample, draw_sample
from ddml_spark.stages.train.stochastic import fit_by_sgd
from ddml_spark.stages.train.tables import metric_table
from ddml_spark.store.basis import Basis
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import record_inputs, save_parameters
from ddml_spark.store.output import Draft, Stored
lazy from ddml_spark.stages.train.structural import fit_by_cutting_plane  # only it needs the QP library

_MOST_DIMENSIONS = 1024


def train(engine: Engine, corpus: Corpus, settings: Settings, out: Draft, features: Stored | None = None) -> None:
    """Write a model. The paper's reads topics by NMF, which a `features` folder or another model may lend."""
    wanted = settings.train
    if not corpus.n_links:
        raise MissingInput("The corpus has no links to learn from. Ingest --links with the pages.")
    if wanted.categories:
        choose(categories_of(corpus), wanted.categories)  # a misspelt name should not have to wait for the topics
    view = None
    if wanted.signals and wanted.learner == "ddml" and corpus.has_words:
        view = content_view(index_of(engine, corpus), mentions=wanted.mentions)
    # The cutting plane could not solve for a metric on the index's 128 dimensions.
    lent = (
        view.index.basis
        if view and wanted.solver == "sgd" and not corpus.has_vectors
        else features and Basis.of(features)
    )
    sample = describe(engine, corpus, settings, _basis(engine, corpus, settings, out, lent or None))
    if sample.n_like_scored < sample.n_graphs:
        note("Categories hold few links, so the links between them are learned from too.")
    parameters = fit(engine, sample, settings, out)
    in_own_units = parameters.metric / (1 if sample.encoding.topics else sample.encoding.scale**2)
    out.part("metric").write_table(metric_table(in_own_units))

    save_parameters(out.location, parameters)
    maker = RuleMaker(sample, parameters, settings, out)
    rules = {"vectors": None} | ({"signals": narrowed(engine, view, maker.members)} if view else {})
    made = engine.map(maker.make, rules.values(), "Calibrating")
    rankers, scores = zip(*made, strict=True)
    out.record(signals=[])
    if rankers[-1]:
        rankers[-1].stored().save(out)
    record_inputs(out, sample.encoding, sample.dimensions, bool(view and "text" in view.holds))
    out.record(
        counts={"training_graphs": sample.n_graphs, "training_links": sample.n_links},
        training_f1=dict(zip(rules, scores, strict=True)),
        concave=wanted.solver == "sgd" or wanted.cutting_plane.concave,
    )


def describe(engine: Engine, corpus: Corpus, settings: Settings, basis: Basis | None) -> TrainingSample:
    """The training graphs, with their pages' vectors encoded."""
    vectors, encoding = page_vectors(engine, corpus, basis), settings.train.encoding
    if vectors.rank > _MOST_DIMENSIONS:
        raise DdmlError(
            f"The vectors of {corpus.location} have {vectors.rank:,} dimensions, and M can have {_MOST_DIMENSIONS:,}. "
            "Reduce them, by PCA for example, and ingest them again."
        )
    topics = basis is not None if encoding == "auto" else encoding == "topics"
    return engine.call(partial(draw_sample, corpus, vectors, topics, settings, engine.scratch()))


def fit(engine: Engine, sample: TrainingSample, settings: Settings, out: Draft) -> Parameters:
    """M, S and T, not yet calibrated."""
    if settings.train.solver == "sgd":
        return fit_by_sgd(engine, sample, settings, out)
    return fit_by_cutting_plane(engine, sample, settings, out)


def _basis(engine: Engine, corpus: Corpus, settings: Settings, out: Draft, lent: Basis | None) -> Basis | None:
    if corpus.has_vectors:
        return None
    if not corpus.has_words:
        raise MissingInput("The corpus has links alone. Ingest --docs, --word-counts or --vectors with them.")
    basis = lent or fit_basis(engine, corpus, settings, out)
    basis.save(out.location / "basis")
    out.part("topics").write_table(basis.top_words())
    return basis
