"""What a stage asks to have solved, and what it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ddml_spark.config.diffusion import DiffusionSettings, Plan
from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note
from ddml_spark.kernels.csr import Csr
from ddml_spark.kernels.diffusion.choice import Choice
from ddml_spark.kernels.diffusion.equation import Equation, Method, Rows
from ddml_spark.kernels.diffusion.memory import Solution
from ddml_spark.kernels.diffusion.solvers import NO_PROBES, Finish, scores_at_alphas
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

DEFAULT_ALPHA = {"diffusion": 0.9, "pagerank": 0.85}


def equation_of(settings: DiffusionSettings, method: Method = "diffusion") -> Equation:
    """With `alpha = auto` this holds the default, which the choice then replaces."""
    alpha = settings.alpha if isinstance(settings.alpha, float) else DEFAULT_ALPHA[method]
    if settings.mu is not None:
        alpha = 1 / (1 + settings.mu)
    return Equation(alpha, method, settings.solver, settings.tolerance, settings.max_sweeps)


def with_choice(equation: Equation, choice: Choice, out: Draft) -> Equation:
    note(f"Chose alpha {choice.alpha:g} from {choice.trials} trials")
    out.record(alpha_choice=choice._asdict())
    return replace(equation, alpha=choice.alpha)


def walked_into(corpus: Corpus, directed: bool, block: int) -> Csr:
    """The block's rows of W: for each page, those from which a walk steps to it."""
    return corpus.incoming(block) if directed else corpus.undirected(block)


class Entries(NamedTuple):
    """The values of y that are not zero."""

    pages: np.ndarray
    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Entries]) -> Entries:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def within(self, pages: slice) -> Entries:
        """Of entries in page order, as `save` leaves them."""
        here = slice(*np.searchsorted(self.pages, [pages.start, pages.stop]))
        return Entries(*(values[here] for values in self))

    def of(self, columns: range) -> Entries:
        """Those in these columns, which are numbered from 0 again."""
        wanted = (self.columns >= columns.start) & (self.columns < columns.stop)
        return Entries(self.pages[wanted], self.columns[wanted] - columns.start, self.weights[wanted])

    def save(self, file: Location) -> Location:
        order = np.argsort(self.pages, kind="stable")
        file.save_arrays(**{name: values[order] for name, values in self._asdict().items()})
        return file


@dataclass(frozen=True)
class Sources:
    """The matrix y, as files of `Entries`: one for all pages, or one for each block. With no file, y is 1 / pages."""

    files: Sequence[Location]
    n_columns: int

    def dense(self, corpus: Corpus, pages: slice, columns: range) -> np.ndarray:
        shape = (pages.stop - pages.start, len(columns))
        if not self.files:
            return np.full(shape, 1 / corpus.n_pages)
        y, (page, column, weight) = np.zeros(shape), self.entries(corpus, pages).of(columns)
        y[page - pages.start, column] = weight
        return y

    def entries(self, corpus: Corpus, pages: slice) -> Entries:
        first, stop = np.searchsorted(corpus.bounds, [pages.start, pages.stop])
        files = self.files[first:stop] if len(self.files) > 1 else self.files
        return Entries.joined([Entries(**file.load_arrays()).within(pages) for file in files])


class Piece(NamedTuple):
    """One block's rows of some columns of the solution. The scores are `u * scale`."""

    pages: slice
    columns: range
    u: np.ndarray
    residual: np.ndarray
    scale: np.ndarray


Digest = Callable[[Piece], dict[str, np.ndarray]]


class Outcome(NamedTuple):
    """How the solve of some columns went. `probed` has shape (alphas, probes, columns)."""

    sweeps: int
    residual: float
    probed: np.ndarray


@dataclass(frozen=True)
class Problem:
    """The whole solution may fit nowhere, so `digest` reduces each piece to the arrays that the stage needs.

    The pages in `probes` get their u at each of `alphas` too. `name` tells a stage's solves apart in checkpoints.
    """

    name: str
    corpus: Corpus
    equation: Equation
    sources: Sources
    digest: Digest | None = None
    probes: np.ndarray = field(default_factory=lambda: NO_PROBES)
    alphas: np.ndarray = field(default_factory=lambda: np.empty(0))

    def rows(self, blocks: range) -> Rows:
        corpus, directed = self.corpus, self.equation.directed
        loops = np.concatenate([corpus.self_loops(block) for block in blocks]) if directed else None
        degrees = np.concatenate([corpus.out_degrees(b) if directed else corpus.degrees(b) for b in blocks])
        degrees = degrees if loops is None else degrees + loops
        links = [walked_into(corpus, directed, block) for block in blocks]
        return Rows(corpus.ids(blocks[0]).start, links, degrees, self.equation, loops)

    def y(self, columns: range, rows: Rows) -> np.ndarray:
        return self.sources.dense(self.corpus, rows.pages, columns)

    def keep(self, folder: Location, columns: range, solution: Solution) -> None:
        """Write the digest of each block in the solution."""
        if self.digest is None:
            return
        rows = solution.rows
        for block in range(*np.searchsorted(self.corpus.bounds, [rows.pages.start, rows.pages.stop])):
            ids = self.corpus.ids(block)
            here = slice(ids.start - rows.first, ids.stop - rows.first)
            arrays = solution.u[here], solution.residual[here], rows.score_scale[here]
            digest = self.digest(Piece(slice(ids.start, ids.stop), columns, *arrays))
            digest_file(folder, columns, block).save_arrays(**digest)

    def outcome(self, finish: Finish, residual: float) -> Outcome:
        probed = scores_at_alphas(finish, self.equation.alpha, self.alphas, len(self.probes))
        return Outcome(finish.sweeps, residual, probed)


def digest_file(folder: Location, columns: range, block: int) -> Location:
    return folder / f"digests-{columns.start}" / str(block)


@dataclass(frozen=True)
class Solved:
    """The digests of a solve, by batch of columns and block of pages."""

    folder: Location
    batches: Sequence[range]
    plan: Plan
    sweeps: int
    residual: float

    def digest(self, columns: range, block: int) -> dict[str, np.ndarray]:
        return digest_file(self.folder, columns, block).load_arrays()

    def facts(self) -> dict[str, object]:
        return {"plan": self.plan, "sweeps": self.sweeps, "residual": self.residual}
