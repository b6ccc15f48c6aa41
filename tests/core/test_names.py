from bisect import bisect_left

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark.kernels.names import count_before, encode, encode_sorted, find
from ddml_spark.kernels.strings import as_integers

# Few letters and long shared beginnings, so that names tie over whole words of eight bytes.
STRINGS = st.builds(str.__add__, st.sampled_from(["", "a" * 7, "a" * 8, "猫" * 6]), st.text("\0aé", max_size=10))
INTEGERS = st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3)
NUMERALS = st.integers(0, 30).map(str)
LISTS = st.one_of(
    st.tuples(st.just(kind), st.lists(names, max_size=6), st.lists(names, max_size=200))
    for kind, names in [(pa.string(), STRINGS), (pa.string(), NUMERALS), (pa.int64(), INTEGERS)]
)


@given(LISTS)
def test_encoding_agrees_with_a_dictionary(lists):
    kind, cut, names = lists
    array = pa.array(cut + names * 2, kind)[len(cut) :]
    for encoder, expected in [(encode, list(dict.fromkeys(names))), (encode_sorted, sorted(set(names)))]:
        distinct, positions = encoder(array)
        assert distinct.to_pylist() == expected
        assert [expected[position] for position in positions] == names * 2


@pytest.mark.parametrize("odd", ["07", "00", "", "-7", "7 ", ":", "999999999", str(2**32 + 7)])
def test_one_odd_name_among_numerals_stays_apart(odd):
    names = [*map(str, range(12)), odd] * 2
    distinct, positions = encode(pa.array(names))
    assert (distinct.to_pylist(), positions.tolist()) == (names[:13], [*range(13)] * 2)


@given(LISTS, st.booleans())
def test_searching_agrees_with_bisection(lists, among_few):
    kind, few, many = lists
    ordered, wanted = sorted(set(few if among_few else many)), few + many * among_few
    arrays = pa.array(ordered, kind), pa.array(wanted, kind)
    assert count_before(*arrays).tolist() == [bisect_left(ordered, name) for name in wanted]
    assert find(*arrays).tolist() == [ordered.index(name) if name in ordered else -1 for name in wanted]


@given(st.lists(st.integers(-(2**64), 2**64)))
def test_only_exact_spellings_are_integers(numbers):
    others = ["", "-0", "07", "+7", " 7", "7\n", "7.0", "1e3", "٧", str(2**63), str(-(2**63) - 1)]
    found = as_integers(pa.array([*map(str, numbers), *others])).to_pylist()
    assert found == [number if -(2**63) <= number < 2**63 else None for number in numbers] + [None] * len(others)
