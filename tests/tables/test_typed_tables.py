import gzip
import logging
import os
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ddml_spark.errors import DdmlError
from ddml_spark.store.output import Draft


def parquet(path, row_group_size=None, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=row_group_size)
    return path


def test_integer_keys_of_a_spark_folder_stay_integer(ingested, tmp_path, saved):
    parquet(tmp_path / "edges" / "part-0.snappy.parquet", 1, Source=[10, 2], Target=[2, 2**40])
    parquet(tmp_path / "edges" / "part-1", Source=[2.0, float("nan")], Target=[10, 2])
    saved("", "edges/_SUCCESS")
    saved("junk", "edges/.part-1.crc")
    found = ingested(links=tmp_path / "edges", settings={"ingest.split_bytes": 1})
    assert found.names == [2, 10, 2**40]
    assert found.links == {(10, 2), (2, 2**40), (2, 10)}
    assert found.dropped == {"links rows with an empty src": 1}


def test_graphs_that_reuse_names_stay_apart(ingested, saved, tmp_path):
    links = saved("graph,src,dst\ng,a,b\nh,b,a\n")
    for graph in "gh":
        parquet(tmp_path / "docs" / f"graph={graph}" / "part-0.parquet", name=["a"], text=[f"in {graph}"])
    found = ingested(links=links, docs=tmp_path / "docs")
    assert found.links == {("g/a", "g/b"), ("h/b", "h/a")}
    assert found.categories == {(f"{graph}/{name}", graph) for graph in "gh" for name in "ab"}
    assert (found.titles["h/a"], found.titles["h/b"], found.text["h/a"]) == ("a", "b", "in h")


def test_a_graph_column_in_one_table_alone_is_refused(ingested, saved):
    with pytest.raises(DdmlError, match=r"docs\.csv has no graph column"):
        ingested(links=saved("graph,src,dst\ng,a,b\n"), docs=saved("name,text\na,words\n", "docs.csv"))


def test_json_lines(rows_in, saved):
    content = '\ufeff{"ID": 7, "Text": "a\\nb", "more": {}}\r\n\r\n{"Text": null, "ID": 8}\r\n'
    assert rows_in("docs", saved(content, "docs.jsonl"), split_bytes=9) == [("7", "a\nb"), ("8", "")]
    dated = gzip.compress(b'{"from": "2001-09-11", "to": "b", "weight": 1}\n{"from": "c", "to": "d", "weight": 0.5}')
    assert rows_in("links", saved(dated, "links.json.gz")) == [("2001-09-11", "b", 1), ("c", "d", 0.5)]
    listed = saved('{"name": "a", "categories": []}\n{"name": "b", "categories": ["x", "y"]}', "c.jsonl")
    assert rows_in("categories", listed) == [("b", "x"), ("b", "y")]
    with pytest.raises(DdmlError, match="one object on each line"):
        rows_in("links", saved('[\n{"src": "a", "dst": "b"}\n]', "links.json"))


def test_a_json_key_may_first_appear_anywhere(rows_in, saved):
    early = '{"name": "a", "text": "b", "title": null, "more": {"title": 1}}\n' * 1001
    path = saved(early + '{"name": "c", "text": "d", "title": 7}', "docs.jsonl")
    assert rows_in("docs", path, split_bytes=9000)[-2:] == [("a", "b", None), ("c", "d", "7")]
    with pytest.raises(DdmlError, match="the weight is empty"):
        rows_in("links", saved('{"src": "a", "dst": "b"}\n' * 1001 + '{"src": "a", "dst": "c", "Weight": 9}'))


def test_text_beside_the_dimensions_of_a_parquet_file_is_not_read(rows_in, tmp_path):
    path = parquet(tmp_path / "v.parquet", name=["a"], about=["it"], x=["1,5"], y=[2.0])
    assert rows_in("vectors", path) == [("a", [1.5, 2])]


def test_given_words_are_spelled_as_those_of_a_text(ingested, saved):
    vocabulary, counts = ingested(word_counts=saved("name,word,count\na,FLOWER,1\na,\ufb02ower,2\n")).corpus.words(0)
    assert (vocabulary.to_pylist(), counts.weights.tolist()) == (["flower"], [3])


def test_files_of_one_name_are_joined_counted_and_named(ingested, saved, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    saved("one", "texts/a.txt"), saved("two", "texts/a.md"), saved("three", os.fsdecode(b"texts/caf\xe9.txt"))
    (tmp_path / "texts" / "self").symlink_to(".")
    found = ingested(docs=tmp_path / "texts")
    assert found.text == {"a": "one\ntwo", "caf\\xe9": "three"}
    assert found.corpus.manifest["counts"]["pages joined from several texts"] == 1
    assert re.search(r"a\.md and .*a\.txt", caplog.text)


def test_id_beside_title_needs_a_choice(rows_in, saved):
    path = saved("id,title,text\n1,Cat,purrs\n")
    with pytest.raises(DdmlError, match=r"--column docs\.name=id"):
        rows_in("docs", path)
    assert rows_in("docs", path, columns={"docs.name": "id"}) == [("1", "purrs", "Cat")]


@pytest.mark.parametrize(
    "content",
    [
        'name,vector\na,"[1.5, -2]"\nb,"[0, 1e1]"\n',
        "name\tembedding\na\t1.5 -2\nb\t0 10\n",
        "name,0,1,label\na,1.5,-2,7\nb,0,10,7\n",
        "name,about,x,y,seen\na,a book,1.5,-2,2020-01-01\nb,3 bears,0,10,2020-01-02\n",
        "a text 1.5 -2\nb words 0 10\n",
        "name\tvector\na\t1,5 -2\nb\t0 10\n",
        '{"name": "a", "x": 1.5, "y": -2, "about": "it"}\n{"name": "b", "x": 0, "y": 10}\n',
        "name;x;y\na;1,5;-2\nb;0;10\n",
        "a 1.5 -2\nb 0 10\n",
        "2 2\na 1.5 -2\nb 0 10\n",
        '{"name": "a", "vector": [1.5, -2]}\n{"name": "b", "vector": [0, 10]}\n',
    ],
)
def test_vectors_in_every_form(rows_in, saved, content):
    assert rows_in("vectors", saved(content)) == [("a", [1.5, -2]), ("b", [0, 10])]


@pytest.mark.parametrize(("second", "message"), [([1.0], "has 1 numbers"), ([1, None], "NaN"), (None, "has 0 numbers")])
def test_a_faulty_vector_is_named(rows_in, tmp_path, second, message):
    with pytest.raises(DdmlError, match=f"'b'.*{message}"):
        rows_in("vectors", parquet(tmp_path / "v.parquet", name=["a", "b"], vector=[[1.0, 2.0], second]))


def test_spark_ml_vectors_are_read_if_dense(rows_in, tmp_path):
    dense, sparse = {"indices": None, "values": [1.0, 2.0]}, {"indices": [0, 5], "values": [1.0, 2.0]}
    path = parquet(tmp_path / "v.parquet", 1, name=["a", "b"], features=[dense, sparse])
    with pytest.raises(DdmlError, match="vector_to_array"):
        rows_in("vectors", path)
    pq.write_table(pq.read_table(path)[:1], path)
    assert rows_in("vectors", path) == [("a", [1, 2])]


def test_a_cut_off_parquet_file_is_named(rows_in, saved, tmp_path):
    whole = parquet(tmp_path / "whole.parquet", src=["a"], dst=["b"]).read_bytes()
    with pytest.raises(DdmlError, match=r"cut\.parquet is cut off"):
        rows_in("links", saved(whole[:-9], "cut.parquet"))


def test_a_folder_of_text_files(rows_in, saved, tmp_path):
    saved("\ufeffone\r\ntwo", "texts/St. Louis.txt")
    saved(gzip.compress(b"three"), "texts/more/b.TXT.gz")
    saved(b"\x89PNG", "texts/picture.png")
    saved(b"\0", "texts/.DS_Store")
    assert rows_in("docs", tmp_path / "texts") == [("St. Louis", "one\ntwo", "St. Louis"), ("more/b", "three", "b")]
    assert rows_in("docs", tmp_path / "texts" / "*.txt") == [("St. Louis", "one\ntwo", "St. Louis")]


def test_a_result_of_communities_serves_as_categories(ingested, engine):
    out = Draft.in_scratch(engine.scratch(), "communities")
    out.part("communities").write_table(pa.table({"name": ["a", "b"], "community": [0, 1]}))
    assert ingested(categories=out.seal().location).categories == {("a", "0"), ("b", "1")}


def test_spark_reads_the_same_tables(ingested, saved, spark, spark_engine):
    spark.sql("SELECT * FROM VALUES (1, 2), (2, 3) AS edges(source, target)").createOrReplaceTempView("typed_edges")
    docs = saved('id,text\n1,"two\nlines"\n2,"more ""words"""\n')
    found = ingested(links="table:typed_edges", docs=docs, on=spark_engine, settings={"ingest.split_bytes": 12})
    assert found.links == {(1, 2), (2, 3)}
    assert found.text == {1: "two\nlines", 2: 'more "words"', 3: ""}
