"""Ranks, labels and communities. Each function is the command of its name; see `Options` for what they all take."""

from collections.abc import Sequence
from typing import Literal, Unpack, cast

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from ddml_spark.api.call import Call, Options, Path, Table, listed, stored
from ddml_spark.api.graphs import Graph, corpus_of
from ddml_spark.errors import DdmlError
from ddml_spark.stages import classify as labelling
from ddml_spark.stages import communities as grouping
from ddml_spark.stages import rank as ranking
from ddml_spark.stages.diffusion.predicted import with_predicted_links
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft, Stored

Alpha = float | Literal["auto"] | None


def rank(
    graph: Graph,
    query: str | int | Sequence[str | int] | None = None,
    *,
    queries: Table | None = None,
    targets: Table | Sequence[str | int] | None = None,
    unlinked: bool | None = None,
    skip_unknown: bool | None = None,
    top: int | Literal["all"] | None = None,
    alpha: Alpha = None,
    method: str | None = None,
    model: Stored | Path | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """(query, name, score, rank) from each page in `query`, from the seed sets in `queries`, or overall.

    Only `targets` are ranked, if given: a table or a list of names. `unlinked` leaves out a query's neighbours.
    With a `model`, scores spread over the links that it predicts.
    """
    names = listed(query)
    if names == [] or (names and queries is not None):
        raise DdmlError("Give one or more pages as `query`, or a table as `queries`, or neither to rank overall.")
    named = listed(targets) if isinstance(targets, list | tuple | set) else None
    if named == []:
        raise DdmlError("`targets` is empty. List the pages that may be ranked, or leave it out to rank them all.")
    own = {"rank.top": top, "rank.method": method, "rank.unlinked": unlinked}
    shared = {"diffusion.alpha": alpha, "diffusion.skip_unknown": skip_unknown}
    with Call(options, graph, queries, targets, own={**own, **shared}) as call:
        corpus, predictor = corpus_of(call, graph), stored(model, "model")
        path = None if queries is None else call.path(queries, "queries")
        table = None if named or targets is None else call.path(cast(Table, targets), "targets")
        with call.writing("ranks", corpus, path, table, predictor, query=names, targets=named or bool(table)) as out:
            linked = _linked(call, corpus, predictor, out)
            ranking.rank(call.engine, linked, call.settings, out, names or path, named or table)
        return call.frame("ranks")


def classify(
    graph: Graph,
    labels: Table,
    *,
    alpha: Alpha = None,
    links_only: bool | None = None,
    multi_label: bool | None = None,
    method: str | None = None,
    class_scores: bool | None = None,
    skip_unknown: bool | None = None,
    model: Stored | Path | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """(name, label, score, probability, seed) for every page, from the known `labels(name, label)`.

    `class_scores` adds a column of that name, with an array of (label, score, probability) for every class.
    """
    own = {"links_only": links_only, "multi_label": multi_label, "method": method, "class_scores": class_scores}
    settings = {f"classify.{name}": value for name, value in own.items()}
    settings |= {"diffusion.skip_unknown": skip_unknown}
    with Call(options, graph, labels, own={**settings, "diffusion.alpha": alpha}) as call:
        corpus, path, predictor = corpus_of(call, graph), call.path(labels, "labels"), stored(model, "model")
        with call.writing("labels", corpus, path, predictor) as out:
            labelling.classify(call.engine, _linked(call, corpus, predictor, out), path, call.settings, out)
        if not call.settings.classify.class_scores:
            return call.frame("labels")
        every_class = sql.sort_array(sql.collect_list(sql.struct("label", "score", "probability")))
        by_page = call.frame("class_scores").groupBy("name").agg(every_class.alias("class_scores"))
        return call.frame("labels").join(by_page, "name", "left")


def communities(graph: Graph, *, method: str | None = None, **options: Unpack[Options]) -> DataFrame:
    """(name, community), by GraphFrames, whose JAR the session must have."""
    with Call(options, graph, own={"communities.method": method}) as call:
        corpus = corpus_of(call, graph)
        with call.writing("communities", corpus) as out:
            grouping.communities(call.engine, corpus, call.settings, out)
        return call.frame("communities")


def _linked(call: Call, corpus: Corpus, model: Stored | None, out: Draft) -> Corpus:
    if model is None:
        return corpus
    return with_predicted_links(call.engine, corpus, str(model.location), call.settings, out)
