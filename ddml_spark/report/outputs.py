"""Finds the outputs in a folder, and the corpus that a result was made from."""

from collections.abc import Mapping, Sequence

from ddml_spark.engine.location import Location
from ddml_spark.engine.progress import note
from ddml_spark.errors import DdmlError
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import PORTABLE, Stored, outdated_by, read_manifest
from ddml_spark.store.runs import Stages, stages_in


def outputs_in(folder: Location) -> Stages:
    """The stages of a run by their folders' names, or else the folder itself by its kind."""
    manifest = read_manifest(folder)
    # A run that was stopped has no manifest.
    if folder.is_folder() and (manifest is None or manifest["kind"] == "run") and (stages := stages_in(folder)).current:
        return stages
    stored = Stored.open(folder)
    if folder.parent / "corpus" in stored.inputs and (source := outdated_by(folder)):
        note(f"{folder} is out of date: it was made from another {source} than the one beside it.")
    return Stages({"related" if (folder.name, stored.kind) == ("related", "ranks") else stored.kind: stored}, {}, {})


def together(groups: Sequence[Mapping[str, Stored]]) -> dict[str, Stored]:
    """The outputs of several folders as one run, unless they were made from different inputs."""
    outputs = {name: stored for group in groups for name, stored in group.items()}
    if len(groups) == 1:
        return outputs
    corpora = {_corpus_digest(stored): stored for stored in outputs.values() if stored.kind not in PORTABLE}
    clashing = [stored for digest, stored in corpora.items() if digest]
    for stored in outputs.values():
        replaced = (each for each in outputs.values() if each.location in stored.inputs)
        clashing = next(([stored, each] for each in replaced if not stored.is_made_from(each)), clashing)
    if len(clashing) > 1:
        first, second = (stored.location for stored in clashing[:2])
        raise DdmlError(f"{first} and {second} were made from different inputs. Draw each of them alone.")
    return outputs


def _corpus_digest(stored: Stored) -> str | None:
    """None where formats 1 and 2 do not say. A result's corpus is the first of its inputs."""
    return stored.digest if stored.kind == "corpus" else next(iter(stored.manifest.get("made_from", {}).values()), None)


def corpus_of(outputs: Mapping[str, Stored]) -> Corpus | None:
    """The corpus among the outputs, or else the one that they were made from, if it is still there."""
    if "corpus" in outputs:
        return Corpus.open(outputs["corpus"].location)
    results = [stored for stored in outputs.values() if stored.kind not in PORTABLE] or outputs.values()
    return next((Corpus.open(found) for stored in results if (found := stored.source("corpus"))), None)
