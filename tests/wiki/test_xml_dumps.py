import bz2
import gzip
import lzma
import random

import pytest
from wiki_samples import export, page, revision

from ddml_spark.config import load_settings
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.sources.mediawiki import files, read_dumps, xml_dump
from ddml_spark.sources.mediawiki.files import DumpFile
from ddml_spark.store.corpus import Corpus

PETS = export(
    page("Cat", "A cat fears the [[dog]] & [[Star Trek: Voyager]]. [[Kategorie:Pets]] [[:Category:Wild]]"),
    page("Dog", "Ein Hund mag [[Kitty|Kätzchen]], [[Nobody]] und [[Benutzer:Bob]]. [[category:pets]]"),
    page("Star Trek: Voyager", "A series."),
    page("Kitty", "#WEITERLEITUNG [[Cat]]", redirect="Cat"),
    page("Benutzer:Bob", "[[Cat]]", ns=2),
)


def test_pages_links_categories_and_redirects(ingest):
    wiki = ingest(PETS)
    assert wiki.text == {
        "Cat": "A cat fears the dog & Star Trek: Voyager.  :Category:Wild",
        "Dog": "Ein Hund mag Kätzchen, Nobody und Benutzer:Bob.",
        "Star Trek: Voyager": "A series.",
    }
    assert wiki.links == {("Cat", "Dog"), ("Cat", "Star Trek: Voyager"), ("Dog", "Cat")}
    assert wiki.categories == {("Cat", "Pets"), ("Dog", "Pets")}
    assert wiki.aliases == {"Kitty": "Cat"}
    assert wiki.dropped == {"links to missing pages": 1, "links to other namespaces": 2, "pages in other namespaces": 1}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("w.xml.bz2", bz2.compress(PETS)),
        ("w.xml-p1p9.bz2", b"".join(bz2.compress(PETS[at : at + 97]) for at in range(0, len(PETS), 97))),
        ("padded.xml.bz2", bz2.compress(b"") + bz2.compress(PETS) + bytes(100)),
        ("w.xml.gz", gzip.compress(PETS[:500]) + gzip.compress(PETS[500:])),
        ("w.xml.xz", lzma.compress(PETS)),
        ("no-extension", gzip.compress(PETS)),
        ("utf16.xml", PETS.decode().replace("\n", "\r\n").encode("utf-16")),
        ("declared.xml", b'\xef\xbb\xbf<?xml version="1.0"?>\n<!-- saved -->\n' + PETS),
        ("cdata.xml", PETS.replace(b"A series.", b"<![CDATA[A <b>series</b>.]]>")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_container_gives_the_same_corpus(ingest, name, content):
    companions = {"SHA256SUMS": b"0 w\n", "_SUCCESS": b"", "w-index.txt.bz2": bz2.compress(b"1:2:Cat\n")}
    companions["sitemap.xml.gz"] = gzip.compress(b'<?xml version="1.0"?><urlset/>')
    assert ingest({name: content, **companions}) == ingest(PETS)


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n"])
def test_any_line_ending_of_the_file_is_a_newline(ingest, line_end):
    assert ingest(export(page("A", "a\nb\n* c")).replace(b"\n", line_end)).text == {"A": "a b\nc"}


def test_the_manifest_says_where_pages_are_read(attempt):
    _, out = attempt({"w.xml": PETS})
    assert Corpus.open(str(out)).manifest["page_url"] == "https://wiki.example/wiki/"


@pytest.mark.parametrize("empty", ["<text/>", '<text bytes="0" />', '<text deleted="deleted" />', "<text></text>", ""])
def test_an_empty_text_does_not_swallow_the_next_page(ingest, empty):
    wiki = ingest(export(page("Empty", revisions=f"<revision><id>1</id>{empty}</revision>"), page("Next", "[[Empty]]")))
    assert (wiki.text, wiki.links) == ({"Empty": "", "Next": "Empty"}, {("Next", "Empty")})


def test_redirects_with_a_local_keyword_a_chain_and_a_loop(ingest):
    wiki = ingest(
        export(
            page("Home", "[[One]] [[Loop]] [[Entwurf:X]]", ns=None),
            page("One", "#WEITERLEITUNG [[two#Top]]", ns=None),
            page("Two", "#перенаправление:[[Three]]\n{{R}}", ns=None),
            page("Three", "#ANY THING [[End|label]]", ns=None, redirect=""),
            page("End", "#Erstens [[Home]]\n#Zweitens", ns=None),
            page("Loop", "#redirect [[Pool]] for now", ns=None),
            page("Pool", "#REDIRECT [[Loop]]", ns=None),
            page("Entwurf:X", "Schema 0.3 has no ns.", ns=None),
        )
    )
    assert wiki.aliases == {"One": "End", "Two": "End", "Three": "End"}
    assert wiki.links == {("Home", "End"), ("End", "Home")}
    assert wiki.dropped["redirects in a loop"] == 2


def test_only_the_latest_revision_counts(ingest):
    imported, slot = revision("[[A]]", 9, year=2001), "<content><model>json</model><text>[[A]]</text></content>"
    latest = revision("[[B]]", 5).replace("</revision>", f"{slot}</revision>")
    others = page("A"), page("B"), page("C"), page("Data", revisions=revision("{}", model="json"))
    history = export(page("P", revisions=revision("[[A]]", 4) + latest + imported), *others, page("P", "[[A]]"))
    assert ingest(history).links == {("P", "B")}
    newer = export(page("P", revisions=revision("[[C]] new", 6)))
    for wiki in ingest({"a.xml": history, "b.xml": newer}), ingest({"a.xml": newer, "b.xml": history}):
        assert (wiki.links, wiki.text["P"]) == ({("P", "C")}, "C new")
        assert wiki.dropped["pages that are not wikitext"] == 1


def test_a_history_larger_than_a_batch_is_read_and_a_larger_revision_refused(ingest, refusal, monkeypatch):
    monkeypatch.setattr(xml_dump, "BATCH_BYTES", 50_000)
    monkeypatch.setattr(xml_dump, "MAX_RECORD_BYTES", 200_000)
    history = "".join(
        revision(f"[[{'B' if n == 700 else 'A'}]] " + "x " * 500, n * 7 % 1001 + (n == 700) * 999) for n in range(1000)
    )
    assert ingest(export(page("P", revisions=history), page("A"), page("B"))).links == {("P", "B")}
    assert "w.xml holds a page of more than" in refusal({"w.xml": export(page("P", "x" * 1_000_000))})


def test_namespaces_join_by_local_name_english_name_or_number(ingest, refusal):
    drafts = export(page("Entwurf:Fox", "[[Cat]] [[draft:owl]]", ns=118), page("Entwurf:Owl", ns=118))
    for name in "Entwurf", "draft:", "118,Vorlage":
        wiki = ingest({"old.xml": PETS, "new.xml": drafts}, "--namespaces", name)
        assert {("Entwurf:Fox", "Cat"), ("Entwurf:Fox", "Entwurf:Owl")} < wiki.links
    assert "Did you mean 'Entwurf'" in refusal({"w.xml": PETS}, "--namespaces", "Entwruf")


def test_case_sensitive_titles_subpages_and_category_aliases(ingest):
    pages = page("cat", "[[Cat]] [[/care/]] [[分類:Pets]]"), page("Cat", "[[cat]]"), page("cat/care", "[[../]]")
    wiki = ingest(export(*pages, case="case-sensitive"), "--set", 'wiki.category_aliases=["分類"]')
    assert wiki.links == {("cat", "Cat"), ("Cat", "cat"), ("cat", "cat/care"), ("cat/care", "cat")}
    assert wiki.categories == {("cat", "Pets")}


def test_a_category_is_chosen_with_its_subcategories_through_a_cycle(ingest):
    tree = [page(f"Kategorie:{child}", f"[[Kategorie:{parent}]]", ns=14) for child, parent in ("BA", "CB", "AC")]
    dump = export(*tree, *(page(f"In {name}", f"[[Category:{name}]]") for name in "ABCD"))
    for depth, names in (0, "A"), (1, "AB"), (50, "ABC"):
        assert set(ingest(dump, "--category", "A", "--depth", depth).text) == {f"In {name}" for name in names}


@pytest.fixture(scope="module")
def noisy():
    """Pages that fill several of bzip2's smallest blocks, one of them alone."""
    words = random.Random(0)
    texts = {f"P{n}": words.randbytes(130_000 if n == 40 else words.randrange(3000)).hex() for n in range(150)}
    return texts, export(*(page(name, text) for name, text in texts.items()))


def pages_read(engine, path, split_bytes):
    reading = read_dumps(engine, [Location.of(path)], load_settings({"ingest": {"split_bytes": split_bytes}}))
    rows = [row for split in reading.splits for part in split() for row in part.pages.to_pylist()]
    return len(reading.splits), sorted((row["name"], row["text"]) for row in rows)


@pytest.mark.parametrize("streams", [1, 7])
def test_any_split_size_gives_each_page_of_a_bz2_file_once(engine, tmp_path, noisy, streams, monkeypatch):
    monkeypatch.setattr(files, "PIECE_BYTES", 150_000)
    texts, xml = noisy
    step = len(xml) // streams + 1
    path = tmp_path / "w.xml.bz2"
    path.write_bytes(b"".join(bz2.compress(xml[at : at + step], 1) for at in range(0, len(xml), step)))
    results = [pages_read(engine, path, size) for size in (20_011, 65_536, 99_999, 210_000, 400_000, 700_000, 10**9)]
    assert all(pages == sorted(texts.items()) for _, pages in results)
    assert len({count for count, _ in results}) == len(results)


@pytest.mark.parametrize("name", ["w.xml", "w.xml.bz2"])
def test_a_split_may_end_inside_a_page_tag(engine, tmp_path, name):
    xml = export(page("A", "a"), page("B", "b"))
    tiny_streams = b"".join(bz2.compress(xml[at : at + 4]) for at in range(0, len(xml), 4))
    (tmp_path / name).write_bytes(xml if name == "w.xml" else tiny_streams)
    for size in (4, 9, 50) if name == "w.xml" else (700, 1100):
        assert pages_read(engine, tmp_path / name, size)[1] == [("A", "a"), ("B", "b")]


@pytest.mark.parametrize("pack", [bytes, lambda xml: bz2.compress(xml, 1), gzip.compress, lzma.compress])
@pytest.mark.parametrize("split_bytes", [90_000, 10**9])
def test_a_cut_off_dump_is_refused_by_name_unless_allowed(ingest, refusal, noisy, pack, split_bytes):
    texts, xml = noisy
    whole, splitting = pack(xml), ("--set", f"ingest.split_bytes={split_bytes}")
    cut = {"cut.xml": whole[: len(whole) * 4 // 5]}
    assert "cut.xml is cut off" in refusal(cut, *splitting)
    wiki = ingest(cut, "--allow-truncated", *splitting)
    assert 41 <= len(wiki.text) < len(texts)
    assert wiki.text == dict(list(texts.items())[: len(wiki.text)])
    assert wiki.dropped == {"files cut off": 1}


@pytest.mark.parametrize("ending", [b"</page>\n", b"<page>", b"<pa", b"<sitein"])
def test_a_cut_between_pages_is_noticed(refusal, ending):
    assert "w.xml is cut off" in refusal({"w.xml": PETS[: PETS.rindex(ending) + len(ending)]})


@pytest.mark.parametrize("stream_bytes", [90_000, 250_000])
def test_damage_to_a_bz2_file_is_refused_or_harmless(tmp_path, noisy, stream_bytes):
    _, xml = noisy
    streams = [bz2.compress(xml[at : at + stream_bytes], 1) for at in range(0, len(xml), stream_bytes)]
    whole, joint, path, refusals = b"".join(streams), len(streams[0]), tmp_path / "w.xml.bz2", []
    near_a_joint = [(joint + offset, length) for offset in range(-12, 16, 2) for length in (1, 12)]
    for start, length in [(5, 1), (200, 1), (joint + 9000, 1), *near_a_joint]:
        damage = bytes(byte ^ 0x90 for byte in whole[start : start + length])
        path.write_bytes(whole[:start] + damage + whole[start + length :])
        try:
            dump, _ = DumpFile.open(Location.of(path), allow_truncated=False)
            assert b"".join(dump.pieces(range(dump.size))) == xml
        except DdmlError as error:
            refusals.append(str(error))
    assert len(refusals) > 20
    assert all("w.xml.bz2 is" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("w.xml", PETS.replace(b"</page>", b"", 1), "the XML of the page 'Cat' is broken"),
        ("w.xml", PETS.replace(b"</text>", b"", 1), "the XML of the page 'Cat' is broken"),
        ("w.xml", PETS.replace(b"<page>\n<title>Dog", b"<title>Dog"), "is damaged"),
        ("w.xml", PETS.replace(b"</page>\n</mediawiki>", b"</mediawiki>"), "never closes"),
        ("w.xml", PETS.replace(b"A series", bytes(8)), "zero bytes"),
        ("w.xml", PETS.decode().encode("latin-1"), "not UTF-8"),
        ("w.xml", PETS.replace(b'key="6"', b'key="six"'), "<siteinfo> is broken"),
        ("w.xml", export(page("A", revisions='<revision><text bytes="9" id="4" /></revision>')), "stub dump"),
        ("w.xml", export(page("A" * 5000, "[[/b]]")), "a title is far longer"),
        ("w.xml.gz", gzip.compress(PETS)[:-8] + bytes(8), "is damaged"),
        ("w.xml.bz2", b"<html>403 Forbidden</html>", "starts with '<html>403"),
        ("w.xml.bz2", b'<?xml version="1.0"?>\n<Error><Code>Denied</Code></Error>', "is no MediaWiki dump"),
        ("w.xml.bz2", b"", "is empty"),
        ("w.xml.7z", b"7z\xbc\xaf\x27\x1c", "Unpack it"),
        ("w.xml.bz2.part", bz2.compress(PETS)[:50], "unfinished download"),
        ("w-index.xml.bz2", bz2.compress(b"1:2:Cat\n"), "index of a multistream dump"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(refusal, name, content, cause):
    message = refusal({name: content})
    assert name in message
    assert cause in message
