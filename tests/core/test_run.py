import json
import os

import pytest

from ddml_spark.store.manifest import Stored

RING = "src\tdst\n" + "".join(f"p{i}\tp{(i + step) % 40}\n" for i in range(40) for step in (1, 2, 3))


def writings(out):
    return {stage: Stored.open(str(out / stage)).writing for stage in Stored.open(str(out)).manifest["stages"]}


@pytest.fixture
def run(ddml, tmp_path):
    (tmp_path / "links.tsv").write_text(RING)
    return lambda *more: ddml("run", "--links", tmp_path / "links.tsv", "--out", tmp_path / "out", *more)


def test_stages_that_the_input_cannot_feed_are_skipped_with_a_reason(run, tmp_path):
    manifest = json.loads(run("--json").stdout)
    assert {"corpus", "suggestions", "ranks"} <= manifest["stages"].keys()
    assert manifest["skipped"].keys() == {"features", "model", "links"}
    assert "--docs" in manifest["skipped"]["features"]
    assert (tmp_path / "out" / "report.html").exists()


def test_only_stages_that_are_out_of_date_run_again(run, tmp_path):
    out = tmp_path / "out"
    run()
    first = writings(out)
    assert run().exit_code == 0
    assert writings(out) == first

    assert "settings have changed" in run("--set", "rank.top=3").stderr
    assert writings(out) == first
    run("--set", "rank.top=3", "--overwrite")
    assert [stage for stage, writing in writings(out).items() if writing != first[stage]] == ["ranks", "related"]


def test_new_data_at_an_old_path_is_seen(run, tmp_path):
    run()
    first = writings(tmp_path / "out")
    (tmp_path / "links.tsv").write_text(RING.replace("p7", "q7"))
    assert "inputs have changed" in run().stderr
    assert run("--overwrite").exit_code == 0
    assert not set(first.values()) & set(writings(tmp_path / "out").values())
    assert "q7" in Stored.open(str(tmp_path / "out" / "ranks")).table("ranks")["name"].to_pylist()


def test_a_stage_that_can_no_longer_run_leaves_no_stale_result(run, tmp_path):
    (tmp_path / "docs.tsv").write_text("name\ttext\n" + "".join(f"p{i}\tred{i % 5} fox{i % 7}\n" for i in range(40)))
    run("--docs", tmp_path / "docs.tsv")
    assert (tmp_path / "out" / "features").exists()
    run("--overwrite")
    assert not (tmp_path / "out" / "features").exists()


def test_a_run_inside_its_own_notes_is_not_taken_for_new_data(ddml, tmp_path):
    for i in range(6):
        (tmp_path / f"Note {i}.md").write_text(f"See [[Note {(i + 1) % 6}]].")
    assert [ddml("run", tmp_path, "--out", tmp_path / "out").exit_code for _ in range(2)] == [0, 0]


def test_a_folder_of_the_users_own_is_refused(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.html").write_text("mine")
    assert "did not write" in run("--overwrite").stderr
    assert os.listdir(tmp_path / "out") == ["report.html"]
