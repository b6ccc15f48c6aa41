"""A user's own scores, matched to the pairs of each split."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.errors import DdmlError
from ddml_spark.kernels.strings import as_strings
from ddml_spark.sources.tables import read_small_table
from ddml_spark.sources.tables.columns import KINDS
from ddml_spark.stages.evaluate.splits import Evaluation, PairPredictions, ScoredSplit
from ddml_spark.store.corpus import Corpus

_SCORES = replace(KINDS["scores"], by_name=("seed",))
_TAKEN_NAMES = ("seed", "split", "category", "src", "dst", "link")


@dataclass(frozen=True)
class ExternalScores:
    """Rows of (src, dst, score), and perhaps seed, split and category."""

    method: str
    path: str
    rows: pa.Table

    @classmethod
    def read(cls, evaluation: Evaluation, corpus: Corpus, method: str, path: str, *, seeds_differ: bool) -> Self:
        rows = read_small_table(evaluation.engine, _SCORES, path, evaluation.settings, corpus.names())
        if seeds_differ and "seed" not in rows.column_names:
            raise DdmlError(
                f"Each seed of --repeat has its own pairs, and {path} does not say which seed it is for. Add the "
                "`seed` column of the `pairs` table."
            )
        return cls(method, path, rows)

    def add_to(self, splits: list[ScoredSplit], evaluation: Evaluation) -> None:
        # A score that was learned for one split may have seen the answers of another.
        ambiguous = "split" not in self.rows.column_names and len(splits) > 1
        matched = [(split, self._scores(split, evaluation.settings.seed)) for split in splits]
        usable = [(split, scores) for split, scores in matched if (np.all if ambiguous else np.any)(~np.isnan(scores))]
        if ambiguous and len(usable) != 1:
            raise DdmlError(f"{self.path} does not say which split it is for. Add a `split` column, or give --split.")
        if not usable:
            raise DdmlError(
                f"{self.path} scores none of the held-out pairs. Score the `pairs` table of an evaluation with the "
                "same corpus, seed and settings."
            )
        for split, scores in usable:
            if self.method in split.predictions or self.method in _TAKEN_NAMES:
                raise DdmlError(f"The name {self.method!r} is taken. Give another, as in --scores mine={self.path}.")
            absent = np.isnan(scores)
            if split.random_negatives and absent[~split.pairs.links].any():
                # They would rank last, and make the scores of some other negatives look perfect.
                raise DdmlError(
                    f"{self.path} does not score all of the random negatives. Give the ones that it scores as "
                    "--negatives, or score the `pairs` table of an evaluation with the same seed."
                )
            if absent.any():
                evaluation.notes.append(
                    f"{self.method} has no score for {absent.sum():,} of the {split.name} split's {len(scores):,} "
                    "pairs, which rank last."
                )
            are_probabilities = np.nanmin(scores) >= 0 and np.nanmax(scores) <= 1
            probabilities = np.nan_to_num(scores) if are_probabilities else None
            split.predictions[self.method] = PairPredictions(
                np.where(absent, -np.inf, scores), probabilities=probabilities
            )

    def _scores(self, split: ScoredSplit, seed: int) -> np.ndarray:
        """The score of each of the split's pairs, or NaN."""
        rows, pairs, n_pages = self.rows, split.pairs, len(split.page_names)
        for column, value in (("split", split.name), ("seed", str(seed))):
            if column in rows.column_names:
                rows = rows.filter(pc.equal(as_strings(rows[column]), value))
        src, dst = (_positions(rows[end], split.page_names) for end in ("src", "dst"))
        groups, wanted = np.zeros(len(rows), np.int64), pairs.src.astype(np.int64) * n_pages + pairs.dst
        if split.categories is not None and "category" in rows.column_names:
            groups = _positions(rows["category"], split.categories)
            wanted += pairs.groups.astype(np.int64) * n_pages**2
        known = (src >= 0) & (dst >= 0) & (groups >= 0)
        keys, given = ((groups * n_pages + src) * n_pages + dst)[known], rows["score"].to_numpy()[known]
        distinct, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
        if len(clashes := np.flatnonzero(given != given[first][numbers])):
            row = rows.filter(known).slice(clashes[0], 1).to_pylist()[0]
            raise DdmlError(
                f"{self.path} has two scores for {row['src']!r} to {row['dst']!r}. Keep one, or tell them apart with "
                "the `split` and `category` columns of the `pairs` table."
            )
        scores = _looked_up(distinct, given[first], wanted)
        if split.undirected:
            reverse = _looked_up(distinct, given[first], pairs.dst.astype(np.int64) * n_pages + pairs.src)
            scores = np.where(np.isnan(scores), reverse, scores)
        return scores


def _looked_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    at = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[at] == wanted, np.append(values, np.nan)[at], np.nan)


def _positions(values: pa.ChunkedArray, among: pa.Array) -> np.ndarray:
    return pc.index_in(as_strings(values), as_strings(among)).fill_null(-1).to_numpy().astype(np.int64)
