"""Learning to rank candidates from a graph's own links: hide some, gather candidates as usual, and tell which."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.ranker import Ranker, fit_ranker
from ddml_spark.kernels.rows import find_entries
from ddml_spark.kernels.signals.hiding import Hiding
from ddml_spark.kernels.signals.odds import rule_of_thumb
from ddml_spark.stages.suggest.evidence import Evidence
from ddml_spark.store.corpus import Corpus

_NEW_PAGES, _ORPHANS, _STUBS = 0.06, 0.01, 0.02
_MOST_TURNS = 6
_MOST_SOURCES = 20_000  # for each kind of hiding
_SOURCES_A_TASK = 1024
_MOST_TREES = 300
# The chance that a wrong candidate becomes an example
_SURELY_KEPT = -2.0  # is 1 from these untrained log-odds up,
_LEAST_KEPT = 0.02  # falls to this with them,
_WRONG_FOR_EACH_RIGHT = 2  # or to what keeps at least this ratio.


class Exercise(NamedTuple):
    """A hiding, and the share of the linking pages whose candidates become examples."""

    hiding: Hiding
    source_share: float


class Trained(NamedTuple):
    ranker: Ranker
    hidden_links: int  # those among the candidates
    examples: int


def plan_exercises(corpus: Corpus, settings: Settings) -> list[Exercise]:
    """A large graph is sampled, and a small one is hidden several times over, to give enough hidden links.

    Whole pages are hidden apart from scattered links. A new page then meets the graph much as it is, and its
    probabilities do not make up for links that only training took away.
    """
    scattered = Hiding((settings.seed, 0), settings.suggest.missing_share, orphans=_ORPHANS, stubs=_STUBS)
    exercises = []
    for kind, weight in ((scattered, 0.7), (Hiding((settings.seed, 1), new_pages=_NEW_PAGES), 0.3)):
        passes = weight * settings.suggest.training_links / (corpus.n_links * kind.expected_share)
        passes = min(passes, _MOST_TURNS, _MOST_SOURCES / min(corpus.n_pages, corpus.n_links))
        turns = math.ceil(passes)
        exercises += [Exercise(kind._replace(seed=(*kind.seed, turn)), passes / turns) for turn in range(turns)]
    return exercises


def train_ranker(engine: Engine, settings: Settings, evidence: list[Evidence], exercises: list[Exercise]) -> Trained:
    """`evidence` is that of the whole graph, and then that under each exercise's hiding."""
    whole, *reduced = evidence
    linking, lessons = np.flatnonzero(np.diff(whole.graph().out.indptr)), []
    for state, (hiding, share) in zip(reduced, exercises, strict=True):
        generator = np.random.default_rng((*hiding.seed, 1))
        sources = np.sort(generator.choice(linking, math.ceil(share * len(linking)), replace=False))
        batches = np.array_split(sources, math.ceil(len(sources) / _SOURCES_A_TASK))
        lessons += [_Lesson(state, hiding, batch, engine.scratch()) for batch in batches]
    engine.map(partial(_save_examples, whole, 2 * settings.suggest.candidates), lessons, "Hiding links")
    return engine.call(partial(_fit, [lesson.file for lesson in lessons], settings.seed), "Learning")


@dataclass(frozen=True)
class _Lesson:
    evidence: Evidence
    hiding: Hiding
    sources: np.ndarray
    file: Location


def _save_examples(whole: Evidence, budget: int, lesson: _Lesson) -> None:
    """Keep every hidden link, and a weighted sample of the wrong candidates that favours those that look right."""
    src, dst, rows = lesson.evidence.candidates(lesson.sources, budget)
    graph, reduced = whole.graph(), lesson.evidence.graph()
    labels = find_entries(graph.out, src, dst) >= 0
    # That nothing links to a page with no links at all says only that it is new.
    judged = graph.has_links(dst)
    if lesson.hiding.new_pages:
        judged &= ~(reduced.has_links(src) & reduced.has_links(dst))
    least = np.clip(_WRONG_FOR_EACH_RIGHT * labels.sum() / max(judged.sum(), 1), _LEAST_KEPT, 1)
    chance = np.where(labels, 1, np.clip(np.exp(rule_of_thumb(rows) - _SURELY_KEPT), least, 1))
    draws = np.random.default_rng((*lesson.hiding.seed, 2, lesson.sources[0])).random(len(src))
    kept = judged & (draws < chance)
    lesson.file.save_arrays(rows=rows[kept], labels=labels[kept], weights=1 / chance[kept], groups=src[kept])


def _fit(files: list[Location], seed: int) -> Trained:
    parts = [file.load_arrays() for file in files]
    examples = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    ranker = fit_ranker(**examples, offsets=rule_of_thumb(examples["rows"]), seed=seed, trees=_MOST_TREES)
    return Trained(ranker, int(examples["labels"].sum()), len(examples["labels"]))
