"""The stages of a run agree, wherever it was stopped, damaged or moved."""

import json
import os
import shutil

import pytest

from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.stages.job import Recipe
from ddml_spark.stages.pipeline import STAGES
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored, write_manifest

FOLDERS = ["corpus", *(stage.folder for stage in STAGES)]
QUICK = ("--set", "features.rank=3", "--set", "suggest.training_links=1000", "--set", 'evaluate.splits=["links"]')


def write_notes(folder, prefix):
    folder.mkdir(parents=True)
    for i in range(30):
        links = " ".join(f"[[{prefix}{(i + step) % 30}]]" for step in (1, 2, 5))
        (folder / f"{prefix}{i}.md").write_text(f"clay{i % 4} glaze{i % 3} {links} #{prefix}{i // 15}\n")


@pytest.fixture(scope="module")
def finished(ddml, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    write_notes(folder / "old", "Elder")
    write_notes(folder / "new", "Young")
    assert ddml("run", folder / "old", *QUICK, "--out", folder / "run").exit_code == 0
    assert list(Stored.open(str(folder / "run")).manifest["stages"]) == FOLDERS
    return folder


@pytest.fixture
def here(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy", copy_function=shutil.copy)


@pytest.fixture
def run(ddml, here):
    return lambda source, *more: ddml("run", here / source, *QUICK, "--out", here / "run", *more)


def writings(here):
    return {name: Stored.open(str(here / "run" / name)).writing for name in FOLDERS}


def test_a_run_stopped_at_each_stage_in_turn_never_mixes_two_inputs(ddml, run, here, monkeypatch):
    writing, stops = Recipe.writing, []

    def stopping(recipe, engine, out, **options):
        # The evaluation runs beside the others, so it is held back until its turn, which is the last.
        if out.parent.name == "run" and out.name in (stage, "evaluation"):
            stops.append(out.name)
            raise KeyboardInterrupt
        return writing(recipe, engine, out, **options)

    monkeypatch.setattr(Recipe, "writing", stopping)
    out, page = here / "run", here / "page.html"
    for stage in sorted(FOLDERS, key=lambda name: name == "evaluation"):
        stops.clear()
        assert run("new", "--overwrite").exit_code == 130
        assert stage in stops
        kept, gone = ("Elder", "Young") if stage == "corpus" else ("Young", "Elder")
        assert ddml("report", out, "--out", page, "--overwrite").exit_code == 0
        shown = ddml("show", out).stdout
        assert kept in shown
        assert gone not in shown + page.read_text()
        for table in ("suggestions", "links", "ranks"):
            assert gone not in ddml("show", out, "--table", table, "--format", "csv").stdout
        assert (out / "report.html").exists() == (stage == "corpus")
        scored = ddml("score", out, "--model", out, "--out", here / f"scored-{stage}")
        assert scored.exit_code == (0 if stage == "corpus" else 1)
    monkeypatch.undo()
    assert run("new", "--overwrite").exit_code == 0
    assert ddml("show", out, "--format", "csv").stdout.count("Young") > 30


def test_a_corpus_replaced_by_hand_outdates_the_rest(ddml, here):
    out, opened = here / "run", Corpus.open(str(here / "run"))
    assert ddml("ingest", here / "new", "--out", out / "corpus", "--overwrite").exit_code == 0
    assert "Elder" not in ddml("show", out).stdout
    assert "out of date" in ddml("show", out, "--format", "csv").stderr
    assert "out of date" in ddml("show", out / "ranks").stderr
    assert "another corpus" in ddml("score", out, "--model", out, "--out", here / "scored").stderr
    assert "different inputs" in ddml("report", out / "corpus", out / "ranks", "--out", here / "page.html").stderr
    assert Stored.open(str(out / "suggestions")).source("corpus") is None
    with pytest.raises(DdmlError, match="has been replaced"):
        opened.check_unchanged()


def test_a_copy_is_current_and_leads_to_its_own_inputs(run, here, finished):
    assert run("old").exit_code == 0
    assert writings(here) == writings(finished)
    assert Stored.open(str(here / "run" / "suggestions")).source("corpus") == Location.of(here / "run" / "corpus")
    assert Corpus.open(str(here / "run")).inputs == [Location.of(here / "old")]
    for file in [*here.rglob("manifest.json"), here / "run" / "report.html"]:
        assert str(finished.parent) not in file.read_text()


def test_a_run_follows_inputs_that_moved_without_it(run, here):
    corpus, first = Corpus.open(str(here / "run")), writings(here)
    write_manifest(corpus.location, corpus.manifest | {"root": Location.of(here / "old"), "paths": ["root"]})
    shutil.copytree(here / "old", here / "deeper" / "renamed")
    assert run("deeper/renamed").exit_code == 0
    assert writings(here) == first
    corpus = Corpus.open(str(here / "run"))
    assert corpus.locate(corpus.manifest["root"]) == Location.of(here / "deeper" / "renamed")


def test_an_edit_that_keeps_size_and_time_is_seen(run, here):
    note = here / "old" / "Elder1.md"
    before = note.stat()
    note.write_text(note.read_text().replace("Elder2", "Elder9"))
    os.utime(note, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "inputs have changed" in run("old").stderr


def test_a_sites_settings_above_its_notes_are_an_input(run, here):
    (here / "mkdocs.yml").write_text("site_name: Pots\ndocs_dir: old\n")
    assert "inputs have changed" in run("old").stderr


def flip(content):
    return content[:-30] + bytes([content[-30] ^ 1]) + content[-29:]


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("corpus/edges/*.parquet", flip),
        (
            "ranks/manifest.json",
            lambda content: content.replace(b'"rows": ', b'"rows": 1').replace(b'"kind"', b'"kine"'),
        ),
        ("ranks/manifest.json", flip),
        ("ranks/manifest.json", lambda content: b""),
    ],
)
def test_a_damaged_stage_is_named_and_overwrite_redoes_it_alone(run, here, pattern, damage):
    first, file = writings(here), next((here / "run").glob(pattern))
    file.write_bytes(damage(file.read_bytes()))
    assert f"{file.name} is damaged" in run("old").stderr
    assert run("old", "--overwrite").exit_code == 0
    assert [name for name, writing in writings(here).items() if writing != first[name]] == [pattern.split("/")[0]]


def test_only_our_own_report_is_redrawn_unasked(ddml, run, here):
    report = here / "run" / "report.html"
    assert ddml("report", here / "run").exit_code == 0
    report.write_text("mine")
    for done in (ddml("report", here / "run"), run("old")):
        assert "--overwrite" in done.stderr
    assert report.read_text() == "mine"
    assert json.loads(ddml("report", here / "run", "--overwrite", "--json").stdout) == {"out": str(report)}


def test_an_export_never_spoils_a_table(ddml, here):
    done = ddml("show", here / "run", "--out", here / "run" / "ranks" / "ranks" / "rows.csv", "--overwrite")
    assert "would spoil" in done.stderr
