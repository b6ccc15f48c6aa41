"""`ddml check`, and both commands as functions."""

import json

import pyarrow.parquet as pq
import pytest

import ddml_spark
from tests.keeping.test_apply import BOTH, GARDEN, LINKS

ESSAY = "Compost needs air, water, warmth, worms, straw, peelings, patience, shade, turning, leaves, grass and luck."
NOTES = {
    "Home.md": "[[Honey bee]] [[Compost]]\n\nSee [[Hony bee]], [it](old/compost.md#top) and [[Zebra]].",
    "animals/Honey bee.md": "Back [[Home]].",
    "Compost.md": ESSAY,
    "Heap.md": ESSAY,
    "Rose.md": "Go [[Home]].\n\n`honey bee`\n\nIt feeds the honey bee.",
}
LINES = [
    "vault/Heap.md:1: no page links here [orphan]",
    "vault/Rose.md:1: no page links here [orphan]",
    "vault/Compost.md:1: it links to no page [dead-end]",
    "vault/Heap.md:1: it links to no page [dead-end]",
    "vault/Heap.md:1: it is nearly the same as Compost [near-duplicate]",
    'vault/Rose.md:5: "honey bee" could link to animals/Honey bee [missing-link]',
    'vault/Home.md:3: "Hony bee" leads nowhere. Did you mean animals/Honey bee? [broken-link]',
    'vault/Home.md:3: "old/compost.md#top" leads nowhere. Did you mean Compost? [broken-link]',
    'vault/Home.md:3: "Zebra" leads nowhere [broken-link]',
]


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_each_kind_is_found_at_its_line(ddml, vault, monkeypatch, block_bytes):
    monkeypatch.chdir(vault(NOTES).parent)
    done = ddml("check", "vault", "--set", f"ingest.block_bytes={block_bytes}")
    assert (done.exit_code, done.stdout.splitlines()) == (1, LINES)


def test_a_corpus_gives_the_same_and_out_keeps_it(ddml, vault, monkeypatch):
    monkeypatch.chdir(vault(NOTES).parent)
    ddml("ingest", "vault", "--out", "corpus")
    done = ddml("check", "corpus", "--out", "problems")
    assert (done.exit_code, done.stdout.splitlines()[: len(LINES)]) == (1, LINES)
    rows = [tuple(row.values())[:5] for row in pq.read_table("problems/problems").to_pylist()]
    assert len(rows) == len(LINES)
    assert ("missing-link", "Rose", "animals/Honey bee", "Rose.md", 5) in rows
    assert "Zebra" in ddml("show", "problems").stdout


def test_only_the_chosen_kinds_fail(ddml, vault, saved):
    root, rejected = vault(NOTES), saved("src,dst,decision\n,animals/Honey bee,reject\n")
    assert ddml("check", root, "--fail-on", "missing-link").exit_code == 1
    assert ddml("check", root, "--fail-on", "missing-link", "--decisions", rejected).exit_code == 0
    done = ddml("check", root, "--exclude", "Home.md", "--ignore", "orphan", "--json")
    assert (done.exit_code, "orphan" in json.loads(done.stdout)["counts"]) == (0, False)
    assert ddml("check", root, "--fail-on", "typo").exit_code == 2


def test_a_table_of_links_has_no_files(ddml, saved):
    done = ddml("check", "--links", saved("src,dst\na,b\n"))
    assert done.stdout.splitlines() == ["a:1: no page links here [orphan]", "b:1: it links to no page [dead-end]"]


def test_the_functions_give_dataframes(spark, vault, suggested):
    out = suggested(root := vault(GARDEN), *LINKS)
    orphans = ddml_spark.check(root, ignore=["dead-end", "missing-link"], spark=spark).collect()
    assert [(row.kind, row.name) for row in orphans] == [("orphan", "Bee"), ("orphan", "Rose")]
    decisions = spark.createDataFrame(
        [("Bee", "Tulip", "accept"), (None, "Bee", "reject")], "src string, dst string, decision string"
    )
    edits = ddml_spark.apply(out, decisions=decisions, min_probability=0.2).collect()
    assert [(row.dst, row.outcome) for row in edits] == [("Rose", "written"), ("Tulip", "written")]
    assert (root / "Bee.md").read_text() == BOTH
