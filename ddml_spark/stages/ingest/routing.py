"""Cutting the ids into blocks of even size, and sending each row to its page's block."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.exchange import Exchange
from ddml_spark.stages.ingest.catalogue import Catalogue
from ddml_spark.stages.ingest.numbering import MISSING
from ddml_spark.stages.ingest.ranges import MOST_PIECES, count_pieces
from ddml_spark.stages.ingest.resolve import SUPERSEDED, PageIds
from ddml_spark.stages.ingest.spool import Spool

PAGE_TABLES = ("pages", "word_counts", "vectors", "broken_links")
_CELLS = MOST_PIECES
_BYTES_PER_PAGE = 48
_BYTES_PER_ROW = 8


@dataclass(frozen=True)
class Router:
    """Blocks begin on the edges of cells, equal runs of ids that are few enough for the driver to weigh."""

    catalogue: Catalogue
    outgoing: bool = True  # whether a link goes to its source's block, besides its target's

    @property
    def cell_size(self) -> int:
        return -(-self.catalogue.n_pages // _CELLS)

    @property
    def _ends(self) -> dict[str, str]:
        return {"incoming": "dst"} | ({"outgoing": "src"} if self.outgoing else {})

    def weigh(self, spools: Sequence[Spool]) -> tuple[np.ndarray, Counter[str]]:
        """The bytes that some spools add to each cell, and the rows that they leave out."""
        weights, dropped = np.zeros(_CELLS), Counter[str]()
        for spool in spools:
            ids = self.catalogue.resolver.resolve(spool)
            if spool.has("links"):
                links, faults = _links(spool, ids)
                dropped += faults
                for end in self._ends.values():
                    weights += _BYTES_PER_ROW * np.bincount(links[end].to_numpy() // self.cell_size, minlength=_CELLS)
            for name in filter(spool.has, PAGE_TABLES):
                rows = spool.table(name)
                owners = ids.as_owner[rows["name"].to_numpy()]
                weights += np.bincount(owners[owners >= 0] // self.cell_size, _row_bytes(rows)[owners >= 0], _CELLS)
                if name == "pages":
                    dropped["older copies of pages"] += int((owners == SUPERSEDED).sum())
        return weights, dropped

    def cut(self, weights: Sequence[np.ndarray], block_bytes: int) -> np.ndarray:
        n_pages = self.catalogue.n_pages
        cell_ends = np.minimum(np.arange(1, _CELLS + 1) * self.cell_size, n_pages)
        filled = np.cumsum(sum(weights)) + _BYTES_PER_PAGE * cell_ends
        cuts = np.searchsorted(filled, np.linspace(0, filled[-1], count_pieces(filled[-1], block_bytes) + 1)[1:-1])
        return np.unique([0, *cell_ends[cuts], n_pages])

    def route(self, spools: Sequence[Spool], bounds: np.ndarray, number: int, exchange: Exchange) -> None:
        spool = spools[number]
        block_of_cell = np.searchsorted(bounds, np.arange(_CELLS) * self.cell_size, side="right") - 1
        block_of_cell = block_of_cell.astype(np.uint16)

        def send(channel: str, rows: pa.Table, column: str) -> None:
            exchange.send(rows, block_of_cell[rows[column].to_numpy() // self.cell_size], channel)

        ids = self.catalogue.resolver.resolve(spool)
        if spool.has("links"):
            links, _ = _links(spool, ids)
            for channel, end in self._ends.items():
                send(channel, links, end)
        if spool.has("links", "start"):
            send("link_places", _link_places(spool, ids), "id")
        for name in filter(spool.has, PAGE_TABLES):
            rows = spool.table(name)
            owners = ids.as_owner[rows["name"].to_numpy()]
            rows = rows.drop_columns("name").append_column("id", pa.array(owners))
            send(name, rows if owners.min() >= 0 else rows.filter(owners >= 0), "id")
        spool.discard("numbers", "asked", *spool.columns)


def _links(spool: Spool, ids: PageIds) -> tuple[pa.Table, Counter[str]]:
    rows = spool.table("links")
    # NumPy would first widen the positions.
    src, dst = pc.take(ids.as_owner, rows["src"]).to_numpy(), pc.take(ids.as_target, rows["dst"]).to_numpy()
    columns = {"src": src, "dst": dst}
    faults = {
        "links of older copies of pages": src == SUPERSEDED,
        "links from outside the corpus": src == MISSING,
        "links to missing pages": dst == MISSING,
    }
    if spool.closed:
        faults["self-loops"] = src == dst
    if "weight" in rows.column_names:
        columns["weight"] = rows["weight"].to_numpy()
        faults["links of weight 0"] = columns["weight"] == 0
    kept, dropped = np.ones(len(rows), np.bool_), Counter[str]()
    for reason, fault in faults.items():
        dropped[reason] = int(np.count_nonzero(kept & fault))
        kept &= ~fault
    return pa.table(columns).filter(kept) if dropped.total() else pa.table(columns), dropped


def _link_places(spool: Spool, ids: PageIds) -> pa.Table:
    rows = spool.table("links")
    owners = ids.as_owner.take(rows["src"].to_numpy())
    columns = {"id": owners, "target": ids.as_target.take(rows["dst"].to_numpy())}
    for name, unknown in {"start": -1, "stop": -1, "line": 0, "column": 0, "in_prose": False}.items():
        columns[name] = rows[name].fill_null(unknown)
    return pa.table(columns) if owners.min() >= 0 else pa.table(columns).filter(owners >= 0)


def _row_bytes(rows: pa.Table) -> np.ndarray:
    if "text" in rows.column_names:
        return pc.binary_length(rows["text"]).fill_null(0).to_numpy()
    if "vector" in rows.column_names:
        return 4 * pc.list_value_length(rows["vector"]).to_numpy()
    return np.full(len(rows), _BYTES_PER_ROW)
