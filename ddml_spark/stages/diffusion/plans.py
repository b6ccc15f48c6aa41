"""Choosing where a solve runs, and how its columns and rows are cut."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ddml_spark.config.diffusion import DiffusionSettings, Plan
from ddml_spark.engine.runner import Engine, runs
from ddml_spark.kernels.diffusion.memory import WIDEST_BATCH
from ddml_spark.store.corpus import Corpus

# For each page and column: two generations of three float64 layers, the sources and the last residual.
_BYTES_A_VALUE = 64
# On files, wider batches save rounds.
_WIDEST_ON_FILES = 64
_FEWEST_PARTS, _SECONDS_A_PART = 2, 0.05
# Measured by `python -m benchmarks diffusion_plans`.
ROUND_SECONDS, USUAL_SWEEPS = 0.2, 20
_SECONDS_AN_ENTRY, _SECONDS_A_FURTHER_COLUMN = 1e-9, 0.35e-9


@dataclass(frozen=True)
class Layout:
    """Columns are solved a batch at a time. `parts` are the blocks of each task, under the partitioned plan."""

    plan: Plan
    batches: list[range]
    parts: list[range]


def map_blocks[Result](engine: Engine, task: Callable[[int], Result], corpus: Corpus) -> list[Result]:
    return engine.map_light(task, range(corpus.n_blocks))


def volume_of(engine: Engine, corpus: Corpus) -> float:
    """The sum of all degrees."""
    return float(sum(map_blocks(engine, lambda block: corpus.degrees(block).sum(), corpus)))


def graph_bytes(corpus: Corpus) -> int:
    """At most the size of W, which holds each link twice."""
    return 2 * corpus.n_links * (12 if corpus.weighted else 4) + 40 * corpus.n_pages


def sweep_seconds(corpus: Corpus, width: int) -> float:
    """Roughly one core's time for one sweep."""
    return (2 * corpus.n_links + 8 * corpus.n_pages) * (_SECONDS_AN_ENTRY + _SECONDS_A_FURTHER_COLUMN * (width - 1))


def process_memory(engine: Engine) -> int:
    """Threads share one copy of the graph and vectors; Spark's tasks do not."""
    return engine.memory if engine.on_spark else engine.memory * engine.workers


def fits_each_task(engine: Engine, corpus: Corpus) -> bool:
    """Whether a whole batch of columns takes only a small part of a task's memory."""
    return _BYTES_A_VALUE * WIDEST_BATCH * corpus.n_pages < min(engine.memory // 2, 256 << 20)


def lay_out(engine: Engine, corpus: Corpus, n_columns: int, settings: DiffusionSettings) -> Layout:
    # On threads every plan streams the mapped graph from this machine's disk, so only the vectors must fit.
    fitting = (process_memory(engine) - engine.on_spark * graph_bytes(corpus)) // (_BYTES_A_VALUE * corpus.n_pages)
    plan = _fastest(engine, corpus, n_columns, fitting) if settings.plan == "auto" else settings.plan
    if plan == "partitioned":
        return _partitioned(engine, corpus, n_columns)
    n_batches = -(-n_columns // int(np.clip(fitting, 1, WIDEST_BATCH)))
    return Layout(plan, runs(n_columns, max(n_batches, engine.workers if plan == "replicated" else 1)), [])


def _fastest(engine: Engine, corpus: Corpus, n_columns: int, fitting: int) -> Plan:
    if fitting < 1:
        return "partitioned"
    if not engine.on_spark:
        return "local"
    width = -(-n_columns // engine.workers)
    n_batches = -(-width // min(fitting, WIDEST_BATCH))
    in_memory = n_batches * sweep_seconds(corpus, -(-width // n_batches))
    split = _partitioned(engine, corpus, n_columns)
    at_once = min(engine.workers, len(split.parts))
    on_files = sum(ROUND_SECONDS + sweep_seconds(corpus, len(batch)) / at_once for batch in split.batches)
    if on_files < in_memory:
        return "partitioned"
    saving = USUAL_SWEEPS * (sweep_seconds(corpus, n_columns) - in_memory)
    return "replicated" if saving > ROUND_SECONDS else "local"


def _partitioned(engine: Engine, corpus: Corpus, n_columns: int) -> Layout:
    """Half of a task's memory is for its own rows, and half for the files that it maps."""
    values = engine.memory // 2 // _BYTES_A_VALUE
    width = int(np.clip(values // np.diff(corpus.bounds).max(), 1, min(n_columns, _WIDEST_ON_FILES)))
    n_parts = -(-corpus.n_pages * width // values)
    if engine.on_cluster and not engine.settings.workers:
        # Executors come and go. Parts much shorter than a round would gain nothing from more of them.
        n_parts = max(n_parts, int(sweep_seconds(corpus, width) / _SECONDS_A_PART), _FEWEST_PARTS)
    else:
        n_parts = -(-n_parts // engine.workers) * engine.workers
    return Layout("partitioned", runs(n_columns, -(-n_columns // width)), runs(corpus.n_blocks, n_parts))
