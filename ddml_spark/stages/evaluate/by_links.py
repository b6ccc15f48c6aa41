"""The links and pages splits. One training graph serves both: it lacks random links, and every link of some pages."""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from ddml_spark.errors import MissingInput
from ddml_spark.kernels.csr import pair_keys
from ddml_spark.stages.evaluate.baselines import baselines, score_pairs
from ddml_spark.stages.evaluate.sampling import neighbourhoods
from ddml_spark.stages.evaluate.trial import Opinion, Pairs, Study, Trial, step
from ddml_spark.stages.ingest import derive_corpus
from ddml_spark.stages.suggest import trained_scorer
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model
from ddml_spark.store.output import Stored

_FEWEST_LINKS = 20


def link_trials(study: Study, corpus: Corpus, model: Stored | None, splits: list[str]) -> list[Trial]:
    if corpus.n_links < _FEWEST_LINKS:
        raise MissingInput(f"The corpus has {corpus.n_links} links, too few to hide some and learn from the rest.")
    corpus, engine = neighbourhoods(study, corpus), study.engine
    graph = corpus.all_links().to_scipy(corpus.n_pages).astype(np.bool_)
    src, dst = graph.nonzero()
    is_new = _new_pages(study, corpus, np.unique(src))
    untouched = ~is_new[src] & ~is_new[dst]
    missing = untouched & _missing_links(study, src, dst, symmetric=(graph != graph.T).nnz == 0)
    hidden = missing | ~untouched
    if not missing.any():
        raise MissingInput("No link was left to hide. Lower `evaluate.page_share`.")
    with step("Training suggestions without the hidden links"):
        training = derive_corpus(
            engine, corpus, study.training_folder("links"), hidden_links=(src[hidden], dst[hidden])
        )
        scorer, known = (
            trained_scorer(
                engine, training, study.settings, Model.open(model.location, "suggestions") if model else None
            ).scorer,
            training.all_links().to_scipy(corpus.n_pages),
        )
    # Sources are not picked for having a hidden link, which would skew calibration. A link into a new page was not
    # hidden at random, so the links split has no such targets.
    ends = {"links": (untouched, missing, ~is_new), "pages": (is_new[src], is_new[src], np.ones_like(is_new))}
    trials = []
    for split in splits:
        eligible, sought, targets = ends[split]
        pairs = _pairs(_sources(study, split, src[eligible], src[sought], len(targets)), targets, graph, known)
        with step(f"Scoring the {split} split"):
            log_odds = score_pairs(engine, {"suggest": scorer.log_odds}, pairs)["suggest"]
            opinions = {"given model" if model else "suggest": Opinion(log_odds, probabilities=expit(log_odds))}
            opinions |= baselines(engine, training, pairs)
        trials.append(Trial(split, corpus.names(), pairs, training, corpus.names().filter(is_new), opinions=opinions))
    return trials


def _new_pages(study: Study, corpus: Corpus, linking: np.ndarray) -> np.ndarray:
    """Which pages lose every link. Without content nothing could be said of them, so then none does."""
    is_new = np.zeros(corpus.n_pages, np.bool_)
    if corpus.has_words or corpus.has_vectors:
        count = max(round(study.settings.evaluate.page_share * len(linking)), 1)
        is_new[study.random("pages").choice(linking, count, replace=False)] = True
    return is_new


def _missing_links(study: Study, src: np.ndarray, dst: np.ndarray, *, symmetric: bool) -> np.ndarray:
    """Which links are hidden. In an undirected graph both directions go, since one would give the other away."""
    first, second = (np.minimum(src, dst), np.maximum(src, dst)) if symmetric else (src, dst)
    distinct, numbers = np.unique(pair_keys(first, second), return_inverse=True)
    count = max(round(study.settings.evaluate.link_share * len(distinct)), 1)
    return (study.random("links").permutation(len(distinct)) < count)[numbers]


def _sources(study: Study, split: str, eligible: np.ndarray, lacking: np.ndarray, n_targets: int) -> np.ndarray:
    """Each source meets every target, which keeps precision honest, so the budget limits the sources."""
    sources, count = np.unique(eligible), max(study.settings.evaluate.max_pairs // n_targets, 2)
    if len(sources) <= count:
        return sources
    study.notes.append(
        f"The {split} split scores {count:,} random pages of {len(sources):,}. `evaluate.max_pairs` sets the limit."
    )
    chosen = study.random("sources").choice(sources, count, replace=False)
    if not np.isin(chosen, lacking).any():
        chosen[0] = lacking[0]
    return np.sort(chosen)


def _pairs(sources: np.ndarray, targets: np.ndarray, graph: sp.csr_array, known: sp.csr_array) -> Pairs:
    """Each source with every allowed target that it is not known to link to."""
    open_pairs = targets & ~known[sources].astype(np.bool_).toarray()
    open_pairs[np.arange(len(sources)), sources] = False
    groups, dst = (ids.astype(np.int32) for ids in np.nonzero(open_pairs))
    return Pairs(sources[groups].astype(np.int32), dst, graph[sources].toarray()[open_pairs], groups)
