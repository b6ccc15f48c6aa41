"""The digests of a classification."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
lazy from scipy.sparse import coo_array

from ddml_spark.kernels.diffusion.votes import Votes, count_votes
from ddml_spark.kernels.rows import frozen
from ddml_spark.stages.diffusion.problem import Piece, Solved, Sources
from ddml_spark.store.corpus import Corpus


@dataclass(frozen=True)
class Tally:
    """Each page's votes, and on request its u for every class."""

    with_all_classes: bool = False

    def __call__(self, piece: Piece) -> dict[str, np.ndarray]:
        votes = count_votes(frozen(piece.u), frozen(piece.residual), piece.columns.start)
        # Dividing by the page's sum keeps u within the range of float32, whatever the unit of the links' weights.
        shares = np.maximum(piece.u.T, 0, order="C") / np.maximum(votes.total, 1e-300) if self.with_all_classes else ()
        return votes._asdict() | {"shares": np.asarray(shares, np.float32)}


def votes_in(solved: Solved, block: int) -> Votes:
    digests = (solved.digest(batch, block) for batch in solved.batches)
    return reduce(Votes.joined, (Votes(*(digest[name] for name in Votes._fields)) for digest in digests))


def scores_in(digests: list[dict[str, np.ndarray]], rows: slice) -> np.ndarray:
    """u of shape (columns, rows), from one block's digests."""
    return np.concatenate([digest["shares"][:, rows] * digest["total"][rows] for digest in digests])


@dataclass(frozen=True)
class Picked:
    """The u and residual of a few sorted pages."""

    pages: np.ndarray

    def __call__(self, piece: Piece) -> dict[str, np.ndarray]:
        rows = (
            self.pages[slice(*np.searchsorted(self.pages, [piece.pages.start, piece.pages.stop]))] - piece.pages.start
        )
        return {"values": np.stack([piece.u[rows], piece.residual[rows]])}


@dataclass(frozen=True)
class Transposed:
    """Yᵀf for the `sources` Y. The kernel is symmetric, so if f spreads from one page, these are its scores."""

    corpus: Corpus
    sources: Sources

    def __call__(self, piece: Piece) -> dict[str, np.ndarray]:
        pages, columns, weights = self.sources.entries(self.corpus, piece.pages)
        y = coo_array((weights, (columns, pages - piece.pages.start)), (self.sources.n_columns, len(piece.u)))
        return {"values": (y @ (piece.u * piece.scale)).T}


def transposed_scores(solved: Solved, n_blocks: int) -> np.ndarray:
    """f of shape (the pages spread from, the sources' columns)."""
    return np.vstack(
        [sum(solved.digest(batch, block)["values"] for block in range(n_blocks)) for batch in solved.batches]
    )


def picked_scores(solved: Solved, n_blocks: int, columns: range) -> np.ndarray:
    """u and the residual, each of shape (picked pages, columns)."""
    batches = [batch for batch in solved.batches if batch.start < columns.stop and columns.start < batch.stop]
    by_batch = [np.hstack([solved.digest(batch, block)["values"] for block in range(n_blocks)]) for batch in batches]
    return np.dstack(by_batch)[:, :, columns.start - batches[0].start :][:, :, : len(columns)]
