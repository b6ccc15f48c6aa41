"""The partitioned plan: each task sweeps its own blocks, and vectors travel as files.

A sweep is one round of tasks. It reads two generations of files and writes a third, so a retried task repeats itself
exactly. The driver keeps only each round's sums. They are the checkpoint too: a solver that is told them again takes
the same steps, without running them, up to the generation that is on disk.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.diffusion.equation import Rows, Window
from ddml_spark.kernels.diffusion.memory import Solution
from ddml_spark.kernels.diffusion.solvers import Finish, States, Step, first_state, layer_count, solution_layer
from ddml_spark.kernels.diffusion.tiles import Tiles, strip_cuts
from ddml_spark.stages.diffusion.problem import Problem, walked_into
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Checkpoint

Mapped = dict[int, np.ndarray]  # one layer of a generation, by part


def tiled(engine: Engine, corpus: Corpus, directed: bool) -> Location:
    """A folder with the `Tiles` of each block of W, which all solves on this corpus share."""

    def make() -> Location:
        engine.map_light(partial(_save_tiles, corpus, directed, folder := engine.scratch()), range(corpus.n_blocks))
        return folder

    return engine.once(("tiles", corpus, directed), make)


def _save_tiles(corpus: Corpus, directed: bool, folder: Location, block: int) -> None:
    starts, entries, weights, *_ = Tiles.of(walked_into(corpus, directed, block), strip_cuts(corpus.bounds))
    (folder / str(block)).save_arrays(starts=starts, entries=entries, weights=weights)


@dataclass(frozen=True)
class Files:
    """The vectors of one batch of columns, as tasks see them: a file for each generation, part and layer."""

    problem: Problem
    columns: range
    parts: Sequence[range]
    folder: Location
    tiles: Location

    @property
    def vectors(self) -> Location:
        return self.folder / f"vectors-{self.columns.start}"

    def start(self, part: int) -> np.ndarray:
        rows = self.problem.rows(self.parts[part])
        loops = {} if rows.loops is None else {"loops": rows.loops}
        (self.vectors / f"degrees-{part}").save_arrays(degrees=rows.degrees, **loops)
        state = list(np.zeros(self._shape(rows)))
        sums = first_state(rows, self.problem.y(self.columns, rows), state)
        self._save(0, part, state)
        return sums

    def sweep(self, generation: int, step: Step, mapped: Mapped, part: int) -> np.ndarray:
        rows, touched = self._rows(part)
        after = [np.empty(self._shape(rows)[1:]) for _ in range(layer_count(rows.equation))]
        now, before = (
            [self._load(max(generation - age, 0), part, layer) for layer in range(len(after))] for age in (1, 2)
        )
        sums = step(rows, self._windows(generation - 1, 0, touched, mapped), States(now, before, after))
        self._save(generation, part, after)
        return sums

    def conclude(self, generation: int, finish: Finish, part: int) -> np.ndarray:
        (rows, touched), layer = self._rows(part), solution_layer(self.problem.equation)
        u, windows = self._load(generation, part, layer), self._windows(generation, layer, touched, {})
        residual = finish.residual(rows, windows, u, self.problem.y(self.columns, rows))
        self.problem.keep(self.folder, self.columns, Solution(rows, u, residual))
        return rows.size(residual)

    @cached_property
    def _bounds(self) -> np.ndarray:
        """The first page of each part, and then the number of pages."""
        return self.problem.corpus.bounds[[part.start for part in self.parts] + [-1]]

    def _rows(self, part: int) -> tuple[Rows, list[int]]:
        """A part's rows, and the parts of the vector that they touch."""
        corpus, held = self.problem.corpus, (self.vectors / f"degrees-{part}").load_arrays()
        cuts = strip_cuts(corpus.bounds)
        blocks = [
            Tiles(**(self.tiles / str(block)).load_arrays(), cuts=cuts, n_rows=len(corpus.ids(block)))
            for block in self.parts[part]
        ]
        touched = np.union1d(np.flatnonzero(sum(block.counts(self._bounds) for block in blocks)), [part])
        rows = Rows(int(self._bounds[part]), blocks, held["degrees"], self.problem.equation, held.get("loops"))
        return rows, touched.tolist()

    def _shape(self, rows: Rows) -> tuple[int, int, int]:
        return layer_count(rows.equation), len(rows.degrees), len(self.columns)

    def _save(self, generation: int, part: int, state: Sequence[np.ndarray]) -> None:
        for layer, values in enumerate(state):
            (self.vectors / f"{generation}/{part}-{layer}").save_arrays(values=values)

    def _load(self, generation: int, part: int, layer: int) -> np.ndarray:
        return (self.vectors / f"{generation}/{part}-{layer}").load_arrays()["values"]

    def _windows(self, generation: int, layer: int, parts: list[int], mapped: Mapped) -> Iterator[Window]:
        """The parts' files are read where they lie. Threads share `mapped`, which spares each their page faults."""
        for part in parts:
            if part not in mapped:
                mapped[part] = self._load(generation, part, layer)
            yield Window(mapped[part], int(self._bounds[part]))


class FileVectors:
    """The driver's side of `Files`."""

    def __init__(self, engine: Engine, files: Files, advance: Callable[[], None]) -> None:
        self._engine, self._files, self._advance = engine, files, advance
        self._checkpoint = Checkpoint(files.folder / f"sums-{files.columns.start}")
        self._sums = self._checkpoint.load() or {}
        self._generation = 0

    @property
    def saved_sweeps(self) -> int:
        return max(len(self._sums) - 1, 0)

    def start(self) -> np.ndarray:
        return self._round("0", self._files.start)

    def sweep(self, step: Step) -> np.ndarray:
        self._generation += 1
        sums = self._round(str(self._generation), partial(self._files.sweep, self._generation, step, {}))
        self._advance()
        if self._generation >= 2:
            (self._files.vectors / str(self._generation - 2)).remove()
        return sums

    def deliver(self, finish: Finish) -> float:
        """Write the digests. Returns the residual, or raises if that misses the tolerance."""
        sizes = self._round("residual", partial(self._files.conclude, self._generation, finish))
        self._files.vectors.remove()
        return finish.confirm(self._files.problem.equation, sizes)

    def _round(self, name: str, task: Callable[[int], np.ndarray]) -> np.ndarray:
        if name not in self._sums:
            self._sums[name] = np.sum(self._engine.map(task, range(len(self._files.parts))), axis=0)
            self._checkpoint.save(**self._sums)
        return self._sums[name]
