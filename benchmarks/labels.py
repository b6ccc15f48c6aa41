"""How right `classify` is, how honest its probabilities are, and what they cost beside the released diffusion."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import DATA, Row, benchmark, ddml, run
from benchmarks.released import RELEASED, released_python
from data_prep.power_law import write_power_law
from ddml_spark.config import load_settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.stages.classify import classify
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

BINS = 10


def calibration_error(probabilities: np.ndarray, right: np.ndarray) -> float:
    bins = np.minimum((probabilities * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - right)).sum() / len(right))


def _labelled(folder: Path, source: Path) -> tuple[Corpus, pd.DataFrame]:
    corpus = folder / source.name
    ddml("ingest", "--links", *source.glob("links.*"), "--word-counts", source / "word_counts.parquet", "--out", corpus)
    splits = [
        pd.read_csv(source / f"{name}.tsv", sep="\t")
        for name in ("train", "validation", "test")
        if (source / f"{name}.tsv").exists()
    ]
    return Corpus.open(str(corpus)), pd.concat(splits) if splits else pd.read_parquet(source / "labels.parquet")


def _draw(folder: Path, corpus: Corpus, known: pd.DataFrame, seed: int, method: str) -> pd.DataFrame:
    """The labelled pages that were not drawn as seeds, with their `probability` and whether they were `right`."""
    is_seed = np.random.default_rng(seed).random(len(known)) < 0.5
    with Engine(Location.of(folder)) as engine:
        out, seeds = Draft.in_scratch(engine.scratch(), "labels"), pa.Table.from_pandas(known[is_seed])
        classify(engine, corpus, seeds, load_settings({"classify.method": method}), out)
        found = out.seal().table("labels").take(corpus.find(known.name[~is_seed].tolist())).to_pandas()
    return found.assign(right=found.label == known.label[~is_seed].to_numpy())


@benchmark
def labels_calibration(folder: Path, scale: float) -> Iterator[Row]:
    """`classify` with links and words, pooled over 20 draws in which half of the labelled pages are seeds. The expected
    calibration error is over ten bins of equal width, and should be at most 0.05.
    """
    draws = range(max(round(20 * scale), 1))
    for source in (*sorted((DATA / "citation").iterdir()), *sorted((DATA / "labelled").iterdir())):
        corpus, known = _labelled(folder, source)
        weighed, plain = (
            pd.concat(_draw(folder, corpus, known, seed, method) for seed in draws)
            for method in ("weighed", "diffusion")
        )
        stated = weighed.dropna(subset="probability")
        error = calibration_error(stated.probability.to_numpy(), stated.right.to_numpy())
        accuracies = f"accuracy {weighed.right.mean():.3f}, and {plain.right.mean():.3f} by `--method diffusion`"
        yield Row(source.name, note=f"{accuracies}; calibration error {error:.3f}")


def _beside_released(folder: Path, tables: list[object], seeds: pd.DataFrame) -> list[tuple[float, int, Path]]:
    """Today's and the released seconds, peak bytes and labels, each on a corpus of its own making."""
    seeds.to_parquet(folder / "seeds.parquet")
    found = []
    for name, python in (("today", [sys.executable]), ("released", released_python(folder))):
        command, corpus, out = [*python, "-m", "ddml_spark"], folder / f"{name}-corpus", folder / f"{name}-labels"
        run(*command, "ingest", *tables, "--out", corpus)
        # The first run also compiles the kernels.
        arguments = ("classify", corpus, "--labels", folder / "seeds.parquet", "--out", out, "--overwrite")
        found.append((*min(run(*command, *arguments) for _ in range(2)), out / "labels"))
    return found


@benchmark
def labels_large_graph(folder: Path, scale: float) -> Iterator[Row]:
    """The whole command on a power-law graph of 7M pages and 200M links, from 400 seeds of 4 classes. It should take at
    most twice as long as the released one, which gave no probabilities, and at most 3 GiB.
    """
    n_pages = round(7e6 * scale)
    links = write_power_law(folder / "links.parquet", n_pages, round(200e6 * scale))
    seeds = pd.DataFrame({"name": np.arange(400) * (n_pages // 400), "label": np.arange(400) % 4})
    (seconds, memory, _), (before, memory_before, _) = _beside_released(folder, ["--links", links], seeds)
    note = f"memory {memory / 2**30:.2f} GiB, and {memory_before / 2**30:.2f} before"
    yield Row("`classify`, 4 classes", seconds, RELEASED, before, 0.5, note)


@benchmark
def labels_many_classes(folder: Path, scale: float) -> Iterator[Row]:
    """The whole command on 20,000 generated pages of 50 words and 5 links, in 2,000 classes of 3 seeds each. Two links
    in five stay inside a class, and one word in twelve is among the class's own. It should take under 10 s.
    """
    random, n_pages, n_words = np.random.default_rng(0), 10 * max(round(2000 * scale), 2), 20_000
    src, pages = random.integers(n_pages, size=5 * n_pages), np.repeat(np.arange(n_pages), 50)
    near, far = src // 10 * 10 + random.integers(10, size=len(src)), random.integers(n_pages, size=len(src))
    own = random.integers(n_words, size=(n_pages // 10, 20))[pages // 10, random.integers(20, size=len(pages))]
    words = np.where(random.random(len(pages)) < 1 / 12, own, n_words ** random.random(len(pages))).astype(int)
    links, counts = folder / "links.parquet", folder / "counts.parquet"
    pd.DataFrame({"src": src, "dst": np.where(random.random(len(src)) < 0.4, near, far)}).to_parquet(links)
    pd.DataFrame({"name": pages, "word": np.char.add("w", words.astype(str)), "count": 1}).to_parquet(counts)
    seeds = pd.DataFrame({"name": np.flatnonzero(np.arange(n_pages) % 10 < 3)}).eval("label = name // 10")
    sides = _beside_released(folder, ["--links", links, "--word-counts", counts], seeds)
    found = (pd.read_parquet(labels).query("not seed") for _, _, labels in sides)
    now, before = ((rows.label.astype(int) == rows.name // 10).mean() for rows in found)
    note = f"accuracy {now:.3f}, and {before:.3f} before"
    yield Row(f"`classify`, {n_pages // 10:,} classes", sides[0][0], RELEASED, sides[1][0], note=note)
