import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark.kernels.signals.mentions import DETAILS, find_mentions
from ddml_spark.kernels.signals.titles import index_bits, index_names, redirect_names, title_names


def index_of(titles, redirects=()):
    pages = np.array([titles.index(target) for _, target in redirects], np.int32)
    aliases = pa.array([alias for alias, _ in redirects], pa.string())
    names = np.concatenate([title_names(pa.array(titles, pa.string()), 0), redirect_names(aliases, pages)])
    return index_names(names, index_bits(len(titles) + len(redirects)))


def mentions(titles, texts, redirects=()):
    """For each text, {title: details and phrase}. The texts belong to pages that follow the titled ones."""
    index = index_of(titles, redirects)
    found = find_mentions(pa.array(texts, pa.string()), index, len(titles), len(titles) + len(texts))
    entries = [
        (titles[page], dict(zip(DETAILS, details.tolist(), strict=True), phrase=phrase))
        for page, details, phrase in zip(found.pages, found.details, found.phrases.to_pylist(), strict=True)
    ]
    return [dict(entries[start:stop]) for start, stop in zip(found.indptr, found.indptr[1:], strict=False)]


WORDS = st.sampled_from(["sea", "Sea", "seas", "season", "red", "RED", "reddish", "über", "море", "x1", "of"])


@given(
    st.lists(st.lists(WORDS, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=8, unique=True),
    st.lists(st.lists(WORDS | st.sampled_from(".,\n—"), max_size=30).map(" ".join), min_size=1, max_size=4),
)
def test_exact_counts_agree_with_a_search_for_each_title(titles, texts):
    for text, found in zip(texts, mentions(titles, texts), strict=True):
        words = re.findall(r"\w+", text.lower())
        for title in titles:
            wanted = title.lower().split()
            count = sum(words[at : at + len(wanted)] == wanted for at in range(len(words)))
            assert found.get(title, {}).get("exact_count", 0) == count


@pytest.mark.parametrize(
    ("title", "text", "phrase"),
    [
        ("東京都", "私は東京都に住んでいます", "東京都"),
        ("กรุงเทพ", "เขาไปกรุงเทพเมื่อวาน", "กรุงเทพ"),
        ("भारत", "वह भारत में है", "भारत"),
        ("서울", "그는 서울에 산다", "서울에"),
        ("Москва", "Он живёт в Москве.", "Москве"),
        ("Красная площадь", "на Красной площади", "Красной площади"),
        ("Country", "Many countries signed.", "countries"),
        ("Mercury (planet)", "Past Mercury it flew.", "Mercury"),
        ("Boston, Massachusetts", "She left Boston.", "Boston"),
        ("Leo Tolstoy", "He read Tolstoy twice.", "Tolstoy"),
        ("Red_Sea", "the Red\n  Sea coast", "Red\n  Sea"),
        (unicodedata.normalize("NFD", "Café"), "at the café", "café"),
    ],
)
def test_names_are_found_in_any_script_and_inflected(title, text, phrase):
    assert mentions([title], [text])[0][title]["phrase"] == phrase


@pytest.mark.parametrize(("title", "text"), [("Cat", "concatenate catalogue"), ("1990", "19901"), ("!!!", "so!!!")])
def test_parts_of_words_are_no_mentions(title, text):
    assert mentions([title], [text]) == [{}]


def test_a_name_does_not_run_from_one_text_into_the_next():
    assert [found.get("Red Sea", {}).get("exact_count", 0) for found in mentions(["Red Sea"], ["red", "sea"])] == [0, 0]


def test_a_redirect_is_a_further_name():
    [found] = mentions(["United Kingdom"], ["in the UK now"], redirects=[("UK", "United Kingdom")])
    assert (found["United Kingdom"]["phrase"], found["United Kingdom"]["exact_count"]) == ("UK", 1)


def test_doubtful_mentions_are_less_sure():
    texts = ["to York we went", "to New York we went", "with AIDS now", "hearing aids now"]
    alone, nested, acronym, word = mentions(["AIDS", "New York", "York"], texts)
    assert (alone["York"]["nested"], nested["York"]["nested"], nested["New York"]["nested"]) == (0, 1, 0)
    assert nested["York"]["sureness"] < alone["York"]["sureness"]
    assert word["AIDS"]["sureness"] < acronym["AIDS"]["sureness"]


def test_the_surest_mention_gives_the_phrase():
    [found] = mentions(["Leo Tolstoy"], ["Tolstoy, that is Leo Tolstoy, or Tolstoy."])
    assert (found["Leo Tolstoy"]["phrase"], found["Leo Tolstoy"]["count"]) == ("Leo Tolstoy", 3)


def test_a_word_that_many_titles_share_names_none_of_them():
    titles = [f"List of item{number}" for number in range(50)]
    assert set(mentions(titles, ["A list of things. A list of item7."])[0]) == {"List of item7"}


def test_titles_that_share_only_their_stems_are_told_apart():
    titles = [f"Mari{first}{second} Garcia" for first in "abcdefghij" for second in "abcdefghij"]
    assert set(mentions([*titles, *["Index"] * 40], ["An index by Marida Garcia."])[0]) == {"Marida Garcia"}


def test_a_page_does_not_mention_itself():
    index = index_of(["Cat", "Dog"])
    found = find_mentions(pa.array(["cat, cat and dog", None]), index, 0, 2)
    assert (found.indptr.tolist(), found.pages.tolist()) == ([0, 1, 1], [1])
    assert found.own_forms.sum(axis=1).tolist() == [2, 0]


def test_many_titles_over_many_chunks_of_text():
    titles = [f"w{number} v{number % 97}" for number in range(30_000)]
    named = np.random.default_rng(0).integers(len(titles), size=(300, 200))
    found = mentions(titles, [", and ".join(titles[page] for page in row) for row in named])
    for row, each in zip(named, found, strict=True):
        assert {title for title, details in each.items() if details["exact_count"]} == {titles[page] for page in row}


def test_a_text_of_nothing_but_namesakes_fits():
    titles = [f"Index ({number})" for number in range(30)]
    [found] = mentions(titles, ["index " * 200])
    assert [found[title]["count"] for title in titles] == [200] * 30
