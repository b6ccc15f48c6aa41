"""Labels for pages so far from every source that their scores are below the solve's tolerance."""

from functools import partial

import numpy as np

from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import Csr, stack
from ddml_spark.kernels.diffusion.votes import strongest_origins
from ddml_spark.kernels.rows import take_rows
from ddml_spark.stages.classify.tally import votes_in
from ddml_spark.stages.diffusion.plans import map_blocks
from ddml_spark.stages.diffusion.problem import Solved
from ddml_spark.store.corpus import Corpus


def count_far_links(engine: Engine, corpus: Corpus, solved: Solved) -> int:
    """The links that `settle_far_pages` would search, or 0 if the solve reached no far page, so none has a path."""

    def of_block(block: int) -> tuple[int, bool]:
        votes = votes_in(solved, block)
        far = ~votes.settled()
        n_links = int(np.diff(corpus.undirected(block).indptr)[far].sum()) if far.any() else 0
        return n_links, bool(votes.residual[far].any())

    counts, reached = zip(*map_blocks(engine, of_block, corpus), strict=True)
    return sum(counts) if any(reached) else 0


def settle_far_pages(engine: Engine, corpus: Corpus, solved: Solved, alpha: float) -> Location:
    """A file of the far `pages` that have a path to a source, with a `label` and `score` from a settled page.

    One task searches the far pages' links, since a round for each hop would never end on a long path.
    """
    folder = engine.scratch()
    map_blocks(engine, partial(_set_aside, corpus, solved, folder), corpus)
    engine.call(partial(_search, corpus, solved, folder, alpha), "Labelling far pages")
    return folder / "labels"


def _set_aside(corpus: Corpus, solved: Solved, folder: Location, block: int) -> None:
    links = corpus.undirected(block)
    lengths = np.diff(links.indptr)
    far = np.flatnonzero(~votes_in(solved, block).settled() & (lengths > 0))
    rows = take_rows(links, far)
    (folder / str(block)).save_arrays(pages=far + corpus.ids(block).start, **rows._asdict())


def _search(corpus: Corpus, solved: Solved, folder: Location, alpha: float) -> None:
    parts = [(folder / str(block)).load_arrays() for block in range(corpus.n_blocks)]
    far = np.concatenate([part.pop("pages") for part in parts])
    links = stack([Csr(**part) for part in parts])
    near = np.setdiff1d(links.indices, far)
    found = []
    for block, pages in enumerate(np.split(near, np.searchsorted(near, corpus.bounds[1:-1]))):
        votes, rows = votes_in(solved, block), pages - corpus.ids(block).start
        found.append((votes.label[rows], votes.best[rows], votes.best[rows] / votes.total[rows]))
    labels, strengths, scores = map(np.concatenate, zip(*found, strict=True))
    origins = strongest_origins(far, links, near, strengths, alpha) if len(near) else np.full(len(far), -1)
    reached = origins >= 0
    (folder / "labels").save_arrays(pages=far[reached], label=labels[origins[reached]], score=scores[origins[reached]])
