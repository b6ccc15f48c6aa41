"""The generated wiki beside real articles, and reading it as a dump."""

import bz2
import html
import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import DATA, Row, benchmark, ddml, run, timed
from benchmarks.released import RELEASED, released
from data_prep.large_wiki import write_large_wiki
from ddml_spark.config import load_settings
from ddml_spark.engine.location import Location
from ddml_spark.sources.mediawiki.files import DumpFile
from ddml_spark.store.corpus import Corpus

REAL = DATA / "mediawiki-xml" / "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
CORES = len(os.sched_getaffinity(0))


@benchmark
def wiki_shape(folder: Path, scale: float) -> Iterator[Row]:
    """20,000 pages from `data_prep.large_wiki`, against an excerpt of English Wikipedia. Its 106 articles are among the
    longest, so most figures are by length."""
    write_large_wiki(dump := folder / "wiki.xml.bz2", max(int(20_000 * scale), 200))
    ours, real = _shape(dump, folder / "generated"), _shape(REAL, folder / "real")
    for measure in ours:
        yield Row(measure, note=f"{ours[measure]:.3g} against {real[measure]:.3g}")


def _shape(dump: Path, out: Path) -> dict[str, float]:
    xml = bz2.decompress(dump.read_bytes())
    pages = [page for page in xml.decode().split("<page>") if "<ns>0</ns>" in page and "<redirect" not in page]
    text = html.unescape("".join(re.search("<text[^>]*>([^<]*)", page)[1] for page in pages))
    ddml("ingest", dump, "--out", out)
    corpus, kilobytes = Corpus.open(str(out)), len(text.encode()) / 1000
    visible = pa.concat_arrays([corpus.text(block) for block in range(corpus.n_blocks)])
    words = re.findall(r"\w+", " ".join(visible[:2000].to_pylist()).lower())[:300_000]
    marks = {"links": "[[", "templates": "{{", "references": "<ref"}
    return {
        "kB an article": kilobytes / len(pages),
        **{f"{name} a kB": text.count(mark) / kilobytes for name, mark in marks.items()},
        "visible share": pc.sum(pc.binary_length(visible)).as_py() / 1000 / kilobytes,
        "distinct share of 300,000 words": len(set(words)) / len(words),
        "redirects an article": xml.count(b"<redirect") / len(pages),
        "bz2 ratio": len(xml) / dump.stat().st_size,
    }


def link_shape(corpus: Corpus) -> str:
    most = max(np.diff(corpus.incoming(block).indptr).max() for block in range(corpus.n_blocks))
    return f"{corpus.n_links / corpus.n_pages:.0f} links a page; {most / corpus.n_pages:.0%} link to the largest hub"


@benchmark
def wiki_ingest(folder: Path, scale: float) -> Iterator[Row]:
    """That wiki in one bz2 file. `ingest` stores text, links, their places, categories and word counts. The release
    kept no places. WikiExtractor, with `--no-templates` and a process a core, only writes text."""
    megabytes = write_large_wiki(dump := folder / "wiki.xml.bz2", max(int(80_000 * scale), 200)) / 1e6
    sides = {"ours": ddml, "released": released}
    turns = [
        [command("ingest", dump, "--out", folder / side, "--overwrite").seconds for side, command in sides.items()]
        for _ in range(2)
    ]
    ours, before = map(min, zip(*turns, strict=True))
    options = ("--no-templates", "--quiet", "--processes", CORES, "--bytes", "100M", "--output", folder / "extracted")
    peer = run(sys.executable, "-m", "wikiextractor.WikiExtractor", *options, dump)
    work, share = f"`ingest`, {megabytes:,.0f} MB", timed(lambda: _decompress(dump))[0] / ours
    yield Row(work, ours, "WikiExtractor", peer.seconds, 2.5, f"decompression is {share:.0%}", "threads")
    yield Row("the same", ours, RELEASED, before, 1 / 1.15, engine="threads")


def _decompress(path: Path) -> int:
    dump, _ = DumpFile.open(Location.of(path), allow_truncated=False)
    with ThreadPoolExecutor(CORES) as pool:
        spans = dump.spans(load_settings().ingest.split_bytes)
        return sum(pool.map(lambda span: sum(map(len, dump.pieces(span))), spans))
