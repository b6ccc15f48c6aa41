"""Finding mentions among millions of titles, and suggesting links in a large wiki."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from ddml_spark.kernels.signals.mentions import find_mentions
from ddml_spark.kernels.signals.titles import TitleIndex
from ddml_spark.stages.signals.indexing import index_titles

from benchmarks.harness import Row, benchmark, ddml, timed
from ddml_spark.config.engine import EngineSettings
from ddml_spark.config.ingest import IngestSettings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.sources.generated_wiki import write_wiki
from ddml_spark.sources.part import Part
from ddml_spark.stages.ingest import build_corpus
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

_WORDS, _WORDS_A_TEXT = 1_000_000, 600


def _phrases(words: pa.Array, lengths: np.ndarray, generator: np.random.Generator) -> pa.Array:
    """Strings of the given numbers of words, drawn by Zipf's law."""
    ranks = (len(words) ** generator.random(lengths.sum())).astype(np.int64) - 1
    return pc.binary_join(pa.ListArray.from_arrays(offsets_of(lengths), words.take(ranks)), " ")


def _index(folder: Path, titles: pa.Array) -> tuple[float, TitleIndex]:
    with Engine(Location.of(folder), EngineSettings(workers=1)) as engine:
        out = Draft.in_scratch(engine.scratch(), "corpus")
        build_corpus(engine, [lambda: [Part(pages=pa.table({"name": titles}))]], IngestSettings(), out)
        seconds, file = timed(partial(index_titles, engine, Corpus.open(out.seal().location)))
        return seconds, TitleIndex(**file.arrays)


@benchmark
def mentions(folder: Path, scale: float) -> Iterator[Row]:
    """Titles of one to four made-up words, and texts of the same words, both by Zipf's law. One core."""
    generator = np.random.default_rng(0)
    letters = generator.integers(ord("a"), ord("z") + 1, (_WORDS, 10), np.uint8)
    letters[np.arange(10) >= generator.integers(3, 11, (_WORDS, 1))] = 0
    words = pa.array(letters.view("S10").ravel()).cast(pa.string())
    texts = _phrases(words, np.full(max(int(10_000 * scale), 1), _WORDS_A_TEXT), generator)
    find_mentions(texts[:1], _index(folder, titles=words[:1])[1], 0, 1)  # loads the kernels
    for n_titles in (int(70_000 * scale), int(7_000_000 * scale)):
        lengths = generator.choice([1, 2, 3, 4], 2 * n_titles, p=[0.15, 0.45, 0.25, 0.15])
        titles = _phrases(words, lengths, generator).unique()[:n_titles]
        seconds, index = _index(folder, titles)
        size = sum(array.nbytes for array in index[:3])
        yield Row(f"Index {len(titles):,} titles", seconds, note=f"{size / 1e6:,.0f} MB")
        seconds, found = timed(partial(find_mentions, texts, index, 0, n_titles))
        note = f"{texts.nbytes / 1e6 / seconds:.0f} MB/s; {len(found.pages) // len(texts):,} pages mentioned by a text"
        yield Row(f"Find them in {texts.nbytes / 1e6:,.0f} MB of text", seconds, note=note)


@benchmark
def suggest(folder: Path, scale: float) -> Iterator[Row]:
    """Whole commands on a generated wiki: training and suggesting for every page, then that model on 200 pages."""
    n_pages = max(int(100_000 * scale), 200)
    write_wiki(folder / "wiki.xml", n_pages, 0)
    ddml("ingest", folder / "wiki.xml", "--out", folder / "corpus")
    pq.write_table(pa.table({"name": Corpus.open(str(folder / "corpus")).names()[:200]}), folder / "pages.parquet")
    weekly = ("--model", folder / "all", "--pages", folder / "pages.parquet", "--out", folder / "few")
    for work, options in (("every page", ("--out", folder / "all")), ("200 pages, saved model", weekly)):
        usage = ddml("suggest", folder / "corpus", *options)
        yield Row(f"`suggest` in {n_pages:,} pages: {work}", usage.seconds, note=f"{usage.peak_bytes / 1e6:,.0f} MB")
