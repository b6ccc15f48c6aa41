"""From a stage's draft to a finished output, which says what it holds by content."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ddml_spark.engine.attempts import Receipt
from ddml_spark.engine.hashing import checksums, digest
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.engine.walking import MANIFEST, WORK
from ddml_spark.errors import DamagedOutput, DdmlError, PlatformError
from ddml_spark.store.journal import claimed, clear_work, commit, flush, published_name, remove_if_empty
from ddml_spark.store.manifest import INDEX, as_json, digest_of, read_manifest, write_manifest
from ddml_spark.store.output import Draft
from ddml_spark.store.overwriting import check_folder

# How, where and when an output was made is no part of its content.
_CIRCUMSTANCES = {"id", "fingerprint", "inputs", "made_from", "paths", "seconds", "ddml_version"}


@contextmanager
def publishing(
    out: Location, kind: str, fingerprint: Callable[[], str], *, overwrite: bool, cluster: Engine | None = None
) -> Iterator[Draft]:
    """A draft that becomes `out` if the block ends well. Checkpoints survive for a run with the same fingerprint."""
    with claimed(out) as claim:
        check_folder(out, kind, overwrite=overwrite)
        job = fingerprint()
        draft = Draft(out / WORK / f"draft-{uuid.uuid4().hex}", out / WORK / f"checkpoints-{job}")
        draft.record(kind=kind, fingerprint=job)
        clear_work(out, keep=[claim.file, draft.checkpoints])
        try:
            with ExitStack() as tasks:
                receipts = tasks.enter_context(cluster.writing(kind, draft.location)) if cluster else {}
                yield draft
                facts = draft.manifest()
                sizes = {draft.location / name: size for name, size in facts["files"].items()}
                found = {file: Receipt(sizes[file], each) for file, each in checksums(sizes, cluster).items()}
            _check_receipts(receipts, found)
            write_manifest(draft.location, _by_content(facts, draft.location, found, out), at=out)
            flush([*found, draft.location / MANIFEST])
            claim.confirm()
        except BaseException as error:
            worth_resuming = isinstance(error, PlatformError) or not isinstance(error, DdmlError)
            with suppress(OSError):
                clear_work(out, keep=[claim.file, *([draft.checkpoints] if worth_resuming else [])])
            raise
        commit(out, draft.location, _files_of(out))
        clear_work(out, keep=[claim.file])


def withdraw(out: Location) -> None:
    """Remove an output's own files, as if an empty one took its place."""
    if read_manifest(out):
        with claimed(out):
            commit(out, None, _files_of(out))
        remove_if_empty(out)


def discard_stale_index(corpus: Location) -> None:
    """No job would read it, but it holds words of pages that may have been deleted."""
    with suppress(DdmlError, OSError):
        index = read_manifest(corpus / INDEX)
        if (
            index
            and index["kind"] == "index"
            and digest_of(read_manifest(corpus) or {}) not in index["made_from"].values()
        ):
            withdraw(corpus / INDEX)


def _check_receipts(receipts: Mapping[str, Receipt], found: Mapping[Location, Receipt]) -> None:
    for uri, receipt in receipts.items():
        if (actual := found.get(Location(uri))) != receipt:
            fault = "is missing" if actual is None else "has changed"
            raise PlatformError(f"{uri} {fault} since a task wrote it, so nothing was published.")


def _by_content(facts: dict[str, Any], draft: Location, found: Mapping[Location, Receipt], out: Location) -> dict:
    """The draft's manifest, with a checksum for each file and one digest of the whole."""
    files = {published_name(file.relative_to(draft), each.checksum): each for file, each in found.items()}
    facts["files"] = {name: each.size for name, each in files.items()}
    facts["checksums"] = {name: each.checksum for name, each in files.items()}
    content = {key: value for key, value in facts.items() if key not in {*_CIRCUMSTANCES, *facts["paths"]}}
    return facts | {"digest": digest(as_json(content, out))}


def _files_of(out: Location) -> list[str]:
    try:
        return list((read_manifest(out) or {}).get("files", ()))
    except DamagedOutput:
        return []
