"""The links and pages splits. One training graph serves both: it lacks random links, and every link of some pages."""

import numpy as np
import scipy.sparse as sp

from ddml_spark.errors import MissingInput
from ddml_spark.kernels.logistic import sigmoid
from ddml_spark.linking.graph import is_symmetric
from ddml_spark.linking.hiding import NEW, SHOWN, Hiding
from ddml_spark.linking.scorer import Scorer
from ddml_spark.stages.evaluate.baselines import baselines, score_pairs
from ddml_spark.stages.evaluate.sampling import neighbourhoods
from ddml_spark.stages.evaluate.splits import Evaluation, JudgedPairs, PairPredictions, ScoredSplit, step
from ddml_spark.stages.ingest import derive_corpus
from ddml_spark.stages.suggest import trained_scorer
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model

_FEWEST_LINKS = 20
_MOST_TURNS = 100


def link_splits(evaluation: Evaluation, corpus: Corpus, model: Model | None, splits: list[str]) -> list[ScoredSplit]:
    if corpus.n_links < _FEWEST_LINKS:
        raise MissingInput(f"The corpus has {corpus.n_links} links, too few to hide some and learn from the rest.")
    corpus, engine = neighbourhoods(evaluation, corpus), evaluation.engine
    graph = corpus.all_links().to_scipy(corpus.n_pages).astype(np.bool_)
    src, dst = graph.nonzero()
    hidden, is_new = _held_out(evaluation, corpus, src, dst)
    with step("Training suggestions without the hidden links"):
        folder = evaluation.training_folder("links")
        training = derive_corpus(engine, corpus, folder, hidden_links=(src[hidden], dst[hidden]))
        scorer = trained_scorer(engine, training, evaluation.settings, model).scorer
    known, untouched = training.all_links().to_scipy(corpus.n_pages), ~is_new[src] & ~is_new[dst]
    # Sources are not picked for having a hidden link, which would skew calibration. A link into a new page was not
    # hidden at random, so the links split has no such targets.
    ends = {"links": (untouched, ~is_new), "pages": (is_new[src], np.ones_like(is_new))}
    names, scored = corpus.names(), []
    for split in splits:
        eligible, targets = ends[split]
        sources = _sources(evaluation, split, src[eligible], src[eligible & hidden], len(targets))
        pairs = _pairs(sources, targets, graph, known)
        with step(f"Scoring the {split} split"):
            found = predictions_for(evaluation, scorer, pairs, given=model is not None)
        scored.append(ScoredSplit(split, names, pairs, training, names.filter(is_new), predictions=found))
    return scored


def predictions_for(
    evaluation: Evaluation, scorer: Scorer, pairs: JudgedPairs, *, given: bool
) -> dict[str, PairPredictions]:
    """Those of the ranker, which was `given` or newly trained, and of the baselines on the same corpus."""
    log_odds = score_pairs(evaluation.engine, {"suggest": scorer.log_odds}, pairs)["suggest"]
    ours = {"given model" if given else "suggest": PairPredictions(log_odds, probabilities=sigmoid(log_odds))}
    return ours | baselines(evaluation.engine, scorer.view.index.corpus, pairs)


def _held_out(
    evaluation: Evaluation, corpus: Corpus, src: np.ndarray, dst: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Which links are hidden, and which pages lose every link. Without content nothing could be said of such pages."""
    wanted = evaluation.settings.evaluate
    page_share = wanted.page_share if corpus.has_words or corpus.has_vectors else 0
    # Training hides links too, and must not repeat these draws.
    seed = (evaluation.settings.seed, *b"evaluate")
    hiding = Hiding(seed, is_symmetric(corpus), scattered=wanted.link_share, new_pages=page_share)
    for turn in range(_MOST_TURNS):  # in a small graph, a turn may leave a split empty
        hiding = hiding._replace(turn=turn)
        hidden, is_new = hiding.link_fates(src, dst) != SHOWN, hiding.page_fates(np.arange(corpus.n_pages)) == NEW
        if (hidden & ~is_new[src] & ~is_new[dst]).any() and (is_new[src].any() or not page_share) and not hidden.all():
            return hidden, is_new
    raise MissingInput("The graph is too small for `evaluate.link_share` and `evaluate.page_share`. Choose others.")


def _sources(
    evaluation: Evaluation, split: str, eligible: np.ndarray, lacking: np.ndarray, n_targets: int
) -> np.ndarray:
    """Each source meets every target, which keeps precision honest, so the budget limits the sources."""
    sources, count = np.unique(eligible), max(evaluation.settings.evaluate.max_pairs // n_targets, 2)
    if len(sources) <= count:
        return sources
    evaluation.notes.append(
        f"The {split} split scores {count:,} random pages of {len(sources):,}. `evaluate.max_pairs` sets the limit."
    )
    chosen = evaluation.random("sources").choice(sources, count, replace=False)
    if not np.isin(chosen, lacking).any():
        chosen[0] = lacking[0]
    return np.sort(chosen)


def _pairs(sources: np.ndarray, targets: np.ndarray, graph: sp.csr_array, known: sp.csr_array) -> JudgedPairs:
    """Each source with every allowed target that it is not known to link to."""
    open_pairs = targets & ~known[sources].astype(np.bool_).toarray()
    open_pairs[np.arange(len(sources)), sources] = False
    groups, dst = (ids.astype(np.int32) for ids in np.nonzero(open_pairs))
    return JudgedPairs(sources[groups].astype(np.int32), dst, graph[sources].toarray()[open_pairs], groups)
