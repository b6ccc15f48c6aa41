"""From a corpus back to the source of each page, which is then edited: a note, an article or a table's text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import batched
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ddml_spark.config import load_settings
from ddml_spark.editing.edits import Edit, Edited
from ddml_spark.editing.placing import Rendering
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.strings import as_strings
from ddml_spark.store.corpus import Corpus
lazy from ddml_spark.editing.notes import NoteEditor
lazy from ddml_spark.editing.wikitext import Editable, with_plain_links, with_wiki_links
lazy from ddml_spark.sources.markdown.collection import Collection, printable
lazy from ddml_spark.sources.mediawiki import read_revisions
lazy from ddml_spark.stages.ingest.finding import dumps_among

_NOT_IN_A_FILE_NAME = re.compile(r"[^\w.,()'-]+")
_LONGEST_STEM = 50  # characters, of up to four bytes
_AT_ONCE = 100  # articles


class Page(NamedTuple):
    id: int
    name: str
    file: str | None  # of a note
    revision: int | None  # of an article
    edits: Sequence[Edit]

    def file_name(self, ending: str) -> str:
        """Safe on any system, and apart from every other page's."""
        return f"{self.id}-{_NOT_IN_A_FILE_NAME.sub('_', self.name)[:_LONGEST_STEM]}{ending}"


class Origins:
    """What the corpus was read from."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.settings = corpus, load_settings(corpus.manifest.get("settings", {}))
        self._block = lru_cache(1)(lambda block: (corpus.text(block), corpus.prose(block)))

    def pages(self, edits: Mapping[int, Sequence[Edit]]) -> list[Page]:
        ids = np.fromiter(edits, np.int64)
        parts = (part.read_table().filter(pc.field("id").isin(ids)) for part in self.corpus.parts("files"))
        known = {row["id"]: (row["file"], row["revision"]) for part in parts for row in part.to_pylist()}
        names = as_strings(self.corpus.names().take(ids)).to_pylist()
        return [
            Page(page, name, *known.get(page, (None, None)), edits[page])
            for page, name in zip(edits, names, strict=True)
        ]

    def edited(self, engine: Engine, pages: Sequence[Page]) -> Iterator[tuple[Page, Edited]]:
        notes = [page for page in pages if page.file]
        articles = [page for page in pages if not page.file and page.revision is not None]
        texts = [page for page in pages if not page.file and page.revision is None]
        yield from self._notes(notes) if notes else ()
        yield from self._articles(engine, articles) if articles else ()
        yield from self._texts(texts) if texts else ()

    @property
    def root(self) -> Location:
        return self.corpus.locate(self.corpus.manifest["root"])

    def _notes(self, pages: Sequence[Page]) -> Iterator[tuple[Page, Edited]]:
        files = {file: size for file, size in self._files().items() if file.uri.startswith((self.root / "").uri)}
        if not files:
            raise DdmlError(f"The notes are no longer in {self.root}. Run `ddml run` on them again, with --overwrite.")
        collection, stored = (
            Collection.open(self.root, self.settings, files),
            self.corpus.table("files").drop_columns("revision").drop_null(),
        )
        ids, own = stored["id"].to_numpy(), as_strings(self.corpus.names().take(stored["id"]))
        # The corpus's names hold, whatever notes have come or gone since.
        names = dict(zip(stored["file"].to_pylist(), own.to_pylist(), strict=True))
        collection.names = {file: names.get(printable(file), f"/{file}") for file in collection.names}
        n_links = np.concatenate([np.diff(self.corpus.links(block).indptr) for block in range(self.corpus.n_blocks)])
        articles = {edit.dst for page in pages for edit in page.edits}.difference(names.values())
        editor = NoteEditor(collection, own.filter(n_links[ids] > 0).to_pylist(), articles)
        for page in pages:
            yield page, editor.edit(page.name, str(page.file), self._ingested(page), page.edits)

    def _articles(self, engine: Engine, pages: Sequence[Page]) -> Iterator[tuple[Page, Edited]]:
        if not (dumps := dumps_among(self._files())):
            raise DdmlError(f"The dump that holds the wikitext is no longer at {self.corpus.inputs[0]}. Put it back.")
        waiting = {page.name: page for page in pages}
        for revisions in batched(read_revisions(engine, dumps, list(waiting), self.settings), _AT_ONCE, strict=False):
            found = [waiting.pop(title) for title, _, _ in revisions]
            articles = [
                Editable(title, wikitext, self._ingested(page), page.edits)
                for page, (title, wikitext, _) in zip(found, revisions, strict=True)
            ]
            linked = with_wiki_links(self.corpus.manifest["site"], articles)
            for page, (title, before, revision), (after, outcomes) in zip(found, revisions, linked, strict=True):
                yield page, Edited(title, page.file_name(".wiki"), outcomes, before.encode(), after.encode(), revision)
        for page in waiting.values():
            yield page, Edited(page.name, page.file_name(".wiki"), dict.fromkeys(page.edits, "the dump lacks the page"))

    def _texts(self, pages: Iterable[Page]) -> Iterator[tuple[Page, Edited]]:
        for page in pages:
            text = self._ingested(page).text
            after, outcomes = with_plain_links(text.decode(), page.edits)
            yield page, Edited(page.name, page.file_name(".txt"), outcomes, text, after.encode())

    def _files(self) -> dict[Location, int]:
        matches = (match for given in self.corpus.inputs for match in given.glob())
        return {file: size for match in matches for file, size in match.walk().items()}

    def _ingested(self, page: Page) -> Rendering:
        block = int(np.searchsorted(self.corpus.bounds, page.id, "right")) - 1
        (text, prose), row = self._block(block), page.id - self.corpus.ids(block).start
        return Rendering(text[row].as_py().encode(), np.column_stack(prose.of_page(row)[1:]))
