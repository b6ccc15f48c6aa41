"""What was decided never comes back, in any way of suggesting."""

import random

import pyarrow.parquet as pq
import pytest

HEADER = "src\tdst\tdecision\tanchor\n"
PLANTS = [
    "Aster",
    "Birch",
    "Clover",
    "Dahlia",
    "Elder",
    "Fennel",
    "Gorse",
    "Heather",
    "Iris",
    "Juniper",
    "Kale",
    "Lupin",
]


def plant(folder):
    draw = random.Random(0)
    folder.mkdir()
    for name in PLANTS:
        others = draw.sample([each for each in PLANTS if each != name], 4)
        (folder / f"{name}.md").write_text("It grows by [[{}]] and [[{}]].\n\nTry {} or {} too.\n".format(*others))
    return folder


def suggestions(folder):
    return {(row["src"], row["dst"]): row for row in pq.read_table(folder / "suggestions").to_pylist()}


@pytest.fixture(scope="module")
def garden(ddml, tmp_path_factory):
    folder = tmp_path_factory.mktemp("garden")
    ddml("ingest", plant(folder / "notes"), "--out", folder / "corpus")
    assert ddml("suggest", folder / "corpus", "--out", folder / "suggestions").exit_code == 0
    (folder / "pages.txt").write_text("Aster\nBirch\n")
    (folder / "pairs.tsv").write_text("".join(f"{src}\t{dst}\n" for src, dst in suggestions(folder / "suggestions")))
    (folder / "New.md").write_text("Plant Aster, Birch, Clover and Dahlia.")
    return folder


@pytest.mark.parametrize(
    "mode", [(), ("--pages", "pages.txt"), ("--pairs", "pairs.tsv"), ("--draft", "New.md"), ("--method", "diffusion")]
)
def test_decided_pairs_and_targets_give_way_to_others(ddml, garden, saved, tmp_path, monkeypatch, mode):
    monkeypatch.chdir(garden)
    command = ["suggest", "corpus", "--top", 2, *mode, *(() if "--method" in mode else ("--model", "suggestions"))]
    ddml(*command, "--out", tmp_path / "first")
    first = list(suggestions(tmp_path / "first"))
    (src, accepted), (other, rejected) = first[0], first[-1]
    target = next((dst for _, dst in first if dst not in (accepted, rejected)), "Kale")
    rows = (
        f"{src}\t{accepted}\taccept\tother words\n{other}\t{rejected}\treject\n\t{target}\treject\nGone\tIris\treject\n"
    )
    done = ddml(*command, "--decisions", saved(HEADER + rows, "d.tsv"), "--out", tmp_path / "next")
    assert "1 decisions on pages that have gone" in done.stdout
    second = suggestions(tmp_path / "next")
    assert not [pair for pair in second if pair in (first[0], first[-1]) or pair[1] == target]
    assert sorted(row["rank"] for pair, row in second.items() if pair[0] == src and row["direction"] == "out")[:2] == [
        1,
        2,
    ]
    assert pq.read_table(tmp_path / "next" / "decisions")["src"].to_pylist() == [src, other, None, "Gone"]


def test_a_rejected_phrase_is_no_anchor_anywhere(ddml, garden, saved, tmp_path):
    phrase = next(row["anchor"] for row in suggestions(garden / "suggestions").values() if row["anchor"])
    decisions = saved(f"{HEADER}\t\treject\t{phrase.lower()}\n", "d.tsv")
    ddml(
        "suggest",
        garden / "corpus",
        "--model",
        garden / "suggestions",
        "--decisions",
        decisions,
        "--out",
        tmp_path / "s",
    )
    anchors = {row["anchor"] for row in suggestions(tmp_path / "s").values()}
    assert phrase not in anchors
    assert len(anchors) > 5


def test_next_week_is_the_same_command_with_everything_inside_the_collection(ddml, tmp_path, monkeypatch):
    monkeypatch.chdir(notes := plant(tmp_path / "notes"))
    command, decisions = ("run", ".", "--out", "run", "--overwrite", "--decisions", "d.tsv"), notes / "d.tsv"
    decisions.write_text("")
    assert ddml(*command).exit_code == 0
    accepted, rejected = [pair for pair, row in suggestions(notes / "run/suggestions").items() if row["anchor"]][:2]
    decisions.write_text(HEADER + "{}\t{}\taccept\n{}\t{}\treject\n".format(*accepted, *rejected))
    assert "Wrote 1 link" in ddml("apply", "run", "--decisions", "d.tsv").stdout
    assert f"[[{accepted[1]}]]" in (notes / f"{accepted[0]}.md").read_text()
    (notes / "Mint.md").write_text("Good with Aster.")
    assert ddml(*command).exit_code == 0
    assert {accepted, rejected, ("Mint", "Aster")} & suggestions(notes / "run/suggestions").keys() == {
        ("Mint", "Aster")
    }
    done = ddml("apply", "run", "--decisions", "d.tsv")
    assert (done.exit_code, "Wrote 0 links" in done.stdout) == (0, True)


def test_a_drafts_links_are_counted_and_not_applied(ddml, garden, tmp_path):
    ddml(
        "suggest",
        garden / "corpus",
        "--model",
        garden / "suggestions",
        "--draft",
        garden / "New.md",
        "--out",
        tmp_path / "s",
    )
    done = ddml("apply", tmp_path / "s", "--min-probability", 0)
    assert (done.exit_code, "4 links from drafts" in done.stdout) == (0, True)
