import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ddml_spark.kernels.distinct import distinct_pairs

COLUMNS = st.sampled_from([1, 7, 2**27, 2**31 - 1]).map(lambda most: st.integers(most - 1, most) | st.integers(0, most))


@given(COLUMNS.flatmap(lambda columns: st.lists(st.tuples(st.integers(0, 99), columns))))
def test_pairs_come_out_sorted_and_once(pairs):
    found = distinct_pairs(*np.array(pairs + pairs[::2], np.int64).reshape(-1, 2).T, 100)
    assert found.n_rows == 100
    assert list(zip(found.entry_rows().tolist(), found.indices.tolist(), strict=True)) == sorted(set(pairs))
