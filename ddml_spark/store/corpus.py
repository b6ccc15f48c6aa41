"""A stored corpus: pages with dense ids in name order, cut into blocks of consecutive ids."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.joining import join_rows
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError, did_you_mean
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.places import LinkPlaces, Prose, lines_as_prose
from ddml_spark.kernels.strings import as_integers, as_strings
from ddml_spark.store.manifest import Stored
lazy from ddml_spark.kernels.names import encode, find
lazy from ddml_spark.kernels.words import WordCounts

type Names = pa.Array | pa.ChunkedArray | Sequence[str] | Sequence[int]
_SPELLING_CANDIDATES = 2000


class Categories(NamedTuple):
    """Row c of `members` holds the ids of the pages in the category `names[c]`. Names are sorted."""

    names: pa.Array
    members: Csr

    def arrays(self) -> dict[str, Any]:
        return {"names": self.names, **self.members._asdict()}

    @classmethod
    def load(cls, location: Location) -> Categories:
        arrays = location.load_arrays()
        return cls(arrays.pop("names"), Csr(**arrays))


def arrays_of(corpus: Location, name: str, block: int | None = None) -> Location:
    return corpus / "arrays" / (f"{name}.arrows" if block is None else f"{name}/{block:05}.arrows")


class Corpus(Stored):
    """Every array is mapped from a file when asked for, so the handle is cheap to send to tasks."""

    @classmethod
    def open(cls, path: str | Location, *kinds: str) -> Self:
        return super().open(path, "corpus")

    @property
    def n_pages(self) -> int:
        return int(self.manifest["counts"]["pages"])

    @property
    def n_links(self) -> int:
        return int(self.manifest["counts"]["links"])

    @property
    def n_aliases(self) -> int:
        return int(self.manifest["counts"]["aliases"])

    @property
    def bounds(self) -> np.ndarray:
        """The first id of each block, and then the number of pages."""
        return np.array(self.manifest["bounds"], np.int64)

    @property
    def n_blocks(self) -> int:
        return len(self.manifest["bounds"]) - 1

    def ids(self, block: int) -> range:
        return range(*self.manifest["bounds"][block : block + 2])

    @property
    def has_text(self) -> bool:
        return "text" in self.manifest["holds"]

    @property
    def has_words(self) -> bool:
        return self.has_text or "word_counts" in self.manifest["holds"]

    @property
    def has_vectors(self) -> bool:
        return "vectors" in self.manifest["holds"]

    @property
    def has_categories(self) -> bool:
        return bool(self.manifest["counts"]["categories"])

    @property
    def weighted(self) -> bool:
        return "weights" in self.manifest["holds"]

    @property
    def has_places(self) -> bool:
        """Whether a reader of markup said where prose and links stand."""
        return "places" in self.manifest["holds"]

    @property
    def n_self_loops(self) -> int:
        return int(self.manifest["counts"].get("self-loops", 0))

    @property
    def language(self) -> str | None:
        return self.manifest.get("language")

    def names(self) -> pa.Array:
        """The user's key of each page: strings, or integers."""
        return self._arrays("names")["names"]

    def titles(self, block: int) -> pa.LargeStringArray:
        """What a text would call each of the block's pages."""
        if "titles" in self.manifest["holds"]:
            return self._arrays("titles", block)["titles"]
        return as_strings(self.names()[self.ids(block).start : self.ids(block).stop])

    def alias_parts(self) -> list[Location]:
        """Parquet files of (id, alias): further names of pages, such as redirects, in sorted order."""
        files = self.manifest["files"] if self.n_aliases else ()
        return [self.location / name for name in files if name.startswith("aliases/")]

    def categories(self) -> Categories:
        return Categories.load(arrays_of(self.location, "categories"))

    def find(self, names: Names) -> np.ndarray:
        """The int32 id of the page with each name or alias, or -1."""
        (distinct, positions), own = encode(_as_array(names)), self.names()
        ids = find(own, as_integers(distinct) if pa.types.is_integer(own.type) else as_strings(distinct))
        for part in self.alias_parts():
            if not len(unknown := np.flatnonzero(ids < 0)):
                break
            aliases = part.read_table()
            rows = find(as_strings(aliases["alias"]), as_strings(distinct.take(unknown)))
            ids[unknown[rows >= 0]] = aliases["id"].to_numpy()[rows[rows >= 0]]
        return ids[positions]

    def require(self, names: Names, where: str) -> np.ndarray:
        """As `find`, but an unknown name is an error that says `where` it was given, and offers the nearest names."""
        ids = self.find(names)
        unknown = np.flatnonzero(ids < 0)
        if len(unknown):
            name = as_strings(_as_array(names))[unknown[0]].as_py() or ""
            more = f" {len(unknown) - 1:,} more names there are unknown too." if len(unknown) > 1 else ""
            known = [self.names(), self.table("aliases")["alias"]]
            hint = nearest(name, pa.concat_arrays(list(map(as_strings, known))))
            raise DdmlError(f"{where}: the corpus has no page {name!r}.{hint}{more}")
        return ids

    def links(self, block: int) -> Csr:
        """The links out of the block's pages. Columns are page ids, and weights are float64."""
        return Csr(**self._arrays("links", block))

    def incoming(self, block: int) -> Csr:
        """The block's rows of Aᵀ."""
        return Csr(**self._arrays("incoming", block))

    def undirected(self, block: int) -> Csr:
        """The block's rows of W = max(A, Aᵀ)."""
        return Csr(**self._arrays("undirected", block))

    def all_links(self) -> Csr:
        return self._stacked("links")

    def all_undirected(self) -> Csr:
        return self._stacked("undirected")

    def degrees(self, block: int | None = None) -> np.ndarray:
        """The float64 row sums of W, for one block or for all pages."""
        blocks = range(self.n_blocks) if block is None else [block]
        return np.concatenate([self._arrays("degrees", each)["degrees"] for each in blocks])

    def out_degrees(self, block: int) -> np.ndarray:
        """The float64 row sums of A."""
        return self.links(block).row_sums()

    def self_loops(self, block: int) -> np.ndarray:
        """The float64 weight of a table's link from each of the block's pages to itself, which A and W leave out."""
        weights = np.zeros(len(self.ids(block)))
        if self.n_self_loops:
            arrays = self._arrays("degrees", block)
            weights[arrays["loop_rows"]] = arrays["loop_weights"]
        return weights

    def is_target(self) -> np.ndarray:
        """Whether links to each page may be suggested: not to a draft, nor to a disambiguation page."""
        if "is_target" not in self.manifest["holds"]:
            return np.ones(self.n_pages, np.bool_)
        return np.concatenate([self._arrays("is_target", block)["is_target"] for block in range(self.n_blocks)])

    def prose(self, block: int) -> Prose:
        """Where links may be written in `text(block)`. Without places, that is on every line."""
        return Prose(**self._arrays("prose", block)) if self.has_places else lines_as_prose(self.text(block))

    def link_places(self, block: int) -> LinkPlaces:
        if not self.has_places:
            return LinkPlaces.none(len(self.ids(block)))
        return LinkPlaces(**self._arrays("link_places", block))

    def text(self, block: int) -> pa.LargeStringArray:
        """The visible text of the block's pages, empty where a page has none."""
        return self._arrays("text", block)["text"]

    def words(self, block: int) -> WordCounts:
        arrays = self._arrays("words", block)
        return WordCounts(arrays.pop("vocabulary"), Csr(**arrays))

    def vectors(self, block: int) -> np.ndarray:
        """The user's own float32 vectors, zero where a page has none."""
        return self._arrays("vectors", block)["vectors"]

    def _arrays(self, name: str, block: int | None = None) -> dict[str, Any]:
        return arrays_of(self.location, name, block).load_arrays()

    def _stacked(self, name: str) -> Csr:
        with _stacking:
            return _stacked(self, name)


_stacking = threading.Lock()


@lru_cache(maxsize=2)
def _stacked(corpus: Corpus, name: str) -> Csr:
    """One copy for all the tasks in a process."""
    return join_rows(Csr(**corpus._arrays(name, block)) for block in range(corpus.n_blocks))


def nearest(name: str, names: pa.Array) -> str:
    """`did_you_mean` for millions of names: only those that share most pieces of `name` are compared in full."""
    if len(names) > _SPELLING_CANDIDATES:
        folded, wanted = pc.utf8_lower(names), name.lower()[:24]
        pieces = {wanted[start : start + 3] for start in range(max(len(wanted) - 2, 1))}
        shared = sum(pc.match_substring(folded, piece).to_numpy(zero_copy_only=False) * 100 for piece in pieces)
        closeness = shared - abs(pc.utf8_length(names).to_numpy() - len(name))
        names = names.take(np.argpartition(-closeness, _SPELLING_CANDIDATES)[:_SPELLING_CANDIDATES])
    return did_you_mean(name, names.to_pylist())


def _as_array(names: Names) -> pa.Array | pa.ChunkedArray:
    return names if isinstance(names, pa.Array | pa.ChunkedArray) else pa.array(map(str, names), pa.string())
