"""A keeper's commands: `check` as CI runs it, and `apply`."""

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, benchmark, ddml, fastest
from ddml_spark.store.manifest import Stored


def write_vault(folder: Path, n_notes: int) -> None:
    """Each note has 20 paragraphs that name another note, and links half of those."""
    draw = random.Random(0)
    words = ["".join(draw.choices("bcdfghlmnprstaeiou", k=draw.randint(3, 9))) for _ in range(5000)]
    names = [f"{draw.choice(words)} {draw.choice(words)}".title() for _ in range(n_notes)]
    folder.mkdir()
    for name in names:
        mentions = (draw.choice(["{}", "[[{}]]"]).format(draw.choice(names)) for _ in range(20))
        paragraphs = (f"{' '.join(draw.choices(words, k=30))} {mention}." for mention in mentions)
        (folder / f"{name}.md").write_text("\n\n".join(paragraphs))


@benchmark
def keeping(folder: Path, scale: float) -> Iterator[Row]:
    """Generated notes of 5 kB. `apply` writes every suggestion that has an anchor, and syncs each file."""
    for n_notes in (max(int(300 * scale), 20), max(int(3000 * scale), 40)):
        notes, corpus, suggestions = (folder / f"{name}-{n_notes}" for name in ("notes", "corpus", "suggestions"))
        write_vault(notes, n_notes)
        yield Row(f"`check`, {n_notes:,} notes", fastest(ddml, "check", notes).seconds, engine="threads")
        ddml("ingest", notes, "--out", corpus)
        ddml("suggest", corpus, "--out", suggestions)
        n_links = Stored.open(str(suggestions)).manifest["counts"]["with_an_anchor"]
        seconds = ddml("apply", suggestions, "--min-probability", 0).seconds
        yield Row(f"`apply`, {n_links:,} links", seconds, engine="threads")
