"""The commands and Python functions that have no peer, at two sizes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ddml_spark
from benchmarks.harness import Row, benchmark, ddml, timed
from ddml_spark.engine.session import spark_session
from ddml_spark.sources.generated_wiki import write_wiki
from ddml_spark.store.corpus import Corpus


def _jobs(folder: Path) -> dict[str, tuple[Path, dict[str, Path]]]:
    """Each command's argument and options. Its output takes its name."""
    corpus = folder / "ingest"
    return {
        "ingest": (folder / "wiki.xml", {}),
        "features": (corpus, {}),
        "train": (corpus, {}),
        "score": (corpus, {"model": folder / "train"}),
        "suggest": (corpus, {}),
        "evaluate": (corpus, {}),
        "rank": (corpus, {}),
        "classify": (corpus, {"labels": folder / "labels.tsv"}),
    }


def _command_seconds(folder: Path, n_pages: int) -> dict[str, float]:
    folder.mkdir()
    write_wiki(folder / "wiki.xml", n_pages)
    seconds = {}
    for name, (source, options) in _jobs(folder).items():
        if name == "classify":
            seeds = Corpus.open(str(source)).names()[::50].to_pylist()
            options["labels"].write_text("".join(f"{seed}\t{at % 4}\n" for at, seed in enumerate(seeds)))
        flags = (f"--{option}={value}" for option, value in options.items())
        seconds[name] = ddml(name, source, *flags, "--out", folder / name).seconds
    results = [folder / name for name in ("score", "suggest", "evaluate", "rank")]
    others = {
        "communities": (folder / "ingest", "--out", folder / "communities"),
        "apply": (folder / "suggest", "--min-probability", 0.5, "--out", folder / "apply"),
        "show": (folder / "suggest",),
        "report": (*results, "--out", folder / "report.html"),
    }
    return seconds | {name: ddml(name, *arguments).seconds for name, arguments in others.items()}


@benchmark
def commands(folder: Path, scale: float) -> Iterator[Row]:
    """The demo's wiki at 20,000 pages. Notes give the time at a tenth, and the Python function's on a running Spark.
    `train` builds the index for the later commands."""
    small, large = (_command_seconds(folder / f"{size}", max(int(size * scale), 200)) for size in (2000, 20000))
    functions = {}
    with spark_session("local[*]", {}) as spark:
        for name, (source, options) in _jobs(folder / "20000").items():
            call = partial(getattr(ddml_spark, name), str(source), **{key: str(path) for key, path in options.items()})
            functions[name] = f"; {timed(partial(call, spark=spark))[0]:.1f} s"
    for name, seconds in large.items():
        note = f"{small[name]:.1f} s{functions.get(name, '')}"
        yield Row(f"`{name}`", seconds, note=note, engine="Spark" if name == "communities" else "threads")
