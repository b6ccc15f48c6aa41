"""The folder of a run: its stages, of which only those that agree are read together, and its report."""

from typing import NamedTuple

from ddml_spark.engine.location import Location
from ddml_spark.store.journal import finish_interrupted
from ddml_spark.store.manifest import Stored, outdated_by, read_manifest

# The folders that are read together, in the order in which they are shown.
FOLDERS = (
    *("corpus", "features", "model", "evaluation", "links"),
    *("suggestions", "ranks", "related", "labels", "communities"),
)
REPORT = "report.html"
_REPORT_MARK = "· ddml report</title>".encode()
_HEAD_BYTES = 4096


class Stages(NamedTuple):
    current: dict[str, Stored]  # by folder name
    outdated: dict[str, str]  # why each other one is left out
    skipped: dict[str, str]  # why the run did not write one


def stages_in(folder: Location) -> Stages:
    """The finished stages of a run, even of one that was stopped."""
    stages = Stages({}, {}, (read_manifest(folder) or {}).get("skipped", {}))
    for name in FOLDERS:
        finish_interrupted(folder / name)
    for name in (name for name in FOLDERS if read_manifest(folder / name)):
        if source := outdated_by(folder / name):
            stages.outdated[name] = f"It was made from another {source}. Write it again with --overwrite."
        else:
            stages.current[name] = Stored.open(folder / name)
    return stages


def is_report(file: Location) -> bool:
    """Whether `ddml` drew this file, and so may draw it anew."""
    if not file.info().is_file:
        return False
    with file.open() as stream:
        return _REPORT_MARK in stream.read(_HEAD_BYTES)
