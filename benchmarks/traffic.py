"""What a cluster asks of an object store, at two sizes."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.harness import Row, Usage, benchmark, ddml
from benchmarks.scale import MOST_GROWTH
from ddml_spark.engine.filesystems import connect
from ddml_spark.engine.location import Location
from ddml_spark.sources.generated_wiki import write_wiki
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored
from tests.cluster.servers import DRIVER_CONF, LOOPBACK, ON_EXECUTORS, WEED, Cluster, Store, object_store, standalone

_PAGES, _BLOCK_BYTES = 50_000, 1 << 20
_MOST_READS, _MOST_DRIVER_BYTES = 8, 1 << 30
_EXECUTORS = 2
_CONF = DRIVER_CONF | {
    "spark.driver.memory": "512m",
    "spark.executor.memory": "1g",
    # Or a short job would be over before its second executor had fetched anything.
    "spark.cores.max": _EXECUTORS,
    "spark.scheduler.minRegisteredResourcesRatio": 1,
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
}


class Traffic(NamedTuple):
    usage: Usage
    counts: np.ndarray  # requests, bytes read and bytes written
    corpus: Corpus
    executors: int  # that ran the main step


@benchmark
def object_store_traffic(folder: Path, scale: float) -> Iterator[Row]:
    """Whole commands on a standalone cluster of two executors, whose only storage is a SeaweedFS server. The server
    counts the requests and bytes. Each arrow goes from a generated wiki of 5,000 pages to one of 50,000, both in blocks
    of 1 MiB. Every command starts with empty caches. The executors shown are those that ran its main step. `suggest`
    builds the index, which `score` reads. At both sizes `score` uses one model, trained on the small wiki and not
    counted. The counts of `rank` are divided by its sweeps. The driver's memory is its Python's and its JVM's, which
    has 512 MiB of heap."""
    with (
        object_store(WEED, folder, "ddml") as store,
        patch.dict(os.environ, LOOPBACK | store.env),
        standalone(folder / "cluster") as cluster,
    ):
        connect.cache_clear()
        small, large = (
            _commands(cluster, store, folder, round(share * scale * _PAGES), round(scale * _BLOCK_BYTES))
            for share in (0.1, 1)
        )
    for work, traffic in large.items():
        yield Row(work, traffic.usage.seconds, note=_note(small[work], traffic))


def _commands(cluster: Cluster, store: Store, folder: Path, pages: int, block_bytes: int) -> dict[str, Traffic]:
    root, model, found = Location(f"s3a://ddml/{pages}"), Location("s3a://ddml/model"), {}
    conf = _CONF | store.on_executors() | {"ingest.block_bytes": block_bytes, "ingest.split_bytes": 2 * block_bytes}
    options = ["--master", cluster.url, ON_EXECUTORS, *(f"--set={key}={value}" for key, value in conf.items())]

    def measure(work: str, step: str, out: str, *arguments: object) -> None:
        (events := folder / f"events-{pages}-{out}").mkdir()
        before = store.traffic()
        usage = ddml(*arguments, *options, f"--set=spark.eventLog.dir={events}", "--out", root / out)
        counts = np.subtract(store.traffic(), before)
        sweeps = Stored.open(root / out).manifest["sweeps"] if out == "ranks" else 1
        found[work] = Traffic(usage, counts / sweeps, Corpus.open(corpus), _executors(events, step))

    corpus, wiki = root / "corpus", folder / "wiki.xml"
    write_wiki(wiki, pages=pages, seed=1)
    (root / wiki.name).write_bytes(wiki.read_bytes())
    measure("`ingest`", "Writing the corpus", "corpus", "ingest", root / wiki.name)
    measure("`suggest`", "Suggesting", "suggestions", "suggest", corpus)
    if not model.exists():
        ddml("train", corpus, "--out", model)
    measure("`score`", "Scoring categories", "links", "score", corpus, "--model", model)
    query = "--query", Corpus.open(corpus).names()[pages // 2]
    measure("`rank --plan partitioned`, a sweep", "KrylovStep", "ranks", "rank", corpus, *query, "--plan=partitioned")
    return found


def _executors(folder: Path, step: str) -> int:
    """How many ran tasks of the jobs whose description ends in `step`."""
    events = [json.loads(line) for log in folder.glob("app-*") for line in log.read_text().splitlines()]
    jobs, tasks = ([e for e in events if e["Event"] == f"SparkListener{kind}"] for kind in ("JobStart", "TaskEnd"))
    chosen = (job for job in jobs if job["Properties"]["spark.job.description"].endswith(step))
    stages = {stage for job in chosen for stage in job["Stage IDs"]}
    return len({task["Task Info"]["Executor ID"] for task in tasks if task["Stage ID"] in stages})


def _note(small: Traffic, large: Traffic) -> str:
    def grown(before: float, after: float, unit: str, size: int = 1) -> str:
        over = f", **over {MOST_GROWTH}**" if after > MOST_GROWTH * before else ""
        digits = 1 if size > 1 else 0
        return f"{before / size:,.{digits}f} → {after / size:,.{digits}f} {unit} ({after / before:.1f}-fold{over})"

    stored = [sum(each.corpus.manifest["files"].values()) for each in (small, large)]
    reads = small.counts[1] / stored[0], large.counts[1] / stored[1]
    notes = [
        f"{small.corpus.n_blocks} → {large.corpus.n_blocks} blocks on {small.executors} → {large.executors} executors",
        f"corpus {stored[0] / 2**20:,.1f} → {stored[1] / 2**20:,.1f} MiB",
        *map(
            grown,
            small.counts,
            large.counts,
            ("requests", "MiB read", "MiB written"),
            (1, 1 << 20, 1 << 20),
            strict=False,
        ),
        f"reads {reads[0]:.2f} → {reads[1]:.2f} times the corpus"
        + f", **over {_MOST_READS}**" * bool(max(reads) > _MOST_READS),
        f"driver {small.usage.peak_bytes / 2**30:.2f} → {large.usage.peak_bytes / 2**30:.2f} GiB"
        + ", **over 1**" * (max(small.usage.peak_bytes, large.usage.peak_bytes) > _MOST_DRIVER_BYTES),
    ]
    return "; ".join(notes)
