"""Putting a whole output in place of the last one, where renames need not be atomic.

A stage writes a draft under `OUT/.ddml`. A journal then names the draft, and from that moment whoever opens `OUT` next
can finish the move. The manifest leaves first and arrives last, so a mix of two outputs never looks whole.
"""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import PurePosixPath

from ddml_spark.engine.location import Location
from ddml_spark.engine.walking import MANIFEST, WORK
from ddml_spark.errors import DdmlError, explained
from ddml_spark.store.claim import Claim, live_claims

_JOURNAL = "journal.json"
_MOVES_AT_ONCE = 16
_PART = re.compile(r"([^/]+/part-\d{5})(-[0-9a-f]{8})?\.parquet")


def published_name(name: str, checksum: str) -> str:
    """A table's parts are named after their content, so a DataFrame of the old output cannot read the new one."""
    return f"{part[1]}-{checksum[:8]}.parquet" if (part := _PART.fullmatch(name)) else name


def _draft_name(name: str) -> str:
    return f"{part[1]}.parquet" if (part := _PART.fullmatch(name)) else name


@contextmanager
def claimed(out: Location) -> Iterator[Claim]:
    """Hold `out` against other writers, and leave no trace if nothing gets written."""
    if out.exists() and not out.is_folder():
        raise DdmlError(f"{out} is a file. --out takes a folder.")
    was_there, claim = out.exists(), Claim(out / WORK, out)
    try:
        with ExitStack() as holding:
            with explained(writing=out):
                holding.enter_context(claim.held())
            _roll_forward(out)
            yield claim
    finally:
        remove_if_empty(out / WORK)
        if not was_there:
            remove_if_empty(out)


def finish_interrupted(out: Location) -> None:
    """Complete a publication whose writer died."""
    if out.is_folder() and (out / WORK / _JOURNAL).exists():
        with claimed(out) as claim:
            clear_work(out, keep=[claim.file])


def commit(out: Location, draft: Location | None, replaced: Collection[str]) -> None:
    """Put a sealed draft, or nothing, in place of the files named `replaced`."""
    journal = out / WORK / _JOURNAL
    journal.write_bytes(json.dumps({"draft": draft and draft.name, "replaced": list(replaced)}).encode())
    flush([journal])
    _roll_forward(out)


def _roll_forward(out: Location) -> None:
    """Each step can be repeated, so any number of crashes on the way end in the same place."""
    journal = out / WORK / _JOURNAL
    if not journal.exists():
        return
    entry = json.loads(journal.read_bytes())
    if entry["draft"] is None:
        _remove_files(out, entry["replaced"])
    elif ((draft := out / WORK / entry["draft"]) / MANIFEST).exists():
        names = json.loads((draft / MANIFEST).read_bytes())["files"].keys()
        _remove_files(out, {*entry["replaced"], *_parts_beside(out, names)} - names)
        left = {file.relative_to(draft) for file in draft.files()}
        waiting = [name for name in names if _draft_name(name) in left]
        with ThreadPoolExecutor(_MOVES_AT_ONCE) as pool:
            list(pool.map(lambda name: (draft / _draft_name(name)).move_to(out / name), waiting))
        (draft / MANIFEST).move_to(out / MANIFEST)
    journal.remove()


def _parts_beside(out: Location, names: Collection[str]) -> list[str]:
    """Earlier parts of the same tables, which a damaged manifest may fail to list."""
    tables = {name.rpartition("/")[0] for name in names if _PART.fullmatch(name)}
    present = (file.relative_to(out) for table in tables for file in (out / table).listing(recursive=False))
    return [name for name in present if _PART.fullmatch(name)]


def _remove_files(out: Location, names: Collection[str]) -> None:
    """Remove the manifest, then those of `names` that lie in `out`, then the folders that they leave empty."""
    (out / MANIFEST).remove()
    present = {file.relative_to(out) for file in out.files()} & set(names)
    for name in present:
        (out / name).remove()
    for folder in sorted({str(each) for name in present for each in PurePosixPath(name).parents[:-1]}, reverse=True):
        remove_if_empty(out / folder)


def flush(files: Sequence[Location]) -> None:
    """After a power cut, a file that was only renamed may be empty."""
    for file in files:
        if file.is_local:
            # Windows flushes only a handle that may write.
            with open(file.uri, "rb+") as stream:
                os.fsync(stream.fileno())


def clear_work(out: Location, keep: Sequence[Location]) -> None:
    spared = {*keep, *live_claims(out / WORK)}
    for entry in (out / WORK).listing(recursive=False):
        if entry not in spared:
            entry.remove()


def remove_if_empty(folder: Location) -> None:
    with suppress(OSError):
        if folder.is_local:
            # Unlike a look followed by a removal, this cannot take another writer's new claim with it.
            os.rmdir(folder.uri)
        elif not folder.files():
            folder.remove()
