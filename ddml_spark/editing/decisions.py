"""What a keeper has accepted and rejected: rows of src, dst, decision and perhaps anchor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.strings import as_strings
from ddml_spark.sources.tables import read_small_table
from ddml_spark.sources.tables.spelling import standard
from ddml_spark.store.corpus import Corpus
lazy from ddml_spark.config import Settings

ACCEPT, REJECT = "accept", "reject"
_SPELLINGS = {ACCEPT: ACCEPT, "accepted": ACCEPT, REJECT: REJECT, "rejected": REJECT}
_KEYS = ("src", "dst", "anchor")
_NO_ROWS = pa.schema(dict.fromkeys((*_KEYS, "decision"), pa.string())).empty_table()


@dataclass(frozen=True)
class Patterns:
    """Rows of page ids `src` and `dst`, and an `anchor`. A null matches anything."""

    rows: pa.Table

    @property
    def has_anchors(self) -> bool:
        return bool(self.rows["anchor"].null_count < len(self.rows))

    @property
    def targets(self) -> np.ndarray:
        """The pages to which every link matches."""
        return self.rows.filter(pc.field("src").is_null() & pc.field("anchor").is_null())["dst"].to_numpy()

    @property
    def most_of_one_source(self) -> int:
        return int(np.unique(self.rows["src"].drop_null(), return_counts=True)[1].max(initial=0))

    def match(self, src: np.ndarray, dst: np.ndarray, anchors: pa.Array | pa.ChunkedArray | None = None) -> np.ndarray:
        """Which of these links some row matches. A link without an anchor matches no row that has one."""
        words = pa.nulls(len(src), pa.large_string()) if anchors is None else _folded(anchors)
        links = pa.table({"src": src.astype(np.int32), "dst": dst.astype(np.int32), "anchor": words})
        links, matched = links.append_column("at", pa.array(np.arange(len(src)))), np.zeros(len(src), np.bool_)
        patterns = self.rows.set_column(2, "anchor", _folded(self.rows["anchor"]))
        filled = np.column_stack([patterns[key].is_valid() for key in _KEYS])
        for shape in np.unique(filled, axis=0):
            keys, rows = np.compress(shape, _KEYS).tolist(), patterns.filter((filled == shape).all(axis=1))
            matched[links.join(rows.select(keys), keys, join_type="left semi", use_threads=False)["at"]] = True
        return matched


@dataclass(frozen=True)
class Decisions:
    table: pa.Table  # src, dst, decision and anchor as strings, with the rows of pages that have gone
    accepted: Patterns
    rejected: Patterns

    @classmethod
    def read(
        cls, engine: Engine, corpus: Corpus, path: str | None, settings: Settings, drafts: Sequence[str] = ()
    ) -> Self:
        """A row without a decision is still open, and is passed over. With no path, nothing is decided.

        Of `drafts` that are no pages yet, the one at position i gets the id `n_pages + i`.
        """
        given = read_small_table(engine, "decisions", path, settings, corpus.names()) if path else _NO_ROWS
        given = given.filter(given["decision"].is_valid())
        decisions = pa.array([_decision(row, str(path)) for row in given.to_pylist()], pa.string())
        (src, src_ids), (dst, dst_ids) = _pages(corpus, given["src"], drafts), _pages(corpus, given["dst"])
        anchors = _unguarded(as_strings(given["anchor"] if "anchor" in given.column_names else pa.nulls(len(given))))
        rows = pa.table({"src": src_ids, "dst": dst_ids, "anchor": anchors})
        is_current = pc.greater_equal(pc.min_element_wise(src_ids, dst_ids, pa.scalar(0, pa.int32())), 0)
        accepted, rejected = (rows.filter(pc.and_(is_current, pc.equal(decisions, each))) for each in (ACCEPT, REJECT))
        table = pa.table({"src": src, "dst": dst, "decision": decisions, "anchor": anchors})
        return cls(table, Patterns(accepted), Patterns(rejected))

    @property
    def dropped(self) -> dict[str, int]:
        n_gone = len(self.table) - len(self.accepted.rows) - len(self.rejected.rows)
        return {"decisions on pages that have gone": n_gone}

    @property
    def accepted_pairs(self) -> Patterns:
        """Under whatever words."""
        rows = self.accepted.rows
        return Patterns(rows.set_column(2, "anchor", pa.nulls(len(rows), pa.large_string())))

    @property
    def settled(self) -> Patterns:
        """What is never suggested again."""
        return Patterns(pa.concat_tables([self.accepted_pairs.rows, self.rejected.rows]))


def _decision(row: dict[str, object], path: str) -> str:
    decision, cells = _SPELLINGS.get(str(row["decision"]).lower()), [row.get(key) for key in _KEYS]
    where = f"{path}: the row of {', '.join(repr(cell) for cell in cells if cell is not None) or 'empty cells'}"
    if decision is None:
        raise DdmlError(f"{where} has the decision {row['decision']!r}. Write accept or reject, or leave it empty.")
    if decision == ACCEPT and None in cells[:2]:
        raise DdmlError(f"{where} is accepted, but lacks its src or dst. Only a rejection may leave them empty.")
    if all(cell is None for cell in cells):
        raise DdmlError(f"{where} would reject every suggestion. Give it a src, dst or anchor, or delete it.")
    return decision


def _pages(corpus: Corpus, column: pa.ChunkedArray, drafts: Sequence[str] = ()) -> tuple[pa.Array, pa.Array]:
    """The names and their ids, which are -1 for a page that has gone and null for an empty cell."""

    def find(names: pa.Array) -> np.ndarray:
        ids, at = (
            corpus.find(names.fill_null("")),
            pc.index_in(names, pa.array(drafts, names.type)).fill_null(-1).to_numpy(),
        )
        return np.where((ids < 0) & (at >= 0), corpus.n_pages + at, ids)

    bare = _unguarded(cells := as_strings(column))
    ids, as_typed = find(bare), find(cells)
    keeps_apostrophe = (ids < 0) & (as_typed >= 0)
    ids = np.where(keeps_apostrophe, as_typed, ids)
    return pc.if_else(keeps_apostrophe, cells, bare), pa.array(ids, pa.int32(), mask=np.asarray(cells.is_null()))


def _unguarded(cells: pa.Array) -> pa.Array:
    """Without the apostrophe that keeps a spreadsheet from running or rewriting a cell."""
    return pc.if_else(pc.starts_with(cells, "'"), pc.utf8_slice_codeunits(cells, 1), cells)


def _folded(anchors: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The same for words that differ only in letter case, or in what a spreadsheet does to a cell."""
    return pc.utf8_lower(pc.utf8_ltrim(standard(as_strings(anchors)), "'"))
