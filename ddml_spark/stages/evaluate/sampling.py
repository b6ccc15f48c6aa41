"""A part of a large corpus that is as densely linked as the whole, which a uniform sample of pages is not."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow.compute as pc

from ddml_spark.config.evaluate import EvaluateSettings
from ddml_spark.errors import DdmlError
from ddml_spark.stages.evaluate.splits import Evaluation, step
from ddml_spark.stages.ingest import derive_corpus
from ddml_spark.store.corpus import Corpus, nearest

_FEWEST_CATEGORIES = 10
_SPREAD = 5  # neighbours that a page adds to the sample: few, so that no hub fills it


def whole_categories(evaluation: Evaluation, corpus: Corpus) -> Corpus:
    return _sampled(evaluation, corpus, _category_pages, "The categories split uses {} pages in random categories.")


def neighbourhoods(evaluation: Evaluation, corpus: Corpus) -> Corpus:
    return _sampled(evaluation, corpus, _linked_pages, "The links and pages splits use {} pages, gathered along links.")


def category_numbers(corpus: Corpus, wanted: Sequence[str]) -> list[int]:
    names = corpus.categories().names
    numbers = [pc.index(names, name).as_py() for name in dict.fromkeys(wanted)]
    for name, number in zip(dict.fromkeys(wanted), numbers, strict=True):
        if number < 0:
            raise DdmlError(f"The corpus has no category {name!r}.{nearest(name, names)}")
    return numbers


def _sampled(evaluation: Evaluation, corpus: Corpus, choose: Callable[..., np.ndarray], remark: str) -> Corpus:
    if corpus.n_pages <= evaluation.settings.evaluate.max_pages:
        return corpus
    pages = evaluation.engine.call(partial(choose, corpus, evaluation.settings.evaluate, evaluation.random("sample")))
    evaluation.notes.append(
        remark.format(f"{len(pages):,} of {corpus.n_pages:,}") + " `evaluate.max_pages` sets the limit."
    )
    with step("Sampling the corpus"):
        return derive_corpus(evaluation.engine, corpus, evaluation.engine.scratch(), keep_pages=pages)


def _category_pages(corpus: Corpus, settings: EvaluateSettings, random: np.random.Generator) -> np.ndarray:
    """The named categories, then random ones, those that are large enough to hold out first."""
    members = corpus.categories().members
    order = random.permutation(members.n_rows)
    order = order[np.argsort(np.diff(members.indptr)[order] < settings.min_category_pages, kind="stable")]
    pages = {page for named in category_numbers(corpus, settings.categories) for page in members.row(named).tolist()}
    most = settings.max_pages // min(_FEWEST_CATEGORIES, members.n_rows)
    limit = len(pages) + settings.max_pages
    for category in order:
        if len(pages) >= limit:
            break
        pages.update(random.permutation(members.row(category))[: min(most, limit - len(pages))].tolist())
    return np.array(sorted(pages))


def _linked_pages(corpus: Corpus, settings: EvaluateSettings, random: np.random.Generator) -> np.ndarray:
    """Spread from a random page along random links, and start again elsewhere whenever that dies out."""
    graph, taken = corpus.all_undirected(), np.zeros(corpus.n_pages, np.bool_)
    room = settings.max_pages
    for start in random.permutation(np.flatnonzero(np.diff(graph.indptr))):
        frontier = np.array([start])
        while room and len(frontier := frontier[~taken[frontier]][:room]):
            taken[frontier] = True
            room -= len(frontier)
            rows = np.repeat(frontier, _SPREAD)
            reached = graph.indices[random.integers(graph.indptr[rows], graph.indptr[rows + 1])]
            frontier = random.permutation(np.unique(reached))
        if not room:
            break
    return np.flatnonzero(taken)
