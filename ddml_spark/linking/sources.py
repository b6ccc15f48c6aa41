"""The pages that links are sought from, with all that signals read of them: a task's own share of the index."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from ddml_spark.engine.joining import with_running_offsets
from ddml_spark.kernels.csr import Csr, stack
from ddml_spark.kernels.places import Prose, lines_as_prose
from ddml_spark.kernels.rows import NO_WEIGHTS, find_entries, take_rows, take_runs
from ddml_spark.kernels.topology.series import Spreading
from ddml_spark.kernels.topology.walks import Adjacency
from ddml_spark.linking.graph import LinkGraph
from ddml_spark.linking.hiding import SHOWN, Hiding
from ddml_spark.linking.mentions import Forms, MentionedPages, Visibility, group_mentions
from ddml_spark.linking.occurrences import OCCURRENCE, Occurrences
from ddml_spark.store.index import Index


@dataclass(frozen=True)
class View:
    """What may be read of an index: some kinds of evidence, and the links that a hiding leaves."""

    index: Index
    holds: frozenset[str]
    hiding: Hiding | None = None

    def __reduce__(self) -> tuple:
        return View, (self.index, self.holds, self.hiding)

    @classmethod
    def of(cls, index: Index, *, links: bool = True, mentions: bool = True) -> View:
        left_out = {"links": links, "categories": links, "text": mentions, "labels": links and mentions}
        return cls(index, frozenset(kind for kind in index.holds if left_out.get(kind, True)))

    @cached_property
    def graph(self) -> LinkGraph:
        return LinkGraph.of(self.index, self.hiding) if self.hiding else LinkGraph.stored(self.index)

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.graph.out, self.graph.into, self.index.rows("similar"))

    @property
    def path_budget(self) -> int:
        """The links that diffusion from one source may follow: enough for three steps, but fewer in a huge graph."""
        n_pages, n_links = self.index.n_pages, len(LinkGraph.stored(self.index).undirected.indices)
        return int(np.clip(min(400 * n_links / n_pages, 1e8 / n_pages), 300, 20_000))


class Sources:
    """Some sorted, distinct pages of the index. Each attribute has a row for each, and is read when first needed.

    `unknown` marks those of which only the text is to be known, as of a draft: no categories, and no mentions of it.
    """

    def __init__(self, view: View, pages: np.ndarray, unknown: np.ndarray | None = None) -> None:
        self.view, self.index, self.pages = view, view.index, pages
        self.unknown = np.zeros(len(pages), np.bool_) if unknown is None else unknown

    def __len__(self) -> int:
        return len(self.pages)

    @property
    def names(self) -> pa.Array:
        return self.index.names.take(self.pages)

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency(*(take_rows(rows, self.pages) for rows in self.view.adjacency))

    @cached_property
    def neighbours(self) -> Csr:
        return take_rows(self.view.graph.undirected, self.pages)

    @cached_property
    def link_fates(self) -> Csr:
        """All the links that the sources have in the corpus, weighted by their fates."""
        links, hiding = take_rows(LinkGraph.stored(self.index).out, self.pages), self.view.hiding
        fates = hiding.link_fates(self.pages[links.entry_rows()], links.indices) if hiding else SHOWN
        return links._replace(weights=np.full(len(links.indices), fates, np.float32))

    @cached_property
    def spreading(self) -> Spreading:
        """A page without links spreads from the pages that are most like it."""
        graph, similar = self.view.graph, self.adjacency.similar
        similar = similar.kept((np.diff(self.neighbours.indptr) == 0)[similar.entry_rows()])
        seeds = self.neighbours
        if len(similar.indices):
            rows = np.concatenate([seeds.entry_rows(), similar.entry_rows()])
            order = np.argsort(rows, kind="stable")
            columns = np.append(seeds.indices, similar.indices), np.append(seeds.entry_weights(), similar.weights)
            seeds = Csr(seeds.indptr + similar.indptr, *(column[order] for column in columns))
        return Spreading(graph.undirected, graph.degrees, seeds, self.pages)

    @cached_property
    def keywords(self) -> Csr:
        """Tf-idf, heaviest first."""
        return take_rows(self.index.rows("keywords"), self.pages)

    @cached_property
    def words(self) -> Csr:
        """The counts of all words, in the columns of the vocabulary. One more column takes those outside it."""
        blocks = []
        for block, rows in self.index.by_block(self.pages):
            counts = take_rows(self.index.corpus.words(block).counts, rows)
            blocks.append(counts._replace(indices=self.index.arrays("columns", block)["columns"][counts.indices]))
        return stack(blocks)

    def of_pages(self, file: str, name: str) -> np.ndarray:
        """The sources' rows of one of the index's arrays for all pages."""
        return self.index.arrays(file)[name].take(self.pages, axis=0)

    @cached_property
    def diffused(self) -> tuple[np.ndarray, np.ndarray]:
        return self.view.graph.near.take(self.pages, axis=0), self.view.graph.far.take(self.pages, axis=0)

    @cached_property
    def categories(self) -> Csr:
        categories = take_rows(self.index.rows("categories"), self.pages)
        return categories.kept(~self.unknown[categories.entry_rows()])

    @cached_property
    def occurrences(self) -> Occurrences:
        pieces = [
            (*take_runs(held["offsets"], held["records"], rows), held["lengths"][rows])
            for held, rows in self._blocks("mentions")
        ]
        offsets, records, lengths = _joined(pieces)
        return Occurrences(offsets, records.reshape(-1).view(OCCURRENCE), lengths)

    @cached_property
    def mentioned(self) -> MentionedPages:
        view, stored, shown = self.view, self.index.arrays("forms"), None
        forms = Forms(Csr(stored["indptr"], stored["indices"], NO_WEIGHTS), stored["tallies"], bool(stored["guesses"]))
        if "links" in view.holds:
            shown = Visibility(self.link_fates, view.graph.into.indptr, view.graph.out.indptr)
        return group_mentions(self.occurrences, self.pages, self.index.n_pages, forms, shown, "labels" in view.holds)

    @cached_property
    def linked_mentions(self) -> np.ndarray:
        """Which of the `mentioned` pages the source is seen to link to."""
        rows = self.mentioned.rows
        return find_entries(self.adjacency.out, rows.entry_rows(), rows.indices) >= 0

    def link_density(self, linked: np.ndarray) -> np.ndarray:
        """How thoroughly each source is linked: its `linked` mentions over those expected from their forms."""
        rows = self.mentioned.rows
        return density(*(np.bincount(rows.entry_rows(), each, len(self)) for each in (linked, rows.weights)))

    @cached_property
    def mentioned_by(self) -> tuple[Csr, np.ndarray]:
        """The pages whose texts mention each source, and the BACK_DETAILS of those mentions."""
        pieces = [
            (*take_runs(held["offsets"], held["texts"], rows), take_runs(held["offsets"], held["details"], rows)[1])
            for held, rows in self._blocks("mentioned-by")
        ]
        offsets, texts, details = _joined(pieces)
        return Csr(offsets, texts, NO_WEIGHTS), details

    @cached_property
    def text(self) -> pa.Array:
        pieces = [self.index.corpus.text(block).take(rows) for block, rows in self.index.by_block(self.pages)]
        return pa.concat_arrays(pieces)

    @property
    def wrapped(self) -> bool:
        """Whether a line of the text may end inside a sentence."""
        return not self.index.corpus.has_places

    @cached_property
    def prose(self) -> Prose | None:
        """None where the text has no way back to its source."""
        corpus = self.index.corpus
        if not corpus.has_places:
            return lines_as_prose(self.text) if self.index.knows_places else None
        pieces = [corpus.prose(block).to_arrow().take(rows) for block, rows in self.index.by_block(self.pages)]
        return Prose.from_arrow(pa.concat_arrays(pieces))

    def _blocks(self, name: str) -> list[tuple[dict, np.ndarray]]:
        return [(self.index.arrays(name, block), rows) for block, rows in self.index.by_block(self.pages)]


def density(links: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (links + 0.5) / (expected + 0.5)


def _joined(pieces: list[tuple]) -> tuple:
    return (
        pieces[0] if len(pieces) == 1 else tuple(map(np.concatenate, zip(*with_running_offsets(pieces), strict=True)))
    )
