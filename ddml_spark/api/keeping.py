"""Keeping a collection: writing accepted links into it, and checking its links."""

import os
from collections.abc import Sequence
from typing import Unpack

from pyspark.sql import DataFrame

from ddml_spark.api.call import Call, Options, Path, Table, listed
from ddml_spark.api.graphs import Graph, corpus_of
from ddml_spark.editing.problems import Problem
from ddml_spark.errors import DdmlError, did_you_mean
from ddml_spark.stages import check as checking
from ddml_spark.stages.apply import Applying, open_suggestions
from ddml_spark.stages.ingest import Inputs


def apply(
    suggestions: Path,
    *,
    decisions: Table | None = None,
    min_probability: float | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """(src, dst, anchor, line, column, outcome) for each accepted link of the `out` of `suggest`, or of a run.

    Notes are edited in place. With `out`, they are left alone, and that folder gets the edited pages and their diffs.
    """
    if decisions is None and min_probability is None:
        raise DdmlError("Say which links to write: give decisions, min_probability or both.")
    with Call(options, decisions) as call:
        given, path = (
            open_suggestions(os.fspath(suggestions)),
            None if decisions is None else call.path(decisions, "decisions"),
        )
        with call.writing("edits", given.stored, path, min_probability=min_probability) as out:
            applying = Applying(call.engine, given, call.settings, path, min_probability)
            if options.get("out") is None:
                applying.in_place()
                applying.save(out)
            else:
                applying.into(out)
        return call.frame("edits")


def check(
    graph: Graph, *, ignore: str | Sequence[str] = (), decisions: Table | None = None, **options: Unpack[Options]
) -> DataFrame:
    """(kind, name, target, file, line, message) for each problem of a graph, or of the notes or dump at a path."""
    kinds = listed(ignore) or []
    for kind in set(kinds).difference(Problem):
        raise DdmlError(f"ignore: there is no kind of problem {kind!r}.{did_you_mean(kind, map(str, Problem))}")
    with Call(options, graph, decisions) as call:
        source = os.fspath(graph) if isinstance(graph, str | os.PathLike) else corpus_of(call, graph)
        path = None if decisions is None else call.path(decisions, "decisions")
        with call.writing("problems", source, path, ignore=kinds) as out:
            corpus = (
                checking.corpus_in(call.engine, Inputs([source]), call.settings) if isinstance(source, str) else source
            )
            checking.check(call.engine, corpus, call.settings, out, kinds, path)
        return call.frame("problems")
