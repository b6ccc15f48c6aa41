import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wiki_samples import export, page

from ddml_spark.kernels.dumps.sql_rows import FINISHED, MALFORMED, NEEDS_MORE, SKIP, TITLE, read_rows
from ddml_spark.kernels.scanning import byte_array
from ddml_spark.sources.mediawiki import sql_dump, sql_tables

ESCAPES = {b"\\": b"\\\\", b"'": b"\\'", b'"': b'\\"', b"\n": b"\\n", b"\r": b"\\r", b"\0": b"\\0", b"\x1a": b"\\Z"}


def literal(value):
    if not isinstance(value, str | bytes):
        return b"NULL" if value is None else str(value).encode()
    raw = value.encode() if isinstance(value, str) else value
    return b"'" + b"".join(ESCAPES.get(bytes([byte]), bytes([byte])) for byte in raw) + b"'"


def table(name, columns, rows, separator=b","):
    definitions = "".join(f"  `{column}` enum('a','b') NOT NULL COMMENT 'a; b, c',\n" for column in columns.split())
    values = separator.join(b"(" + b",".join(map(literal, row)) + b")" for row in rows)
    return (
        f"-- MariaDB dump 10.19\nCREATE TABLE `{name}` (\n{definitions}  KEY `k` (`x`,`y`)\n) ENGINE=InnoDB;\n"
        f"/*!40000 ALTER TABLE `{name}` DISABLE KEYS */;\n".encode()
        + (f"INSERT INTO `{name}` VALUES".encode() + separator[1:] + values + b";\n" if rows else b"")
        + f"/*!40000 ALTER TABLE `{name}` ENABLE KEYS */;\n".encode()
    )


SORT_KEY = b"\xff'),(\n\\\0;"
PAGE_ROWS = [("Cat", 1, 0, 0), ("Dog's_life", 2, 0, 0), ("Kitty", 3, 0, 1), ("Pets", 4, 14, 0), ("Fox", 5, 118, 0)]
SHARED = {
    "page.sql": table("page", "page_title page_id page_namespace page_is_redirect", [*PAGE_ROWS, ("Chat", 6, 0, 1)]),
    "redirect.sql": table(
        "redirect", "rd_from rd_namespace rd_title rd_interwiki", [(3, 0, "Cat", None), (6, 0, "Cat", "fr")]
    ),
}
OLD = SHARED | {
    "pagelinks.sql": table(
        "pagelinks",
        "pl_from pl_namespace pl_title",
        [(1, 0, "Dog's_life"), (2, 0, "Kitty"), (3, 0, "Cat"), (1, 0, b"Cut\xc3"), (2, 118, "Fox"), (5, 0, "Cat")],
    ),
    "categorylinks.sql": table(
        "categorylinks", "cl_from cl_to cl_sortkey", [(1, "Pets", SORT_KEY), (4, "All_things", ""), (3, "Pets", "")]
    ),
}
TARGETS = [
    (1, 118, "Fox"),
    (2, 14, "Pets"),
    (3, 0, "Dog's_life"),
    (4, 0, "Kitty"),
    (5, 0, "Cat"),
    (9, 14, "All_things"),
]
NEW = SHARED | {
    "linktarget.sql": table("linktarget", "lt_id lt_namespace lt_title", TARGETS, b",\n"),
    "pagelinks.sql": table(
        "pagelinks", "pl_target_id pl_from", [(3, 1), (4, 2), (5, 3), (77, 1), (1, 2), (5, 5)], b",\n"
    ),
    "categorylinks.sql": table(
        "categorylinks", "cl_from cl_sortkey cl_target_id", [(1, SORT_KEY, 2), (4, "", 9), (3, "", 2)], b",\n"
    ),
}
MIGRATING = NEW | {
    "pagelinks.sql": table(
        "pagelinks",
        "pl_from pl_namespace pl_title pl_target_id",
        [(1, 0, "Dog's_life", None), (2, 0, "", 4), (2, 0, "", 1), (5, 0, "Cat", 5)],
    )
}
LAYOUTS = {
    "old": OLD,
    "new": {f"w-20260101-{name}.gz": gzip.compress(content) for name, content in NEW.items()},
    "migrating": MIGRATING,
    "whole database": {
        "db.sql": table("user", "user_id", [(1,)])
        + table("mw_hit_counter", "page_id page_counter", [(1, 9)])
        + b"".join(NEW.values()).replace(b"`page`", b"`mw_page`")
        + table("mw_cargo_pages", "page_id table_name", [(1, "Pets")])
        + table("mw_watched_page", "page_id page_title", [(1, "Cat")])
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_schema_gives_the_same_graph(ingest, layout):
    wiki = ingest(LAYOUTS[layout])
    assert set(wiki.text) == {"Cat", "Dog's life"}
    assert wiki.links == {("Cat", "Dog's life"), ("Dog's life", "Cat")}
    assert (wiki.categories, wiki.aliases) == ({("Cat", "Pets")}, {"Kitty": "Cat"})
    assert ingest(LAYOUTS[layout], "--namespaces", "Draft").links > {("Dog's life", "Draft:Fox"), ("Draft:Fox", "Cat")}
    assert set(ingest(LAYOUTS[layout], "--category", "All things", "--depth", 1).text) == {"Cat"}


def test_sql_links_combine_with_xml_text(ingest):
    xml = export(page("Cat", "Purrs. {{Navbox}}"), page("Dog's life", "Barks."), page("Entwurf:Fox", "Yips.", ns=118))
    wiki = ingest(NEW | {"w.xml": xml}, "--namespaces", "Draft")
    assert wiki.text == {"Cat": "Purrs.", "Dog's life": "Barks.", "Entwurf:Fox": "Yips."}
    assert wiki.links > {("Cat", "Dog's life"), ("Entwurf:Fox", "Cat")}


def test_two_wikis_in_one_database_are_refused(refusal):
    both = b"".join(OLD["page.sql"].replace(b"`page`", name) for name in (b"`en_page`", b"`de_page`"))
    assert "db.sql holds both `en_page` and `de_page`" in refusal({"db.sql": both})


PROPERTIES = [(2, "disambiguation", "", None), (4, "hiddencat", "", 1.5), (1, "wikibase_item", "Q146", None)]
MARKING = [(1, "Pets"), (2, "All_disambiguation_pages"), (4, "Hidden_categories")]


@pytest.mark.parametrize(
    "marks",
    [
        {"page_props.sql": table("page_props", "pp_page pp_propname pp_value pp_sortkey", PROPERTIES)},
        {"categorylinks.sql": table("categorylinks", "cl_from cl_to", MARKING)},
    ],
    ids=["page_props", "categorylinks"],
)
@pytest.mark.parametrize(
    "xml", [{}, {"w.xml": export(page("Cat"), page("Dog's life", "Barks."))}], ids=["alone", "xml"]
)
def test_disambiguation_pages_and_hidden_categories_are_known(ingest, marks, xml):
    wiki = ingest(OLD | marks | xml)
    assert wiki.no_targets == {"Dog's life"}
    assert ("Cat", "Pets") not in wiki.categories
    assert wiki.text["Dog's life"] == ("Barks." if xml else "")


def test_a_table_may_have_no_rows(ingest):
    wiki = ingest(OLD | {"pagelinks.sql": table("pagelinks", "pl_from pl_namespace pl_title", [])})
    assert (len(wiki.text), wiki.links) == (2, set())


@pytest.mark.parametrize("missing", ["page", "linktarget", "redirect"])
@pytest.mark.parametrize("prefix", ["", "w-latest-"])
def test_a_missing_companion_is_named(refusal, missing, prefix):
    files = {prefix + name: content for name, content in NEW.items() if name != f"{missing}.sql"}
    assert f".sql cannot be read without `{missing}`" in refusal(files)


def test_rows_are_streamed_in_batches(ingest, monkeypatch):
    monkeypatch.setattr(sql_tables, "BATCH_BYTES", 1)
    monkeypatch.setattr(sql_tables, "_LONGEST_OPENING", 500)
    monkeypatch.setattr(sql_dump, "_BATCH_ROWS", 5000)
    pairs = {(n % 300, n * n % 299) for n in range(30_000)}
    pages = table(
        "page", "page_id page_namespace page_title page_is_redirect", [(n, 0, f"P_{n}", 0) for n in range(300)]
    )
    rows = [(src, 0, f"P_{dst}", SORT_KEY) for src, dst in pairs]
    links = b"".join(table("pagelinks", "pl_from pl_namespace pl_title x", rows[n::400]) for n in range(400))
    wiki = ingest({"page.sql": pages, "pagelinks.sql.gz": gzip.compress(links)})
    assert wiki.links == {(f"P {src}", f"P {dst}") for src, dst in pairs if src != dst}


@pytest.mark.parametrize("ending", [b"(2,0,'Kit", b"(2,0,'Kitty'),", b"'Cat');\n"])
def test_a_cut_off_table_is_refused_unless_allowed(ingest, refusal, ending):
    whole = OLD["pagelinks.sql"]
    cut = OLD | {"pagelinks.sql": whole[: whole.index(ending) + len(ending)]}
    assert "pagelinks.sql is cut off" in refusal(cut)
    wiki = ingest(cut, "--allow-truncated")
    assert ("Cat", "Dog's life") in wiki.links
    assert wiki.dropped["files cut off"] == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (OLD["pagelinks.sql"].replace(b"(3,0,", b"(3,"), "does not fit the columns"),
        (OLD["pagelinks.sql"].replace(b"(3,0,", b"(3,x,"), "should be a number"),
        (OLD["pagelinks.sql"].replace(b"`pl_title`", b"`other`"), "has the columns"),
        (b"-- MySQL dump\nINSERT INTO `pagelinks` VALUES (1,0,'Cat');", "no CREATE TABLE"),
    ],
    ids=["short row", "text for a number", "no target", "no definition"],
)
def test_a_table_that_cannot_be_understood_is_refused(refusal, content, cause):
    message = refusal(OLD | {"pagelinks.sql": content})
    assert "pagelinks.sql" in message
    assert cause in message


ROLES, OPENING = np.array([0, SKIP, TITLE]), b"INSERT INTO t VALUES"
SPELLINGS = [
    literal,
    lambda raw: b" _binary " + literal(raw),
    lambda raw: b"0x" + raw.hex().encode(),
    lambda raw: b"'" + raw.replace(b"\\", b"\\\\").replace(b"'", b"''") + b"' ",
]
ROWS = st.lists(st.tuples(st.integers(-(2**60), 2**60), st.binary() | st.none() | st.floats(), st.binary()), min_size=1)


@settings(max_examples=150)
@given(ROWS, st.sampled_from(SPELLINGS), st.sampled_from([b",", b",\r\n", b";\n" + OPENING]), st.data())
def test_rows_survive_any_spelling_and_any_cut(rows, spelled, separator, data):
    sql = (
        separator.join(b"(%d,%s,%s)" % (number, literal(other), spelled(title)) for number, other, title in rows) + b";"
    )
    whole = read_rows(byte_array(sql), ROLES, OPENING)
    assert (whole.outcome, whole.end) == (FINISHED, len(sql))
    assert whole.numbers[:, 0].tolist() == [row[0] for row in rows]
    assert whole.titles.view("large_binary").to_pylist() == [row[2].replace(b"_", b" ") for row in rows]
    start = read_rows(byte_array(sql[: data.draw(st.integers(0, len(sql) - 1))]), ROLES, OPENING)
    assert start.outcome != MALFORMED
    assert start.numbers.tolist() == whole.numbers[: len(start.numbers)].tolist()
    if start.outcome == NEEDS_MORE:
        rest = read_rows(byte_array(sql[start.end :]), ROLES, OPENING)
        assert len(start.numbers) + len(rest.numbers) == len(rows)
