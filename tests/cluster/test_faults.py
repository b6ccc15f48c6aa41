import pytest

from benchmarks.faults import Trials
from tests.cluster.servers import BRIEF


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    """test_object_store.py kills an executor."""
    return Trials(tmp_path_factory.mktemp("faults"), options=BRIEF)


@pytest.mark.parametrize(
    ("fault", "stage", "outcome"),
    [
        ("driver killed", "model", "after one rerun"),
        ("disk full", "corpus", "after one rerun"),
    ],
)
def test_a_fault_changes_no_result(trials, fault, stage, outcome):
    assert trials.run(fault, stage, moment=0.5) == outcome
