"""The categories split: train without some categories' pages, then predict the links among them from content alone."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ddml_spark.errors import DdmlError, MissingInput
from ddml_spark.stages.evaluate.baselines import baselines
from ddml_spark.stages.evaluate.sampling import category_numbers, whole_categories
from ddml_spark.stages.evaluate.splits import Evaluation, JudgedPairs, PairPredictions, ScoredSplit, step
from ddml_spark.stages.ingest import derive_corpus
from ddml_spark.stages.score import score
from ddml_spark.stages.train import train
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model
from ddml_spark.store.output import Draft

_ENOUGH = 5  # categories to hold out, for which smaller ones than `min_category_pages` will do
_MOST_HELD_OUT = 2 / 3  # of the pages: categories overlap, so a third of them can cover nearly all


def category_split(evaluation: Evaluation, corpus: Corpus, model: Model | None) -> ScoredSplit:
    if not corpus.has_categories:
        raise MissingInput("The corpus has no categories to hold out.")
    if not (corpus.has_words or corpus.has_vectors):
        raise MissingInput("The corpus has no text, words or vectors to predict a new category's links from.")
    category_numbers(corpus, evaluation.settings.evaluate.categories)
    corpus, engine = whole_categories(evaluation, corpus), evaluation.engine
    graph = corpus.all_links().to_scipy(corpus.n_pages).astype(np.bool_)
    chosen = _choose(evaluation, corpus, graph)
    names, members = corpus.categories()
    unseen = np.unique(np.concatenate([members.row(category) for category in chosen]))
    if len(unseen) == corpus.n_pages:
        raise MissingInput("Holding out a category leaves no pages to train on.")
    seen = np.setdiff1d(np.arange(corpus.n_pages), unseen)
    tested, pairs = _pairs(evaluation, {category: members.row(category) for category in chosen}, graph)
    if len(tested) < _ENOUGH:
        evaluation.notes.append(f"With only {len(tested)} of the categories held out, their figures are rough.")
    with step(f"Training without {len(chosen):,} of the categories"):
        training = derive_corpus(engine, corpus, evaluation.training_folder("categories"), keep_pages=seen)
        models = {"given model": model} if model else _train(evaluation, training)
    with step("Scoring the categories split"):
        kept = np.unique(pairs.src)
        test = derive_corpus(engine, corpus, engine.scratch(), keep_pages=kept, links=[])
        pairs = pairs._replace(src=np.searchsorted(kept, pairs.src), dst=np.searchsorted(kept, pairs.dst))
        predictions = {name: _predict(evaluation, test, each, names.take(tested)) for name, each in models.items()}
        predictions |= baselines(engine, test, pairs)
    return ScoredSplit(
        "categories", test.names(), pairs, training, corpus.names().take(unseen), names.take(tested), predictions
    )


def _choose(evaluation: Evaluation, corpus: Corpus, graph: sp.csr_array) -> list[int]:
    """The named categories, or a random share of those with a link inside."""
    settings, (names, members) = evaluation.settings.evaluate, corpus.categories()
    membership = members.to_scipy(corpus.n_pages)
    linked = (membership @ graph).multiply(membership).sum(axis=1) > 0
    if named := category_numbers(corpus, settings.categories):
        if empty := [category for category in named if not linked[category]]:
            raise DdmlError(f"The category {names[empty[0]].as_py()!r} has no links inside it. Hold out another.")
        return named
    sizes = np.diff(members.indptr)
    largest = np.sort(sizes[linked])[-math.ceil(_ENOUGH / settings.category_share) :]
    eligible = np.flatnonzero(linked & (sizes >= largest.min(initial=settings.min_category_pages)))
    chosen, held = [], np.zeros(corpus.n_pages, np.bool_)
    for category in evaluation.random("categories").permutation(eligible).tolist():
        pages = members.row(category)
        if held.sum() + np.count_nonzero(~held[pages]) <= _MOST_HELD_OUT * corpus.n_pages:
            held[pages] = True
            chosen.append(category)
        if len(chosen) >= max(round(len(eligible) * settings.category_share), 1):
            break
    if not chosen:
        raise MissingInput("No category has links inside it and leaves enough pages to train on.")
    return sorted(chosen)


def _pairs(
    evaluation: Evaluation, members: dict[int, np.ndarray], graph: sp.csr_array
) -> tuple[list[int], JudgedPairs]:
    """Every ordered pair inside each category, and the categories that still have a link after any cut."""
    kept = _pages_to_test(evaluation, list(members.values()))
    tested: list[int] = []
    columns = []
    for category, whole in members.items():
        pages = np.intersect1d(whole, kept)
        links = graph[pages][:, pages].toarray()
        if links.any():
            src, dst = np.nonzero(~np.eye(len(pages), dtype=np.bool_))
            columns.append((pages[src], pages[dst], links[src, dst], np.full(len(src), len(tested), np.int32)))
            tested.append(category)
    if not tested:
        raise MissingInput("The held-out categories are too sparse for so few pairs. Raise `evaluate.max_pairs`.")
    return tested, JudgedPairs(*map(np.concatenate, zip(*columns, strict=True)))


def _pages_to_test(evaluation: Evaluation, categories: list[np.ndarray]) -> np.ndarray:
    """All their pages; or, where those make too many pairs, a random part of the largest categories' pages."""
    budget, sizes = evaluation.settings.evaluate.max_pairs, np.array(list(map(len, categories)))
    everyone, limit = np.unique(np.concatenate(categories)), min(sizes.max(), math.isqrt(budget))
    while limit > 2 and np.square(np.minimum(sizes, limit)).sum() > budget:
        limit = limit * 9 // 10
    if limit == sizes.max():
        return everyone
    evaluation.notes.append(
        f"Held-out categories are cut to {limit:,} random pages. `evaluate.max_pairs` sets the limit."
    )
    random, kept = evaluation.random("cut"), everyone
    for pages in sorted(categories, key=len):
        kept = np.setdiff1d(kept, random.permutation(np.intersect1d(pages, kept))[limit:])
    return kept


def _train(evaluation: Evaluation, training: Corpus) -> dict[str, Model]:
    engine, settings, models, topics = evaluation.engine, evaluation.settings, {}, None
    for learner in settings.evaluate.learners or [settings.train.learner]:
        draft = Draft.in_scratch(engine.scratch(), "model")
        train(engine, training, settings.changed({"train.learner": learner}), draft, topics)
        model = models[str(learner)] = Model.open(draft.seal().location)
        if not model.manifest["signals"]:
            topics = model  # it has fitted the NMF, which the next learners need too
    return models


def _predict(evaluation: Evaluation, test: Corpus, model: Model, categories: pa.Array) -> PairPredictions:
    """What `ddml score --top all` writes, by category, source and target, as the pairs are."""
    settings = evaluation.settings.changed({"score.top": "all", "score.categories": categories.to_pylist()})
    score(evaluation.engine, test, model, settings, draft := Draft.in_scratch(evaluation.engine.scratch(), "links"))
    rows = draft.seal().table("links", ["category", "src", "dst", "score", "predicted", "probability"])
    groups = pc.index_in(rows["category"].cast(pa.large_string()), categories).to_numpy()
    order = np.lexsort((test.find(rows["dst"]), test.find(rows["src"]), groups))
    scores, *decided = (rows[column].to_numpy()[order] for column in ("score", "predicted", "probability"))
    return PairPredictions(scores.astype(np.float32), *decided)  # as `pairs` keeps them, so the same ones tie
