"""Faults at random moments of the main job."""

import os
import random
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import psutil

from benchmarks.harness import Row, benchmark, ddml
from ddml_spark.sources.generated_wiki import write_wiki
from ddml_spark.store.manifest import Stored
from tests.cluster.results import differences
from tests.cluster.servers import DRIVER_CONF, LOOPBACK, ON_EXECUTORS, Cluster, kill, standalone

FAULTS = ("executor killed", "driver killed", "disk full")
STAGES = ("corpus", "features", "model", "evaluation", "links", "suggestions", "ranks")


@dataclass
class Trials:
    """Each trial overwrites the run of another wiki, so that there is an earlier output to damage."""

    folder: Path
    cluster: Cluster | None = None
    pages: int = 300
    options: Sequence[str] = ()

    def __post_init__(self) -> None:
        for seed, name in enumerate(("earlier", "undisturbed")):
            write_wiki(self.folder / f"{name}.xml", pages=self.pages, seed=seed)
            ddml("run", self.folder / f"{name}.xml", *self.options, "--out", self.folder / name)

    def run(self, fault: str, stage: str, moment: float) -> str:
        """Strike at the fraction `moment` of the stage's usual time. Returns how the right result was reached."""
        out = self.folder / "trial"
        shutil.rmtree(out, ignore_errors=True)
        shutil.copytree(self.folder / "earlier", out)
        arguments = ["run", str(self.folder / "undisturbed.xml"), *self.options, "--out", str(out), "--overwrite"]
        command = [sys.executable, "-m", "ddml_spark", *arguments]
        # On threads the evaluation starts with the features, and says nothing until the end.
        cue = "features" if stage == "evaluation" else stage
        if self.cluster and fault == "executor killed":
            cue = stage
            command += ["--master", self.cluster.url, ON_EXECUTORS]
            command += [f"--set={key}={value}" for key, value in DRIVER_CONF.items()]
        driver = psutil.Popen(
            command, env=os.environ | LOOPBACK, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        next(line for line in driver.stderr if line == f"{cue.capitalize()}:\n")
        time.sleep(moment * Stored.open(str(self.folder / "undisturbed" / stage)).manifest["seconds"])
        killed = self._strike(fault, driver)
        message = driver.communicate()[1]
        assert "Traceback" not in message, message
        for each in STAGES:
            wrong = [differences(out / each, self.folder / name / each) for name in ("earlier", "undisturbed")]
            assert not all(wrong), f"{each} is neither the earlier output nor the new one: {wrong}"
        if driver.returncode:
            ddml(*arguments)
        assert differences(out, self.folder / "undisturbed") == []
        assert not list(out.rglob(".ddml")), "working files were left"
        return "after one rerun" if driver.returncode else "directly" if killed else "as it ended before the fault"

    def _strike(self, fault: str, driver: psutil.Popen) -> bool:
        """Returns whether it killed an executor."""
        with suppress(psutil.NoSuchProcess):
            if fault == "driver killed":
                driver.kill()
            elif fault == "disk full":
                driver.rlimit(resource.RLIMIT_FSIZE, (512, 512))
            while self.cluster and fault == "executor killed" and driver.poll() is None:
                if busy := [each for each in self.cluster.executors() if each.children()]:
                    kill(busy[0])
                    return True
                time.sleep(0.05)
        return False


@benchmark
def faults(folder: Path, scale: float) -> Iterator[Row]:
    """Each fault strikes each of seven stages of `run` at a random moment. Executors die on a standalone cluster; a
    full disk is a limit on file size. Each stage's folder must then hold the earlier output or the new one, whole, and
    the run must end in the undisturbed result."""
    chance, outcomes = random.Random(0), {fault: Counter[str]() for fault in FAULTS}
    with standalone(folder / "cluster") as cluster:
        trials = Trials(folder, cluster)
        for fault, stage in product(FAULTS, STAGES[: max(round(len(STAGES) * scale), 1)]):
            outcomes[fault][trials.run(fault, stage, chance.random())] += 1
    for fault, counts in outcomes.items():
        note = ", ".join(f"{count} right {how}" for how, count in counts.most_common())
        yield Row(fault, note=note, engine="Spark" if fault == "executor killed" else "threads")
