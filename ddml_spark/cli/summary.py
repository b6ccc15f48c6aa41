"""A command's closing lines: what was written, and what to run next."""

import shlex

from ddml_spark.errors import DdmlError, printable
from ddml_spark.report.counts import counted, left_out
from ddml_spark.store.manifest import Stored

_MAIN_TABLES = {
    "features": "features",
    "links": "links",
    "suggestions": "suggestions",
    "ranks": "ranks",
    "labels": "labels",
    "communities": "communities",
    "evaluation": "metrics",
    "experiments": "metrics",
    "edits": "edits",
    "problems": "problems",
}
_NEXT = {
    "corpus": ("ddml suggest {0} --out suggestions", "ddml rank {0} --out ranks"),
    "model": ("ddml score CORPUS --model {0} --out links",),
    "run": ("ddml show {0}", "open {0}/report.html in a browser"),
    "edits": ("read {0}/changes.diff", "ddml show {0}"),
}


def main_table(kind: str) -> str:
    if kind not in _MAIN_TABLES:
        raise DdmlError(f"--save-table takes a result such as ranks or labels, and a {kind} is not one table.")
    return _MAIN_TABLES[kind]


def summary(written: Stored, typed_path: str) -> str:
    counts = counted(written.manifest["counts"])
    lines = [f"Wrote {written.kind} to {typed_path}{': ' if counts else ''}{counts}"]
    if written.manifest["dropped"]:
        lines.append(f"Left out: {left_out(written.manifest['dropped'])}")
    lines += [f"Skipped {stage}: {reason}" for stage, reason in written.manifest.get("skipped", {}).items()]
    steps = [step.format(shlex.quote(typed_path)) for step in _NEXT.get(written.kind, ("ddml show {0}",))]
    return printable("\n".join([*lines, "Next: " + "\n  or: ".join(steps)]), keep="\n")
