"""Ingest of a large vault, beside only parsing it with markdown-it-py."""

import shutil
import sys
import tarfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, Row, benchmark, ddml, run
from ddml_spark.store.corpus import Corpus

_NOTE = """---
tags: [{tag}]
aliases: [{title} {i}]
---
# {title}

{0} [[Note {a}]] {1}, **{short}** {2}.
{3} [[Note {b}|{short}]] and {4}.

## {short}

- {5} `{tag}`
- {6} [{short}](https://example.org/{tag}) {7}
  - {8} [[Note {c}#{short}]] #{tag}

> {9} *{short}* {10}.

```python
{tag} = {i}
```

{11} [{short}](../f{folder}/Note%20{d}.md) {12}. {13}, é {14} [[Note {e}]].
"""
_PEER = """
import sys
from multiprocessing import Pool
from pathlib import Path

from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark").enable("table")


def parse(file):
    return len(PARSER.parse(file.read_text("utf-8")))


if __name__ == "__main__":
    with Pool() as pool:
        print(sum(pool.imap_unordered(parse, Path(sys.argv[1]).rglob("*.md"), 256)))
"""
_FOLDERS = 100


@benchmark
def ingest_notes(folder: Path, scale: float) -> Iterator[Row]:
    """`ingest` of copies of three real collections, and of short generated notes with five links each. The peer only
    reads and parses each note, with a process a core."""
    (folder / "peer.py").write_text(_PEER)
    for kind, write, most in (("real", copy_collections, 25_000), ("generated", write_vault, 100_000)):
        vault, n_notes = folder / "vault", int(most * scale)
        n_bytes = write(vault, n_notes)
        peer = run(sys.executable, folder / "peer.py", vault)
        ours = ddml("ingest", vault, "--out", folder / "corpus", "--overwrite")
        corpus = Corpus.open(str(folder / "corpus"))
        if corpus.n_pages != n_notes or corpus.n_links < n_notes:
            raise RuntimeError(f"ddml found {corpus.n_pages} pages and {corpus.n_links} links.")
        shutil.rmtree(vault)
        work, note = f"{n_notes:,} {kind}, {n_bytes / 1e6:.0f} MB", f"{ours.peak_bytes / 2**30:.1f} GiB"
        yield Row(work, ours.seconds, "markdown-it-py", peer.seconds, 2, note, "processes")


def copy_collections(vault: Path, n_notes: int) -> int:
    """Returns its size in bytes."""
    notes = {}
    for packed in sorted((DATA / "notes").glob("*.tar.xz")):
        with tarfile.open(packed) as archive:
            members = (member for member in archive if member.name.endswith(".md"))
            notes |= {f"{packed.name[:-7]}/{each.name}": archive.extractfile(each).read() for each in members}
    n_bytes = 0
    for i, (name, content) in zip(range(n_notes), cycle(notes.items())):
        file = vault / str(i // len(notes)) / name
        file.parent.mkdir(parents=True, exist_ok=True)
        n_bytes += file.write_bytes(content)
    return n_bytes


def write_vault(vault: Path, n_notes: int) -> int:
    """Returns its size in bytes."""
    rng, n_bytes = np.random.default_rng(0), 0
    words = ["".join(rng.choice(list("etaoinshrdlucmfw"), rng.integers(2, 9))) for _ in range(50_000)]
    for number in range(_FOLDERS):
        (vault / f"f{number}").mkdir(parents=True)
    for i in range(n_notes):
        drawn = [words[rank % len(words)] for rank in rng.zipf(1.2, 305).tolist()]
        phrases = (" ".join(drawn[start : start + 20]) for start in range(0, 300, 20))
        links = dict(zip("abcde", rng.integers(n_notes, size=5).tolist(), strict=True))
        names = {"tag": drawn[300], "title": " ".join(drawn[301:303]), "short": " ".join(drawn[303:])}
        text = _NOTE.format(*phrases, i=i, folder=links["d"] % _FOLDERS, **links, **names)
        n_bytes += (vault / f"f{i % _FOLDERS}" / f"Note {i}.md").write_bytes(text.encode())
    return n_bytes
