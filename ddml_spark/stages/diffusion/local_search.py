"""Local push over a corpus, with the queries shared out among tasks."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ddml_spark.config.diffusion import DiffusionSettings, Plan
from ddml_spark.engine.joining import join_rows
from ddml_spark.engine.runner import Engine, runs
from ddml_spark.kernels.csr import Csr, offsets_of
from ddml_spark.linking.hiding import Hiding
from ddml_spark.stages.diffusion.plans import graph_bytes, process_memory
from ddml_spark.store.corpus import Corpus

# A task cannot be interrupted, so it should take seconds.
_QUERIES_A_TASK, _LINKS_A_TASK = 2000, 200_000_000
_joining = threading.Lock()


@dataclass(frozen=True)
class WholeGraph:
    """Push goes wherever the links lead, so each process joins the blocks once.

    Under the partitioned plan it joins them on its local disk, and only the parts that queries reach take memory.
    """

    corpus: Corpus
    directed: bool
    plan: Plan
    hiding: Hiding | None = None

    @classmethod
    def planned(cls, engine: Engine, corpus: Corpus, directed: bool, settings: DiffusionSettings) -> WholeGraph:
        if settings.plan != "auto":
            return cls(corpus, directed, settings.plan)
        if graph_bytes(corpus) > process_memory(engine):
            return cls(corpus, directed, "partitioned")
        return cls(corpus, directed, "replicated" if engine.on_spark else "local")

    def load(self) -> tuple[Csr, np.ndarray]:
        """The graph and its degrees. Those of the directed graph count self-loops, as `push` expects."""
        with _joining:
            return _joined(self)

    def block(self, block: int) -> Csr:
        links = self.corpus.links(block) if self.directed else self.corpus.undirected(block)
        return self.hiding.applied(links, self.corpus.ids(block).start) if self.hiding else links


def query_shares(engine: Engine, n_queries: int, budget: int = _LINKS_A_TASK) -> list[range]:
    """A task takes more queries where each may follow only a few links."""
    return runs(n_queries, max(2 * engine.workers, n_queries // max(_QUERIES_A_TASK, _LINKS_A_TASK // budget)))


@lru_cache(maxsize=1)
def _joined(graph: WholeGraph) -> tuple[Csr, np.ndarray]:
    blocks = map(graph.block, range(graph.corpus.n_blocks))
    links = join_rows(blocks) if graph.plan == "partitioned" else _in_memory(graph, blocks)
    if not graph.directed:
        return links, links.row_sums()
    return links, links.row_sums() + np.concatenate(list(map(graph.corpus.self_loops, range(graph.corpus.n_blocks))))


def _in_memory(graph: WholeGraph, blocks: Iterable[Csr]) -> Csr:
    """`stack` would hold the graph twice, where hiding links has made the blocks copies."""
    most = graph.corpus.n_links * (1 if graph.directed else 2)
    indices, weights = np.empty(most, np.int32), np.empty(most * graph.corpus.weighted, np.float64)
    lengths, filled = [], 0
    for block in blocks:
        indices[filled : filled + len(block.indices)] = block.indices
        weights[filled : filled + len(block.weights)] = block.weights
        filled += len(block.indices)
        lengths.append(np.diff(block.indptr))
    return Csr(offsets_of(np.concatenate(lengths)), indices[:filled], weights[:filled])
