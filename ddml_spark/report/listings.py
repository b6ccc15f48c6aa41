"""The rows that the report's script shows and searches. Pages are numbers into one list of names."""

import base64
import gzip
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.kernels.strings import as_strings
from ddml_spark.report.export import finite
from ddml_spark.report.views import PAGE_COLUMNS, View, edits_and_related, read_batches, view_of
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored
lazy from ddml_spark.kernels.rows import find_entries

MOST_PAGES = 50_000  # up to here, every page can be looked up
MOST_ROWS, MOST_ROWS_OF_ALL_PAGES = 20_000, 1_000_000
# The columns to show, with their headings. Suggestions are drawn as sentences.
_COLUMNS = {
    "suggestions": dict.fromkeys(("src", "dst", "probability", "reason", "anchor", "line", "column", "context"), ""),
    "ranks": {"rank": "Rank", "name": "Page", "query": "From the query", "score": "Score"},
    "related": {"query": "Page", "name": "Nearest pages"},
    "links": {"src": "From", "dst": "To", "probability": "Probability", "state": "Link", "reason": "Why"},
    "labels": {"name": "Page", "label": "Label", "probability": "Probability", "score": "Score"},
    "communities": {"name": "Page", "community": "Community"},
}
_DECISION_COLUMNS = ["src", "dst", "decision", "anchor"]


class Listing(NamedTuple):
    rows: pa.Table  # the best first
    total: int
    left_out: int


def listings(outputs: Mapping[str, Stored], corpus: Corpus | None) -> dict[str, Listing]:
    return {name: _listing(name, outputs[name], corpus) for name in _COLUMNS if name in outputs}


def _listing(name: str, stored: Stored, corpus: Corpus | None) -> Listing:
    view = view_of(stored, stored.kind)
    limit = MOST_ROWS_OF_ALL_PAGES if _has_few_pages(view, corpus) else MOST_ROWS
    if name == "suggestions":
        best = [each.best(limit) for each in edits_and_related(view)]
        rows, total = pa.concat_tables(rows for rows, _ in best), sum(total for _, total in best)
    elif name == "links":
        rows, total = view.where(lambda rows: rows["predicted"]).best(limit)
    else:
        # A page's nearest pages are stored together, so the first rows make whole lists.
        rows, total = (View(name, view.batches) if name == "related" else view).best(limit)
    left_out = total - len(rows)
    if name == "links":
        rows = _each_once(rows) if corpus is None else _new_first(_each_once(rows), corpus)
    said = (each for each in _COLUMNS[name] if each in rows.column_names and not _is_blank(rows[each]))
    return Listing(rows.select(list(said)) if len(rows) else rows, total, left_out)


def _has_few_pages(view: View, corpus: Corpus | None) -> bool:
    if corpus:
        return corpus.n_pages <= MOST_PAGES
    seen = pa.array([], pa.large_string())
    for batch in view.batches():
        seen = _distinct(seen, *(batch[name] for name in PAGE_COLUMNS if name in batch.column_names))
        if len(seen) > MOST_PAGES:
            return False
    return True


def _distinct(*columns: pa.Array | pa.ChunkedArray) -> pa.Array:
    return pc.unique(pa.chunked_array([pc.unique(as_strings(column)) for column in columns], pa.large_string()))


def _is_blank(column: pa.ChunkedArray) -> bool:
    return set(pc.unique(column)[:3].to_pylist()) <= {None, ""}


def _each_once(links: pa.Table) -> pa.Table:
    """A link is predicted anew in each category that its pages share."""
    numbered = links.select(["src", "dst"]).append_column("row", pa.array(np.arange(len(links))))
    return links.take(np.sort(numbered.group_by(["src", "dst"]).aggregate([("row", "min")])["row_min"].to_numpy()))


def _new_first(links: pa.Table, corpus: Corpus) -> pa.Table:
    exists = linked(corpus, corpus.find(links["src"]), corpus.find(links["dst"]))
    marked = links.append_column("state", pa.array(np.where(exists, "exists", "new")))
    return marked.take(np.argsort(exists, kind="stable"))


def linked(corpus: Corpus, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    """Whether each pair of ids is a link. Only the blocks of `src` are read."""
    found, blocks = np.zeros(len(src), np.bool_), np.searchsorted(corpus.bounds, src, side="right") - 1
    for block in np.unique(blocks[src >= 0]).tolist():
        at = np.flatnonzero(blocks == block)
        found[at] = find_entries(corpus.links(block), src[at] - corpus.ids(block).start, dst[at]) >= 0
    return found


class Packed(NamedTuple):
    names: list[str]
    rows: str  # JSON, column by column, in gzip and base64


def packed(found: Mapping[str, Listing], corpus: Corpus | None, suggestions: Stored | None) -> Packed:
    """Names are strings, since JavaScript rounds integers past 2**53."""
    named = [each.rows[name] for each in found.values() for name in PAGE_COLUMNS if name in each.rows.column_names]
    names = _distinct(*named, *([corpus.names()] if found and corpus and corpus.n_pages <= MOST_PAGES else []))
    tables = {
        kind: [
            {"role": name, "heading": _COLUMNS[kind].get(name), "cells": _cells(name, each.rows[name], names)}
            for name in each.rows.column_names
        ]
        for kind, each in found.items()
    }
    text = json.dumps({"tables": tables, "decided": _decided(suggestions)}, ensure_ascii=False, separators=(",", ":"))
    return Packed(names.to_pylist(), base64.b64encode(gzip.compress(text.encode(), 3, mtime=0)).decode())


def _cells(name: str, column: pa.ChunkedArray, names: pa.Array) -> list[Any]:
    if name in PAGE_COLUMNS:
        column = pc.index_in(as_strings(column), names)
    elif name == "probability":
        column = pc.round(finite(column).cast(pa.float64()), 3)
    elif pa.types.is_floating(column.type):
        return [None if value is None else float(f"{value:.4g}") for value in finite(column).to_pylist()]
    else:
        column = as_strings(column)
    return list(column.to_pylist())


def _decided(suggestions: Stored | None) -> list[list[str]]:
    """The decisions that the suggestions were made with, which the download must keep."""
    if suggestions is None or "decisions" not in suggestions.tables:
        return []
    rows = (row for batch in read_batches(suggestions, "decisions", _DECISION_COLUMNS) for row in batch.to_pylist())
    return [["" if cell is None else str(cell) for cell in row.values()] for row in rows]
