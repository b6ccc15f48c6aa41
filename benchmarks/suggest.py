"""Finding mentions among millions of titles, and suggesting links in a large wiki and for one new text."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import DATA, Row, benchmark, ddml, timed
from benchmarks.released import RELEASED, released, released_python
from ddml_spark import Linker
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.mentions import NameIndex, find_mentions, index_bits, index_names, title_names
from ddml_spark.sources.generated_wiki import write_wiki

_WORDS, _WORDS_A_TEXT = 1_000_000, 600
_DRAFTS, _DRAFT_CHARACTERS = 200, 5000
_RELEASED_MENTIONS = """
import sys
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.harness import timed
from benchmarks.suggest import _index, find_mentions

folder = Path(sys.argv[1])
titles, texts = (pq.read_table(folder / name)[0].combine_chunks() for name in ("titles", "texts"))
index = _index(folder, titles)[1]
(folder / "seconds").write_text(str(timed(lambda: find_mentions(texts, index, 0, len(titles)), 3)[0]))
"""


def _phrases(words: pa.Array, lengths: np.ndarray, generator: np.random.Generator) -> pa.Array:
    """Strings of the given numbers of words, drawn by Zipf's law."""
    ranks = (len(words) ** generator.random(lengths.sum())).astype(np.int64) - 1
    return pc.binary_join(pa.ListArray.from_arrays(offsets_of(lengths), words.take(ranks)), " ")


def _index(titles: pa.Array) -> NameIndex:
    return index_names(title_names(titles, 0, "en"), index_bits(len(titles)))


@benchmark
def mentions(folder: Path, scale: float) -> Iterator[Row]:
    """Titles of one to four made-up words, and texts of the same words, both by Zipf's law. We list every occurrence,
    with stemming; the release sums them up by page."""
    generator = np.random.default_rng(0)
    letters = generator.integers(ord("a"), ord("z") + 1, (_WORDS, 10), np.uint8)
    letters[np.arange(10) >= generator.integers(3, 11, (_WORDS, 1))] = 0
    words = pa.array(letters.view("S10").ravel()).cast(pa.string())
    texts = _phrases(words, np.full(max(int(2_000 * scale), 1), _WORDS_A_TEXT), generator)
    n_titles = int(7_000_000 * scale)
    lengths = generator.choice([1, 2, 3, 4], 2 * n_titles, p=[0.15, 0.45, 0.25, 0.15])
    titles = _phrases(words, lengths, generator).unique()[:n_titles]
    for name, strings in {"titles": titles, "texts": texts}.items():
        pq.write_table(pa.table({name: strings}), folder / name)
    released_python("-c", _RELEASED_MENTIONS, folder)
    find_mentions(texts[:1], _index(words[:1]), "en")  # loads the kernels
    seconds, index = timed(partial(_index, titles))
    size = sum(array.nbytes for array in index[:3])
    yield Row(f"indexing {len(titles):,} titles", seconds, note=f"{size / 1e6:,.0f} MB", engine="one core")
    seconds, found = timed(partial(find_mentions, texts, index, "en"), 3)
    density = len(found.records) / len(texts) / _WORDS_A_TEXT
    note = f"{texts.nbytes / 1e6 / seconds:.0f} MB/s; {density:.1f} mentions a word"
    yield Row("finding them", seconds, RELEASED, float((folder / "seconds").read_text()), 6, note, "one core")


@benchmark
def suggest(folder: Path, scale: float) -> Iterator[Row]:
    """The demo's wiki at 1M pages. Our time includes building the index. The release has no anchors, and uses neither
    paper's method."""
    for name, size in (("small", 200), ("large", max(int(1_000_000 * scale), 200))):  # the small one compiles kernels
        write_wiki(folder / "wiki.xml", size, 0)
        usages = []
        for command, side in ((released, "theirs"), (ddml, "ours")):
            command("ingest", folder / "wiki.xml", "--out", corpus := folder / f"{name}-{side}")
            usages.append(command("suggest", corpus, "--out", folder / side, "--overwrite"))
    theirs, ours = usages
    note = f"{ours.peak_bytes / 2**30:.2f} GiB against {theirs.peak_bytes / 2**30:.2f}"
    yield Row("`suggest`", ours.seconds, RELEASED, theirs.seconds, 1, note, "threads")
    (draft := folder / "draft.txt").write_text("A river, a forest and a beetle.")
    usage = ddml("suggest", corpus, "--model", folder / "ours", "--draft", draft, "--out", folder / "one")
    yield Row("`suggest --draft`", usage.seconds, engine="threads")


@benchmark
def linker(folder: Path, scale: float) -> Iterator[Row]:
    """An open `Linker` on Wikispeedia. Drafts are the first 5,000 characters of articles."""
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
    yield Row(f"median of {len(drafts)}", float(np.median(seconds)), note=note, engine="one core")
