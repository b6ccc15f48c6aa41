import pickle

import numpy as np
import pytest

from ddml_spark.config import load_settings
from ddml_spark.kernels.signals.content import side_by_side
from ddml_spark.stages.signals import SIGNAL_NAMES, indexing, prepare_signals

DOCS = {
    "Bee": "An insect that visits each flower for nectar and pollen, and makes honey.",
    "Flower": "It offers nectar and pollen to bumblebees.",
    "Granite": "A rock of quartz and feldspar.",
    "Honey": "Made by bees from nectar.",
    "Obsidian": "A glassy rock without quartz or feldspar crystals.",
    "Stub": "",
}
ALL_PAIRS = np.nonzero(~np.eye(len(DOCS), dtype=bool))


def signals_of(engine, corpus, **options):
    return prepare_signals(engine, corpus, load_settings({"features.min_pages": 1}), **options)


def matrix_of(signals, src, dst):
    return side_by_side(signals.columns(src, dst))


def test_signals_depend_on_neither_links_nor_blocks_nor_order(engine, make_corpus):
    expected = matrix_of(signals_of(engine, make_corpus(docs=DOCS)), *ALL_PAIRS)
    other = signals_of(engine, make_corpus(docs=DOCS, links=[("Bee", "Granite")], block_bytes=1))
    order = np.random.default_rng(0).permutation(len(expected))
    assert expected.shape == (30, len(SIGNAL_NAMES))
    assert np.isfinite(expected).all()
    assert np.array_equal(matrix_of(other, *(ids[order] for ids in ALL_PAIRS)), expected[order])


def test_titles_indexed_in_parts_give_the_whole_index(engine, make_corpus, monkeypatch):
    titles = [f"Word{number % 7}s of word{number} (kind {number % 3})" for number in range(60)]
    redirects = [(title.upper().partition(" (")[0], title) for title in titles[::2]]
    whole = indexing.index_titles(engine, make_corpus(pages=titles, redirects=redirects)).arrays
    monkeypatch.setattr(indexing, "_BITS_A_PART", 6)
    in_parts = indexing.index_titles(engine, make_corpus(pages=titles, redirects=redirects, block_bytes=500)).arrays
    assert len(whole["names"])
    np.testing.assert_equal(in_parts, whole)


def test_reasons_quote_the_mention_or_name_shared_words(engine, make_corpus):
    corpus = make_corpus(docs=DOCS, redirects=[("Bumblebee", "Bee")], block_bytes=1)
    src, dst = corpus.find(["Honey", "Flower", "Granite", "Stub"]), corpus.find(["Bee", "Bee", "Obsidian", "Bee"])
    plural, redirect, words, none = signals_of(engine, corpus).reasons(src, dst).to_pylist()
    assert (plural, redirect, none) == ('mentions "bees"', 'mentions "bumblebees"', None)
    assert words.startswith("shares words: ")
    assert set(words.removeprefix("shares words: ").split(", ")) <= {"a", "rock", "quartz", "feldspar"}


def test_candidates_stay_inside_the_set_and_put_mentions_first(engine, make_corpus):
    corpus = make_corpus(docs=DOCS, block_bytes=1)
    src, dst = signals_of(engine, corpus).candidates(corpus.find(["Bee", "Granite", "Honey", "Obsidian"]), 1)
    pairs = dict(zip(corpus.names().take(src).to_pylist(), corpus.names().take(dst).to_pylist(), strict=True))
    assert pairs == {"Bee": "Honey", "Honey": "Bee", "Granite": "Obsidian", "Obsidian": "Granite"}


def test_without_mentions_only_the_words_speak(engine, make_corpus):
    matrix = matrix_of(signals_of(engine, make_corpus(docs=DOCS), mentions=False), *ALL_PAIRS)
    varying = {name for name, column in zip(SIGNAL_NAMES, matrix.T, strict=True) if np.ptp(column)}
    assert varying == {"cosine", "src_length", "dst_length"}


@pytest.mark.parametrize("content", [{"links": [("a", "b")]}, {"docs": {"a": "", "b": "?"}}])
def test_pages_without_words_give_no_evidence(engine, make_corpus, content):
    signals, pair = signals_of(engine, make_corpus(**content)), (np.array([0]), np.array([1]))
    assert matrix_of(signals, *pair).shape == (1, len(SIGNAL_NAMES))
    assert (signals.cosine(*pair)[0], signals.mentioned(*pair)[0]) == (0, False)
    assert signals.reasons(*pair).to_pylist() == [None]
    assert len(signals.candidates(np.arange(2), 5)[0]) == 0


def test_the_handle_travels_without_its_arrays(engine, make_corpus):
    signals = signals_of(engine, make_corpus(docs=DOCS))
    before = pickle.dumps(signals)
    expected = matrix_of(signals, *ALL_PAIRS)
    assert pickle.dumps(signals) == before
    assert np.array_equal(matrix_of(pickle.loads(before), *ALL_PAIRS), expected)
