"""The matcher against brute force, and what holds for any text."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from ddml_spark.kernels.mentions import (
    GUESS,
    LABEL,
    NAME,
    SHORT,
    find_mentions,
    index_names,
    join_parts,
    label_names,
    redirect_names,
    title_names,
)

BITS = 12
SINGULARS = {"cities": "city", "boxes": "box", "kilns": "kiln", "москвы": "москва"}
NAME_WORDS = [*SINGULARS.values(), "kilner", "boxer", "straße", "café", "c", "c++", "1914"]
quick = settings(max_examples=100)

phrases = st.lists(st.sampled_from(NAME_WORDS), min_size=1, max_size=3).map(" ".join)
few_phrases = st.lists(phrases, min_size=1, max_size=5, unique=True)
respellings = st.sampled_from([str, str.upper, str.title, lambda word: unicodedata.normalize("NFD", word)])
words = st.builds(lambda word, respell: respell(word), st.sampled_from([*NAME_WORDS, *SINGULARS, "cited"]), respellings)
gaps = st.sampled_from([" ", " ", " ", " ", "  ", "\xa0", ", ", "\n", " (", "! "])
pieces = st.sampled_from(
    [*"()\"“”'-.+#$*_, \n\r\0İıיבו北イ́\xad😀ﷺ", "://", "kiln", "Kilns", "box", "ירושלים", "x" * 130]
)
any_text = st.lists(pieces | st.characters(codec="utf-8"), max_size=12).map("".join)


@st.composite
def texts_with(draw, names):
    """Words at random among whole names, which would otherwise be rare."""
    parts = draw(st.lists(st.tuples(words | st.sampled_from(names), gaps), max_size=20))
    return "".join(word + gap for word, gap in parts)


def brute_force(names, text):
    """(start, length, page, inflection, nested) for each run of words that spells a name, or its plural or case."""
    tokens, matches = list(re.finditer(r"[^\s,(!]+", text)), []
    for first in range(len(tokens)):
        for last in range(first, len(tokens)):
            written = text[tokens[first].start() : tokens[last].end()]
            folded = re.split("[ \xa0]+", unicodedata.normalize("NFC", written).casefold())
            for page, name in enumerate(names):
                if [SINGULARS.get(word, word) for word in folded] == (wanted := name.casefold().split()):
                    start = len(text[: tokens[first].start()].encode())
                    matches.append((start, len(written.encode()), page, int(folded != wanted)))
    for start, length, page, inflection in matches:
        nested = any(at <= start and start + length <= at + size and size > length for at, size, _, _ in matches)
        if not (nested and inflection):
            yield start, length, page, inflection, nested


def labelled(labels, language):
    return label_names(pa.array(labels, pa.string()), np.arange(len(labels)) % 3, language)


@quick
@given(st.data(), few_phrases)
def test_real_mentions_are_those_of_brute_force(data, titles):
    text = data.draw(texts_with(titles))
    records = find_mentions(pa.array([text]), index_names(title_names(pa.array(titles), 0, "en"), BITS), "en").records
    real = records[(records["kind"] <= SHORT) & (records["inflection"] < GUESS)]
    assert sorted(real[["start", "length", "page", "inflection", "nested"]].tolist()) == sorted(
        brute_force(titles, text)
    )


@quick
@given(st.data(), few_phrases, few_phrases)
def test_labels_add_their_own_spans_and_leave_no_trace(data, titles, labels):
    texts = pa.array([data.draw(texts_with(titles + labels))])
    names = title_names(pa.array(titles), 0, "en")
    without = find_mentions(texts, index_names(names, BITS), "en").records
    both = find_mentions(texts, index_names(np.concatenate([labelled(labels, "en"), names]), BITS), "en").records
    assert both[both["kind"] != LABEL].tolist() == without.tolist()

    spans = {
        (start, length, page % 3)
        for page, label in enumerate(labels)
        for start, length, _, inflection, _ in brute_force([label], texts[0].as_py())
        if not inflection
    }
    span = ["start", "length", "page"]
    assert sorted(both[both["kind"] == LABEL][span].tolist()) == sorted(
        spans - set(without[without["inflection"] == 0][span].tolist())
    )


@quick
@given(st.lists(any_text, min_size=1, max_size=4), st.lists(any_text, max_size=4), st.sampled_from([None, "tr", "ltg"]))
def test_any_mention_is_a_balanced_span_of_one_block(titles, others, language):
    names = np.concatenate([title_names(pa.array(titles), 0, language), labelled(others, language)])
    index, texts = index_names(names, BITS), [*titles, None, " ".join(others + titles), *others]
    offsets, lengths, records = find_mentions(pa.array(["skipped", *texts])[1:], index, language)
    for row, text in enumerate(texts):
        own, alone = (
            records[offsets[row] : offsets[row + 1]],
            find_mentions(pa.array([text], pa.string()), index, language),
        )
        assert (own.tolist(), lengths[row]) == (alone.records.tolist(), alone.lengths[0])
        assert (np.diff(own["start"]) >= 0).all()
        assert (own["position"] + own["words"] <= lengths[row]).all()
        for start, length in own[["start", "length"]].tolist():
            span = text.encode()[start : start + length].decode()
            categories = [unicodedata.category(character) for character in span if character not in "„‚"]
            assert len(span.encode()) == length > 0
            assert "\n" not in span
            assert categories.count("Ps") == categories.count("Pe")


@settings(quick, max_examples=30)
@given(st.lists(phrases, min_size=2, max_size=40), st.lists(phrases, min_size=1, max_size=20), st.randoms())
def test_an_index_is_the_same_however_its_names_are_shared_out(titles, redirects, random):
    pages = np.arange(len(redirects)) % len(titles)
    others = [redirect_names(pa.array(redirects), pages, "en"), labelled(redirects, "en")]
    whole = index_names(np.concatenate([title_names(pa.array(titles), 0, "en"), *others]), BITS)
    names = np.concatenate(
        [*others, title_names(pa.array(titles[1:]), 1, "en"), title_names(pa.array(titles[:1]), 0, "en")]
    )
    names = names[np.random.default_rng(random.getrandbits(32)).permutation(len(names))]
    joined = join_parts(index_names(names[names["key"] >> np.uint64(62) == part], BITS, 4) for part in range(4))
    for field, expected in zip(joined, whole, strict=True):
        np.testing.assert_array_equal(field, expected)


def test_no_names_and_no_texts():
    nothing = pa.array([], pa.string())
    assert title_names(nothing, 0, None).dtype == NAME
    index = index_names(title_names(nothing, 0, None), BITS)
    assert find_mentions(nothing, index, None).offsets.tolist() == [0]
    assert find_mentions(pa.array(["two words"]), index, None).lengths.tolist() == [2]


def test_texts_in_several_chunks():
    index = index_names(title_names(pa.array(["Kiln"]), 0, "en"), BITS)
    offsets, _, records = find_mentions(pa.array([" " * (3 << 20) + "kilns " * row for row in range(5)]), index, "en")
    assert np.diff(offsets).tolist() == [0, 1, 2, 3, 4]
    assert records["start"][offsets[1:-1]].tolist() == [3 << 20] * 4
