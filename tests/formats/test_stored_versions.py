"""What each released format version stored must open whole, and still mean the same."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from ddml_spark import Linker
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.manifest import FORMAT_VERSION
from tests.cluster.results import differences
from tests.formats.write_sample import KEPT


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def sample(request, tmp_path):
    """A copy, since a corpus takes in its index."""
    name = f"version-{request.param}"
    return shutil.copytree(Path(__file__).parent / name, tmp_path / name)


@pytest.mark.parametrize("kind", KEPT)
def test_each_output_can_be_shown(ddml, sample, kind):
    done = ddml("show", sample / kind)
    assert done.exit_code == 0
    assert kind in done.stdout.lower()


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        ("features", "features {0}/corpus --model {0}/features"),
        ("links", "score {0}/corpus --model {0}/model --top 2"),
        ("suggestions", "suggest {0}/corpus --model {0}/suggestions --top 2"),
        ("ranks", "rank {0}/corpus"),
    ],
)
def test_a_stored_corpus_and_model_give_the_stored_result(ddml, sample, tmp_path, kind, command):
    if kind == "ranks":
        command += " --method " + ("diffusion" if sample.name in ("version-1", "version-2") else "pagerank")
    done = ddml(*(word.format(sample) for word in command.split()), "--out", tmp_path / kind)
    assert done.exit_code == 0, done.stderr
    if sample.name == f"version-{FORMAT_VERSION}" or kind in ("features", "ranks"):
        assert differences(tmp_path / kind, sample / kind) == []
        return
    # A migrated ranker reads today's mentions, so it gives nearly the same links and probabilities.
    stored, found = (pd.read_parquet(folder / kind / kind) for folder in (sample, tmp_path))
    both = stored.merge(found, on=["src", "dst"])
    assert len(both) > 0.85 * len(stored)
    assert (
        len(stored[stored.probability > 0.5].merge(found, on=["src", "dst"])) > 0.97 * (stored.probability > 0.5).sum()
    )
    assert (both.probability_x - both.probability_y).abs().mean() < 0.04


def test_an_older_corpus_gives_no_anchors_and_says_why(ddml, tmp_path):
    done = ddml("suggest", Path(__file__).parent / "version-2/corpus", "--out", tmp_path / "out")
    assert "older format that keeps no places" in done.stderr
    assert pd.read_parquet(tmp_path / "out/suggestions").anchor.isna().all()


def test_a_linker_opens_a_stored_model(sample):
    title = Corpus.open(str(sample / "corpus")).names()[7].as_py()
    assert title in Linker.open(sample / "suggestions").suggest(f"It is near {title}.")["anchor"].to_pylist()
