"""`apply`: the accepted links go into the notes themselves, into a folder of edited pages, or only into a diff."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.editing.decisions import Decisions
from ddml_spark.editing.diffs import diff_of
from ddml_spark.editing.edits import Edit, Edited, Outcome, is_failure
from ddml_spark.editing.files import Folder, as_typed
from ddml_spark.engine.progress import progress
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.stages.apply.choosing import choose
from ddml_spark.stages.apply.pages import Origins, Page
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft, Stored

DIFF = "changes.diff"
_PAGES_A_PART = 1000
_TEXT = pa.large_string()


class Suggestions(NamedTuple):
    stored: Stored
    corpus: Corpus


def open_suggestions(path: str) -> Suggestions:
    """Those of a folder of `suggest` or `run`, with their corpus, if its pages can be edited."""
    stored = Stored.open(path, "suggestions")
    if "anchor" not in stored.parts("suggestions")[0].read_table().column_names:
        raise DdmlError(
            f"An earlier release wrote {stored.location}, so it does not say which words to link. "
            "Run `ddml run`, or `ddml ingest` and `ddml suggest`, again with --overwrite."
        )
    if (source := stored.source("corpus")) is None:
        raise DdmlError(f"The corpus of {stored.location} has moved or changed. Run `ddml suggest` on it again.")
    corpus = Corpus.open(source)
    if corpus.manifest.get("dialect") == "html":
        raise DdmlError(
            "These suggestions are for built HTML, which the next build would overwrite. Run ddml on the site's "
            "Markdown sources, or put the links that `ddml show` lists into its sources by hand."
        )
    if not corpus.has_text:
        raise DdmlError(f"{source} has no text to write links into. Ingest notes, an XML dump, or --docs.")
    return Suggestions(stored, corpus)


class Applying:
    """Call one of `in_place`, `diffs` and `into`. Then `outcomes` says what became of each accepted link."""

    def __init__(
        self,
        engine: Engine,
        given: Suggestions,
        settings: Settings,
        decisions: str | None,
        min_probability: float | None,
    ) -> None:
        self.engine, self.corpus, self.origins = engine, given.corpus, Origins(given.corpus)
        decided = Decisions.read(engine, given.corpus, decisions, settings)
        edits, self.dropped = choose(given.stored, given.corpus, decided, min_probability)
        self.pages = self.origins.pages(edits)
        self.outcomes: list[tuple[Page, Edit, str]] = []

    def in_place(self) -> None:
        if not (self._has_local_notes and all(page.file for page in self.pages)):
            raise DdmlError("Only notes on this machine are edited in place. Give --out a folder for the edited pages.")
        folder = Folder(self.origins.root)
        with progress("Writing links", len(self.pages)) as advance:
            for page, edited in self.origins.edited(self.engine, self.pages):
                self._record(page, folder.write(edited))
                advance()

    def diffs(self) -> Iterator[bytes]:
        return (diff_of(edited) for _, edited in self._changed())

    def into(self, out: Draft) -> None:
        """Each edited page as a file under `edited/` and as a row of `pages`, and all the diffs in one file."""
        changed, keys = self._changed(), self.corpus.names().type
        with (out.location / DIFF).create() as diffs:
            for part in count():
                rows = []
                for page, edited in islice(changed, _PAGES_A_PART):
                    file = f"edited/{page.file_name('.' + edited.file.rpartition('.')[2])}"
                    (out.location / file).write_bytes(edited.after)
                    diffs.write(diff := diff_of(edited))
                    rows.append((page.name, file, edited.revision, diff.decode(errors="replace")))
                schema = {"name": keys, "file": _TEXT, "revision": pa.int64(), "diff": _TEXT}
                out.part("pages", part).write_table(_table(rows, schema))
                if len(rows) < _PAGES_A_PART:
                    break
        self.save(out)

    def save(self, out: Draft) -> None:
        keys = self.corpus.names().type
        schema = {"src": keys, "dst": keys, "anchor": _TEXT, "line": pa.int32(), "column": pa.int32(), "outcome": _TEXT}
        rows = [(page.name, *edit, str(outcome)) for page, edit, outcome in self.outcomes]
        out.part("edits").write_table(_table(rows, schema))
        out.record(counts=self.counts, dropped=self.dropped)

    @property
    def counts(self) -> dict[str, int]:
        written = Counter(page.id for page, _, outcome in self.outcomes if outcome == Outcome.WRITTEN)
        n_skipped = sum(is_failure(outcome) for _, _, outcome in self.outcomes)
        n_present = len(self.outcomes) - written.total() - n_skipped
        return {"links": written.total(), "pages": len(written), "linked_already": n_present, "skipped": n_skipped}

    def failures(self) -> Iterator[str]:
        for page, edit, outcome in self.outcomes:
            if is_failure(outcome):
                where = as_typed(self.origins.root / page.file) if page.file else page.name
                yield f'{where}:{edit.line}: "{edit.anchor}" is not linked to {edit.dst}: {outcome}'

    @property
    def _has_local_notes(self) -> bool:
        return "root" in self.corpus.manifest and self.origins.root.is_local

    def _changed(self) -> Iterator[tuple[Page, Edited]]:
        folder = Folder(self.origins.root) if self._has_local_notes else None
        for page, edited in self.origins.edited(self.engine, self.pages):
            kept = folder.confined(edited) if folder and page.file else edited
            self._record(page, kept)
            if kept.after != kept.before:
                yield page, kept

    def _record(self, page: Page, edited: Edited) -> None:
        self.outcomes += [(page, edit, edited.outcomes[edit]) for edit in page.edits]


def _table(rows: list[tuple], schema: dict[str, pa.DataType]) -> pa.Table:
    """Integer keys have travelled as strings."""
    return pa.table({name: pa.array([row[at] for row in rows]).cast(schema[name]) for at, name in enumerate(schema)})
