"""However the work is cut, the results agree."""

import pytest

from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import Stored
from tests.cluster.results import differences


def held_out_precision(run):
    rows = Stored.open(str(run / "evaluation")).table("metrics").to_pylist()
    return {(row["split"], row["method"]): row["value"] for row in rows if row["metric"] == "average_precision"}


def test_the_main_job_in_more_parts(ddml, local_run, run_in_blocks, tmp_path):
    whole, split = Corpus.open(str(local_run)), Corpus.open(str(run_in_blocks))
    assert whole.n_blocks == 1 < split.n_blocks
    for stage in ("corpus", "ranks"):
        assert differences(run_in_blocks / stage, local_run / stage) == []
    assert held_out_precision(run_in_blocks) == pytest.approx(held_out_precision(local_run), abs=0.03)

    (tmp_path / "seeds.tsv").write_text(f"name\tlabel\n{whole.names()[0]}\ta\n{whole.names()[-1]}\tb\n")
    labels = ["--labels", tmp_path / "seeds.tsv", "--links-only"]
    ddml("classify", local_run, *labels, "--out", tmp_path / "whole")
    ddml("classify", run_in_blocks, *labels, "--out", tmp_path / "split")
    assert differences(tmp_path / "split", tmp_path / "whole") == []
