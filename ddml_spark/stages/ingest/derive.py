"""A corpus made from another: with pages or links held out, or with other links."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from ddml_spark.config.ingest import IngestSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import pair_keys
from ddml_spark.kernels.places import pages_of, with_labels
from ddml_spark.kernels.strings import as_strings
from ddml_spark.sources.part import Part, Split
from ddml_spark.stages.ingest.build import build_corpus
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

_MEMBERSHIPS_A_PART = 1 << 20


def derive_corpus(
    engine: Engine,
    corpus: Corpus,
    location: Location,
    *,
    keep_pages: np.ndarray | None = None,
    hidden_links: tuple[np.ndarray, np.ndarray] | None = None,
    links: Sequence[Split] | None = None,
) -> Corpus:
    """Write a new corpus at a scratch `location`. Kept pages keep their order, so their new ids are their ranks.

    `keep_pages` lists the ids to keep, and `hidden_links` the (src, dst) ids of links to leave out. `links` replaces
    every link: its splits yield `Part(links=..., closed=True)`, by page name. The label of a link that is left
    out or replaced becomes plain prose, so that the text does not give the link away.
    """
    choice = engine.scratch()
    kept = np.zeros(corpus.n_pages, np.bool_)
    kept[slice(None) if keep_pages is None else keep_pages] = True
    hidden = np.empty(0, np.int64) if hidden_links is None else pair_keys(*hidden_links)
    choice.save_arrays(kept=kept, hidden=hidden, is_target=corpus.is_target())
    source = _Source(corpus, choice, with_links=links is None)
    splits: list[Split] = [partial(source.block, block) for block in range(corpus.n_blocks)]
    splits += [partial(source.aliases, part) for part in corpus.alias_parts()]
    out = Draft.in_scratch(location, "corpus")
    build_corpus(engine, [source.memberships, *splits, *(links or ())], IngestSettings(language=corpus.language), out)
    return Corpus.open(out.seal().location)


@dataclass(frozen=True)
class _Source:
    corpus: Corpus
    choice: Location
    with_links: bool

    def memberships(self) -> Iterator[Part]:
        names, kept, (categories, members) = self.corpus.names(), self._kept(), self.corpus.categories()
        for first in range(0, len(members.indices), _MEMBERSHIPS_A_PART):
            entries = first + np.flatnonzero(kept[members.indices[first : first + _MEMBERSHIPS_A_PART]])
            rows = np.searchsorted(members.indptr, entries, side="right") - 1
            columns = {"name": names.take(members.indices[entries]), "category": categories.take(rows)}
            yield Part(categories=pa.table(columns), closed=True)

    def aliases(self, part: Location) -> Iterator[Part]:
        rows = part.read_table()
        rows = rows.filter(self._kept()[rows["id"].to_numpy()])
        redirects = pa.table({"name": rows["alias"], "target": self.corpus.names().take(rows["id"])})
        yield Part(redirects=redirects, closed=True)

    def block(self, block: int) -> Iterator[Part]:
        corpus, ids, choice = self.corpus, self.corpus.ids(block), self.choice.load_arrays()
        names, kept = corpus.names()[ids.start : ids.stop], choice["kept"][ids.start : ids.stop]
        pages = {"name": names} | ({"text": corpus.text(block)} if corpus.has_text else {})
        pages |= {"title": corpus.titles(block)} if "titles" in corpus.manifest["holds"] else {}
        if "is_target" in corpus.manifest["holds"]:
            pages["is_target"] = choice["is_target"][ids.start : ids.stop]
        part = Part(closed=True)
        if corpus.has_places:
            pages["prose"], part.links = self._places(block)
        part.pages = pa.table(pages).filter(kept)
        if "word_counts" in corpus.manifest["holds"]:
            vocabulary, counts = corpus.words(block)
            rows = counts.entry_rows()
            columns = {"name": names.take(rows), "word": vocabulary.take(counts.indices), "count": counts.weights}
            part.word_counts = pa.table(columns).filter(kept[rows])
        if corpus.has_vectors:
            vectors = corpus.vectors(block)
            lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            part.vectors = pa.table({"name": names, "vector": lists}).filter(kept)
        yield part
        if self.with_links:
            links, loops = corpus.links(block), corpus.self_loops(block)
            yield Part(links=self._shown(links.entry_rows() + ids.start, links.indices, links.weights), closed=True)
            looped = np.flatnonzero(loops)
            yield Part(links=self._shown(looped + ids.start, looped + ids.start, loops[looped]))

    def _shown(self, src: np.ndarray, dst: np.ndarray, weights: np.ndarray) -> pa.Table:
        names, kept = self.corpus.names(), self._kept()
        shown = kept[src] & kept[dst] & ~self._is_hidden(src, dst)
        ends = {"src": names.take(src[shown]), "dst": names.take(dst[shown])}
        return pa.table(ends | ({"weight": weights[shown]} if self.corpus.weighted else {}))

    def _places(self, block: int) -> tuple[pa.Array, pa.Table]:
        """The block's prose, and the occurrences of links that stay."""
        names, places = self.corpus.names(), self.corpus.link_places(block)
        src = pages_of(places.offsets) + self.corpus.ids(block).start
        hidden = self._is_hidden(src, places.target) if self.with_links else np.ones(len(src), np.bool_)
        # No page has the empty name.
        dst = as_strings(names.take(pa.array(places.target, mask=places.target < 0))).fill_null("")
        columns = {"src": names.take(src), "dst": dst} | {name: getattr(places, name) for name in places._fields[2:]}
        if self.corpus.weighted:
            columns["weight"] = np.zeros(len(src))  # the links' own rows have their weights already
        prose = with_labels(self.corpus.prose(block), places, hidden)
        return prose.to_arrow(), pa.table(columns).filter(self._kept()[src] & ~hidden)

    def _is_hidden(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        return np.isin(pair_keys(src, dst), self.choice.load_arrays()["hidden"])

    def _kept(self) -> np.ndarray:
        return self.choice.load_arrays()["kept"]
