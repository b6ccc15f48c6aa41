"""`suggest`: each page's best missing links from a bounded number of candidates, or the scores of given pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.stages.index import index_of
from ddml_spark.stages.lists import Listed, listed_pages, listed_pairs
from ddml_spark.stages.suggest.decided import read_decided
from ddml_spark.stages.suggest.drafts import link_drafts, named_drafts
from ddml_spark.stages.suggest.model import trained_scorer
from ddml_spark.stages.suggest.tasks import Suggesting, Written
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model
from ddml_spark.store.output import Draft
lazy from ddml_spark.stages.diffusion.links import suggest_by_diffusion

_PAGES_A_TASK = range(100, 20_000)
_TASKS = 16


@dataclass(frozen=True)
class Request:
    """What to suggest for. By default, links from every page to any other, by a model that is trained for it."""

    pages: Listed | None = None  # these get the best links both from them and to them
    targets: Listed | None = None
    pairs: Listed | None = None
    drafts: Sequence[str] = ()
    model: Model | None = None
    decisions: str | None = None  # the path of a table of what is not to be suggested again


def suggest(engine: Engine, corpus: Corpus, settings: Settings, out: Draft, request: Request | None = None) -> None:
    """Write `suggestions`, and the model that ranked them."""
    request = request or Request()
    _check(request, settings)
    pages, allowed = np.arange(corpus.n_pages, dtype=np.int32), corpus.is_target()
    if request.pages is not None:
        pages = listed_pages(engine, corpus, request.pages, "pages", settings, out)
    if request.targets is not None:
        allowed &= np.isin(
            np.arange(corpus.n_pages), listed_pages(engine, corpus, request.targets, "targets", settings, out)
        )
    if not len(pages):
        raise DdmlError("The list of pages is empty. Name at least one page, or give no list to take them all.")
    drafts, decided = named_drafts(request.drafts, corpus) if request.drafts else {}, None
    if request.decisions:
        decided = read_decided(engine, corpus, request.decisions, settings, out, list(drafts.values()))
        allowed[decided.settled.targets] = False
    (lists := engine.scratch()).save_arrays(pages=pages, allowed=allowed)
    if settings.suggest.method == "diffusion":
        suggest_by_diffusion(engine, corpus, lists, settings, out, decided.settled if decided else None)
        return
    pairs = None if request.pairs is None else listed_pairs(engine, corpus, request.pairs, "pairs", settings, out)
    if drafts:
        index_of(engine, corpus, verify=False)  # the parts that grow with the text are never read
    trained = trained_scorer(engine, corpus, settings, request.model)
    trained.save(out)
    job = Suggesting(trained.scorer, settings.suggest, lists, out, decided)
    if drafts:
        written = [link_drafts(job, drafts, settings.tables)]
    elif pairs is not None:
        written = _score_pairs(engine, job, 0, src=pairs[0], dst=pairs[1])
    else:
        written = engine.map(job.from_pages, enumerate(_shares(len(pages))), "Suggesting")
    if request.pages is not None:
        chosen = np.hstack(engine.map(job.to_pages, _shares(len(pages)), "Finding links to them"))
        src, dst, ranks = chosen[:, np.argsort(chosen[0], kind="stable")]
        written += _score_pairs(engine, job, len(written), src=src, dst=dst, ranks=ranks)
    if corpus.has_text and not drafts and not trained.scorer.view.index.knows_places:
        note("The corpus is of an older format that keeps no places, so no suggestion has an anchor. Ingest it again.")
    total, likely, placed = np.sum(written, axis=0)
    out.record(counts={"suggestions": total, "with_an_anchor": placed, "more_likely_than_not": likely})


def _check(request: Request, settings: Settings) -> None:
    sources = {"--pages": request.pages, "--pairs": request.pairs, "--draft": request.drafts or None}
    given = [option for option, value in sources.items() if value is not None]
    if request.pairs is not None and request.targets is not None:
        given.append("--targets")
    if len(given) > 1:
        raise DdmlError(f"{given[0]} and {given[1]} each choose the pairs to score. Leave out one of them.")
    if settings.suggest.method == "diffusion" and request.model is not None:
        raise DdmlError("--method diffusion uses no model. Leave out one of the two options.")
    if settings.suggest.method == "diffusion" and given not in ([], ["--pages"]):
        raise DdmlError(f"{given[0]} needs the learned method. Leave out --method diffusion.")


def _shares(n_pages: int) -> list[slice]:
    size = int(np.clip(math.ceil(n_pages / _TASKS), _PAGES_A_TASK.start, _PAGES_A_TASK.stop))
    return [slice(first, first + size) for first in range(0, n_pages, size)]


def _score_pairs(engine: Engine, job: Suggesting, first_part: int, **pairs: np.ndarray) -> list[Written]:
    """The pairs are sorted by source, and those of one source go to one task."""
    (file := engine.scratch()).save_arrays(**pairs)
    firsts = np.flatnonzero(np.diff(pairs["src"], prepend=-1))
    cuts = [*(int(firsts[share.start]) for share in _shares(len(firsts))), len(pairs["src"])]
    shares = enumerate((slice(*ends) for ends in pairwise(cuts)), first_part)
    return engine.map(partial(job.given_pairs, file), shares, "Scoring pairs")
