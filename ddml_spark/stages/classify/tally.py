"""The digest of a classification."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.kernels.diffusion.votes import Votes, count_votes
from ddml_spark.kernels.rows import frozen
from ddml_spark.stages.diffusion.problem import Piece, Solved


class Answer(NamedTuple):
    """A solve, and the file of labels for the pages that it left far, if any."""

    solved: Solved
    far: Location | None


@dataclass(frozen=True)
class Tally:
    with_all_classes: bool = False

    def __call__(self, piece: Piece) -> dict[str, np.ndarray]:
        votes = count_votes(frozen(piece.u), frozen(piece.residual), piece.columns.start)
        return votes._asdict() | ({"u": piece.u} if self.with_all_classes else {})


def votes_in(solved: Solved, block: int) -> Votes:
    digests = (solved.digest(batch, block) for batch in solved.batches)
    return reduce(Votes.joined, (Votes(*(digest[name] for name in Votes._fields)) for digest in digests))
