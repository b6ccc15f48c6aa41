"""The rule for every folder and file that is written: nothing is replaced unasked, and no output is spoilt."""

from collections.abc import Collection, Sequence

from ddml_spark.engine.location import Location
from ddml_spark.errors import DamagedOutput, DdmlError
from ddml_spark.store.manifest import MANIFEST, read_manifest


def check_apart(out: Location, inputs: Sequence[Location]) -> None:
    for source in inputs:
        if out.contains(source):
            raise DdmlError(f"The output {out} would replace its own input {source}. Choose another --out.")


def check_folder(out: Location, kind: str, *, overwrite: bool, own: Collection[str] = ()) -> None:
    """Only an output of the same kind is replaced. `own` names the entries that an unfinished one may hold."""
    try:
        previous = read_manifest(out)
    except DamagedOutput:
        if overwrite:
            return
        raise
    if previous is None:
        others = (entry for entry in out.listing(recursive=False) if entry.name[0] != "." and entry.name not in own)
        if any(entry.files() for entry in others):
            raise DdmlError(f"{out} holds files that ddml did not write, so it is left alone. Choose another --out.")
    elif previous["kind"] != kind:
        raise DdmlError(f"{out} exists already and holds {previous['kind']}, not {kind}. Choose another --out.")
    elif not overwrite:
        raise _exists(out)


def check_file(file: Location, *, overwrite: bool) -> None:
    """For a report, an export or an archive. It never takes the place of a folder, or of a part of an output."""
    if file.is_folder():
        raise DdmlError(f"{file} is a folder. Give --out the name of a file.")
    if file.name == MANIFEST or file.name.endswith((".parquet", ".arrows")):
        raise DdmlError(f"{file} is named like a part of a stored output. Choose another name.")
    for folder in (file.parent, file.parent.parent):
        if manifest := read_manifest(folder):
            in_table = folder != file.parent and any(n.startswith(f"{file.parent.name}/") for n in manifest["files"])
            if in_table or file.relative_to(folder) in manifest["files"]:
                raise DdmlError(f"{file} would spoil the {manifest['kind']} in {folder}. Choose another --out.")
    if file.exists() and not overwrite:
        raise _exists(file)


def _exists(target: Location) -> DdmlError:
    return DdmlError(f"{target} exists already. Choose another --out, or replace it with --overwrite.")
