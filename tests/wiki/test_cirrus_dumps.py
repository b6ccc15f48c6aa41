import bz2
import gzip
import json

import pytest
from wiki_samples import export, page

from ddml_spark.store.corpus import Corpus

DOCUMENTS = [
    {
        "title": "Cat",
        "namespace": 0,
        "namespace_text": "",
        "text": "A cat\nfears the dog. Ünïcode 😀",
        "category": ["Small pets"],
        "outgoing_link": ["Big_dog", "Nobody", "Entwurf:Red_fox"],
        "redirect": [{"namespace": 0, "title": "Kitty cat"}, {"namespace": 2, "title": "Bob"}],
        "coordinates": [],
    },
    {"title": "Big dog", "namespace": 0, "text": None, "outgoing_link": ["Kitty_cat"], "coordinates": {"lat": 1}},
    {"title": "Kitty cat", "namespace": 0, "page_type": "redirect", "text": "", "outgoing_link": ["Cat"]},
    {"title": "Red fox", "namespace": 118, "namespace_text": "Entwurf", "text": "Yips", "outgoing_link": ["Cat"]},
    {"title": "Small pets", "namespace": 14, "namespace_text": "Kategorie", "category": ["Animals"]},
    {"title": "Lost"},
    {"name": ["talk"], "wiki": "testwiki"},
]
LINES = "".join(f'{{"index":{{"_id":"{n}"}}}}\n{json.dumps(each)}\n' for n, each in enumerate(DOCUMENTS)).encode()


@pytest.mark.parametrize(
    ("content", "split_bytes"),
    [(gzip.compress(LINES), 10**6), (bz2.compress(LINES), 500), (LINES, 61), (LINES.rstrip(), 10**6)],
    ids=["gzip", "bz2", "split", "no last newline"],
)
def test_documents_become_pages(ingest, content, split_bytes):
    wiki = ingest({"w.json": content}, "--set", f"ingest.split_bytes={split_bytes}")
    assert wiki.text == {"Cat": "A cat\nfears the dog. Ünïcode 😀", "Big dog": ""}
    assert wiki.links == {("Cat", "Big dog"), ("Big dog", "Cat")}
    assert (wiki.categories, wiki.aliases) == ({("Cat", "Small pets")}, {"Kitty cat": "Cat"})
    assert wiki.dropped["records without a namespace"] == 1


def test_other_namespaces_and_the_category_tree(ingest):
    wiki = ingest({"w.json": LINES}, "--namespaces", "Draft")
    assert wiki.links > {("Cat", "Entwurf:Red fox"), ("Entwurf:Red fox", "Cat")}
    assert set(ingest({"w.json": LINES}, "--category", "Animals", "--depth", 1).text) == {"Cat"}


def lines(*documents):
    return "".join(f"{json.dumps({'namespace': 0, 'outgoing_link': []} | each)}\n" for each in documents).encode()


def test_text_is_prose_without_a_place(attempt):
    prose = Corpus.open(str(attempt({"w.json": LINES})[1])).prose(0)
    assert (prose.start.tolist(), prose.line.tolist(), prose.column.tolist()) == ([0, 6], [0, 0], [0, 0])


def test_disambiguation_pages_and_hidden_categories_are_known(ingest):
    content = lines(
        {"title": "A", "category": ["Pets", "Stubs to sort"], "template": ["Template:Disambiguation needed"]},
        {"title": "B", "template": ["Template:Box", "Template:Disambiguation"]},
        {"title": "C", "category": ["All disambiguation pages"]},
    )
    general = lines({"title": "Stubs to sort", "namespace": 14, "category": ["Hidden categories"]})
    wiki = ingest({"content.json": content, "general.json": general})
    assert wiki.no_targets == {"B", "C"}
    assert {category for name, category in wiki.categories if name == "A"} == {"Pets"}


@pytest.mark.parametrize(("year", "text"), [(2019, "XML"), (2021, "JSON")])
def test_the_later_revision_wins_across_formats(ingest, year, text):
    record = lines({"title": "A", "text": "JSON", "version": 5, "timestamp": f"{year}-06-01T10:00:00.5Z"})
    assert ingest({"w.json": record, "w.xml": export(page("A", "XML"))}).text == {"A": text}


@pytest.mark.parametrize(
    "content", [b"", bz2.compress(b""), b"<html>503</html>", b'<?xml version="1.0"?><Error/>', b'{"error": 1}']
)
@pytest.mark.parametrize("ending", [".json.bz2", ".json"])
def test_a_shard_that_holds_no_dump_is_named(refusal, content, ending):
    shards = {f"enwiki_content-20260101-0000{n}{ending}": each for n, each in enumerate([LINES, content])}
    assert f"00001{ending} is no MediaWiki dump" in refusal(shards)


def test_a_cut_off_or_damaged_file_is_refused(ingest, refusal):
    cut = {"w.json": LINES[: LINES.index(b"Yips")]}
    assert "w.json is cut off" in refusal(cut)
    assert len(ingest(cut, "--allow-truncated").text) == 2
    assert "w.json is damaged" in refusal({"w.json": LINES.replace(b'"Yips"', b"Yips")})
