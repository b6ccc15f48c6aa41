"""Reading a large MediaWiki dump."""

import os
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import DATA, Row, Usage, benchmark, ddml, run, timed
from benchmarks.released import RELEASED, released_python
from data_prep.repeated_wiki import write_repeated
from ddml_spark.config import load_settings
from ddml_spark.engine.location import Location
from ddml_spark.sources.mediawiki.files import DumpFile
from ddml_spark.store.corpus import Corpus

SAMPLES = [
    DATA / "mediawiki-xml" / name
    for name in (
        "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2",
        "wp2txt-en-a.xml.bz2",
        "wp2txt-en-b.xml.bz2",
    )
]
CORES = len(os.sched_getaffinity(0))


@benchmark
def wiki_ingest(folder: Path, scale: float) -> Iterator[Row]:
    """English Wikipedia articles, repeated under new titles to 1 GB of XML in one bz2 file. Each tool is timed as a
    whole command with one worker for each core. `ddml ingest` stores text, links, categories and word counts. The peers
    only write text: WikiExtractor with `--no-templates`, since ddml expands none either, and gensim's `segment_wiki`.
    For memory, ddml runs again with one worker, so the peak of its process bounds that of any task.
    """
    files = {share: folder / f"wiki-{share}.xml.bz2" for share in (0.1, 1)}
    megabytes = {share: write_repeated(path, SAMPLES, int(1e9 * scale * share)) / 1e6 for share, path in files.items()}
    ddml("ingest", SAMPLES[0], "--out", folder / "compiled")
    seconds = ddml("ingest", files[1], "--out", folder / "corpus").seconds

    corpus = Corpus.open(str(folder / "corpus"))
    found = f"{megabytes[1] / seconds:.0f} MB/s; {corpus.n_pages:,} pages, {corpus.n_links:,} links"
    for peer, usage in _peers(files[1], folder):
        yield Row(f"`ingest`, {megabytes[1]:,.0f} MB", seconds, peer, usage.seconds, target=2.5, note=found)
    alone, _ = timed(lambda: _decompress(files[1]))
    yield Row("Its decompression alone", alone, note=f"{alone / seconds:.0%} of the command")
    for share, path in files.items():
        usage = ddml("ingest", path, "--set", "engine.workers=1", "--out", folder / "corpus", "--overwrite")
        memory = f"peak memory {usage.peak_bytes / 1e6:.0f} MB"
        yield Row(f"`ingest`, {megabytes[share]:,.0f} MB, one worker", usage.seconds, note=memory)


@benchmark
def wiki_places(folder: Path, scale: float) -> Iterator[Row]:
    """The dump of `wiki_ingest`, beside the release that kept no places. Whole commands, in turn, best of 3."""
    megabytes = write_repeated(dump := folder / "wiki.xml.bz2", SAMPLES, int(1e9 * scale)) / 1e6

    def seconds(python: list[str], source: Path) -> float:
        shutil.rmtree(folder / "corpus", ignore_errors=True)
        return run(*python, "-m", "ddml_spark", "ingest", source, "--out", folder / "corpus").seconds

    pythons = [sys.executable], released_python(folder)
    _compiling, *rounds = ([seconds(python, source) for python in pythons] for source in (SAMPLES[0], *[dump] * 3))
    ours, released = map(min, zip(*rounds, strict=True))
    yield Row(f"`ingest`, {megabytes:,.0f} MB", ours, f"ddml at {RELEASED}", released, target=1 / 1.15)


def _peers(dump: Path, folder: Path) -> Iterator[tuple[str, Usage]]:
    options = ("--no-templates", "--quiet", "--processes", CORES, "--bytes", "100M", "--output", folder / "extracted")
    yield "WikiExtractor", run(sys.executable, "-m", "wikiextractor.WikiExtractor", *options, dump)
    options = ("--workers", CORES, "--file", dump, "--output", folder / "segments.json")
    yield "gensim", run(sys.executable, "-m", "gensim.scripts.segment_wiki", *options)


def _decompress(path: Path) -> int:
    dump, _ = DumpFile.open(Location.of(path), allow_truncated=False)
    with ThreadPoolExecutor(CORES) as pool:
        spans = dump.spans(load_settings().ingest.split_bytes)
        return sum(pool.map(lambda span: sum(map(len, dump.pieces(span))), spans))
