"""Word counts and NMF, beside scikit-learn and MLlib."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp
from pyspark.ml.recommendation import ALS
from pyspark.sql import SparkSession
from sklearn.decomposition import non_negative_factorization
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.harness import DATA, Row, benchmark, ddml, timed
from ddml_spark.config import Settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.engine.session import spark_session
from ddml_spark.kernels import nmf
from ddml_spark.kernels.words import count_words
from ddml_spark.stages.features import features
from ddml_spark.store.basis import Basis
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft, Stored

RANK = 20
SAME_ERROR = 1.0001  # two local minima differ by this much, and the peer should not pay for settling in the worse


def articles(scale: float) -> pa.ChunkedArray:
    texts = pq.read_table(DATA / "wikispeedia" / "docs.parquet")["text"]
    return texts[: max(int(len(texts) * scale), 100)]


def relative_error(matrix: sp.csr_array, pages: np.ndarray, topics: np.ndarray) -> float:
    pages, topics = pages.astype(np.float64), topics.astype(np.float64)
    explained = 2 * np.sum((matrix @ topics) * pages) - np.sum((pages.T @ pages) * (topics.T @ topics))
    return float(np.sqrt(1 - explained / np.square(matrix.data, dtype=np.float64).sum()))


@benchmark
def word_counts(folder: Path, scale: float) -> Iterator[Row]:
    """Wikispeedia's articles, from text in memory to a sparse matrix and its vocabulary."""
    texts = articles(scale)
    seconds, words = timed(lambda: count_words(texts), repeats=3)
    strings = texts.to_pylist()
    peer_seconds, counts = timed(lambda: CountVectorizer().fit_transform(strings))
    note = f"{len(words.counts.indices):,} non-zeros against {counts.nnz:,}, without single letters"
    yield Row(f"{texts.nbytes / 1e6:.0f} MB", seconds, "CountVectorizer", peer_seconds, 4, note, "one core")


@benchmark
def nmf_stage(folder: Path, scale: float) -> Iterator[Row]:
    """The `features` stage on 100,000 excerpts of 3,000 characters from Wikispeedia, with Spark running. Peers start
    from the finished matrix and write nothing. ALS makes as many passes as we do. scikit-learn stops within 0.01% of
    our error with `features.max_passes=0`, since its last digits come slowly."""
    pq.write_table(excerpts(int(100_000 * scale)), folder / "docs.parquet", row_group_size=5000)
    ddml("ingest", "--docs", folder / "docs.parquet", "--out", folder / "corpus")
    corpus, scratch = Corpus.open(str(folder / "corpus")), Location.of(folder)
    with spark_session("local[*]", {"spark.driver.memory": "6g"}) as spark:
        seconds, result = timed(lambda: run_stage(Engine(scratch, session=spark), corpus, Settings(), folder), 3)
        vocabulary = Basis.of(result).vocabulary
        matrix = sp.vstack([corpus.words(block).square_roots(vocabulary) for block in range(corpus.n_blocks)])
        als_seconds = time_als(spark, matrix, result.manifest["nmf"]["passes"] + 1, folder)
    yield Row(f"{matrix.nnz:,} non-zeros", seconds, "MLlib's non-negative ALS", als_seconds, 10, engine="Spark")
    sampled = Settings().changed({"features.max_passes": 0})
    seconds, result = timed(lambda: run_stage(Engine(scratch), corpus, sampled, folder), 3)
    topics = Basis.of(result).topics
    error = relative_error(matrix, nmf.transform(matrix, topics), topics)
    peer_seconds, peer_error = time_scikit_learn(matrix, error * SAME_ERROR)
    note = f"relative error {error:.5f} against {peer_error:.5f}"
    yield Row("`max_passes=0`", seconds, "scikit-learn", peer_seconds, 3, note, "threads")


def excerpts(n_pages: int) -> pa.Table:
    texts, random = articles(1).to_pylist(), np.random.default_rng(0)
    chosen = [texts[article] for article in random.integers(len(texts), size=n_pages)]
    starts = random.integers([max(len(text) - 3000, 1) for text in chosen])
    return pa.table(
        {"name": np.arange(n_pages), "text": [t[s : s + 3000] for t, s in zip(chosen, starts, strict=True)]}
    )


def run_stage(engine: Engine, corpus: Corpus, settings: Settings, folder: Path) -> Stored:
    with engine:
        out = Draft.in_scratch(Location.of(folder) / engine.scratch().name, "features")
        features(engine, corpus, settings, out)
        return out.seal()


def time_als(spark: SparkSession, matrix: sp.csr_array, passes: int, folder: Path) -> float:
    entries = matrix.tocoo()
    pq.write_table(pa.table({"user": entries.row, "item": entries.col, "rating": entries.data}), folder / "x.parquet")
    ratings = spark.read.parquet(str(folder / "x.parquet"))
    als = ALS(rank=RANK, maxIter=passes, nonnegative=True, seed=0)
    als.fit(ratings.limit(100_000))  # warms the JVM up, as our first run does
    return timed(lambda: als.fit(ratings))[0]


def time_scikit_learn(matrix: sp.csr_array, goal: float) -> tuple[float, float]:
    """Seconds and error of the shortest fit that reaches `goal`, or of one at the default limit."""
    factor = partial(non_negative_factorization, matrix, n_components=RANK, tol=0, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        pages, topics, iterations = factor(max_iter=1)
        while relative_error(matrix, pages, topics.T) > goal and iterations < 200:
            pages, topics, _ = factor(pages, topics, init="custom", max_iter=1)
            iterations += 1
        seconds, (pages, topics, _) = timed(lambda: factor(max_iter=iterations))
    return seconds, relative_error(matrix, pages, topics.T)
