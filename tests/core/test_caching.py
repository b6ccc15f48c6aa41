"""Kernels are compiled once for the same source, wherever it lies."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import ddml_spark

KERNEL = """
from ddml_spark.kernels.compiled import compiled
from ddml_spark.kernels.step import step

@compiled
def twice(x):
    return step(step(x))
"""
HELPER = "from ddml_spark.kernels.compiled import inlined\n@inlined\ndef step(x):\n    return x + {}\n"
CALL = "from ddml_spark.kernels.twice import twice; print(twice(0), len(twice.stats.cache_hits))"


def test_a_shipped_kernel_survives_a_move_but_not_an_edit_of_what_it_calls(tmp_path):
    def result_and_hits(tree, cache):
        env = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        return tuple(map(int, subprocess.check_output([sys.executable, "-B", "-c", CALL], cwd=tree, env=env).split()))

    built, moved, kernels = tmp_path / "built", tmp_path / "moved", Path("ddml_spark", "kernels")
    shutil.copytree(ddml_spark.__path__[0], built / "ddml_spark", ignore=shutil.ignore_patterns("__pycache__"))
    (built / kernels / "twice.py").write_text(KERNEL)
    (built / kernels / "step.py").write_text(HELPER.format(1))
    assert result_and_hits(built, built / kernels / "machine_code") == (2, 0)
    shutil.copytree(built, moved, copy_function=shutil.copyfile)
    assert result_and_hits(moved, tmp_path / "empty") == (2, 1)
    (moved / kernels / "step.py").write_text(HELPER.format(5))
    assert result_and_hits(moved, tmp_path / "empty") == (10, 0)


def test_the_trials_succeed_and_java_accepts_their_cache(ddml, tmp_path):
    done = ddml("compile", "--spark")
    assert done.exit_code == 0, done.stderr
    (links := tmp_path / "links.csv").write_text("src,dst\na,b\n")
    logged = f"--set=spark.driver.extraJavaOptions=-Xlog:class+load:file={tmp_path}/classes"
    command = "rank", "--links", links, "--master", "local[2]", logged, "--plan=partitioned", "--out", tmp_path / "out"
    subprocess.run([sys.executable, "-m", "ddml_spark", *command], check=True)
    assert "org.apache.spark.SparkContext source: shared objects file" in (tmp_path / "classes").read_text()
