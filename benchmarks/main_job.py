"""`ddml run` as a user first meets it: on a small wiki, and straight after an install."""

import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import DATA, WIKISPEEDIA, Row, benchmark, ddml, fastest, run
from benchmarks.released import RELEASED, released

_ROOT = Path(__file__).parents[1]
_ON_EXECUTORS = ("--master", "local[*]", "--set", "engine.driver_input_mb=0")


@benchmark
def run_wikispeedia(folder: Path, scale: float) -> Iterator[Row]:
    """Wikispeedia's 4,604 articles, links and categories. The release finds no anchors and no related pages."""
    # Each run gets a new folder, or it would keep the stages that are current.
    folders = (folder / str(number) for number in range(4))
    ours, theirs = (
        fastest(lambda side=side: side("run", *WIKISPEEDIA, "--out", next(folders))) for side in (ddml, released)
    )
    yield Row("`run`", ours.seconds, RELEASED, theirs.seconds, 2.5, engine="threads")


@benchmark
def first_run(folder: Path, scale: float) -> Iterator[Row]:
    """`run` on a real handbook of 136 notes, with an empty cache of kernels, beside the next run. The aim is at most
    4 s more. A wheel is built with its kernels; an editable install has none."""
    with tarfile.open(DATA / "notes" / "handbook.tar.xz") as archive:
        archive.extractall(folder / "notes")
    options = ("--no-deps", "--compile-bytecode", "--build-constraints", _ROOT / "constraints.txt")
    # Refreshing keeps uv from using a wheel that it built earlier.
    installing = ("--python", sys.executable, "--refresh-package", "ddml-spark", "--target", folder / "wheel", _ROOT)
    seconds = run(sys.executable, "-m", "uv", "pip", "install", *options, *installing).seconds
    yield Row("building the wheel", seconds)
    for work, engine, tree in (
        ("wheel", "threads", folder / "wheel"),
        ("wheel", "Spark", folder / "wheel"),
        ("editable", "threads", _ROOT),
    ):
        own = folder / f"{work}-{engine}"
        # Spark's workers would find the checkout in their working directory.
        python = ("env", "-C", folder, f"PYTHONPATH={tree}", f"NUMBA_CACHE_DIR={own / 'kernels'}", sys.executable, "-P")
        command = (*python, "-m", "ddml_spark", "run", folder / "notes", *_ON_EXECUTORS * (engine == "Spark"))
        first, second = (run(*command, "--out", own / name).seconds for name in ("first", "second"))
        verdict = f"{first - second:+.1f} s" + " **missed**" * (first - second > 4)
        note = f"{verdict}; {len(list(own.glob('kernels/*')))} kernels compiled"
        yield Row(work, first, "next run", second, note=note, engine=engine)
