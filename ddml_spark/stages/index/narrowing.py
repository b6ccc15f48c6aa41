"""The mentions between pages of one graph, which are all that `train` and `score` ask about.

Graphs cut across blocks, so each of their tasks would read the whole index at random. One pass in order keeps the few
mentions that count.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.rows import sharing_a_column, transpose
from ddml_spark.linking.occurrences import OCCURRENCE
from ddml_spark.linking.sources import View
from ddml_spark.store.index import Index


class _Narrowed(Index):
    def __init__(self, whole: Index, folder: Location) -> None:
        super().__init__(whole.corpus, whole.location, whole.language)
        self.whole, self.folder = whole, folder

    def __reduce__(self) -> tuple:
        return _Narrowed, (self.whole, self.folder)

    def file(self, name: str, block: int | None = None) -> Location:
        is_own = name in ("graphs", "mentions", "mentioned-by")
        return self.folder / f"{name}-{block}" if is_own else super().file(name, block)


def narrowed(engine: Engine, view: View, members: Callable[[], Csr]) -> View:
    """The view for pairs inside the rows of `members()`. It lasts until the stage ends."""
    if "text" not in view.holds:
        return view
    index = _Narrowed(view.index, engine.scratch())
    blocks = engine.call(partial(_save_graphs, index, members))
    engine.map(partial(_narrow_block, index), blocks, "Gathering mentions")
    return replace(view, index=index)


def _save_graphs(index: Index, members: Callable[[], Csr]) -> list[int]:
    """Each page's graphs. Returns the blocks that have any."""
    graphs = transpose(members(), index.n_pages)
    index.file("graphs").save_arrays(**graphs._asdict())
    return np.flatnonzero(np.diff(graphs.indptr[index.corpus.bounds])).tolist()


def _narrow_block(index: _Narrowed, block: int) -> None:
    shared = partial(sharing_a_column, index.rows("graphs"), index.corpus.ids(block).start)
    own, back = (index.whole.file(name, block).load_arrays() for name in ("mentions", "mentioned-by"))
    offsets, kept = shared(own["offsets"], own["records"].reshape(-1).view(OCCURRENCE)["page"])
    records = own["records"].take(kept, axis=0)
    index.file("mentions", block).save_arrays(offsets=offsets, records=records, lengths=own["lengths"])
    offsets, kept = shared(back["offsets"], back["texts"])
    texts, details = (back[name].take(kept, axis=0) for name in ("texts", "details"))
    index.file("mentioned-by", block).save_arrays(offsets=offsets, texts=texts, details=details)
