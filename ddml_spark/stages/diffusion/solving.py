"""Running a problem under its plan."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ddml_spark.config.diffusion import DiffusionSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note, progress
from ddml_spark.engine.runner import Engine, runs
from ddml_spark.kernels.diffusion.memory import MapRows, MemoryVectors
from ddml_spark.kernels.diffusion.solvers import iterate
from ddml_spark.stages.diffusion.partitioned import Files, FileVectors, tiled
from ddml_spark.stages.diffusion.plans import Layout, fits_each_task, lay_out
from ddml_spark.stages.diffusion.problem import Outcome, Problem, Solved
from ddml_spark.store.output import Draft

_TASKS_A_WORKER = 4


def solve(engine: Engine, problem: Problem, settings: DiffusionSettings, out: Draft) -> tuple[Solved, np.ndarray]:
    """The digests, and the probes' u of shape (alphas, probes, columns). A missed tolerance raises."""
    layout = lay_out(engine, problem.corpus, problem.sources.n_columns, settings)
    label = f"Spreading {problem.name}: {layout.plan} plan"
    if layout.plan == "partitioned":
        # A rerun with other memory or workers cuts the vectors otherwise, and must not find these.
        folder = out.checkpoints / f"{problem.name}-{len(layout.batches)}x{len(layout.parts)}".replace(" ", "-")
        outcomes = _on_files(engine, problem, layout, folder, label)
    else:
        folder = engine.scratch()
        outcomes = _in_memory(engine, problem, layout, folder, label)
    sweeps, residual = max(each.sweeps for each in outcomes), max(each.residual for each in outcomes)
    probed = np.concatenate([each.probed for each in outcomes], axis=2)
    return Solved(folder, layout.batches, layout.plan, sweeps, residual), probed


def _in_memory(engine: Engine, problem: Problem, layout: Layout, folder: Location, label: str) -> list[Outcome]:
    task = partial(_solve_batches, problem, folder)
    if layout.plan == "local" and engine.on_spark:
        return engine.call(partial(task, layout.batches), label)
    # Threads wait for each other less if they share out the columns, where there are many and each can hold its own.
    by_columns = len(layout.batches) >= _TASKS_A_WORKER * engine.workers and fits_each_task(engine, problem.corpus)
    if layout.plan == "local" and problem.corpus.n_blocks > 1 and not by_columns:
        with progress(label, len(layout.batches)) as advance:
            return task(layout.batches, engine.map, advance)
    shares = runs(len(layout.batches), _TASKS_A_WORKER * engine.workers)
    solved = engine.map(task, [layout.batches[share.start : share.stop] for share in shares], label)
    return [outcome for outcomes in solved for outcome in outcomes]


def _solve_batches(
    problem: Problem,
    folder: Location,
    batches: Sequence[range],
    map_rows: MapRows = map,
    advance: Callable[[], None] = lambda: None,
) -> list[Outcome]:
    parts = list(map_rows(problem.rows, [range(block, block + 1) for block in range(problem.corpus.n_blocks)]))

    def solve_batch(columns: range) -> Outcome:
        vectors = MemoryVectors(parts, partial(problem.y, columns), len(columns), map_rows)
        finish = iterate(vectors, problem.equation, problem.probes)
        residual = vectors.deliver(finish, partial(problem.keep, folder, columns))
        advance()
        return problem.outcome(finish, residual)

    return [solve_batch(columns) for columns in batches]


def _on_files(engine: Engine, problem: Problem, layout: Layout, folder: Location, label: str) -> list[Outcome]:
    outcomes, tiles = [], tiled(engine, problem.corpus, problem.equation.directed)
    with progress(label) as advance:
        for columns in layout.batches:
            vectors = FileVectors(engine, Files(problem, columns, layout.parts, folder, tiles), advance)
            if vectors.saved_sweeps:
                note(f"Resuming after sweep {vectors.saved_sweeps}")
            finish = iterate(vectors, problem.equation, problem.probes)
            outcomes.append(problem.outcome(finish, vectors.deliver(finish)))
    return outcomes
