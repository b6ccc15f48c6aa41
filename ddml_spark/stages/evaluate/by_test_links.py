"""The user's own split: given test links, against given negatives or random non-links."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ddml_spark.engine.progress import note
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import pair_keys, pairs_of
from ddml_spark.kernels.rows import find_entries
from ddml_spark.linking.graph import is_symmetric
from ddml_spark.stages.evaluate.by_links import predictions_for
from ddml_spark.stages.evaluate.splits import TEST_LINKS, Evaluation, JudgedPairs, ScoredSplit, step
from ddml_spark.stages.ingest import derive_corpus
from ddml_spark.stages.lists import listed_pairs
from ddml_spark.stages.suggest import trained_scorer
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model


@dataclass(frozen=True)
class GivenSplit:
    """The pairs are sorted `pair_keys`. Every seed shares the training corpus, and so its index."""

    training: Corpus
    links: np.ndarray
    negatives: np.ndarray | None
    undirected: bool
    n_removed: int  # the links that the corpus had, and `training` lacks

    @classmethod
    def read(cls, evaluation: Evaluation, corpus: Corpus, test_links: str, negatives: str | None) -> Self:
        engine, undirected = evaluation.engine, evaluation.engine.call(partial(is_symmetric, corpus))
        links = _listed(evaluation, corpus, test_links, "test links")
        hidden = _both_ways(links) if undirected else links
        false = None if negatives is None else _listed(evaluation, corpus, negatives, "negatives")
        if false is not None:
            if len(both := np.intersect1d(false, hidden)):
                src, dst = (corpus.names()[ends[0]].as_py() for ends in pairs_of(both))
                raise DdmlError(
                    f"{negatives} holds {len(both):,} of the test links in {test_links}, such as {src!r} to {dst!r}. "
                    "A pair is either true or false: take them out of one file."
                )
            if known := np.count_nonzero(engine.call(partial(_are_links, corpus, false))):
                evaluation.notes.append(f"{known:,} of the negatives are training links, and still count as false.")
        n_removed = int(np.count_nonzero(engine.call(partial(_are_links, corpus, hidden))))
        if n_removed or evaluation.settings.evaluate.keep_corpora:
            with step("Taking the test links out"):
                corpus = derive_corpus(
                    engine, corpus, evaluation.training_folder("links"), hidden_links=pairs_of(hidden)
                )
        if not corpus.n_links:
            raise DdmlError(f"No link is left to learn from without {test_links}. Ingest the training links too.")
        return cls(corpus, links, false, undirected, n_removed)

    def scored(self, evaluation: Evaluation, model: Model | None) -> ScoredSplit:
        negatives, engine = self.negatives, evaluation.engine
        if negatives is None:
            negatives = engine.call(partial(self._random_negatives, evaluation.random("negatives")))
        keys = np.union1d(self.links, negatives)
        pairs = JudgedPairs(*pairs_of(keys), np.isin(keys, self.links), np.zeros(len(keys), np.int32))
        with step("Training suggestions without the test links"):
            scorer = trained_scorer(engine, self.training, evaluation.settings, model).scorer
        with step("Scoring the test links"):
            found = predictions_for(evaluation, scorer, pairs, given=model is not None)
        names = self.training.names()
        kind = {"undirected": self.undirected, "random_negatives": self.negatives is None}
        return ScoredSplit(TEST_LINKS, names, pairs, self.training, names[:0], None, found, **kind)

    def _random_negatives(self, random: np.random.Generator) -> np.ndarray:
        """As many distinct non-links as there are test links, or all of them if they are fewer."""
        n_pages, wanted = self.training.n_pages, len(self.links)
        true, draws = _both_ways(self.links) if self.undirected else self.links, 3 * wanted
        while True:
            src, dst = np.divmod(random.choice(n_pages**2, min(draws, n_pages**2), replace=False), n_pages)
            keys = pair_keys(src, dst)[src < dst if self.undirected else src != dst]
            keys = keys[~np.isin(keys, true) & ~_are_links(self.training, keys)][:wanted]
            if len(keys) == wanted or draws >= n_pages**2:
                break
            draws *= 4
        if not len(keys):
            raise DdmlError("Every pair of pages is a link, so there is nothing to rank the test links against.")
        return keys


def _listed(evaluation: Evaluation, corpus: Corpus, path: str, what: str) -> np.ndarray:
    src, dst = listed_pairs(evaluation.engine, corpus, path, what, evaluation.settings, evaluation.out)
    if (src == dst).all():
        raise DdmlError(f"{path} has no pair of two different pages. Check its src and dst columns.")
    if loops := np.count_nonzero(src == dst):
        note(f"Skipping {loops:,} of the pairs in {path}, which join a page to itself")
        evaluation.out.record(dropped={f"{what} from a page to itself": loops})
    return pair_keys(src, dst)[src != dst]


def _both_ways(keys: np.ndarray) -> np.ndarray:
    return np.union1d(keys, pair_keys(*pairs_of(keys)[::-1]))


def _are_links(corpus: Corpus, keys: np.ndarray) -> np.ndarray:
    return find_entries(corpus.all_links(), *pairs_of(keys)) >= 0
