"""Hatchling, with compiled kernels added to a wheel. They serve the same Python, Numba and kind of processor.

`pip install . --config-settings kernels=false` leaves them out, as an editable install does.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from zipfile import ZipFile

from hatchling import build
from hatchling.build import *  # noqa: F403

Settings = dict[str, str] | None


def _wants_kernels(config_settings: Settings) -> bool:
    return (config_settings or {}).get("kernels") != "false"


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    needed = tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]
    to_compile = ["wheel", *(each for each in needed if not each.startswith(("pyspark", "graphframes")))]
    return build.get_requires_for_build_wheel(config_settings) + to_compile * _wants_kernels(config_settings)


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    name = build.build_wheel(wheel_directory, config_settings, metadata_directory)
    if _wants_kernels(config_settings):
        with tempfile.TemporaryDirectory() as tree, ZipFile(Path(wheel_directory, name)) as wheel:
            wheel.extractall(tree)
            shipped = {"NUMBA_CACHE_DIR": f"{tree}/ddml_spark/kernels/machine_code"}
            # After a failure, as on a machine without OpenMP, the rest are compiled at their first use.
            subprocess.run([sys.executable, "-m", "ddml_spark", "compile"], cwd=tree, env=os.environ | shipped)
            for bytecode in list(Path(tree).rglob("__pycache__")):
                shutil.rmtree(bytecode)
            subprocess.run([sys.executable, "-m", "wheel", "pack", tree, "--dest-dir", wheel_directory], check=True)
    return name
