"""Corpora, features and links. Each function is the command of its name; see `Options` for what they all take."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, Unpack

from pyspark.sql import DataFrame
lazy from graphframes import GraphFrame

from ddml_spark.api.call import Call, Options, Path, Table, listed, stored
from ddml_spark.api.graphs import Graph, corpus_of, tables_of
from ddml_spark.stages import evaluate as evaluating
from ddml_spark.stages import features as describing
from ddml_spark.stages import ingest as ingesting
from ddml_spark.stages import score as scoring
from ddml_spark.stages import suggest as suggesting
from ddml_spark.stages import train as training
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model
from ddml_spark.store.output import Stored


def ingest(
    *sources: Path,
    links: Table | GraphFrame | None = None,
    docs: Table | None = None,
    word_counts: Table | None = None,
    vectors: Table | None = None,
    categories: Table | None = None,
    nodes: Table | None = None,
    undirected: bool | None = None,
    language: str | None = None,
    exclude: str | Sequence[str] | None = None,
    base_url: str | Sequence[str] | None = None,
    **options: Unpack[Options],
) -> Corpus:
    """Build a corpus from dumps or notes, and from tables given as DataFrames or paths."""
    given = {"docs": docs, "word_counts": word_counts, "vectors": vectors, "categories": categories, "nodes": nodes}
    tables = {} if links is None else tables_of(links)
    tables |= {kind: table for kind, table in given.items() if table is not None}
    own: dict[str, object] = {"tables.undirected": undirected, "ingest.language": language}
    own |= {"notes.exclude": listed(exclude), "notes.base_urls": listed(base_url)}
    with Call(options, *tables.values(), own=own) as call:
        paths = {kind: call.path(table, kind) for kind, table in tables.items()}
        inputs = ingesting.Inputs([os.fspath(source) for source in sources], paths)
        with call.writing("corpus", *inputs.paths) as out:
            ingesting.ingest(call.engine, inputs, call.settings, out)
        return Corpus.open(call.result)


def features(graph: Graph, model: Stored | Path | None = None, **options: Unpack[Options]) -> DataFrame:
    """(name, vector) for each page, by new topics or by those of a model."""
    with Call(options, graph) as call:
        corpus, source = corpus_of(call, graph), stored(model, "model", "features")
        with call.writing("features", corpus, source) as out:
            describing.features(call.engine, corpus, call.settings, out, source)
        return call.frame("features")


def train(
    graph: Graph,
    *,
    preset: str | None = None,
    learner: str | None = None,
    solver: str | None = None,
    **options: Unpack[Options],
) -> Model:
    """Learn from a graph's links how to predict those of other pages from their content."""
    with Call(options, graph, own={"train.learner": learner, "train.solver": solver}, preset_name=preset) as call:
        corpus = corpus_of(call, graph)
        with call.writing("model", corpus) as out:
            training.train(call.engine, corpus, call.settings, out)
        return Model.open(call.result)


def score(
    graph: Graph,
    model: Model | Path,
    *,
    category: str | Sequence[str] | None = None,
    top: int | Literal["all"] | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """(category, src, dst, score, predicted, probability, reason) inside each category, from content alone."""
    with Call(options, graph, own={"score.categories": listed(category), "score.top": top}) as call:
        corpus, trained = corpus_of(call, graph), model if isinstance(model, Model) else Model.open(os.fspath(model))
        with call.writing("links", corpus, trained) as out:
            scoring.score(call.engine, corpus, trained, call.settings, out)
        links = call.frame("links")
        as_given = "long" if "integer_categories" in corpus.manifest["holds"] else "string"
        return links.withColumn("category", links["category"].cast(as_given))


def suggest(
    graph: Graph,
    *,
    pages: Table | None = None,
    targets: Table | None = None,
    pairs: Table | None = None,
    draft: Path | Sequence[Path] | None = None,
    decisions: Table | None = None,
    model: Path | None = None,
    top: int | None = None,
    min_probability: float | None = None,
    method: str | None = None,
    skip_unknown: bool | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """(src, dst, score, probability, rank, …): the missing links of all pages, or of `pages`, or of `draft` files.

    Only `targets` are suggested, if given. With `pairs`, exactly those are scored. `model` is the `out` of an earlier
    call, whose ranker is used in place of training one. What `decisions` accept or reject is left out.
    """
    own = {"suggest.top": top, "suggest.min_probability": min_probability, "suggest.method": method}
    tables = {"pages": pages, "targets": targets, "pairs": pairs, "decisions": decisions}
    with Call(options, graph, *tables.values(), own=own | {"diffusion.skip_unknown": skip_unknown}) as call:
        corpus, drafts = corpus_of(call, graph), [os.fspath(path) for path in listed(draft) or ()]
        earlier = (
            Model.open(os.fspath(model), "suggestions")
            if model
            else suggesting.model_beside(corpus)
            if drafts
            else None
        )
        paths = {role: call.path(table, role) for role, table in tables.items() if table is not None}
        with call.writing("suggestions", corpus, *paths.values(), *drafts, earlier, roles=list(paths)) as out:
            request = suggesting.Request(**paths, drafts=drafts, model=earlier)
            suggesting.suggest(call.engine, corpus, call.settings, out, request)
        return call.frame("suggestions")


def evaluate(
    graph: Graph,
    *,
    split: str | Sequence[str] | None = None,
    test_links: Table | None = None,
    negatives: Table | None = None,
    repeat: int | None = None,
    preset: str | None = None,
    learner: str | Sequence[str] | None = None,
    model: Stored | Path | None = None,
    scores: Mapping[str, Table] | None = None,
    skip_unknown: bool | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """(split, method, metric, value, spread, groups) on held-out data. `scores` has other methods' tables by name.

    `test_links` is a split of your own, whose (src, dst) rows are ranked against `negatives` or random pairs.
    """
    own = {"evaluate.splits": listed(split), "evaluate.learners": listed(learner), "evaluate.repeat": repeat}
    tables = {"test_links": test_links, "negatives": negatives}
    with Call(
        options, graph, *tables.values(), own=own | {"diffusion.skip_unknown": skip_unknown}, preset_name=preset
    ) as call:
        corpus, found = corpus_of(call, graph), stored(model, "model", "suggestions")
        given = Model.open(found.location, found.kind) if found else None
        lists = {role: call.path(table, role) for role, table in tables.items() if table is not None}
        paths = {method: call.path(table, f"scores-{n}") for n, (method, table) in enumerate((scores or {}).items())}
        with call.writing("evaluation", corpus, given, *lists.values(), *paths.values(), roles=[*lists, *paths]) as out:
            evaluating.evaluate(call.engine, corpus, call.settings, out, given, paths, **lists)
        return call.frame("metrics")
