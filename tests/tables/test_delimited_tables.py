import bz2
import csv
import gzip
import io
import lzma

import pyarrow as pa
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark.config import load_settings
from ddml_spark.errors import DdmlError
from ddml_spark.sources.tables import blocks, read_small_table, read_tables

CLEAN = "src,dst,weight\nÅland,New York,1.5\nNew York,c,2\n"
ROWS = [("Åland", "New York", 1.5), ("New York", "c", 2.0)]
PAGES = pa.array(["% sign", "Cat", "Oui\xa0!", "Title"])
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "decomposed accents": CLEAN.replace("Å", "A\u030a"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "Excel's Unicode Text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\nNew", "\n,,\n\n  \nNew") + ",,\n,\n",
    "title": "Links from here to there,,\n" + CLEAN,
    "export details": "Exported by,Ann,today\nFrom,2020\n\n" + CLEAN,
    "other names and order": "Weight ,note,TARGET,Source\n1.5,x,New York,Åland\n2,y,c,New York\n",
    "spaces": 'src, dst, weight\nÅland, "New York", 1.5\nNew York , c, 2\n',
    "empty last column": CLEAN.replace("\n", ",\n"),
    "no header": CLEAN.partition("\n")[2],
    "mark and no header": "\ufeff" + CLEAN.partition("\n")[2],
    "joined files": CLEAN.replace("\nNew", "\nsrc,dst,weight\nNew"),
    "no last line end": CLEAN.rstrip(),
    "no-break spaces": CLEAN.replace("Åland", "Åland\xa0").replace(",New ", ",\xa0New\xa0"),
    "an unread last column left off": CLEAN.replace("weight", "weight,note").replace("1.5", "1.5,x"),
    "joined files with marks": CLEAN.replace("\nNew", '\n\ufeff"src","dst","weight"\nNew'),
    "NetworkX": "Åland,New York,{'a': 'b, c', 'weight': np.float64(1.5)}\nNew York,c,{'weight': 2, 'old weight': 1}\n",
    "pipes": CLEAN.replace(",", "|"),
    "quoted between spaces": 'src dst weight\nÅland "New York" 1.5\n"New York" c 2\n',
    "R's row names": '"","from","to","weight"\n"1","Åland","New York",1.5\n"2","New York","c",2\n',
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows(rows_in, saved, content):
    assert rows_in("links", saved(content)) == ROWS


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_through_every_stream_and_refused_when_cut(rows_in, saved, suffix, module):
    joined = module.compress(CLEAN.encode()[:25]) + module.compress(CLEAN.encode()[25:])
    assert rows_in("links", saved(joined, f"links.csv.{suffix}")) == ROWS
    with pytest.raises(DdmlError, match=r"cut\.csv.*cut off"):
        rows_in("links", saved(joined[:-12], f"cut.csv.{suffix}"))


def test_names_that_look_missing_or_numeric_stay_apart(ingested, saved):
    found = ingested(links=saved("src,dst\nNaN,null\nNA,007\n007,7\n"))
    assert found.names == ["007", "7", "NA", "NaN", "null"]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("# Edges from A to B\n# FromNodeId\tToNodeId\n1\t2\n#3\t4\n2\t3\n", [("1", "2"), ("2", "3")]),
        ("# by NetworkX\n1 2 {}\n#a 3 {'colour': 'red'}\r\n", [("1", "2"), ("#a", "3")]),
        ("1 2 {}\n2 3 {'weight': 0.5}", [("1", "2", 1), ("2", "3", 0.5)]),
        ("Source,Target,Type\na,b,Undirected\nb,c,Directed\nc,d\n", [("a", "b"), ("b", "c"), ("c", "d"), ("b", "a")]),
        ('src,dst\n"The \\"Blue\\" Room",C:\\x\n"\\\\,\\"",b\n', [('The "Blue" Room', "C:\\x"), ('\\,"', "b")]),
        ('src\tdst\n"The \\"Blue\\" Room"\tb\n', [('The "Blue" Room', "b")]),
        ('src,dst\n"C:\\",b\n', [("C:\\", "b")]),
        ("# from to\n1 2\n", [("1", "2")]),
        ('% a 5" disk\n  1   2 \n\n10\t 3\r\n', [("1", "2"), ("10", "3")]),
        ("# ToNodeId\tFromNodeId\n1\t2\n", [("2", "1")]),
        ("node1,node2\nnode2,node3\n", [("node1", "node2"), ("node2", "node3")]),
        ("node1,node2\n4,5\n", [("4", "5")]),
        ("Ann,Bob\nBob,Eve\n", [("Ann", "Bob"), ("Bob", "Eve")]),
        ("#cats,#dogs\n#dogs,#mice\n", [("#cats", "#dogs"), ("#dogs", "#mice")]),
        ("src,dst\n#cats,#dogs\nfrom,to\n", [("#cats", "#dogs"), ("from", "to")]),
        ("New York\tLos Angeles\nLos Angeles\tSan Jose\n", [("New York", "Los Angeles"), ("Los Angeles", "San Jose")]),
        ('src\tdst\n"Heroes" (album)\t"Weird Al\n5" disk\tb\n', [('"Heroes" (album)', '"Weird Al'), ('5" disk', "b")]),
    ],
)
def test_headers_comments_and_edges_are_told_apart(rows_in, saved, content, rows):
    assert rows_in("links", saved(content, "links.txt")) == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("citing,cited\n1,2\n2,3\n", "no column 'src'; it has 'citing', 'cited'"),
        ("citing,cited\nAnn,Bob\n", "could be a header or data"),
        ("src,weight\na,1\n", "no column 'dst'"),
        ("go,went\nfrom,to\nto,go\n", "line 2 looks like a header"),
        ("source,from,to\na,b,c\n", "'source' and 'from' could each be the src"),
        ("src,dst,weight\na,b,-1\n", "'a', 'b' the weight is negative"),
        ("src,dst,weight\na,b,NaN\n", "empty or NaN"),
        ("src,dst,weight\na,b,\n", "empty or NaN"),
        ("src,dst,weight\na,b,inf\n", "too large"),
        ("src,dst,weight\na,b,3 kg\n", "'3 kg' is not a plain number"),
        ('src,dst,weight\na,b,"1,234"\n', "tables.decimal"),
        ("src;dst;weight\na;b;1.234\n", "tables.decimal"),
        ("src\tdst\tweight\na\tb\t1,5\nb\tc\t2.5\n", "both '2.5' and '1,5'"),
        ("src,dst,weight,note\na,b,1\nb,c\n", "'b,c' has 2 fields"),
        ("1 2 1217567877\n2 3 1217573801\n", "looks like a time"),
        ("src,dst\nParis, Texas,b\n", "'Paris, Texas,b' has 3 fields"),
        ('src,dst\na,"b\nc,d\n', "quote is not closed"),
        ("src,dst\nÅland,b\n".encode("cp1252"), "tables.encoding=cp1252"),
        ("src,dst\nÅland\n".encode("cp1252"), "not UTF-8"),
        (b"PK\x03\x04", "workbook"),
        ("", "no rows"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n", "declares 2 entries but holds 1"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 4 1\n1 2\n", "square"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 1\n0 2\n", "from 1 to 3"),
        ("%%MatrixMarket matrix array real general\n1 1\n1\n", "coordinate"),
    ],
)
def test_faulty_and_ambiguous_files_are_refused_by_name(rows_in, saved, content, message):
    with pytest.raises(DdmlError, match=rf"table\.csv.*{message}"):
        rows_in("links", saved(content))


def test_the_options_that_messages_offer_work(rows_in, saved):
    assert rows_in("links", saved("cited,citing\n1,2\n"), columns={"src": "Citing", "dst": "cited"}) == [("2", "1")]
    assert rows_in("links", saved("go,went\nfrom,to\n"), headerless=True) == [("go", "went"), ("from", "to")]
    assert rows_in("links", saved(CLEAN.encode("cp1252")), encoding="cp1252") == ROWS
    assert rows_in("links", saved("src;dst;weight\na;b;1.234\n"), decimal="comma") == [("a", "b", 1234)]
    with pytest.raises(DdmlError, match="no column 'strenght'"):
        rows_in("links", saved(CLEAN), columns={"weight": "strenght"})


def test_undirected_rows_go_both_ways(rows_in, saved):
    rows = rows_in("links", saved("src,dst,weight\na,b,2\nc,c,1\n"), undirected=True)
    assert sorted(rows) == [("a", "b", 2), ("b", "a", 2), ("c", "c", 1)]


def test_rows_that_lack_a_key_are_counted(ingested, saved):
    assert ingested(links=saved("src,dst\na,b\nc,\n,\n")).dropped == {"links rows with an empty dst": 1}


@given(
    texts=st.lists(st.text('a",;\t\n\r é', max_size=12), min_size=1, max_size=12),
    delimiter=st.sampled_from(",;\t"),
    split_bytes=st.integers(5, 80),
    block_bytes=st.integers(1, 60),
)
def test_any_split_keeps_quoted_line_breaks(rows_in, saved, monkeypatch, texts, delimiter, split_bytes, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    rows, content = [(f"page {number}", text) for number, text in enumerate(texts)], io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([("name", "text"), *rows])
    assert rows_in("docs", saved(content.getvalue()), split_bytes) == rows


def test_a_large_file_is_cut_into_splits(engine, saved):
    path = saved("name,text\n" + 'a,"two\nlines"\n' * 100)
    assert len(read_tables(engine, "docs", str(path), load_settings({"ingest.split_bytes": 140})).splits) >= 10


def test_a_first_quote_is_found_however_late(rows_in, saved, monkeypatch):
    monkeypatch.setattr(blocks, "_COPY_BYTES", 16)
    rows = rows_in("docs", saved("name,text\n" + "a,plain\n" * 50 + 'b,"two\nlines, here"\n'))
    assert rows[-2:] == [("a", "plain"), ("b", "two\nlines, here")]


def test_an_endless_row_is_refused(rows_in, saved, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_ROW_BYTES", 100)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50)
    with pytest.raises(DdmlError, match="longer than the limit"):
        rows_in("docs", saved(gzip.compress(bytes(1000)), "zeros.gz"))
    with pytest.raises(DdmlError, match="longer than the limit"):
        rows_in("docs", saved("name,text\na," + "word " * 100))


@pytest.mark.parametrize("name", ["karate", "GD01_b", "Ragusa16"])
def test_matrix_market_agrees_with_scipy(ingested, shared_data, name):
    path = shared_data / "graphs" / f"{name}.mtx"
    matrix, found = scipy.io.mmread(path, spmatrix=False), ingested(links=path)
    assert len(found.names) == matrix.shape[0]
    assert found.links == {(str(i + 1), str(j + 1)) for i, j in zip(matrix.row, matrix.col, strict=True) if i != j}
    assert found.corpus.all_links().entry_weights().sum() == matrix.sum() - matrix.diagonal().sum()


def test_snap_file_has_the_size_that_it_states(ingested, shared_data):
    corpus = ingested(links=shared_data / "graphs" / "wiki-Vote.txt").corpus
    assert (corpus.n_pages, corpus.n_links) == (7115, 103689)


@pytest.mark.parametrize(
    ("kind", "name", "content", "rows"),
    [
        ("labels", "a.csv", "\ufeffMy labels;\r\n;\r\nTitle;Class\r\n007;spy\r\nb;\r\n", [("007", "spy")]),
        ("labels", "a.tsv", "Paris\tcity\nCat\tanimal\n", [("Paris", "city"), ("Cat", "animal")]),
        ("pages", "a.txt", "Paris, Texas\nNew York\nPage\n", [("Paris, Texas",), ("New York",), ("Page",)]),
        ("pages", "a.txt", "# my pages\n#MeToo\n", [("#MeToo",)]),
        ("pages", "a.csv", 'Name\n"Paris, Texas"\nNew York\n', [("Paris, Texas",), ("New York",)]),
        ("pages", "a.csv", "name\nParis, Texas\n", [("Paris, Texas",)]),
        ("pages", "a.txt", "# my pages\n% sign\nCat\n", [("% sign",), ("Cat",)]),
        ("pages", "a.txt", "name\nTitle\n% sign\n", [("Title",), ("% sign",)]),
        ("labels", "a.csv", "Title,Class\n% sign,symbol\n", [("% sign", "symbol")]),
        ("labels", "a.csv", "% sign,symbol\nCat,animal\n", [("% sign", "symbol"), ("Cat", "animal")]),
        ("pages", "a.txt", "Oui\xa0!\nOui !\nCat\n", [("Oui\xa0!",), ("Oui\xa0!",), ("Cat",)]),
        ("nodes", "a.csv", "sep=,\nname,\nAnn,\n", [("Ann",)]),
        ("nodes", "a.txt", "Ann Lee\nBob\n", [("Ann Lee",), ("Bob",)]),
        ("pairs", "a.csv", "Ann,Bob\nEve,Joe\n", [("Ann", "Bob"), ("Eve", "Joe")]),
        (
            "decisions",
            "a.csv",
            "src,dst,decision,anchor\na,b,yes,\na,c\n",
            [("a", "b", "yes", None), ("a", "c", None, None)],
        ),
        ("pages", "a.txt", "Page one\nPage two\n", [("Page one",), ("Page two",)]),
        ("queries", "a.txt", "query\nCat\n", [("Cat",)]),
        ("queries", "a.csv", "query;name;weight\npets;Cat;0,5\n;Dog;1\n", [("Cat", "pets", 0.5), ("Dog", None, 1)]),
        ("queries", "a.txt", "Cat\tpets\n", [("Cat", "pets")]),
    ],
)
def test_small_tables(engine, saved, kind, name, content, rows):
    table = read_small_table(engine, kind, str(saved(content, name)), load_settings(), PAGES)
    assert [tuple(row.values()) for row in table.to_pylist()] == rows


def test_a_first_line_that_is_both_a_usual_header_and_a_page_is_refused(engine, saved):
    with pytest.raises(DdmlError, match=r"line 1 \(Title\) could be a header or the page"):
        read_small_table(engine, "queries", str(saved("Title\nCat\n", "q.txt")), load_settings(), PAGES)


@pytest.mark.parametrize("odd", ["7", "007", "-7", "7.0", "1234567890", "x"])
def test_numbers_are_names_as_they_are_spelled(saved, ingested, monkeypatch, odd):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 64)
    links = [(str(7 * i % 40), str(i if i % 9 else 999_999_999 - i)) for i in range(1, 60)]
    links.insert(30, (odd, "100"))
    corpus = ingested(links=saved("target,source\r\n" + "".join(f"{dst},{src}\r\n" for src, dst in links)))
    assert corpus.names == sorted({name for link in links for name in link})
    assert corpus.links == {(src, dst) for src, dst in links if src != dst}
