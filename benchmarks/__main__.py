"""Run benchmarks by name. At full scale, each rewrites its own section of docs/benchmarks.md."""

import argparse
import compileall
import inspect
import pkgutil
import re
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import REGISTERED, Row

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
COLUMNS = ("work", "engine", "ddml", "peer", "its time", "ratio", "target", "notes")
FIGURES = ("ddml", "its time", "ratio", "target")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s" if seconds < 100 else f"{seconds:.0f} s"


def cells(row: Row) -> list[str]:
    ratio = row.peer_seconds / row.seconds if row.seconds and row.peer_seconds else None
    shown = "" if ratio is None else f"{ratio:.2f}x" if ratio < 10 else f"{ratio:.0f}x"
    target = f"{row.target:.3g}x" if row.target else ""
    if ratio and row.target and ratio < row.target:
        target += " **missed**"
    return [row.work, row.engine, duration(row.seconds), row.peer, duration(row.peer_seconds), shown, target, row.note]


def table(rows: list[Row]) -> list[str]:
    """Markdown lines, without the columns that no row fills. An engine or peer that all rows share is in the header."""
    columns = dict(zip(COLUMNS, zip(*map(cells, rows), strict=True), strict=True))
    titles = {name: name for name, column in columns.items() if any(column)}
    for shared, timed, title in (("engine", "ddml", "ddml on {}"), ("peer", "its time", "{}")):
        values = {value for value, seconds in zip(columns[shared], columns[timed], strict=True) if value and seconds}
        if len(values) == 1:
            titles[timed] = title.format(*values)
            del titles[shared]
    lines = [titles.values(), *zip(*(columns[name] for name in titles), strict=True)]
    header, *body = (f"| {' | '.join(line)} |" for line in lines)
    return [header, "".join("|--:" if name in FIGURES else "|---" for name in titles) + "|", *body]


def publish(name: str, rows: list[Row]) -> None:
    intro, *sections = re.split(r"^(?=## )", PAGE.read_text(), flags=re.MULTILINE)
    by_name = {section.split()[1]: section.strip() for section in sections}
    by_name[name] = "\n".join([f"## {name}", "", inspect.getdoc(REGISTERED[name]) or "", "", *table(rows)])
    PAGE.write_text("\n\n".join([intro.strip(), *(by_name[each] for each in REGISTERED if each in by_name)]) + "\n")


def main() -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.name.startswith("_"):
            import_module(f"benchmarks.{module.name}")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(REGISTERED)}; all by default")
    parser.add_argument("--scale", type=float, default=1.0, help="shrink the inputs for a quick look")
    parser.add_argument("--folder", type=Path, help="where inputs and outputs go while they are needed")
    arguments = parser.parse_args()
    compileall.compile_dir(PAGE.parents[1] / "ddml_spark", quiet=1)  # as an install does
    for name in arguments.names or list(REGISTERED):
        print(f"## {name}", flush=True)
        rows = []
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            for row in REGISTERED[name](Path(folder), arguments.scale):
                rows.append(row)
                print(" | ".join(filter(None, cells(row))), flush=True)
        if arguments.scale == 1:
            publish(name, rows)


if __name__ == "__main__":
    main()
