"""`check`: a row of `problems` for each broken link, orphan, dead end, near-duplicate and likely missing link."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.config import Settings
from ddml_spark.editing.files import as_typed
from ddml_spark.editing.problems import Problem
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.stages.check import links
from ddml_spark.stages.check.rows import SCHEMA, block_of
from ddml_spark.stages.ingest import Inputs, Wanted, ingest
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import read_manifest
from ddml_spark.store.output import Draft
lazy from ddml_spark.editing.decisions import Decisions
lazy from ddml_spark.stages.check import texts
lazy from ddml_spark.stages.index import index_of

Finder = Callable[[int], pa.Table]  # of a block's problems


def corpus_in(engine: Engine, inputs: Inputs, settings: Settings) -> Corpus:
    """The stored corpus that is named, or else one that lasts until the stage ends."""
    if len(inputs.paths) == len(inputs.sources) == 1 and read_manifest(Location.of(inputs.sources[0])):
        return Corpus.open(inputs.sources[0])
    draft = Draft.in_scratch(engine.scratch(), "corpus")
    ingest(engine, inputs, settings, draft, Wanted(tables=False))
    return Corpus.open(draft.seal().location)


def check(
    engine: Engine,
    corpus: Corpus,
    settings: Settings,
    out: Draft,
    ignore: Collection[Problem] = (),
    decisions: str | None = None,
) -> None:
    """Write `problems`, and count each kind. A missing link that `decisions` rejects is none."""
    finders: dict[str, Finder] = {
        Problem.BROKEN_LINK: partial(links.broken_links, corpus),
        Problem.ORPHAN: partial(links.orphans, corpus),
        Problem.DEAD_END: partial(links.dead_ends, corpus),
    }
    if corpus.has_text and not {Problem.NEAR_DUPLICATE, Problem.MISSING_LINK}.issubset(ignore):
        rejected, index = Decisions.read(engine, corpus, decisions, settings).rejected, index_of(engine, corpus)
        finders[Problem.NEAR_DUPLICATE] = partial(texts.near_duplicates, index)
        finders[Problem.MISSING_LINK] = partial(texts.missing_links, index, rejected)
    finders = {str(kind): find for kind, find in finders.items() if kind not in ignore}
    counts = engine.map(partial(_check_block, corpus, finders, out), range(corpus.n_blocks), "Checking")
    out.record(counts={kind: sum(each[kind] for each in counts) for kind in finders})


def _check_block(corpus: Corpus, finders: Mapping[str, Finder], out: Draft, block: int) -> Counter[str]:
    found = {kind: find(block).sort_by([("id", "ascending"), ("line", "ascending")]) for kind, find in finders.items()}
    rows = pa.concat_tables([SCHEMA.empty_table(), *found.values()])
    files = block_of(corpus, "files", block)
    file = files["file"].take(pc.index_in(rows["id"], files["id"].cast(pa.int32()))) if files else pa.nulls(len(rows))
    # A problem of a whole file stands at its top, and so does one in HTML, which keeps no lines.
    line = pc.if_else(file.is_valid(), pc.max_element_wise(rows["line"], 1), rows["line"])
    columns = {
        "kind": pa.array([kind for kind, each in found.items() for _ in range(len(each))], pa.string()),
        "name": corpus.names().take(rows["id"]),
        "target": rows["target"],
        "file": file.cast(pa.string()),
        "line": line.cast(pa.int32()),
        "message": rows["message"],
    }
    out.part("problems", block).write_table(pa.table(columns))
    return Counter({kind: len(each) for kind, each in found.items()})


def report_lines(corpus: Corpus, out: Draft, kinds: Sequence[str]) -> Iterator[str]:
    """`file:line: message [kind]` for each problem of these kinds, in their order."""
    root = corpus.locate(corpus.manifest["root"]) if "root" in corpus.manifest else None
    for kind in kinds:
        for block in range(corpus.n_blocks):
            rows = out.part("problems", block).read_table()
            for row in rows.filter(pc.equal(rows["kind"], kind)).to_pylist():
                where = as_typed(root / row["file"]) if root and row["file"] else row["name"]
                yield f"{where}:{row['line'] or 1}: {row['message']} [{kind}]"
