"""Stores a small run in the current format version, for every later release to open."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.harness import ddml
from ddml_spark.sources.generated_wiki import write_wiki
from ddml_spark.store.manifest import FORMAT_VERSION

KEPT = ("corpus", "features", "model", "links", "suggestions", "ranks")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_wiki(folder / "wiki.xml", pages=100, seed=1)
        small = ("features.rank=4", "suggest.top=2", "score.top=2", "suggest.training_links=1000")
        ddml("run", folder / "wiki.xml", *(f"--set={each}" for each in small), "--out", folder / "run")
        for kind in KEPT:
            shutil.copytree(
                folder / "run" / kind,
                Path(__file__).parent / f"version-{FORMAT_VERSION}" / kind,
                ignore=shutil.ignore_patterns("index"),
            )
