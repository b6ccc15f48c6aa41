"""The index is built once, and never serves another corpus."""

import shutil

import pytest

from ddml_spark.engine.location import Location
from ddml_spark.store.claim import Claim
from tests.suggest.conftest import write_notes

NOTES = {"Kiln": "Fires [[Clay]] and glaze.", "Clay": "Goes in a [[Kiln]].", "Glaze": "Melts on [[Clay]]."}


@pytest.fixture
def folder(tmp_path, ddml):
    assert ddml("ingest", write_notes(tmp_path / "notes", NOTES), "--out", tmp_path / "corpus").exit_code == 0
    return tmp_path


def builds(ddml, folder, command="suggest"):
    done = ddml(command, folder / "corpus", "--out", folder / command, "--overwrite")
    assert done.exit_code == 0, done.stderr
    return "Finding mentions" in done.stderr


def test_one_index_serves_every_command(ddml, folder):
    assert [builds(ddml, folder, command) for command in ("train", "suggest", "train")] == [True, False, False]


def test_a_new_ingest_discards_it_and_another_corpus_does_not_take_it(ddml, folder):
    assert builds(ddml, folder)
    shutil.copytree(folder / "corpus/index", folder / "kept")
    write_notes(folder / "notes", {"Clay": "Goes in a [[Kiln]], under glaze."})
    assert ddml("ingest", folder / "notes", "--out", folder / "corpus", "--overwrite").exit_code == 0
    assert not (folder / "corpus/index").exists()
    shutil.copytree(folder / "kept", folder / "corpus/index")
    assert builds(ddml, folder)
    assert "under glaze" in ddml("show", folder / "suggest", "--format", "csv").stdout


def test_a_damaged_index_is_built_again(ddml, folder):
    assert builds(ddml, folder)
    content = bytearray((file := folder / "corpus/index/graph.arrows").read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert [builds(ddml, folder), builds(ddml, folder)] == [True, False]


def test_a_folder_of_the_users_own_is_left_alone(ddml, folder):
    mine = write_notes(folder / "corpus/index", {"mine": "mine"})
    assert [builds(ddml, folder), builds(ddml, folder)] == [True, True]
    assert [file.name for file in mine.iterdir()] == ["mine.md"]


def test_a_job_does_not_wait_for_another_that_is_indexing(ddml, folder):
    index = Location.of(folder / "corpus/index")
    with Claim(index / ".ddml", index).held():
        assert builds(ddml, folder)
    assert not (folder / "corpus/index/manifest.json").exists()
