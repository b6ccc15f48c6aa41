"""`ddml compile`."""

import os
import random
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from ddml_spark.errors import PlatformError
lazy from ddml_spark.engine.java import class_cache
lazy from ddml_spark.engine.progress import progress
lazy from ddml_spark.kernels.cache_folder import own_folder
lazy from ddml_spark.sources.generated_subjects import NAME_ENDINGS, NAME_STARTS
lazy from ddml_spark.sources.generated_wiki import write_wiki

_PAGES = 200
# Numba learns a kernel's types from a call. It compiles one kernel at a time, so each list gets a core.
_COMMANDS = (
    ("run notes --out run", "check notes --fail-on orphan", "suggest run --draft notes/0.md --out draft"),
    (
        "ingest wiki.xml.bz2 --out wiki",
        "rank --links links.tsv --method pagerank --top all --out pagerank",
        "rank --links quoted.csv --query 0 --out near",
        "classify --links links.tsv --docs notes --labels labels.tsv --out labels",
        "run wiki.xml.bz2 --out wiki-run",
    ),
)
_ON_SPARK = "rank --links links.tsv --query 0 --plan partitioned --set ingest.split_bytes=2000 --out spark"


def command(
    spark: Annotated[bool, Option("--spark", help="Prepare Java too, so that Spark starts sooner.")] = False,
) -> None:
    """Compile the kernels of the usual jobs now, instead of at their first use."""
    with tempfile.TemporaryDirectory() as folder, progress("Compiling"), ThreadPoolExecutor() as pool:
        _write_inputs(Path(folder))
        list(pool.map(partial(_run_each, folder), _COMMANDS))
        if spark:
            _cache_classes(folder)
    print(f"The kernels are compiled. Those that did not come with the package are in {own_folder()}")


def _cache_classes(folder: str) -> None:
    class_cache().unlink(missing_ok=True)  # Java cannot read one cache while it records another
    with tempfile.TemporaryDirectory(dir=own_folder()) as draft:
        recording = shlex.quote(f'--set=spark.driver.extraJavaOptions="-XX:AOTCacheOutput={draft}/classes"')
        _run_each(folder, (f"{_ON_SPARK} {recording}",))
        Path(draft, "classes").replace(class_cache())


def _run_each(folder: str, commands: tuple[str, ...]) -> None:
    # The package may have been found in the working directory.
    start = f"import sys; sys.path.insert(0, {os.fspath(Path(__file__).parents[2])!r}); import ddml_spark.__main__"
    for line in commands:
        done = subprocess.run(
            [sys.executable, "-c", start, *shlex.split(line)], cwd=folder, capture_output=True, text=True
        )
        if done.returncode:
            raise PlatformError(f"The trial `ddml {line}` failed:\n{done.stderr}")


def _write_inputs(folder: Path) -> None:
    write_wiki(folder / "wiki.xml.bz2", _PAGES)
    draw, pages = random.Random(0), range(_PAGES)
    words = [start + ending for start in NAME_STARTS.split() for ending in NAME_ENDINGS.split()]
    links = {page: [(page + 1) % _PAGES, *draw.sample(pages, 5)] for page in pages}
    (folder / "notes").mkdir()
    for page, targets in links.items():
        text = " ".join(f"{' '.join(draw.choices(words, k=9))} [[{to}|{words[to]}]]." for to in targets)
        (folder / "notes" / f"{page}.md").write_text(f"# {words[page]}\n\n{text} #tag{page % 4}\n")
    (folder / "links.tsv").write_text("src\tdst\n" + "".join(f"{a}\t{b}\n" for a in pages for b in links[a]))
    (folder / "quoted.csv").write_text('src,dst\n"0","1"\n')
    (folder / "labels.tsv").write_text("name\tlabel\n" + "".join(f"{page}\t{page % 3}\n" for page in pages[::4]))
