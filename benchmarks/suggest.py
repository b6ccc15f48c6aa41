"""Finding mentions among millions of titles, and suggesting links in a large wiki and for one new text."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import DATA, Row, benchmark, ddml, run, timed
from benchmarks.released import released_python
from ddml_spark import Linker
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.mentions import NameIndex, find_mentions, index_bits, index_names, title_names
from ddml_spark.sources.generated_wiki import write_wiki

_WORDS, _WORDS_A_TEXT = 1_000_000, 600
_DRAFTS, _DRAFT_CHARACTERS = 200, 5000


def _phrases(words: pa.Array, lengths: np.ndarray, generator: np.random.Generator) -> pa.Array:
    """Strings of the given numbers of words, drawn by Zipf's law."""
    ranks = (len(words) ** generator.random(lengths.sum())).astype(np.int64) - 1
    return pc.binary_join(pa.ListArray.from_arrays(offsets_of(lengths), words.take(ranks)), " ")


def _index(titles: pa.Array) -> NameIndex:
    return index_names(title_names(titles, 0, "en"), index_bits(len(titles)))


@benchmark
def mentions(folder: Path, scale: float) -> Iterator[Row]:
    """Titles of one to four made-up words, and texts of the same words, both by Zipf's law. One core."""
    generator = np.random.default_rng(0)
    letters = generator.integers(ord("a"), ord("z") + 1, (_WORDS, 10), np.uint8)
    letters[np.arange(10) >= generator.integers(3, 11, (_WORDS, 1))] = 0
    words = pa.array(letters.view("S10").ravel()).cast(pa.string())
    texts = _phrases(words, np.full(max(int(2_000 * scale), 1), _WORDS_A_TEXT), generator)
    find_mentions(texts[:1], _index(words[:1]), "en")  # loads the kernels
    for n_titles in (int(70_000 * scale), int(7_000_000 * scale)):
        lengths = generator.choice([1, 2, 3, 4], 2 * n_titles, p=[0.15, 0.45, 0.25, 0.15])
        titles = _phrases(words, lengths, generator).unique()[:n_titles]
        seconds, index = timed(partial(_index, titles))
        size = sum(array.nbytes for array in index[:3])
        yield Row(f"Index {len(titles):,} titles", seconds, note=f"{size / 1e6:,.0f} MB")
        seconds, found = timed(partial(find_mentions, texts, index, "en"))
        note = f"{texts.nbytes / 1e6 / seconds:.0f} MB/s; {len(found.records) // len(texts):,} mentions in a text"
        yield Row(f"Find them in {texts.nbytes / 1e6:,.0f} MB of text", seconds, note=note)


@benchmark
def suggest(folder: Path, scale: float) -> Iterator[Row]:
    """Whole commands on a generated wiki, on threads. The first `suggest` builds the index, which the others read.

    The peer is the release of format 2, which has neither paper's methods in `suggest`, no anchors and no stored index.
    """
    n_pages, released = max(int(1_000_000 * scale), 200), partial(run, *released_python(folder), "-m", "ddml_spark")
    for name, size in (("small", 200), ("large", n_pages)):  # the small one compiles the kernels
        write_wiki(folder / "wiki.xml", size, 0)
        usages = []
        for command, side in ((released, "theirs"), (ddml, "ours")):
            command("ingest", folder / "wiki.xml", "--out", corpus := folder / f"{name}-{side}")
            usages.append(command("suggest", corpus, "--out", folder / side, "--overwrite"))
    theirs, ours = usages
    note = f"{ours.peak_bytes / 2**30:.2f} GiB against {theirs.peak_bytes / 2**30:.2f}"
    yield Row(f"`suggest` for {n_pages:,} pages, with the index", ours.seconds, "release", theirs.seconds, 1, note)
    again = ddml("suggest", corpus, "--out", folder / "ours", "--overwrite")
    yield Row("The same on the stored index", again.seconds, "release", theirs.seconds, 1)
    (folder / "draft.txt").write_text("A river, a forest and a beetle.")
    draft = ddml(
        "suggest", corpus, "--model", folder / "ours", "--draft", folder / "draft.txt", "--out", folder / "one"
    )
    yield Row("`suggest --draft` against it", draft.seconds)


@benchmark
def linker(folder: Path, scale: float) -> Iterator[Row]:
    """An open `Linker` on Wikispeedia. The drafts are the first 5,000 characters of articles, under no title."""
    source = DATA / "wikispeedia"
    ddml("ingest", "--links", source / "links.tsv", "--docs", source / "docs.parquet", "--out", folder / "corpus")
    ddml("suggest", folder / "corpus", "--out", folder / "suggestions")
    texts = pq.read_table(source / "docs.parquet")["text"].to_pylist()
    drafts = [text[:_DRAFT_CHARACTERS] for text in texts if len(text) > _DRAFT_CHARACTERS][:: 4000 // _DRAFTS]
    opened, seconds = Linker.open(folder / "suggestions"), []
    for draft in drafts:
        started = time.perf_counter()
        opened.suggest(draft)
        seconds.append(time.perf_counter() - started)
    note = f"aim 10 ms; 95% within {np.quantile(seconds, 0.95) * 1000:.1f} ms"
    yield Row(f"The median of {len(drafts)} drafts of 5 kB", float(np.median(seconds)), note=note)
