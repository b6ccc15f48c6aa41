"""The last round: each block gathers its rows, and writes its share of the corpus."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.exchange import Exchange
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.names import encode, encode_sorted
from ddml_spark.kernels.places import LinkPlaces
from ddml_spark.kernels.strings import as_strings
from ddml_spark.stages.ingest.graph import Graph, summed
from ddml_spark.stages.ingest.pages import PageRows
from ddml_spark.stages.ingest.spool import Spool
from ddml_spark.store.corpus import arrays_of
from ddml_spark.store.output import Draft
lazy from ddml_spark.kernels.words import count_words, normalise_words

_NO_LINKS = pa.schema({"src": pa.int32(), "dst": pa.int32()})


class Wanted(NamedTuple):
    """What a corpus that nobody keeps can do without."""

    tables: bool = True  # `nodes` and `edges`, which are there for users
    undirected: bool = True  # W and its degrees, which PageRank does not read
    outgoing: bool = True  # A, where only Aᵀ is read. The other two need it.


EVERYTHING = Wanted()


def write_block(
    spools: Sequence[Spool],
    bounds: np.ndarray,
    holds: Sequence[str],
    wanted: Wanted,
    out: Draft,
    number: int,
    exchange: Exchange,
) -> Counter[str]:
    ids = range(*bounds[number : number + 2].tolist())
    return _Block(number, ids, spools, holds, wanted, out, exchange).write()


@dataclass(frozen=True)
class _Block:
    number: int
    ids: range
    spools: Sequence[Spool]
    holds: Sequence[str]
    wanted: Wanted
    out: Draft
    exchange: Exchange

    def write(self) -> Counter[str]:
        """Counts `links`, `loops`, `repeats`, and pages that are `joined` or `linked`, have `content`, or `both`."""
        names = arrays_of(self.out.location, "names").load_arrays()["names"][self.ids.start : self.ids.stop]
        counts, is_linked = self._write_graph(names)
        pages = PageRows(self.ids, self._rows_by_part("pages"))
        has_content = self._write_pages(pages, names)
        counts["joined"] = pages.count_joined()
        if "vectors" in self.holds:
            has_content |= self._write_vectors(names)
        counts.update(linked=is_linked.sum(), content=has_content.sum(), both=(is_linked & has_content).sum())
        return counts

    def _write_graph(self, names: pa.Array) -> tuple[Counter[str], np.ndarray]:
        outgoing, incoming = (self._rows(name) or _NO_LINKS.empty_table() for name in ("outgoing", "incoming"))
        graph = Graph.of(self.ids, outgoing if self.wanted.outgoing else None, incoming, "weights" in self.holds)
        self._save("incoming", **graph.incoming._asdict())
        is_linked = np.diff(graph.incoming.indptr) > 0
        if graph.links:
            self._save("links", **graph.links._asdict())
            is_linked |= np.diff(graph.links.indptr) > 0
            if self.wanted.tables:
                self._write_tables(names, graph.links)
        by_page = {"loop_rows": graph.loop_rows, "loop_weights": graph.loop_weights}
        if self.wanted.undirected:
            undirected, degrees = graph.undirected()
            self._save("undirected", **undirected._asdict())
            by_page = {"degrees": degrees, **by_page}
        self._save("degrees", **by_page)
        n_links, n_loops = len(graph.incoming.indices), len(graph.loop_rows)
        return Counter(links=n_links, loops=n_loops, repeats=len(incoming) - n_links - n_loops), is_linked

    def _write_tables(self, names: pa.Array, links: Csr) -> None:
        nodes = pa.table({"id": np.arange(self.ids.start, self.ids.stop), "name": names})
        self.out.part("nodes", self.number).write_table(nodes, use_dictionary=False)
        src, dst = links.entry_rows() + np.int64(self.ids.start), links.indices.astype(np.int64)
        self.out.part("edges", self.number).write_table(
            pa.table({"src": src, "dst": dst, "weight": links.entry_weights()}),
            use_dictionary=["weight"],
            column_encoding={"src": "DELTA_BINARY_PACKED", "dst": "DELTA_BINARY_PACKED"},
        )

    def _write_pages(self, pages: PageRows, names: pa.Array) -> np.ndarray:
        """Returns which pages have words."""
        if "titles" in self.holds:
            self._save("titles", titles=pages.titles(names))
        if "is_target" in self.holds:
            self._save("is_target", is_target=pages.is_target())
        if any(spool.has("pages", "file") or spool.has("pages", "revision") for spool in self.spools):
            self.out.part("files", self.number).write_table(pages.files(), use_dictionary=False)
        self._write_broken_links(links := self._rows_by_part("link_places"))
        if not {"text", "word_counts"} & {*self.holds}:
            return np.zeros(len(self.ids), np.bool_)
        text = pages.text()
        if "text" in self.holds:
            self._save("text", text=text)
        if "places" in self.holds:
            self._save("prose", **pages.prose(text)._asdict())
            places = pages.link_places(pa.concat_tables(links), text) if links else LinkPlaces.none(len(self.ids))
            self._save("link_places", **places._asdict())
        vocabulary, counts = count_words(text)
        if given := self._rows("word_counts"):
            vocabulary, counts = self._with_given_counts(vocabulary, counts, given)
        self._save("words", vocabulary=vocabulary, **counts._asdict())
        return np.diff(counts.indptr) > 0

    def _write_broken_links(self, link_places: Sequence[pa.Table]) -> None:
        if (rows := self._rows("broken_links")) is None:
            return
        place = ["id", "line", "column"]
        if link_places:
            # A note's link may lead to a page of another source, which its reader could not know.
            found = pa.concat_tables(link_places).filter((pc.field("target") >= 0) & (pc.field("line") > 0))
            rows = rows.join(found.select(place), place, join_type="left anti", use_threads=False)
        rows = rows.sort_by([(name, "ascending") for name in (*place, "target")])
        columns = {"id": rows["id"].cast(pa.int64()), **{name: rows[name] for name in ("target", "line", "column")}}
        self.out.part("broken_links", self.number).write_table(pa.table(columns))

    def _with_given_counts(self, vocabulary: pa.Array, counts: Csr, given: pa.Table) -> tuple[pa.Array, Csr]:
        """A page's given word counts take the place of those of its text."""
        given = given.filter(pc.greater(given["count"], 0))
        given_rows, counted_rows = given["id"].to_numpy() - self.ids.start, counts.entry_rows()
        kept = ~np.isin(counted_rows, given_rows)
        spellings, spelled = encode(given["word"])
        words, columns = encode_sorted(pa.concat_arrays([vocabulary, normalise_words(as_strings(spellings))]))
        columns = columns[np.concatenate([counts.indices[kept], len(vocabulary) + spelled])]
        used, columns = np.unique(columns, return_inverse=True)
        weights = np.concatenate([counts.weights[kept], given["count"].to_numpy()], dtype=np.float32)
        rows = np.concatenate([counted_rows[kept], given_rows])
        return as_strings(words.take(used)), summed(rows, columns, weights, len(self.ids))

    def _write_vectors(self, names: pa.Array) -> np.ndarray:
        """Returns which pages have one."""
        given = self._rows("vectors")
        assert given is not None
        (length,) = frozenset().union(*(spool.vector_lengths for spool in self.spools))
        rows = given["id"].to_numpy() - self.ids.start
        values = pc.list_flatten(given["vector"]).to_numpy().reshape(-1, length)
        vectors = np.zeros((len(self.ids), length), np.float32)
        vectors[rows] = values
        if len(clashes := rows[(vectors[rows] != values).any(axis=1)]):
            raise DdmlError(f"--vectors gives the page {names[clashes[0]].as_py()!r} two different vectors. Keep one.")
        self._save("vectors", vectors=vectors)
        return np.count_nonzero(vectors, axis=1) > 0

    def _rows(self, channel: str) -> pa.Table | None:
        runs = self.exchange.receive_runs(channel).values()
        return pa.concat_tables(runs, promote_options="default") if runs else None

    def _rows_by_part(self, channel: str) -> list[pa.Table]:
        """The rows of each spool that sent any, with its number as `part`."""
        runs = self.exchange.receive_runs(channel).items()
        return [run.append_column("part", [np.full(len(run), part, np.int32)]) for part, run in runs]

    def _save(self, name: str, **arrays: Any) -> None:
        arrays_of(self.out.location, name, self.number).save_arrays(**arrays)
