"""New texts against a stored run."""

import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from ddml_spark import DdmlError, Linker
from tests.suggest.conftest import generated_notes, write_notes

TITLE, TEXT = next(iter(generated_notes().items()))


@pytest.mark.parametrize("text", [TEXT, TEXT.replace("[", "").replace("]", "")], ids=["linked", "bare"])
def test_a_draft_gets_what_a_full_ingest_would_give_it(linked_vault, ddml, tmp_path, text):
    notes = write_notes(shutil.copytree(linked_vault / "notes", tmp_path / "notes"), {TITLE: text})
    for note in notes.iterdir():
        note.write_text(note.read_text().replace(f"[[{TITLE}]]", TITLE))
    assert ddml("ingest", notes, "--out", tmp_path / "corpus").exit_code == 0
    options = ("--model", linked_vault / "suggestions", "--out", tmp_path / "whole")
    assert ddml("suggest", tmp_path / "corpus", *options).exit_code == 0
    whole = {
        row["dst"]: row for row in pq.read_table(tmp_path / "whole/suggestions").to_pylist() if row["src"] == TITLE
    }
    draft = {row["dst"]: row for row in Linker.open(linked_vault / "suggestions").suggest(text, TITLE).to_pylist()}
    likely = {name for rows in (whole, draft) for name, row in rows.items() if row["rank"] <= 3}
    assert likely <= whole.keys() & draft.keys()
    for name in likely:
        assert [draft[name][key] for key in ("anchor", "line", "column")] == [
            whole[name][key] for key in ("anchor", "line", "column")
        ]
    assert np.mean([abs(draft[name]["probability"] - whole[name]["probability"]) for name in likely]) < 0.1


def test_the_command_gives_the_linkers_rows_without_reading_the_corpus_text(linked_vault, ddml, tmp_path):
    run = shutil.copytree(linked_vault, tmp_path / "run")
    for file in [
        *run.glob("corpus/arrays/text/*"),
        *run.glob("corpus/arrays/words/*"),
        *run.glob("corpus/index/mention*/*"),
    ]:
        file.write_bytes(bytes(file.stat().st_size))
    drafts = write_notes(tmp_path / "drafts", {TITLE: TEXT, "Empty": ""})
    done = ddml("suggest", run / "corpus", "--draft", *sorted(drafts.iterdir()), "--out", tmp_path / "out")
    assert done.exit_code == 0, done.stderr
    assert "Hiding links" not in done.stderr
    rows = [row for row in pq.read_table(tmp_path / "out/suggestions").to_pylist() if row["src"] == TITLE]
    assert rows == Linker.open(run / "suggestions").suggest(TEXT, TITLE).to_pylist()


def test_a_new_version_of_a_page_gets_that_pages_suggestions(linked_vault):
    name, text = list(generated_notes().items())[5]
    stored = [row for row in pq.read_table(linked_vault / "suggestions/suggestions").to_pylist() if row["src"] == name]
    found = Linker.open(linked_vault / "suggestions").suggest(text, name).to_pylist()
    assert name not in {row["dst"] for row in found}
    assert len({row["dst"] for row in found} & {row["dst"] for row in stored}) >= 8


def test_a_linker_refuses_a_corpus_that_has_changed(linked_vault, ddml, tmp_path):
    run = shutil.copytree(linked_vault, tmp_path / "run")
    assert (
        ddml("ingest", write_notes(run / "notes", {TITLE: TEXT}), "--out", run / "corpus", "--overwrite").exit_code == 0
    )
    with pytest.raises(DdmlError, match="has gone or changed"):
        Linker.open(run / "suggestions")
