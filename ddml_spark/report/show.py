"""`ddml show`: picks the tables of an output or a run, and prints or exports them."""

import codecs
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note
from ddml_spark.errors import DdmlError, did_you_mean, explained, printable
from ddml_spark.report.counts import counted, left_out
from ddml_spark.report.digests import group_sizes, measures_by_split, metrics_by_method, topic_lines
from ddml_spark.report.export import csv_chunks, json_chunks
from ddml_spark.report.outputs import corpus_of, outputs_in
from ddml_spark.report.terminal import print_line, print_table
from ddml_spark.report.views import View, about_pages, edits_and_related, in_categories, view_of
from ddml_spark.store.manifest import Stored
from ddml_spark.store.runs import Stages

_ROWS_ALONE, _ROWS_AMONG_SEVERAL = 20, 10
# What to show where no table is named. The first that an output has is the one to export.
_OF_A_RUN = ("suggestions", "links", "ranks")
_PLACE_COLUMNS = ("anchor", "line", "column", "context")
_GROUPED_BY = {"labels": "label", "communities": "community"}
_SHOWN = {
    "corpus": ("nodes",),
    "features": ("topics",),
    "evaluation": ("metrics",),
    "experiments": ("metrics",),
    "model": ("topics", "convergence"),
}
_SHOWN_FOR_PAGES = {"corpus": ("edges", "categories"), "features": ("features",), "evaluation": ("pairs",)}
_SHOWN_FOR_CATEGORIES = {"features": ("features",), "evaluation": ("by_category",)}


@dataclass(frozen=True)
class Showing:
    folder: Location
    table: str | None = None
    pages: Sequence[str] = ()
    categories: Sequence[str] = ()
    top: int | None = None  # None picks a screenful to print, and every row to export

    @cached_property
    def stages(self) -> Stages:
        return outputs_in(self.folder)

    @property
    def outputs(self) -> dict[str, Stored]:
        return self.stages.current

    @cached_property
    def tables(self) -> dict[str, tuple[Stored, str]]:
        """Each table's output, and its name there. Of a run's stages the earliest wins."""
        found: dict[str, tuple[Stored, str]] = {}
        for stage, stored in self.outputs.items():
            for table in stored.tables:
                # A run's `related` holds a table `ranks` too.
                found.setdefault(stage if table == stored.kind and len(self.outputs) > 1 else table, (stored, table))
        return found

    def print(self) -> None:
        filtered = bool(self.pages or self.categories)
        names = self._chosen()
        if not (self.table or filtered):
            self._print_summary()
            if len(self.outputs) > 1 and "metrics" in self.tables:
                names = ["metrics", *names]
        for name in names:
            self._print_rows(name, self.top or (_ROWS_ALONE if len(names) == 1 else _ROWS_AMONG_SEVERAL))
        if not (self.table or filtered) and (others := [name for name in self.tables if name not in names]):
            print_line()
            print_line(f"More with --table: {', '.join(others)}", "dim")

    def export(self, form: str, target: Location | None) -> None:
        """Write one table as "csv" or "json", to standard output where there is no target."""
        names = self._chosen(exporting=True)
        if not names:
            raise DdmlError(f"Name the table to export with --table: {', '.join(self.tables) or 'there is none'}.")
        view = self._view(names[0])
        batches = view.batches() if self.top is None else [view.best(self.top)[0]]
        chunks = csv_chunks(batches) if form == "csv" else json_chunks(batches)
        if target is None:
            if sys.stdout.isatty():
                chunks = (printable(chunk.decode(), keep="\n").encode() for chunk in chunks)
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.flush()
            return
        with explained(writing=target), target.create() as file:
            # Without the mark, Excel reads UTF-8 as the system's code page.
            file.write(codecs.BOM_UTF8 if form == "csv" else b"")
            file.writelines(chunks)
        note(f"Wrote the table {names[0]} to {target}")

    def _chosen(self, exporting: bool = False) -> list[str]:
        outdated = self.stages.outdated
        # A script that exports a run's main table must not get another in its place.
        for name in [self.table] if self.table else _OF_A_RUN if exporting or self.pages else ():
            if name in outdated:
                raise DdmlError(f"{self.folder / name} is out of date. {outdated[name]}")
        if self.table:
            if self.table not in self.tables:
                hint = did_you_mean(self.table, self.tables)
                raise DdmlError(f"{self.folder} has no table {self.table!r}; it has {', '.join(self.tables)}.{hint}")
            return [self.table]
        if len(self.outputs) > 1 and (results := [name for name in _OF_A_RUN if name in self.tables]):
            return [*results, "related"] if self.pages and "related" in self.tables else results
        stored = next(iter(self.outputs.values()))
        shown = _SHOWN | (_SHOWN_FOR_PAGES if self.pages else _SHOWN_FOR_CATEGORIES if self.categories else {})
        return [name for name in shown.get(stored.kind, (stored.kind,)) if name in stored.tables] or stored.tables[:1]

    def _view(self, name: str) -> View:
        view = view_of(*self.tables[name])
        corpus = corpus_of(self.outputs) if self.pages or self.categories else None
        if self.pages:
            view = about_pages(view, self.pages, corpus, ["query"] if name == "related" else None)
        return in_categories(view, self.categories, corpus) if self.categories else view

    def _print_summary(self) -> None:
        for kind, stored in self.outputs.items():
            print_line(f"{kind.capitalize()}: {counted(stored.manifest['counts']) or 'written'}")
            if stored.manifest["dropped"]:
                print_line(f"  left out: {left_out(stored.manifest['dropped'])}", "dim")
        for stage, reason in (self.stages.skipped | self.stages.outdated).items():
            print_line(f"{stage.capitalize()}: skipped. {reason}", "dim")

    def _print_rows(self, name: str, limit: int) -> None:
        view, (stored, _) = self._view(name), self.tables[name]
        if name == "suggestions" and "anchor" in view.columns:
            _print_suggestions(view, limit)
            return
        rows, total = view.best(None if name in ("metrics", "topics") else limit)
        if name == "metrics" and stored.kind == "evaluation":
            for split, methods in measures_by_split(rows).items():
                print_table(f"metrics on held-out {split}", metrics_by_method(methods))
            for sentence in stored.manifest.get("notes", []):
                print_line(sentence, "dim")
            return
        print_table(name + _share(rows, total), topic_lines(rows) if name == "topics" else rows)
        if name in _GROUPED_BY and len(rows) < total:
            largest = group_sizes(view.batches(), _GROUPED_BY[name]).most_common(_ROWS_AMONG_SEVERAL)
            print_line("Largest: " + ", ".join(f"{group} ({size:,})" for group, size in largest))


def _print_suggestions(view: View, limit: int) -> None:
    (edits, n_edits), (related, n_related) = (each.best(limit) for each in edits_and_related(view))
    others = [name for name in view.columns if name not in ("src", *_PLACE_COLUMNS)]
    if n_edits or not n_related:
        places = pc.binary_join_element_wise(*(edits[name].cast(pa.string()) for name in ("line", "column")), ":")
        rows = edits.select(["src", "anchor", *others]).add_column(1, "at", places)
        print_table("suggestions" + _share(edits, n_edits, "edits"), rows)
    if n_related:
        heading = "suggestions without words to link" + _share(related, n_related, "related pages")
        print_table(heading, related.select(["src", *others]))


def _share(rows: pa.Table, total: int, noun: str = "rows") -> str:
    return "" if 0 < len(rows) == total else f": {len(rows):,} of {total:,} {noun}" if total else f": no {noun}"
