"""Which pages should link to the listed ones."""

from functools import partial

import numpy as np
import pyarrow as pa

from ddml_spark.engine.exchange import scatter
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import from_pairs
from ddml_spark.kernels.rows import best_pairs, find_entries
from ddml_spark.kernels.signals.habits import link_rates
from ddml_spark.kernels.signals.mentions import DETAILS
from ddml_spark.kernels.signals.paths import explore
from ddml_spark.kernels.signals.walks import Graph
from ddml_spark.stages.suggest.evidence import Evidence

_EARLINESS = DETAILS.index("earliness")


def find_mentioners(engine: Engine, evidence: Evidence, batches: list[np.ndarray], budget: int) -> list[Location]:
    """Files for `incoming_candidates`, with a bucket for each batch of the sorted listed pages."""
    if not evidence.signals.has_mentions:
        return []
    files = [engine.scratch() for _ in evidence.signals.mention_files.files]
    engine.map(partial(_scatter_mentioners, evidence, batches, budget), enumerate(files), "Finding who mentions them")
    return files


def incoming_candidates(
    evidence: Evidence, pages: np.ndarray, mentioners: pa.Table | None, budget: int
) -> tuple[np.ndarray, np.ndarray]:
    """Unlinked (src, dst) for each dst in `pages`: up to `budget` sources that mention it, and as many close to it."""
    out, into, similar = evidence.graph()
    none = np.empty(0, np.int32)
    wanted = from_pairs(none, none, None, len(pages))
    if mentioners is not None:
        src, dst, merit = (column.to_numpy() for column in mentioners.columns)
        ours = np.flatnonzero(np.isin(dst, pages))
        best = ours[best_pairs(dst[ours], merit[ours], budget)]
        wanted = from_pairs(np.searchsorted(pages, dst[best]), src[best], None, len(pages))
    found, _ = explore(Graph(into, out, similar), pages, wanted, budget)
    return found.indices, pages[found.entry_rows()]


def _scatter_mentioners(evidence: Evidence, batches: list[np.ndarray], budget: int, work: tuple[int, Location]) -> None:
    block, file = work
    listed, mentions = np.concatenate(batches), evidence.signals.mentions_in(block)
    entries = np.flatnonzero(np.isin(mentions.pages, listed))
    src, dst = (
        mentions.rows.entry_rows()[entries] + evidence.signals.mention_files.bounds[block],
        mentions.pages[entries],
    )
    usable = (find_entries(evidence.graph().out, src, dst) < 0) & ~np.isin(src, listed)
    src, dst, details = src[usable], dst[usable], mentions.details[entries[usable]]
    merit = link_rates(dst, details, evidence.tallies()) * details[:, _EARLINESS]
    best = best_pairs(dst, merit, budget)
    buckets = np.searchsorted([batch[-1] for batch in batches], dst[best])
    scatter(file, pa.table({"src": src[best], "dst": dst[best], "merit": merit[best]}), buckets, len(batches))
