"""The many ways in which wikis spell a link, a category, a redirect and a page that is no target."""

import json

import pytest
from wiki_samples import export, page, revision

from ddml_spark.config import load_settings
from ddml_spark.engine.location import Location
from ddml_spark.sources.mediawiki import parse_article, read_revisions
from ddml_spark.sources.mediawiki.site import Site
from ddml_spark.store.corpus import Corpus


def targets(wikitext, **site):
    return parse_article(wikitext, Site(**site).facts()).links["dst"].to_pylist()


@pytest.mark.parametrize(
    ("language", "category", "file"),
    [
        ("zh", "分類", "图像"),
        ("zh-hant-tw", "分类", "檔案"),
        ("ja", "カテゴリ", "画像"),
        ("sr", "Kategorija", "Slika"),
        ("no", "kategori", "Bilde"),
        ("gsw", "Kategorie", "Bild"),
        ("ru", "категория", "Изображение"),
    ],
)
def test_each_language_has_its_aliases_and_those_of_its_fallbacks(language, category, file):
    wikitext = f"[[{category}:X]][[{file}:y.webp2|thumb]]"
    article = parse_article(wikitext, Site(language=language).facts())
    assert (article.categories, article.text, len(article.links)) == (["X"], "", 0)
    assert len(targets(wikitext, language="en")) == 2


@pytest.mark.parametrize(
    ("language", "title", "written"),
    [
        ("zh", "电脑", "電腦"),
        ("zh", "圖書館", "图书館"),
        ("sr", "Београд", "Beograd"),
        ("sr", "Ljubav", "љубав"),
        ("uz", "Toshkent", "Тошкент"),
    ],
)
def test_a_link_finds_its_page_in_another_script(ingest, language, title, written):
    pages = page("A", f"[[{written}]]"), page(title)
    wiki = ingest(export(*pages, language=language))
    assert (wiki.links, wiki.aliases, wiki.dropped) == ({("A", title)}, {}, {})
    assert not ingest(export(*pages, language="ja")).links


def test_a_category_without_a_page_is_the_one_in_the_other_script(ingest):
    members = page("A", "[[分类:电脑]] [[分类:图]] [[分类:后]]"), page("B", "[[分類:電腦]] [[分類:後]]")
    categories = [
        page(f"Kategorie:{name}", "[[分类:机器]]" * (name == "電腦"), ns=14) for name in ("電腦", "機器", "后", "後")
    ]
    dumps = {"a.xml": export(*members, language="zh"), "b.xml": export(*categories, language="zh")}
    assert ingest(dumps).categories == {("A", "電腦"), ("A", "图"), ("A", "后"), ("B", "電腦"), ("B", "後")}
    assert set(ingest(dumps, "--category", "機器", "--depth", 1).text) == {"A", "B"}


def test_the_exact_title_comes_before_a_variant_and_a_redirect_has_variants_too(ingest):
    pages = page("A", "[[後]] [[电脑]]"), page("B", "[[后]]"), page("後"), page("后"), page("電腦", redirect="B")
    assert ingest(export(*pages, language="zh")).links == {("A", "後"), ("A", "B"), ("B", "后")}


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("{{Main|cat| 2 = Dog#Diet{{!}}hounds |l1=cats|Fox\n}}", ["Cat", "Dog", "Fox"]),
        ("{{ template:see_also |A<!-- b -->}} {{Siehe auch|C}} {{Mainly|D}} {{Main|{{PAGENAME}}}}", ["A", "C"]),
        ("<nowiki>{{Main|A}}</nowiki> {{Main|Category:B}} {{Main|C", []),
        ("[[Special:MyLanguage/a b|c]] [[spezial:Meine_Sprache/D]] [[Special:Random]]", ["A b", "D"]),
        ("[[de:a]] [[:de:b]] [[en:C]] [[de:Category:D]] [[De: Film]]", ["A", "B", "De: Film"]),
    ],
)
def test_other_spellings_are_links(wikitext, expected):
    site = Site(name="dewiki", language="de")
    article = parse_article(wikitext, site.facts())
    assert (article.links["dst"].to_pylist(), article.categories) == (expected, [])


def test_only_a_wikis_own_prefix_stays_on_it():
    assert targets("[[en:A]] [[simple:B]]", name="simplewiki", language="en") == ["B"]
    assert targets("[[en:A]] [[w:B]]", name="enwiki", language="en") == ["A", "B"]
    assert targets("[[en:A]]", name="commonswiki", language="en") == []


def test_an_annotation_links_to_its_value_unless_it_is_a_title(ingest):
    wiki = ingest(export(page("A", "[[Located in::peru]] [[std::map]]"), page("Peru"), page("Std::map"), page("Map")))
    assert wiki.links == {("A", "Peru"), ("A", "Std::map")}


@pytest.mark.parametrize(("target", "links"), [("Kiln", {("Clay", "Kiln")}), ("Benutzer:Bob", set())])
def test_the_later_of_an_article_and_a_redirect_wins(ingest, target, links):
    def dumps(year):
        moved = page("Oven", redirect=target, revisions=revision(f"#REDIRECT [[{target}]]", year=year))
        return {"a.xml": export(moved), "b.xml": export(page("Oven", "Hot"), page("Kiln"), page("Clay", "[[Oven]]"))}

    later, earlier = ingest(dumps(2024)), ingest(dumps(2010))
    assert (set(later.text), later.links) == ({"Kiln", "Clay"}, links)
    assert earlier.links == {("Clay", "Oven")}


def test_a_numbered_list_is_no_redirect_and_a_proofread_page_is_wikitext(ingest):
    scan = page("Scan", revisions=revision("[[Ant]]", model="proofread-page"))
    assert ingest(export(page("Steps", "#Install [[Ant]]"), page("Ant"), scan)).links == {
        ("Steps", "Ant"),
        ("Scan", "Ant"),
    }


def test_disambiguation_pages_are_no_targets(ingest):
    marks = ["{{disambiguation}}", "{{ Vorlage:Begriffsklärung\n|x}}", "__DISAMBIG__", "[[Kategorie:Begriffsklärung]]"]
    others = ["{{disambiguation needed}}", "<!--{{dab}}-->", "<nowiki>__DISAMBIG__</nowiki>", "{{Homonymie}}"]
    wiki = ingest(export(*(page(f"P{n}", text) for n, text in enumerate(marks + others))))
    assert wiki.no_targets == {"P0", "P1", "P2", "P3"}


def test_hidden_categories_are_left_out(ingest):
    marks = ["__HIDDENCAT__", "__WARTUNGSKATEGORIE__", "{{Hidden category}}", "[[Kategorie:Versteckte Kategorien]]", ""]
    categories = [page(f"Kategorie:C{n}", text, ns=14) for n, text in enumerate(marks)]
    member = page("A", "".join(f"[[Kategorie:C{n}]]" for n in range(len(marks))))
    assert ingest({"a.xml": export(member), "b.xml": export(*categories)}).categories == {("A", "C4")}


@pytest.mark.parametrize(
    ("name", "content", "options", "language"),
    [
        ("w.xml", export(page("A"), language="zh-Hans-CN"), (), "zh"),
        ("w.xml", export(page("A"), language="simple"), (), "en"),
        ("w.xml", export(page("A")), ("--language", "fr"), "fr"),
        ("w.xml", f"<mediawiki>{page('A')}</mediawiki>".encode(), (), None),
        ("nds_nlwiki-20260101-pages.xml", f"<mediawiki>{page('A')}</mediawiki>".encode(), (), "nds"),
        (
            "w.json",
            json.dumps({"title": "A", "namespace": 0, "language": "he", "outgoing_link": []}).encode(),
            (),
            "he",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_corpus_has_the_language_of_its_dump(attempt, name, content, options, language):
    _, out = attempt({name: content}, *options)
    assert Corpus.open(str(out)).language == language


def test_the_latest_wikitext_of_a_title_is_found_again(engine, tmp_path):
    old = export(page("A", "a & <b>"), page("B", "old"), page("C"), page("Entwurf:D", "d\ne", ns=118))
    (tmp_path / "old.xml").write_bytes(old.replace(b"\n", b"\r\n"))
    (tmp_path / "new.xml").write_bytes(export(page("B", revisions=revision("new", 77, year=2024))))
    files = [Location.of(tmp_path / name) for name in ("new.xml", "old.xml")]
    found = read_revisions(engine, files, {"A", "B", "Entwurf:D", "Z"}, load_settings({"ingest": {"split_bytes": 200}}))
    assert list(found) == [("A", "a & <b>", 1), ("B", "new", 77), ("Entwurf:D", "d\ne", 1)]
