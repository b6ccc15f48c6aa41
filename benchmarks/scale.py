"""Each stage at Wikipedia's size, and at a tenth of it."""

import json
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.dumps import link_shape
from benchmarks.harness import Row, benchmark, ddml
from benchmarks.released import RELEASED, released
from data_prep.large_wiki import write_large_wiki
from data_prep.power_law import write_power_law
from ddml_spark.store.corpus import Corpus
from tests.cluster.servers import DRIVER_CONF, standalone

MOST_GROWTH = 12


@dataclass
class Cost:
    seconds: float = 0
    memory: int = 0
    scratch: int = 0
    stored: int = 0
    engine: str = "threads"

    def sample(self, out: Path, memory: int) -> None:
        self.memory = max(self.memory, memory)
        working = [*out.glob(".ddml/scratch-*"), *out.glob(".ddml/checkpoints-*")]
        self.scratch = max(self.scratch, sum(map(_bytes_in, working)))


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        with suppress(FileNotFoundError):
            total += sum(os.path.getsize(os.path.join(parent, name)) for name in names)
    return total


def _rows(small: dict[str, Cost], large: dict[str, Cost]) -> Iterator[Row]:
    for work, cost in large.items():
        growth = cost.seconds / small[work].seconds
        verdict = f"{growth:.1f}-fold" + (f", **over {MOST_GROWTH}**" if growth > MOST_GROWTH else "")
        sizes = ", ".join(f"{size / 2**30:.2f}" for size in (cost.memory, cost.scratch, cost.stored))
        yield Row(work, cost.seconds, note=f"{verdict}; {sizes}", engine=cost.engine)


@benchmark
def wikipedia_graph(folder: Path, scale: float) -> Iterator[Row]:
    """A power-law graph of English Wikipedia's size: 7M pages and 200M links, from TSV. Notes give the growth in time
    from a tenth of the size, then GiB of peak memory, peak scratch and output. "Bounded" sets `task_memory_mb=128`. The
    Spark row runs on a standalone cluster of two workers, and counts the driver's memory, with a JVM of 512 MiB."""
    small, large = (_graph_costs(folder / f"{share}", share * scale) for share in (0.1, 1))
    before = large.pop(RELEASED).seconds
    yield from _rows(small, large)
    yield Row(f"`classify` at {RELEASED}", before, note="the aim is at most twice this", engine="threads")


def _graph_costs(folder: Path, scale: float) -> dict[str, Cost]:
    folder.mkdir()
    links, corpus, costs = folder / "links.tsv", folder / "corpus", {}

    def measure(work: str, *arguments: object, out: Path) -> None:
        cost = costs[work] = Cost()
        os.sync()  # or a command would pay for flushing what was written before it
        cost.seconds = ddml(*arguments, "--out", out, watch=lambda memory: cost.sample(out, memory)).seconds
        cost.stored = _bytes_in(out)

    write_power_law(links, round(7e6 * scale), round(200e6 * scale))
    measure("`ingest`", "ingest", "--links", links, out=corpus)
    names = Corpus.open(str(corpus)).names()
    seeds = names[:: max(1, len(names) // 400)].to_pylist()
    (folder / "seeds.tsv").write_text("name\tlabel\n" + "".join(f"{name}\t{i % 4}\n" for i, name in enumerate(seeds)))
    measure("`rank --query`", "rank", corpus, "--query", seeds[1], out=folder / "ranks")
    measure("`rank --method pagerank`", "rank", corpus, "--method", "pagerank", out=folder / "pagerank")
    measure("`classify`, 4 classes", "classify", corpus, "--labels", folder / "seeds.tsv", out=folder / "labels")
    for command, seeded in (("rank", ("--query", seeds[1])), ("classify", ("--labels", folder / "seeds.tsv"))):
        bounded = (command, corpus, *seeded, "--set=engine.task_memory_mb=128")
        measure(f"`{command}`, bounded", *bounded, out=folder / f"bounded-{command}")
    released("ingest", "--links", links, "--out", old := folder / "released")
    usage = released("classify", old, "--labels", folder / "seeds.tsv", "--out", folder / "released-labels")
    costs[RELEASED] = Cost(usage.seconds)
    with standalone(folder / "cluster") as cluster:
        conf = [f"--set={key}={value}" for key, value in (DRIVER_CONF | {"spark.driver.memory": "512m"}).items()]
        conf.append(f"--set=spark.pyspark.python={sys.executable}")
        options = ["--query", seeds[1], "--plan", "partitioned", "--master", cluster.url, *conf]
        measure(work := "`rank`, partitioned", "rank", corpus, *options, out=folder / "partitioned")
        costs[work].engine = "Spark"
    shutil.rmtree(folder)
    return costs


@benchmark
def large_wiki(folder: Path, scale: float) -> Iterator[Row]:
    """`run` on 1M pages of the wiki of `wiki_shape`, as XML. The aim is 4 GiB. Notes are as for `wikipedia_graph`.
    The evaluation shares its threads, and so its figures, with `model`. The corpus's size includes its index."""
    (small, _), (large, shape) = (_run_costs(folder / f"{share}", share * scale) for share in (0.1, 1))
    yield from _rows(small, large)
    yield Row("the wiki", note=shape)


def _run_costs(folder: Path, scale: float) -> tuple[dict[str, Cost], str]:
    folder.mkdir()
    out, costs = folder / "run", defaultdict[str, Cost](Cost)

    def watch(memory: int) -> None:
        for busy in out.glob("*/.ddml"):
            costs[busy.parent.name].sample(out, memory)

    n_bytes = write_large_wiki(folder / "wiki.xml", round(1e6 * scale), seed=1)
    os.sync()
    usage = ddml("run", folder / "wiki.xml", "--out", out, watch=watch)
    stages = json.loads((out / "manifest.json").read_text())["stages"]
    for stage in stages:
        costs[stage].seconds = json.loads((out / stage / "manifest.json").read_text())["seconds"]
        costs[stage].stored = _bytes_in(out / stage)
    whole = Cost(usage.seconds, usage.peak_bytes, max(cost.scratch for cost in costs.values()), _bytes_in(out))
    shape = f"{n_bytes / 1e9:.1f} GB; {link_shape(Corpus.open(str(out)))}"
    shutil.rmtree(folder)
    return {**{stage: costs[stage] for stage in stages}, "all of `run`": whole}, shape
