import shutil

import pyarrow.parquet as pq
import pytest

NOTES = {
    "Sourdough": "Bread raised by a [[Starter]]. It needs strong [[Flour]] and a hot oven.",
    "Starter": "A culture of [[Yeast]] and bacteria, fed with flour and water.",
    "Flour": "Milled [[Wheat]]. Its protein forms [[Gluten]].",
    "Yeast": "A fungus behind [[Fermentation]] in bread and beer.",
    "Wheat": "A cereal grass, grown for [[Flour]].",
    "Gluten": "The protein of [[Wheat]] that traps gas in bread.",
    "Fermentation": "[[Yeast]] turns sugar into gas and alcohol.",
    "Oven": "Keep it hot, with steam at first.",
    "Bicycle": "Check the [[Chain]] and the brakes each month.",
    "Chain": "Oil it after rain. Part of my [[Bicycle]].",
    "Brake": "Pads wear out in rain.",
}


def rows_in(folder):
    return pq.read_table(folder / "suggestions").to_pylist()


@pytest.fixture(scope="module")
def vault(tmp_path_factory, ddml):
    folder = tmp_path_factory.mktemp("keeper")
    (folder / "notes").mkdir()
    for name, text in NOTES.items():
        (folder / "notes" / f"{name}.md").write_text(text, encoding="utf-8")
    assert ddml("ingest", folder / "notes", "--out", folder / "corpus").exit_code == 0
    assert ddml("suggest", folder / "corpus", "--out", folder / "week1").exit_code == 0
    return folder


def test_a_tiny_vault_gets_its_unlinked_mentions_first(vault):
    best = sorted(rows_in(vault / "week1"), key=lambda row: -row["score"])[:3]
    assert {(row["src"], row["dst"], row["reason"].split(";")[0]) for row in best} == {
        ("Starter", "Flour", 'mentions "flour"'),
        ("Sourdough", "Oven", 'mentions "oven"'),
        ("Bicycle", "Brake", 'mentions "brakes"'),
    }


def test_next_weeks_drafts_are_linked_by_the_saved_model(vault, ddml, tmp_path):
    shutil.copytree(vault / "notes", tmp_path / "notes")
    (tmp_path / "notes" / "Bread.md").write_text("Baked from flour, with a crust.", encoding="utf-8")
    (tmp_path / "notes" / "Crust.md").write_text("Steam makes it crisp.", encoding="utf-8")
    (tmp_path / "new.csv").write_text("name\nBread\nCrust\n", encoding="utf-8")
    assert ddml("ingest", tmp_path / "notes", "--out", tmp_path / "corpus").exit_code == 0
    options = ("--pages", tmp_path / "new.csv", "--model", vault / "week1", "--top", 4, "--out", tmp_path / "week2")
    assert ddml("suggest", tmp_path / "corpus", *options).exit_code == 0
    found = {(row["src"], row["dst"], row["direction"]) for row in rows_in(tmp_path / "week2")}
    assert found >= {("Bread", "Flour", "out"), ("Bread", "Crust", "out"), ("Sourdough", "Bread", "in")}


def test_unknown_names_in_pairs_are_named_or_counted(vault, ddml, tmp_path):
    (tmp_path / "pairs.csv").write_text("src,dst\nFlour,Oven\nFlour,Kiln\n", encoding="utf-8")
    options = (vault / "corpus", "--pairs", tmp_path / "pairs.csv", "--model", vault / "week1", "--out", tmp_path / "o")
    refused = ddml("suggest", *options)
    assert (refused.exit_code, "no page 'Kiln'" in refused.stderr) == (1, True)
    assert "1 pairs with a target not in the corpus" in ddml("suggest", *options, "--skip-unknown").stdout
    assert [(row["src"], row["dst"]) for row in rows_in(tmp_path / "o")] == [("Flour", "Oven")]


def test_diffusion_suggests_too_but_leaves_no_model(vault, ddml, tmp_path):
    assert ddml("suggest", vault / "corpus", "--method", "diffusion", "--out", tmp_path / "spread").exit_code == 0
    assert pq.read_table(tmp_path / "spread/suggestions").schema == pq.read_table(vault / "week1/suggestions").schema
    assert ("Sourdough", "Wheat") in {(row["src"], row["dst"]) for row in rows_in(tmp_path / "spread")}
    refused = ddml("suggest", vault / "corpus", "--model", tmp_path / "spread", "--out", tmp_path / "out")
    assert (refused.exit_code, "holds no model" in refused.stderr) == (1, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--pages", "misspelt.csv"), "Did you mean 'Sourdough'?"),
        (("--targets", "misspelt.csv"), "Did you mean 'Sourdough'?"),
        (("--pages", "misspelt.csv", "--pairs", "misspelt.csv"), "--pages and --pairs each choose"),
        (("--draft", "nowhere.md"), "nowhere.md does not exist"),
        (("--set", 'suggest.without=["magic"]'), "no signal 'magic'"),
        (("--method", "diffusion", "--min-probability", 0.9), "too few links"),
        (("--top", 0), "suggest.top"),
        (("--method", "magic"), "suggest.method"),
        (("--model", "corpus"), "not suggestions"),
        (("--model", "week1", "--method", "diffusion"), "uses no model"),
    ],
)
def test_bad_options_are_explained(vault, ddml, monkeypatch, options, message):
    monkeypatch.chdir(vault)
    (vault / "misspelt.csv").write_text("name\nSourdogh\n", encoding="utf-8")
    refused = ddml("suggest", "corpus", *options, "--out", "refused")
    assert refused.exit_code == 1
    assert message in refused.stderr
