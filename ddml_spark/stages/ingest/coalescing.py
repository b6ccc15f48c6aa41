"""Joining a split's parts into few large ones.

Each part sends its distinct names to be numbered, and a slice of its rows to every block, so the fewer the better.
"""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.sources.part import Part

_MOST_BYTES = 64 << 20


def coalesced(parts: Iterable[Part]) -> Iterator[Part]:
    run: Part | None = None
    for part in parts:
        if run is not None and not _may_join(run, part):
            yield run
            run = None
        run = part if run is None else _joined(run, part)
    if run is not None:
        yield run


def _may_join(run: Part, part: Part) -> bool:
    ours, theirs = run.tables(), part.tables()
    if run.closed != part.closed or any(ours[name].schema != theirs[name].schema for name in ours.keys() & theirs):
        return False
    if sum(table.nbytes for table in (*ours.values(), *theirs.values())) > _MOST_BYTES:
        return False
    # The links and categories of a page's older revision are known only by the part that they are in.
    has_revisions = "pages" in ours.keys() & theirs and "revision" in ours["pages"].column_names
    return not (has_revisions and pc.any(pc.is_in(ours["pages"]["name"], theirs["pages"]["name"])).as_py())


def _joined(run: Part, part: Part) -> Part:
    ours, theirs = run.tables(), part.tables()
    both = {name: pa.concat_tables([ours[name], theirs[name]]) for name in ours.keys() & theirs}
    return Part(**ours | theirs | both, dropped=run.dropped + part.dropped, closed=run.closed)
