"""How right `classify` is, how honest its probabilities are, and what many classes cost."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import DATA, Row, benchmark, ddml, fastest
from benchmarks.released import RELEASED, released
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
    """`classify` with links and words, pooled over 20 draws of half the labelled pages as seeds. In brackets is
    `--method diffusion`. The expected calibration error, over ten equal bins, should be at most 0.05."""
    draws = range(max(round(20 * scale), 1))
    for source in (*sorted((DATA / "citation").iterdir()), *sorted((DATA / "labelled").iterdir())):
        corpus, known = _labelled(folder, source)
        weighed, plain = (
            pd.concat(_draw(folder, corpus, known, seed, method) for seed in draws)
            for method in ("weighed", "diffusion")
        )
        stated = weighed.dropna(subset="probability")
        error = calibration_error(stated.probability.to_numpy(), stated.right.to_numpy())
        accuracies = f"accuracy {weighed.right.mean():.3f} ({plain.right.mean():.3f})"
        yield Row(source.name, note=f"{accuracies}; calibration error {error:.3f}")


@benchmark
def labels_many_classes(folder: Path, scale: float) -> Iterator[Row]:
    """20,000 generated pages of 50 words and 5 links, with 3 seeds a class. Two links in five, and one word in twelve,
    belong to the class. The aim is 10 s where the release takes 32."""
    random, n_pages, n_words = np.random.default_rng(0), 10 * max(round(2000 * scale), 2), 20_000
    src, pages = random.integers(n_pages, size=5 * n_pages), np.repeat(np.arange(n_pages), 50)
    near, far = src // 10 * 10 + random.integers(10, size=len(src)), random.integers(n_pages, size=len(src))
    own = random.integers(n_words, size=(n_pages // 10, 20))[pages // 10, random.integers(20, size=len(pages))]
    words = np.where(random.random(len(pages)) < 1 / 12, own, n_words ** random.random(len(pages))).astype(int)
    links, counts = folder / "links.parquet", folder / "counts.parquet"
    pd.DataFrame({"src": src, "dst": np.where(random.random(len(src)) < 0.4, near, far)}).to_parquet(links)
    pd.DataFrame({"name": pages, "word": np.char.add("w", words.astype(str)), "count": 1}).to_parquet(counts)
    seeds = pd.DataFrame({"name": np.flatnonzero(np.arange(n_pages) % 10 < 3)}).eval("label = name // 10")
    seeds.to_parquet(known := folder / "seeds.parquet")
    seconds = []
    for side, name in ((released, "theirs"), (ddml, "ours")):
        side("ingest", "--links", links, "--word-counts", counts, "--out", folder / name)
        usage = fastest(
            side, "classify", folder / name, "--labels", known, "--out", folder / f"{name}-out", "--overwrite"
        )
        seconds.append(usage.seconds)
    rows = pd.read_parquet(folder / "ours-out" / "labels").query("not seed")
    note = f"accuracy {(rows.label.astype(int) == rows.name // 10).mean():.3f}"
    yield Row(f"`classify`, {n_pages // 10:,} classes", seconds[1], RELEASED, seconds[0], 3.2, note, engine="threads")
