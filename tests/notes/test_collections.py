import os
import unicodedata

import pytest

from ddml_spark.config import load_settings
from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError
from ddml_spark.sources.markdown import Collection, Miss, collection, reader


def test_a_folder_of_notes(ingested, vault):
    found = ingested(
        vault(
            {
                "Bee.md": "\ufeff---\r\nAliases: [Honeybee, No]\r\ntags:\r\n- Insects/Social\r\n"
                "up: '[[Hive]]'\r\n---\r\n"
                "It visits [[plants/rose#Thorns|roses]] and a [[café]]. ![[bee.png|200]] [[Nowhere]] #flying",
                "Hive.md": "Home of the [[honeybee]].\n\n| a |\n|---|\n| [[Rose\\|flower]] |",
                "plants/Rose.md": "See [[Notes]] and [[#Thorns]].",
                "plants/Notes.md": "---\naliases: [unclosed\n---\nBeside the rose.",
                "Notes.md": "At the top.",
                unicodedata.normalize("NFD", "Café.md"): "",
                ".trash/Old.md": "[[Bee]]",
                "bee.png": b"\x89PNG",
            }
        )
    )
    assert found.names == ["Bee", "Café", "Hive", "Notes", "plants/Notes", "plants/Rose"]
    assert found.links == {
        *(("Bee", target) for target in ("Hive", "plants/Rose", "Café")),
        *(("Hive", "Bee"), ("Hive", "plants/Rose"), ("plants/Rose", "plants/Notes")),
    }
    assert found.text["Bee"].split() == ["It", "visits", "roses", "and", "a", "café.", "Nowhere", "flying"]
    assert found.categories == {
        *(("Bee", "insects/social"), ("Bee", "flying")),
        *(("plants/Rose", "plants"), ("plants/Notes", "plants")),
    }
    assert [found.names[page] for page in found.corpus.find(["No", "Rose"])] == ["Bee", "plants/Rose"]
    assert found.dropped == {
        "files ending in .png": 1,
        "front matter that is not valid YAML or TOML": 1,
        "links to attachments": 1,
        "links to missing pages": 1,
    }


def test_a_site_without_its_configuration(ingested, vault):
    files = {
        "index.md": "# Welcome\n[Guide](guide/) and [set-up](guide/set%20up.md#linux) and [web](https://a.example/api.md)",
        "guide/index.md": '# User guide\n[home](../index.md "Home"), [API][api]\n\n[api]: /api.md',
        "guide/set up.md": '[usage](../usage/){ .md-button } <a href="../api.html">API</a>',
        "guide/usage.md": "---\ntitle: Daily use\n---\n[gone](./api.md)",
        "api.md": "",
    }
    found = ingested(vault(files))
    assert found.links == {
        *(("index", "guide/index"), ("index", "guide/set up"), ("guide/index", "index"), ("guide/index", "api")),
        *(("guide/set up", "guide/usage"), ("guide/set up", "api")),
    }
    assert (found.titles["guide/index"], found.titles["guide/usage"]) == ("User guide", "Daily use")
    assert found.text["guide/set up"].split() == ["usage", "API"]


def test_nested_folders_are_subcategories(ingested, vault):
    folder = vault({"a/b/c/Deep.md": "", "a/Top.md": "", "z/Other.md": ""})
    found = ingested(folder, settings={"ingest.categories": ["a"], "ingest.depth": 2})
    assert found.names == ["a/Top", "a/b/c/Deep"]


def test_drafts_link_into_a_dump(ingested, vault, saved):
    page = "<page><title>{}</title><ns>0</ns><id>{}</id>{}<revision><id>1</id><text>{}</text></revision></page>"
    pages = page.format("Honey bee", 1, "", "Lives in a [[Skep]].") + page.format("Wax", 2, "", "Soft.")
    pages += page.format("Beeswax", 3, '<redirect title="Wax" />', "#REDIRECT [[Wax]]")
    dump = saved(f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{pages}</mediawiki>', "wiki.xml")
    found = ingested(dump, vault({"Skep.md": "Holds the [[honey_bee|bees]] and their [wax](Beeswax)."}))
    assert found.links == {("Skep", "Honey bee"), ("Skep", "Wax"), ("Honey bee", "Skep")}


def test_folders_of_drafts_beside_a_dump_keep_their_own_names(ingested, vault, saved):
    page = "<page><title>Wax</title><ns>0</ns><id>1</id><revision><id>1</id><text>[[Skep]]</text></revision></page>"
    dump = saved(f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{page}</mediawiki>', "wiki.xml")
    folder = vault({"ann/Skep.md": "[[Comb]] [[Nowhere]] [[wax]]", "bob/Comb.md": ""})
    found = ingested(dump, folder / "ann", folder / "bob")
    assert found.links == {("Wax", "Skep"), ("Skep", "Comb"), ("Skep", "Wax")}
    assert found.corpus.table("broken_links")["target"].to_pylist() == ["Nowhere"]


def test_several_files_and_folders_are_one_collection(ingested, vault):
    folder = vault({"work/todo.md": "[[plan]]", "home/todo.md": "[p](../work/plan.md)", "work/plan.md": "", "x.md": ""})
    for sources in ([folder / "work", folder / "home"], sorted(folder.glob("*/*.md")), [folder / "*" / "*.md"]):
        found = ingested(*sources)
        assert found.names == ["home/todo", "work/plan", "work/todo"]
        assert found.links == {("work/todo", "work/plan"), ("home/todo", "work/plan")}


def test_the_corpus_knows_files_places_drafts_and_broken_links(ingested, vault):
    folder = vault({"A.md": "# Ä\n\nSee [[B|bee]] and\r\nö [gone](C.md#top).", "B.markdown": "---\ndraft: true\n---\n"})
    corpus = ingested(folder).corpus
    assert corpus.table("files")["file"].to_pylist() == ["A.md", "B.markdown"]
    assert corpus.table("broken_links").to_pylist() == [{"id": 0, "target": "C.md#top", "line": 4, "column": 3}]
    assert corpus.is_target().tolist() == [True, False]
    links, prose, text = corpus.link_places(0), corpus.prose(0), corpus.text(0)[0].as_py().encode()
    assert [text[start:stop] for start, stop in zip(links.start, links.stop, strict=True)] == [b"bee", b"gone"]
    assert (links.target.tolist(), links.line.tolist(), links.column.tolist()) == ([1, -1], [3, 4], [5, 3])
    assert (prose.line.tolist(), prose.column.tolist()) == ([3, 3, 4, 4], [1, 14, 1, 19])
    assert (corpus.locate(corpus.manifest["root"]), corpus.manifest["dialect"]) == (Location.of(folder), "markdown")


def test_a_link_to_an_excluded_note_is_not_broken(ingested, vault):
    folder = vault({"A.md": "[[day]] [t](templates/x/day.md)", "templates/x/day.md": "", "b.rst": "", "c.rst": ""})
    found = ingested(folder, settings={"notes.exclude": ["templates/**"]})
    assert found.names == ["A"]
    assert found.dropped == {"excluded notes": 1, "files ending in .rst": 2, Miss.OUTSIDE.value: 2}


def test_a_part_of_a_vault_knows_the_rest(ingested, vault):
    folder = vault({".obsidian/app.json": "{}", "a/A.md": "[[a/B]] [[C]] [[D]]", "a/B.md": "", "c/C.md": ""})
    found = ingested(folder / "a")
    assert (found.links, found.dropped) == ({("A", "B")}, {Miss.OUTSIDE.value: 1, Miss.BROKEN.value: 1})


def test_notes_of_one_name_stay_apart_and_are_named(ingested, vault):
    found = ingested(vault({"a.md": "one", "a.markdown": "two", "b.md": "[[a]] [two](a.markdown)"}))
    assert found.text == {"a": "one", "a.markdown": "two", "b": "a two"}
    assert found.links == {("b", "a"), ("b", "a.markdown")}
    assert list(found.corpus.manifest["noted"]) == ["a.markdown"]


def test_odd_entries_do_no_harm(ingested, vault):
    folder = vault({"A.md": "[[B]]", "B.md": "", os.fsdecode(b"caf\xe9.md"): "[[A]]", ".hidden/C.md": ""})
    (folder / "self").symlink_to(".")
    (folder / ".hidden" / "loop").symlink_to("..")
    assert ingested(folder).links == {("A", "B"), ("caf\\xe9", "A")}


def test_a_broken_note_costs_only_itself(ingested, vault, monkeypatch):
    monkeypatch.setattr(collection, "MAX_NOTE_BYTES", 20)
    found = ingested(vault({"Big.md": "word " * 5, "Latin.md": b"caf\xe9", "A.md": "[[Big]]", "B.md": "b"}))
    assert (found.text, found.links) == ({"A": "Big", "B": "b", "Big": "", "Latin": ""}, {("A", "Big")})
    assert list(found.corpus.manifest["noted"]) == ["Big.md", "Latin.md"]
    assert [count for reason, count in found.dropped.items() if reason.startswith("notes ")] == [1, 1]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"A.md": b"caf\xe9"}, r"A\.md .*not UTF-8.*tables\.encoding"),
        ({"index.rst": "Title\n====="}, "sphinx-build"),
        ({"mkdocs.yml": "a: [", "docs/a.md": ""}, r"mkdocs\.yml .* not valid"),
    ],
)
def test_what_is_refused(ingested, vault, files, message):
    with pytest.raises(DdmlError, match=message):
        ingested(vault(files))


def test_a_note_that_has_changed_since_it_was_listed_is_read_whole(vault):
    folder = vault({"A.md": "one"})
    notes = Collection.open(Location.of(folder), load_settings())
    (folder / "A.md").write_text("one two three")
    assert notes.rules.read("A.md", notes.sizes["A.md"]).text == "one two three"


def test_an_unreadable_note_is_an_error_that_names_it(ingested, vault, monkeypatch):
    def refuse(path, *arguments, allow=os.open, **options):
        if str(path).endswith(".md"):
            raise PermissionError(13, "Permission denied", path)
        return allow(path, *arguments, **options)

    monkeypatch.setattr(os, "open", refuse)
    with pytest.raises(PermissionError, match=r"A\.md"):
        ingested(vault({"A.md": ""}))


def test_processes_give_the_corpus_that_threads_give(ingested, vault, monkeypatch):
    folder = vault({f"n{i}.md": f"Ünï {i} [[n{(3 * i + 1) % 9}]] #t{i % 2}" for i in range(8)})
    whole = ingested(folder)
    monkeypatch.setattr(reader, "_BYTES_FOR_A_PROCESS", 4000)
    # Only this process would refuse the notes.
    monkeypatch.setattr(collection, "MAX_NOTE_BYTES", 0)
    split = ingested(folder, settings={"ingest.split_bytes": 20_000})
    assert (split.text, split.links, split.categories) == (whole.text, whole.links, whole.categories)


def test_an_editor_can_verify_the_link_that_it_writes(vault):
    folder = vault({"mkdocs.yml": "site_name: x", "docs/a/b.md": "Some wax.", "docs/wax.md": ""})
    site = Collection.open(Location.of(folder), load_settings({}))
    links = site.parse("docs/a/b.md", b"Some [wax](../wax.md), [no](wax.md).").links
    assert [site.resolve(link, "docs/a/b.md") for link in links] == ["docs/wax", Miss.BROKEN]
    assert (site.dialect.name, links[0].markup) == ("mkdocs", "[wax](../wax.md)")
