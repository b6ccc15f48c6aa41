"""What every command shares: settings, errors, exit codes and closing lines."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from ddml_spark.config.settings import declared, load_settings, parse_assignment
from ddml_spark.errors import DdmlError


@pytest.fixture
def links(tmp_path):
    path = tmp_path / "links.tsv"
    path.write_text("src\tdst\nCat\tDog\nDog\tEmu\n")
    return path


@pytest.fixture
def corpus(ddml, links, tmp_path):
    assert ddml("ingest", "--links", links, "--out", tmp_path / "corpus").exit_code == 0
    return tmp_path / "corpus"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("ingest --links {here}/absent.tsv --out {corpus} --overwrite", "absent.tsv"),
        ("ingest --links {here}/negative.tsv --out {corpus} --overwrite", "-1"),
        ("ingest --links {here}/links.tsv --out {corpus}", "--overwrite"),
        ("ingest --links {corpus}/edges --out {corpus} --overwrite", "its own input"),
        ("ingest --links {here}/links.tsv --out {here} --overwrite", "its own input"),
        ("ingest --links {here}/links.tsv --out {here}/negative.tsv --overwrite", "is a file"),
        ("ingest {here}/links.tsv --out {here}/new", "--links"),
        ("ingest --links {here}/links.tsv --out {here}/caf\udce9", "not UTF-8"),
        ("ingest --links {here}/links.tsv --out {here}/links.tsv/new", "Not a directory"),
        ("ingest --out {here}/new", "Name something to read"),
        ("rank {corpus} --query Dgo --out {here}/new", "Did you mean 'Dog'"),
        ("rank {corpus} --query Dog --alpha 1.5 --out {here}/new", "alpha"),
        ("rank {here} --out {here}/../new", "not a finished corpus"),
        ("rank {corpus} --set rank.tpo=3 --out {here}/new", "Did you mean 'rank.top'"),
        ("rank {corpus} --config {here}/links.tsv --out {here}/new", "should be TOML"),
        ("score {corpus} --model {corpus} --out {here}/new", "holds corpus, not model"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(ddml, corpus, tmp_path, command, cause):
    (tmp_path / "negative.tsv").write_text("src\tdst\tweight\na\tb\t-1\n")
    before = snapshot(tmp_path)
    done = ddml(*command.format(here=tmp_path, corpus=corpus).split())
    assert done.exit_code == 1
    assert cause in done.stderr
    assert snapshot(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_tables_that_share_no_name_are_refused(ddml, tmp_path):
    (tmp_path / "links.tsv").write_text("src\tdst\n" + "".join(f"Page {i}\tPage {i + 1}\n" for i in range(30)))
    (tmp_path / "docs.tsv").write_text("name\ttext\n" + "".join(f"{i}\tsome words\n" for i in range(30)))
    done = ddml("ingest", "--links", tmp_path / "links.tsv", "--docs", tmp_path / "docs.tsv", "--out", tmp_path / "out")
    assert done.exit_code == 1
    assert "same kind of key" in done.stderr


def test_json_is_all_that_standard_output_holds(ddml, links, tmp_path):
    arguments = ("ingest", "--links", links, "--out", tmp_path / "out", "--json")
    assert json.loads(ddml(*arguments).stdout)["counts"]["links"] == 2
    assert json.loads(ddml(*arguments).stdout)["exit_code"] == 1


def test_options_beat_assignments_which_beat_the_file(ddml, corpus, tmp_path):
    (tmp_path / "my.toml").write_text("seed = 1\n[rank]\ntop = 1\n[diffusion]\nalpha = 0.1\n")
    arguments = ["--config", tmp_path / "my.toml", "--set", "rank.top=2", "--set", "seed=2", "--seed", 3]
    used = json.loads(ddml("rank", corpus, *arguments, "--json", "--out", tmp_path / "out").stdout)["settings"]
    assert (used["seed"], used["rank"]["top"], used["diffusion"]["alpha"]) == (3, 2, 0.1)


def test_assignments_take_each_type():
    texts = ['ingest.categories=["a", "b"]', "tables.undirected=true", "spark.sql.x.y=007", "engine.scratch=12"]
    settings = load_settings(*map(parse_assignment, texts))
    assert (settings.ingest.categories, settings.tables.undirected, settings.engine.scratch) == (["a", "b"], True, "12")
    assert settings.spark_properties() == {"spark.sql.x.y": "007"}
    with pytest.raises(DdmlError, match=r"ingest\.depth cannot be '-1'"):
        load_settings(parse_assignment("ingest.depth=-1"))


def test_the_reference_page_is_current_and_every_setting_has_help(ddml):
    assert all(field.description for _, field in declared())
    assert (Path(__file__).parents[2] / "docs" / "settings.md").read_text() == ddml("settings").stdout


def test_help_loads_no_heavy_library():
    script = "import sys, ddml_spark.cli; print({'pyspark', 'numba', 'pyarrow', 'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
