"""The table of decisions, as people and spreadsheets save it."""

from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark.config import Settings
from ddml_spark.editing.decisions import Decisions, Patterns
from ddml_spark.errors import DdmlError
from tests.keeping.test_apply import BOTH, GARDEN, LINKS

HEADER = "src\tdst\tdecision\tanchor\n"


@pytest.fixture
def read(engine, make_corpus, saved):
    corpus = make_corpus(pages=["'Tis", "007", "=x", "Bee", "Rose, wild"])
    return lambda content, name="d.tsv": Decisions.read(engine, corpus, str(saved(content, name)), Settings())


@pytest.mark.parametrize(
    "content",
    [
        f'\ufeff{HEADER}Bee\t"Rose, wild"\taccept\trose\n\tBee\treject\t\n',
        f"{HEADER}Bee\tRose, wild\taccept\trose\n\tBee\treject\nBee\t007\t\tbond\n".encode("utf-16"),
        "Source;Target;Anchor;Score;Decision\r\nBee ;Rose, wild;rose;0,5;Accepted\r\n;Bee;;;REJECT\r\n;;;;\r\n",
        'Bee,"Rose, wild",accept,rose\n,Bee,reject,\n',
    ],
)
def test_each_way_of_saving_gives_the_same_decisions(read, content):
    decisions = read(content)
    assert decisions.accepted.rows.to_pylist() == [{"src": 3, "dst": 4, "anchor": "rose"}]
    assert decisions.rejected.rows.to_pylist() == [{"src": None, "dst": 3, "anchor": None}]


def test_guarded_names_and_pages_that_have_gone(read):
    decisions = read(f"{HEADER}'007\t'=x\treject\n'Tis\t''Tis\treject\nBee\t'=gone\taccept\t'-x\n")
    assert decisions.rejected.rows.to_pydict() == {"src": [1, 0], "dst": [2, 0], "anchor": [None, None]}
    assert decisions.table.to_pylist()[2] == {"src": "Bee", "dst": "=gone", "decision": "accept", "anchor": "-x"}
    assert list(decisions.dropped.values()) == [1]


@pytest.mark.parametrize("content", ["", HEADER, f"\ufeff{HEADER}\n", f"{HEADER}Bee\t007\t\t\n"])
def test_nothing_is_decided_in_the_first_week(read, content):
    assert not len(read(content).settled.rows)


@pytest.mark.parametrize(
    ("row", "cause"), [("Bee\t007\tmaybe", "'maybe'"), ("Bee\t\taccept", "lacks its"), ("\t\treject", "every sugg")]
)
def test_a_row_that_makes_no_sense_is_named(read, row, cause):
    with pytest.raises(DdmlError, match=f"d.tsv: the row of .*{cause}"):
        read(f"{HEADER}Bee\t=x\treject\t\n{row}\t\n")


_cells = st.tuples(*[st.sampled_from([None, 0, 1])] * 2, st.sampled_from([None, "Rose", "bee"]))


@given(st.lists(_cells.filter(lambda row: row != (None, None, None)), max_size=4))
def test_an_empty_cell_matches_anything(rows):
    schema = pa.schema({"src": pa.int32(), "dst": pa.int32(), "anchor": pa.large_string()})
    patterns = Patterns(pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema))
    links = list(product([0, 1, 2], [0, 1], [None, "rose", "BEE"]))
    src, dst, anchors = zip(*links, strict=True)
    expected = [
        any(
            all(cell is None or str(cell).lower() == str(own).lower() for cell, own in zip(row, link, strict=True))
            for row in rows
        )
        for link in links
    ]
    assert patterns.match(np.array(src), np.array(dst), pa.array(anchors)).tolist() == expected


def test_apply_takes_what_is_accepted_or_likely_unless_it_is_rejected(ddml, vault, saved, suggested):
    out = suggested(root := vault(GARDEN), *LINKS, ("Rose", "Bee", None))
    rows = "Bee\tTulip\taccept\nTulip\tBee\taccept\n\t\treject\tBEE\n"
    rows += "Rose\tBee\taccept\nRose\tTulip\taccept\nAnt\tBee\taccept\n"
    done = ddml("apply", out, "--decisions", saved(HEADER + rows, "d.tsv"), "--min-probability", 0.8)
    assert (done.exit_code, (root / "Bee.md").read_text(), (root / "Tulip.md").read_text()) == (0, BOTH, "For a bee.")
    for reason in ("decisions on pages that have gone", "accepted pairs with no", "accepted pairs that are not among"):
        assert f"1 {reason}" in done.stdout


def test_the_keepers_own_words_must_start_at_the_suggested_place(ddml, vault, saved, suggested):
    out = suggested(root := vault(GARDEN), *LINKS)
    done = ddml("apply", out, "--decisions", saved(f"{HEADER}Bee\tRose\taccept\tbee\nBee\tTulip\taccept\ttulip and\n"))
    assert (done.exit_code, (root / "Bee.md").read_text()) == (1, "A bee likes a rose, a [[Tulip|tulip and]] a rose.\n")
