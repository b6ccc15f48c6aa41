"""The `score` stage."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.kernels.rows import take_rows
from ddml_spark.linking.sources import View
from ddml_spark.stages.features import page_vectors
from ddml_spark.stages.index import index_of, narrowed
from ddml_spark.stages.score.batches import BatchScorer
from ddml_spark.stages.score.categories import WHOLE_CORPUS, categories_of, choose
from ddml_spark.stages.score.pairs import MOST_CANDIDATES, Reach, content_view
from ddml_spark.store.basis import Basis
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model
from ddml_spark.store.output import Draft

_PAIRS_IN_A_TASK = 100_000, 1_000_000  # the least and the most to aim at
_TASKS_WANTED = 32
_MOST_ROWS = 2 * 10**9
_MOST_PAGES = MOST_CANDIDATES // 4
_NAMES_RECORDED = 100


def score(engine: Engine, corpus: Corpus, model: Model, settings: Settings, out: Draft) -> None:
    """Write `links(category, src, dst, score, predicted, probability, reason)`. The corpus's links are never read."""
    categories = categories_of(corpus)
    chosen = choose(categories, settings.score.categories)
    sizes = np.diff(categories.members.indptr)[chosen]
    if not len(chosen):
        raise MissingInput("No category to score has two pages. `ddml suggest` finds links across a whole corpus.")
    if not corpus.has_categories:
        note(f"The corpus has no categories, so it is scored as one, named {WHOLE_CORPUS!r}.")
    _check_size(sizes, settings)
    scorer = batch_scorer(engine, corpus, model, settings)
    if scorer.view and 2 * sizes.max() < corpus.n_pages:  # or most mentions would only be copied
        view = narrowed(engine, scorer.view, lambda: take_rows(categories_of(corpus).members, chosen))
        scorer = replace(scorer, view=view)
    tasks = [(out.part("links", index), chosen[part]) for index, part in enumerate(batches(sizes, scorer.reach))]
    rows, predicted = np.sum(engine.map(scorer.write, tasks, "Scoring categories"), axis=0)

    large = chosen[sizes > scorer.reach.all_pairs_up_to]
    if len(large):
        limit = scorer.reach.all_pairs_up_to
        note(f"Categories of over {limit:,} pages, {len(large):,} in all, were solved on each page's best candidates.")
    out.record(
        counts={"categories": len(chosen), "predicted_links": predicted, "rows": rows},
        signals=scorer.view is not None,
        exact=not len(large) and model.manifest["concave"],
        solved_on_candidates={"count": len(large), "names": categories.names.take(large[:_NAMES_RECORDED]).to_pylist()},
    )


def batch_scorer(engine: Engine, corpus: Corpus, model: Model, settings: Settings) -> BatchScorer:
    """Describe the corpus's pages as the model needs them."""
    basis = model.basis
    vectors = page_vectors(engine, corpus, basis)
    if vectors.rank != model.dimensions:
        raise DdmlError(
            f"The vectors of {corpus.location} have {vectors.rank} dimensions, and the model was trained on "
            f"{model.dimensions}. Ingest vectors of the same kind, or train a model on these."
        )
    view, top = _view_for(engine, corpus, model), settings.score.top
    reach = Reach.of(settings.score, signals=view is not None)
    if top != "all":
        reach = replace(reach, candidates=max(reach.candidates, top))
    return BatchScorer(corpus, model, vectors, view, reach, top, _topics(basis, model.dimensions))


def batches(sizes: np.ndarray, reach: Reach) -> list[np.ndarray]:
    """Positions in `sizes` for each task. The largest categories come first, so that none is left to run alone."""
    costs = reach.pair_counts(sizes)
    order = np.argsort(-costs, kind="stable")
    budget = np.clip(costs.sum() // _TASKS_WANTED, *_PAIRS_IN_A_TASK)
    task = (np.cumsum(costs[order]) - costs[order]) // budget
    return [np.sort(part) for part in np.split(order, np.flatnonzero(np.diff(task)) + 1)]


def _topics(basis: Basis | None, dimensions: int) -> pa.Array:
    """What it means that two pages agree most in each dimension, and last that they agree in none."""
    if basis is None:
        return pa.array([*(f"alike in dimension {index}" for index in range(dimensions)), "unlike vectors"])
    words: list[list[str]] = [[] for _ in range(dimensions)]
    for row in basis.top_words(3).to_pylist():
        words[row["topic"]].append(row["word"])
    return pa.array([*(f"shares topic: {', '.join(topic)}" for topic in words), "no shared topic"])


def _view_for(engine: Engine, corpus: Corpus, model: Model) -> View | None:
    if not model.manifest["signals"]:
        return None
    if not (corpus.has_text if model.uses_mentions else corpus.has_words):
        # To the ranker, pages without text would look like pages that mention nothing.
        note("The model learned from text, and this corpus has none. Only its vectors are used, which tell less.")
        return None
    return content_view(index_of(engine, corpus), mentions=model.uses_mentions)


def _check_size(sizes: np.ndarray, settings: Settings) -> None:
    top, largest = settings.score.top, int(sizes.max())
    if top == "all" and (rows := int((sizes * (sizes - 1)).sum())) > _MOST_ROWS:
        raise DdmlError(f"--top all would write {rows:,} rows, and the limit is {_MOST_ROWS:,}. Give --top a number.")
    if largest > _MOST_PAGES:
        raise MissingInput(
            f"A category has {largest:,} pages, and the limit is {_MOST_PAGES:,}. "
            "Name others with --category, or use `ddml suggest`."
        )
