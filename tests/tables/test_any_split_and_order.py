"""A table gives one corpus, wherever it is cut and however its rows are ordered."""

import csv
import io
import json
import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddml_spark.sources.tables import blocks

NAMES = st.sampled_from(["a", "b c", 'The "Blue" Room', "x,y;z", "two\nlines", "C:\\", "#tag", "é"])
# Their sum depends on its order. Written with a decimal comma, 1250 is "1.250" and 1.125 is "1,125".
WEIGHTS = st.sampled_from([0.1, 0.2, 0.3, 1e16, 1250.0, 1.125])
LINKS = st.lists(st.tuples(NAMES, NAMES, st.lists(WEIGHTS, min_size=1, max_size=4)), max_size=5)
DOCS = st.lists(st.tuples(NAMES, st.text('ab"\\,\n#', min_size=1, max_size=6)), min_size=1, max_size=6)


def as_csv(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def as_spark_csv(rows):
    def field(cell):
        escaped = cell.replace("\\", "\\\\").replace('"', '\\"')
        return f'"{escaped}"' if {*'",\n'} & {*cell} else cell

    return "".join(",".join(field(str(cell)) for cell in row) + "\n" for row in rows)


def as_german_tsv(rows):
    marks = str.maketrans(",.", ".,")
    spelled = [[cell if isinstance(cell, str) else f"{cell:,.6g}".translate(marks) for cell in row] for row in rows]
    return as_csv(spelled, "\t")


def as_json_lines(rows):
    return "".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:])


def content_of(found):
    names = found.names
    edges = {(names[row["src"]], names[row["dst"]]): row["weight"] for row in found.corpus.table("edges").to_pylist()}
    loops = np.concatenate([found.corpus.self_loops(block) for block in range(found.corpus.n_blocks)])
    return names, found.text, edges | {(name, name): loop for name, loop in zip(names, loops, strict=True) if loop}


@pytest.mark.parametrize("write", [as_csv, as_spark_csv, as_german_tsv, as_json_lines])
@settings(max_examples=8)
@given(repeated=LINKS, docs=DOCS, split_bytes=st.integers(8, 90), block_bytes=st.integers(3, 60), random=st.randoms())
def test_the_corpus_is_the_same(ingested, saved, monkeypatch, write, repeated, docs, split_bytes, block_bytes, random):
    # One row in each file settles its decimal mark and its escape.
    links = [('"', "a", 0.5), *((src, dst, weight) for src, dst, weights in repeated for weight in weights)]
    docs = [('"', "a"), *docs]

    def corpus(**settings):
        tables = {"links": [("src", "dst", "weight"), *links], "docs": [("name", "text"), *docs]}
        paths = {kind: saved(write(rows), f"{kind}.txt") for kind, rows in tables.items()}
        return content_of(ingested(settings={"ingest": settings}, **paths))

    whole = corpus()
    random.shuffle(links), random.shuffle(docs)
    with monkeypatch.context() as patch:
        patch.setattr(blocks, "BLOCK_BYTES", block_bytes)
        assert corpus(split_bytes=split_bytes) == whole

    weights, texts = defaultdict(list), defaultdict(list)
    for src, dst, weight in links:
        weights[src, dst].append(weight)
    for name, text in docs:
        texts[name].append(text)
    assert whole[1] == {name: "\n".join(sorted(texts[name])) for name in whole[0]}
    assert whole[2] == pytest.approx({link: math.fsum(each) for link, each in weights.items()}, rel=1e-12)


@pytest.mark.parametrize("split_bytes", [10, 1 << 20])
def test_one_stray_quote_makes_a_whole_tsv_file_unquoted(rows_in, saved, monkeypatch, split_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 12)
    path = saved('src\tdst\n"Help!"\ta\n' + "b\tc\n" * 9 + '"Heroes" (album)\ta\n')
    assert [src for src, _ in rows_in("links", path, split_bytes)[::10]] == ['"Help!"', '"Heroes" (album)']
