"""Ingest of a large vault, beside only parsing it with markdown-it-py."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, benchmark, ddml, run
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
    """A generated vault of 100,000 notes, with front matter, headings, lists, code, and five links among them each.

    The peer is a script that reads each note and parses it with markdown-it-py, in a process for each core, and keeps
    nothing. `ddml ingest` also resolves the links, counts the words and writes the corpus. Both are whole commands.
    """
    n_notes = int(100_000 * scale)
    n_bytes = write_vault(folder / "vault", n_notes)
    (folder / "peer.py").write_text(_PEER)
    peer = run(sys.executable, folder / "peer.py", folder / "vault")
    ours = ddml("ingest", folder / "vault", "--out", folder / "corpus")
    corpus = Corpus.open(str(folder / "corpus"))
    if corpus.n_pages != n_notes or "links to missing pages" in corpus.manifest["dropped"]:
        raise RuntimeError(f"ddml found {corpus.n_pages} pages, and left out {corpus.manifest['dropped']}.")
    note = f"{n_bytes / 1e6:.0f} MB, {corpus.n_links:,} links; peak {ours.peak_bytes / 2**30:.1f} GiB"
    yield Row(f"`ingest` of {n_notes:,} notes", ours.seconds, "markdown-it-py, parsing only", peer.seconds, 2, note)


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
