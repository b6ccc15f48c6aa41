"""`ddml show`: picks the tables of an output or a run, and prints or exports them."""

import codecs
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note
from ddml_spark.errors import DdmlError, did_you_mean, explained, printable
from ddml_spark.report.digests import group_sizes, measures_by_split, metrics_by_method, topic_lines
from ddml_spark.report.export import csv_chunks, json_chunks
from ddml_spark.report.outputs import corpus_of, outdated_stages, outputs_in, skipped_stages
from ddml_spark.report.terminal import counted, print_line, print_table
from ddml_spark.report.views import View, about_pages, in_categories, view_of
from ddml_spark.store.manifest import Stored

_ROWS_ALONE, _ROWS_AMONG_SEVERAL = 20, 10
# What to show where no table is named. The first that an output has is the one to export.
_OF_A_RUN = ("suggestions", "links", "ranks")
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
    def outputs(self) -> dict[str, Stored]:
        return outputs_in(self.folder)

    @cached_property
    def tables(self) -> dict[str, Stored]:
        """The output that holds each table. Of a run's stages the earliest wins."""
        found: dict[str, Stored] = {}
        for stored in self.outputs.values():
            found |= {name: stored for name in stored.tables if name not in found}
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
        note(f"Wrote the table {view.name} to {target}")

    def _chosen(self, exporting: bool = False) -> list[str]:
        outdated = outdated_stages(self.folder)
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
            return results
        kind, stored = next(iter(self.outputs.items()))
        shown = _SHOWN | (_SHOWN_FOR_PAGES if self.pages else _SHOWN_FOR_CATEGORIES if self.categories else {})
        return [name for name in shown.get(kind, (kind,)) if name in stored.tables] or stored.tables[:1]

    def _view(self, name: str) -> View:
        view = view_of(self.tables[name], name)
        corpus = corpus_of(self.outputs) if self.pages or self.categories else None
        if self.pages:
            view = about_pages(view, self.pages, corpus)
        return in_categories(view, self.categories, corpus) if self.categories else view

    def _print_summary(self) -> None:
        for kind, stored in self.outputs.items():
            print_line(f"{kind.capitalize()}: {counted(stored.manifest['counts']) or 'written'}")
            if stored.manifest["dropped"]:
                print_line(f"  left out: {counted(stored.manifest['dropped'])}", "dim")
        for stage, reason in skipped_stages(self.folder).items():
            print_line(f"{stage.capitalize()}: skipped. {reason}", "dim")

    def _print_rows(self, name: str, limit: int) -> None:
        view = self._view(name)
        rows, total = view.best(None if name in ("metrics", "topics") else limit)
        if name == "metrics" and self.tables[name].kind == "evaluation":
            for split, methods in measures_by_split(rows).items():
                print_table(f"metrics on held-out {split}", metrics_by_method(methods))
            for sentence in self.tables[name].manifest.get("notes", []):
                print_line(sentence, "dim")
            return
        share = "" if 0 < len(rows) == total else f": {len(rows):,} of {total:,} rows" if total else ": no rows"
        print_table(name + share, topic_lines(rows) if name == "topics" else rows)
        if name in _GROUPED_BY and len(rows) < total:
            largest = group_sizes(view.batches(), _GROUPED_BY[name]).most_common(_ROWS_AMONG_SEVERAL)
            print_line("Largest: " + ", ".join(f"{group} ({size:,})" for group, size in largest))
