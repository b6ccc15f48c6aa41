"""Links in Markdown notes."""

import codecs
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ddml_spark.editing.addresses import Ends
from ddml_spark.editing.edits import Edit, Edited
from ddml_spark.editing.placing import PlacedLink, Rendering, with_links
from ddml_spark.editing.styles import Example, Styles
from ddml_spark.sources.files import encoding_of
from ddml_spark.sources.markdown import Collection
from ddml_spark.sources.note import BrokenNote, Link

_NOTES_TO_LEARN_FROM, _LINKS_A_NOTE = 200, 20
_MARK = "\ufeff"


class NoteEditor:
    def __init__(self, collection: Collection, linking: Sequence[str], articles: Container[str] = ()) -> None:
        """The style is learned from `linking`, the notes that have links. `articles` are targets that are no notes."""
        self.articles = articles
        self.collection, self.files = collection, {name: file for file, name in collection.names.items()}
        sample = [
            self.files[name] for name in linking[:: len(linking) // _NOTES_TO_LEARN_FROM + 1] if name in self.files
        ]
        self.styles = Styles.learned(
            collection.dialect.name, (each for file in sample for each in self._examples(file))
        )

    def edit(self, name: str, file: str, ingested: Rendering, edits: Sequence[Edit]) -> Edited:
        """`file` is where the note was when it was ingested."""
        if name not in self.files:
            return Edited(name, file, dict.fromkeys(edits, "this note has gone"))
        file = self.files[name]
        content = (self.collection.rules.root / file).read_bytes()
        encoding = encoding_of(content, self.collection.rules.settings)
        if encoding == "utf-16":
            encoding += "-le" if content.startswith(codecs.BOM_UTF16_LE) else "-be"
        source = content.decode(encoding, errors="replace")
        if source.encode(encoding, errors="replace") != content:
            return Edited(name, file, dict.fromkeys(edits, f"the note is not {encoding.upper()} text throughout"))
        markup = _NoteMarkup(self, file, encoding, _MARK * source.startswith(_MARK))
        gone = {
            edit: "that note has gone" for edit in edits if not (edit.dst in self.files or edit.dst in self.articles)
        }
        wanted = [edit for edit in edits if edit not in gone]
        edited, outcomes = with_links(source.removeprefix(_MARK), ingested, wanted, markup)
        return Edited(name, file, outcomes | gone, content, markup.encoded(edited))

    def ends(self, file: str, dst: str) -> Ends:
        return Ends(self.collection.dialect, self.collection.entry(file), self.collection.entry(self.files[dst]))

    def _examples(self, file: str) -> Iterator[Example]:
        with suppress(BrokenNote):
            note = self.collection.rules.read(file, self.collection.sizes[file])
            text = note.text.encode()
            found = ((link, self.collection.resolve(link, file)) for link in note.links if link.start >= 0)
            for link, dst in [(link, dst) for link, dst in found if isinstance(dst, str)][:_LINKS_A_NOTE]:
                yield Example(link, text[link.start : link.stop].decode(), self.ends(file, dst))


@dataclass(frozen=True)
class _NoteMarkup:
    editor: NoteEditor
    file: str
    encoding: str
    mark: str  # its byte-order mark, if any

    def encoded(self, source: str) -> bytes:
        return (self.mark + source).encode(self.encoding)

    def render(self, source: str) -> Rendering | None:
        try:
            note = self.editor.collection.parse(self.file, self.encoded(source))
        except BrokenNote, UnicodeError:
            return None
        links = [PlacedLink(link.start, link.stop, self._page(link)) for link in note.links]
        return Rendering(note.text.encode(), note.prose, links, (note.title, *note.tags))

    def spellings(self, anchor: str, dst: str) -> Iterable[str]:
        if dst in self.editor.files:
            return self.editor.styles.spellings(anchor, self.editor.ends(self.file, dst))
        return [f"[[{dst}]]"] * (anchor == dst) + [f"[[{dst}|{anchor}]]", f"[[{dst}\\|{anchor}]]"]

    def _page(self, link: Link) -> str | None:
        """A link that finds no note may be a draft's, to an article of the wiki beside it."""
        found = self.editor.collection.resolve(link, self.file)
        return found if isinstance(found, str) else link.target if link.target in self.editor.articles else None
