"""`ddml apply`: which links are written, into what, and what is never touched."""

import codecs
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.keeping.conftest import contents

GARDEN = {"Bee.md": "A bee likes a rose, a tulip and a rose.\n", "Rose.md": "[[Tulip]]", "Tulip.md": "For a bee."}
LINKS = [("Bee", "Rose", "rose", 0.9), ("Bee", "Tulip", "tulip", 0.6), ("Tulip", "Bee", "bee", 0.3)]
BOTH = "A bee likes a [[Rose|rose]], a [[Tulip|tulip]] and a rose.\n"
ALL = ("--min-probability", 0)


def test_more_links_follow_into_a_line_that_has_shifted(ddml, vault, suggested):
    out = suggested(root := vault(GARDEN), *LINKS)
    assert "Wrote 1 link into 1 page" in ddml("apply", out, "--min-probability", 0.9).stdout
    done = ddml("apply", out, "--min-probability", 0.5, "--json")
    assert json.loads(done.stdout)["counts"] == {"links": 1, "pages": 1, "linked_already": 1, "skipped": 0}
    assert (done.exit_code, (root / "Bee.md").read_text()) == (0, BOTH)
    written = (root / "Bee.md").stat()
    assert ddml("apply", out, "--min-probability", 0.5).exit_code == 0
    assert (root / "Bee.md").stat().st_ino == written.st_ino


@pytest.mark.parametrize(
    ("now", "linked"),
    [
        ("First.\n\nIntro.\n\nA bee likes a rose.", None),
        ("Intro.\n\nOne bee likes a rose.", None),
        ("Intro.\n\nA bee likes a rosemary.", None),
        ("Intro.\n\nA cow hates a rose.", None),
        ("Intro.\n\nA bee likes a `rose`.", None),
        ("```\n\nA bee likes a rose.", None),
        ("Another intro.\n\nA bee likes a rose. More.", "Another intro.\n\nA bee likes a [[Rose|rose]]. More."),
    ],
)
def test_words_that_have_moved_are_named_and_the_rest_is_written(ddml, vault, suggested, now, linked):
    root = vault(GARDEN | {"Bee.md": "Intro.\n\nA bee likes a rose."})
    out = suggested(root, LINKS[0], LINKS[2])
    (root / "Bee.md").write_text(now)
    done = ddml("apply", out, *ALL)
    assert (done.exit_code, (root / "Bee.md").read_text()) == (linked is None, linked or now)
    assert ('Bee.md:3: "rose" is not linked to Rose' in done.stderr) == (linked is None)
    assert (root / "Tulip.md").read_text() == "For a [[Bee|bee]]."


def test_notes_that_have_gone(ddml, vault, suggested):
    out = suggested(root := vault(GARDEN), *LINKS)
    (root / "Tulip.md").unlink()
    done = ddml("apply", out, *ALL)
    assert (done.exit_code, done.stderr.count("note has gone")) == (1, 2)
    assert (root / "Bee.md").read_text() == "A bee likes a [rose](Rose.md), a tulip and a rose.\n"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ],
)
def test_encoding_line_endings_and_permissions_stay(ddml, vault, suggested, mark, encoding):
    text = "Café {}\r\n\r\nmixed\rendings\n{} "
    root = vault({"a.md": mark + text.format("rose", "bee").encode(encoding), "Rose.md": "", "蜂.md": ""})
    (root / "a.md").chmod(0o640)
    out = suggested([root, "--set", "tables.encoding=cp1252"], ("a", "Rose", "rose"), ("a", "蜂", "bee"))
    assert ddml("apply", out, *ALL).exit_code == 0
    bee = "[bee](蜂.md)" if mark else "[bee](%E8%9C%82.md)"
    assert (root / "a.md").read_bytes() == mark + text.format("[rose](Rose.md)", bee).encode(encoding)
    assert (root / "a.md").stat().st_mode & 0o777 == 0o640


def test_nothing_outside_the_collection_is_written(ddml, vault, saved, suggested):
    root, outside = vault(GARDEN | {".store/b.md": "A rose."}), saved("A rose.", "outside/a.md")
    (root / "leaves.md").symlink_to(outside)
    (root / "stays.md").symlink_to(".store/b.md")
    done = ddml("apply", suggested(root, ("leaves", "Rose", "rose"), ("stays", "Rose", "rose")), *ALL)
    assert (done.exit_code, outside.read_text()) == (1, "A rose.")
    assert "leaves.md:1" in done.stderr
    assert ((root / "stays.md").is_symlink(), (root / "stays.md").read_text()) == (True, "A [[Rose|rose]].")


@pytest.mark.parametrize("tool", [("patch", "-p1", "--binary"), ("git", "apply")])
def test_a_dry_run_is_the_diff_of_the_real_one(ddml, vault, suggested, tmp_path, tool):
    if not shutil.which(tool[0]):
        pytest.skip(f"{tool[0]} is not installed")
    odd = {"a b/c d.md": "\ufeffOne\r\n\r\nrose\r\n", 'say "é".md': "x\fy\n\nrose"}
    root = vault(GARDEN | odd)
    out, before = suggested(root, *LINKS, *((file[:-3], "Rose", "rose") for file in odd)), contents(root)
    diff = ddml("apply", out, *ALL, "--dry-run").stdout_bytes
    assert contents(root) == before
    subprocess.run(tool, input=diff, cwd=shutil.copytree(root, tmp_path / "copy"), check=True, capture_output=True)
    ddml("apply", out, *ALL)
    assert contents(tmp_path / "copy") == contents(root) != before


KILLED_AT_THE_FIFTH = """
import os, signal, sys
from ddml_spark.cli.app import main

def sync(handle, calls=[]):
    calls.append(handle)
    if len(calls) == 5:
        os.ftruncate(handle, 3)
        os.kill(os.getpid(), signal.SIGKILL)

os.fsync = sync
main(sys.argv[1:])
"""


def test_a_killed_apply_leaves_each_note_old_or_new(ddml, vault, suggested):
    root = vault({f"{number}.md": "A rose." for number in range(9)} | {"Rose.md": ""})
    out = suggested(root, *((str(number), "Rose", "rose") for number in range(9)))
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_FIFTH, "apply", out, *map(str, ALL)], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert [(root / f"{number}.md").read_text() for number in range(9)] == ["A [rose](Rose.md)."] * 4 + ["A rose."] * 5
    assert ddml("apply", out, *ALL).exit_code == 0
    assert contents(root) == {f"{number}.md": b"A [rose](Rose.md)." for number in range(9)} | {"Rose.md": b""}


def test_a_note_that_is_saved_meanwhile_is_kept(ddml, vault, suggested, monkeypatch):
    out = suggested(root := vault(GARDEN), LINKS[0])
    monkeypatch.setattr(os, "fsync", lambda _: (root / "Bee.md").write_text("Saved just now."))
    assert ddml("apply", out, *ALL).exit_code == 1
    assert (root / "Bee.md").read_text() == "Saved just now."


def dump_of(pages):
    page = "<page><title>{}</title><ns>0</ns><id>{}</id><revision><id>{}</id><text>{}</text></revision></page>\n"
    body = "".join(page.format(title, at, 700 + at, escape(text)) for at, (title, text) in enumerate(pages.items(), 1))
    return f'<mediawiki xml:lang="en">\n{body}</mediawiki>\n'


def test_a_wikis_pages_come_with_their_revisions(ddml, saved, suggested, tmp_path):
    text = "{{Box|rose}}\n'''Bees''' & roses, Tulip, a wasp's nest and ants."
    dump = saved(dump_of({"Rose": "x", "AC/DC": text, "Tulip": "x", "Vespa": "x", "Ant": "x"}), "wiki.xml")
    links = [("Rose", "roses"), ("Tulip", "Tulip"), ("Vespa", "wasp"), ("Ant", "ant")]
    out, edits = suggested(dump, *(("AC/DC", *link) for link in links)), tmp_path / "edits"
    assert "--out" in ddml("apply", out, *ALL).stderr
    assert ddml("apply", out, *ALL, "--out", edits).exit_code == 0
    [page] = pq.read_table(edits / "pages").to_pylist()
    assert (page["name"], page["revision"]) == ("AC/DC", 702)
    edited = "{{Box|rose}}\n'''Bees''' & [[rose]]s, [[Tulip]], a [[Vespa|wasp]]'s nest and [[Ant|ant]]<nowiki/>s."
    assert (edits / page["file"]).read_text() == edited
    assert "(revision 702)" in page["diff"] == (edits / "changes.diff").read_text()


def test_a_table_of_texts_keeps_its_integer_keys(ddml, saved, suggested, tmp_path):
    docs = tmp_path / "docs.parquet"
    pq.write_table(pa.table({"name": [1, 2, 3], "text": ["One.\nA rose, a bee.", "", ""]}), docs)
    out, edits = suggested(["--docs", docs], (1, 2, "rose"), (1, 3, "bee")), tmp_path / "edits"
    decisions = saved("src,dst,decision\n1,2,accept\n1,3,accept\n")
    assert ddml("apply", out, "--decisions", decisions, "--out", edits).exit_code == 0
    assert (edits / "edited/0-1.txt").read_text() == "One.\nA [[2|rose]], a [[3|bee]]."
    assert pq.read_table(edits / "edits")["dst"].to_pylist() == [2, 3]


def test_out_leaves_the_notes_alone(ddml, vault, suggested, tmp_path):
    out = suggested(root := vault(GARDEN), *LINKS[:2])
    assert ddml("apply", out, *ALL, "--out", tmp_path / "edits").exit_code == 0
    assert ((root / "Bee.md").read_text(), (tmp_path / "edits/edited/0-Bee.md").read_text()) == (GARDEN["Bee.md"], BOTH)


def test_what_cannot_be_applied_is_explained(ddml, vault, saved, suggested):
    site = saved("<p>A rose</p>", "site/index.html").parent
    assert "sources" in ddml("apply", suggested(site, ("index", "index", None)), *ALL).stderr
    out = suggested(root := vault(GARDEN), *LINKS)
    assert ddml("apply", out).exit_code == 2
    (root / "Ant.md").write_text("New.")
    ddml("ingest", root, "--out", out.parent / "corpus", "--overwrite")
    assert "moved or changed" in ddml("apply", out, *ALL).stderr
    for old in (Path(__file__).parents[1] / "formats").glob("version-[12]/**/suggestions/manifest.json"):
        done = ddml("apply", old.parent, *ALL)
        assert (done.exit_code, "An earlier release" in done.stderr) == (1, True)
    assert old
