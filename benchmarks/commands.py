"""The commands and Python functions that have no peer, at two sizes."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml import Estimator
from pyspark.sql import DataFrame, SparkSession

import ddml_spark
from benchmarks.harness import Row, benchmark, ddml, run, timed
from ddml_spark.engine.graphframes import MAVEN_COORDINATE
from ddml_spark.engine.session import spark_session
from ddml_spark.sources.generated_wiki import write_wiki
from ddml_spark.store.corpus import Corpus

_JOBS = Path(__file__).parents[1] / "jobs"
_ON_SPARK = ("communities", "spark-submit jobs/train.py")


def _jobs(folder: Path) -> dict[str, tuple[Path, dict[str, Any]]]:
    """Each command's argument and options. Its output takes its name."""
    corpus = folder / "ingest"
    return {
        "ingest": (folder / "wiki.xml", {}),
        "features": (corpus, {}),
        "train": (corpus, {}),
        "score": (corpus, {"model": folder / "train"}),
        "suggest": (corpus, {}),
        "evaluate": (corpus, {}),
        "rank": (corpus, {}),
        "classify": (corpus, {"labels": folder / "labels.tsv"}),
        "communities": (corpus, {}),
        "apply": (folder / "suggest", {"min_probability": 0.5}),
        "check": (corpus, {}),
    }


def _command_seconds(folder: Path, n_pages: int) -> dict[str, float]:
    folder.mkdir()
    write_wiki(folder / "wiki.xml", n_pages)
    seconds = {}
    for name, (source, options) in _jobs(folder).items():
        if name == "classify":
            seeds = Corpus.open(str(source)).names()[::50].to_pylist()
            options["labels"].write_text("".join(f"{seed}\t{at % 4}\n" for at, seed in enumerate(seeds)))
        flags = (f"--{option.replace('_', '-')}={value}" for option, value in options.items())
        seconds[name] = ddml(name, source, *flags, "--out", folder / name).seconds
    results = [folder / name for name in ("score", "suggest", "evaluate", "rank")]
    others = {
        "show": (folder / "suggest",),
        "report": (*results, "--out", folder / "report.html"),
    }
    seconds |= {name: ddml(name, *arguments).seconds for name, arguments in others.items()}
    submit = ("env", f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}", "spark-submit", _JOBS / "train.py")
    return seconds | {"spark-submit jobs/train.py": run(*submit, folder / "ingest", "--out", folder / "job").seconds}


def _pages(spark: SparkSession, corpus: Path) -> DataFrame:
    stored = Corpus.open(str(corpus))
    names, links = stored.names(), stored.all_links()
    pages = {
        "name": names,
        "text": pa.chunked_array(map(stored.text, range(stored.n_blocks))),
        "links": pa.LargeListArray.from_arrays(links.indptr, names.take(links.indices)),
        "label": [None if at % 50 else f"{at // 50 % 4}" for at in range(len(names))],
        "shelf": [at // 200 for at in range(len(names))],
    }
    pq.write_table(pa.table(pages), file := corpus.with_name("pages.parquet"))
    return spark.read.parquet(str(file))


def _estimator_rows(spark: SparkSession, *corpora: Path) -> Iterator[Row]:
    def fit_and_transform(estimator: Estimator, pages: DataFrame) -> None:
        estimator.fit(pages).transform(pages).write.format("noop").mode("overwrite").save()

    frames = [_pages(spark, corpus) for corpus in corpora]
    link_predictor = ddml_spark.LinkPredictor(categoryCol="shelf")
    for estimator in (ddml_spark.TopicFeatures(), link_predictor, ddml_spark.LabelPropagation()):
        small, large = (timed(partial(fit_and_transform, estimator, pages))[0] for pages in frames)
        yield Row(f"`{type(estimator).__name__}`", large, note=f"{small:.1f} s", engine="Spark")


@benchmark
def commands(folder: Path, scale: float) -> Iterator[Row]:
    """The demo's wiki at 20,000 pages. Notes give the time at a tenth, and the Python function's on a running Spark.
    `train` builds the index for the later commands. Estimators fit and transform."""
    small, large = (_command_seconds(folder / f"{size}", max(int(size * scale), 200)) for size in (2000, 20000))
    functions = {}
    with spark_session("local[*]", {"spark.sql.shuffle.partitions": "4"}, [MAVEN_COORDINATE]) as spark:
        for name, (source, options) in _jobs(folder / "20000").items():
            call = partial(getattr(ddml_spark, name), source, **options, out=folder / f"function-{name}", spark=spark)
            functions[name] = f"; {timed(call)[0]:.1f} s"
        estimators = list(_estimator_rows(spark, folder / "2000" / "ingest", folder / "20000" / "ingest"))
    for name, seconds in large.items():
        note = f"{small[name]:.1f} s{functions.get(name, '')}"
        yield Row(f"`{name}`", seconds, note=note, engine="Spark" if name in _ON_SPARK else "threads")
    yield from estimators
    yield Row("`paper`, synthetic", ddml("paper", "--out", folder / "paper").seconds, engine="threads")
