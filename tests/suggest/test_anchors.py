"""The words that become links, and the reasons given for them."""

from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark import Linker
from ddml_spark.linking.signals import all_signals
from ddml_spark.linking.sources import Sources
from tests.suggest.conftest import write_notes

TITLES = ["Kiln", "Salt", "Salt Glaze", "Glaze", "Москва", "東京", "Bee", "C++", "C", "Café"]
FILLER = {"Anvil": "See [[Bellows]] and [[Tongs]].", "Bellows": "Near an [[Anvil]].", "Tongs": "Beside [[Bellows]]."}


def suggested(ddml, folder, notes):
    assert ddml("ingest", write_notes(folder / "notes", FILLER | notes), "--out", folder / "corpus").exit_code == 0
    assert ddml("suggest", folder / "corpus", "--top", 20, "--out", folder / "suggestions").exit_code == 0
    return pq.read_table(folder / "suggestions/suggestions").to_pylist()


@pytest.fixture(scope="module")
def linkers(ddml, tmp_path_factory):
    """One over notes, and one over a wiki of the same titles."""
    notes, wiki = tmp_path_factory.mktemp("notes"), tmp_path_factory.mktemp("wiki")
    pages = dict.fromkeys(TITLES, "zzz qqq")
    suggested(ddml, notes, pages)
    xml = "".join(
        f"<page>\n<title>{t}</title><ns>0</ns><revision><text>{x}</text></revision>\n</page>\n"
        for t, x in (FILLER | pages).items()
    )
    (wiki / "wiki.xml").write_text(f"<mediawiki>\n{xml}</mediawiki>\n", "utf-8")
    assert ddml("ingest", wiki / "wiki.xml", "--out", wiki / "corpus").exit_code == 0
    assert ddml("suggest", wiki / "corpus", "--out", wiki / "suggestions").exit_code == 0
    return [Linker.open(folder / "suggestions") for folder in (notes, wiki)]


def anchors(linker, text):
    return {row["dst"]: row["anchor"] for row in linker.suggest(text, top=20).to_pylist() if row["anchor"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "# Glaze\n\nCall `glaze.mix()`, or see [[Anvil|salt glaze]].\n\n```\nglaze\n```\n\nHot kilns.",
            {"Kiln": "kilns"},
        ),
        ("- table salt\n- glaze brushes", {"Salt": "salt", "Glaze": "glaze"}),
        ("A salt glaze shines.", {"Salt Glaze": "salt glaze"}),
        ("It has been a beech, in C++.", {"C++": "C++"}),
        ("A [[Kiln]], and another kiln.", {}),
    ],
)
def test_only_whole_names_in_running_prose_are_anchors(linkers, text, expected):
    assert anchors(linkers[0], text) == expected


PIECES = [
    *TITLES,
    "kilns",
    "Москве",
    "😀",
    "é",
    "&amp;",
    "*so*",
    "'''so'''",
    "`Kiln`",
    "[[Anvil|a bee]]",
    "{{Kiln}}",
    "x.",
    "> ",
]


@given(
    st.lists(
        st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", " ", ", ", "\t", "\n", "\n\n", "\n- "])), max_size=14
    ),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_each_anchor_is_the_source_at_its_line_and_column(linkers, pieces, ending, mark):
    source = ("The Tongs. " + "".join(word + gap for word, gap in pieces)).replace("\n", ending)
    for linker in linkers:
        rows = [row for row in linker.suggest(mark + source, top=20).to_pylist() if row["anchor"]]
        assert rows
        for row in rows:
            assert source.split("\n")[row["line"] - 1][row["column"] - 1 :].startswith(row["anchor"])
            assert row["anchor"] in row["context"]
        for first, second in pairwise(sorted(rows, key=lambda row: (row["line"], row["column"]))):
            assert (first["line"], first["column"] + len(first["anchor"])) <= (second["line"], second["column"])


def test_stored_anchors_stand_in_their_files(linked_vault):
    rows = [row for row in pq.read_table(linked_vault / "suggestions/suggestions").to_pylist() if row["anchor"]]
    assert len(rows) > 150
    for row in rows:
        line = (linked_vault / "notes" / f"{row['src']}.md").read_text().split("\n")[row["line"] - 1]
        assert line[row["column"] - 1 :].startswith(row["anchor"])
        assert row["context"] == line.replace("[", "").replace("]", "")
        assert f'mentions "{row["anchor"]}"' in row["reason"]


def test_labels_are_names_but_namesakes_copies_and_drafts_are_not_suggested(ddml, tmp_path):
    copy = "Steps to release: " + " ".join(f"step{number}" for number in range(30))
    notes = {
        "Kiln": "Hot.",
        "Firing": "Load the [[Kiln|pottery oven]].",
        "Cooling": "Open the pottery oven, then see the Plan.",
        "Plan": "---\ndraft: true\n---\nSoon.",
        "One": f"# Changelog\n\nThis changelog is short. {copy}",
        "Two": f"# Changelog\n\nThis changelog is short. {copy}",
    }
    rows = {(row["src"], row["dst"]): row for row in suggested(ddml, tmp_path, notes)}
    assert rows["Cooling", "Kiln"]["anchor"] == "pottery oven"
    assert rows.keys().isdisjoint([("One", "Two"), ("Two", "One"), ("Cooling", "Plan")])


def test_the_first_reason_is_evidence_whose_loss_lowers_the_score(linked_vault):
    scorer = Linker.open(linked_vault / "suggestions").scorer
    best = scorer.best(Sources(scorer.view, np.arange(60)), 10, 48, np.ones(scorer.view.index.n_pages, bool))
    reasons = scorer.table(best, np.ones(len(best.pairs)), "out")["reason"].to_pylist()
    for opening, names in {
        "mentions": ("mentions", "forms", "anchors", "link_rates", "name_rates"),
        "close in the learned metric": ("metric", "diffused_metric"),
        "shares words": ("cosine", "subjects"),
    }.items():
        features = {name for signal in all_signals() if signal.name in names for name in signal.features}
        without = best.rows * [name not in features for name in scorer.ranker.features]
        falls = scorer.ranker.log_odds(best.rows) - scorer.ranker.log_odds(without)
        named = np.array([opening in reason.partition(";")[0] for reason in reasons])
        assert named.sum() > 5
        assert (falls[named] > 0).all()
        assert falls[named].mean() > falls[~named].mean()
