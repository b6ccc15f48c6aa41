"""Nothing held out reaches the index or training: they are those of notes in which the links were never written."""

import numpy as np
import pandas as pd
import pytest

from tests.evaluate.conftest import QUICK, edges, table


def ingested(ddml, folder, wiki, links):
    """Every page of `wiki["links"]` is named by a label of its own, but only those in `links` are links."""
    (folder / "notes").mkdir(parents=True)
    for name, text in wiki["docs"].items():
        sentences = [" ".join(text.split()[:30]) + "."]
        for src, dst in wiki["links"]:
            label = f"alias{dst[4:]} thing"
            sentences += [f"See [{label}]({dst}.md) here." if (src, dst) in links else f"See {label} here."] * (
                src == name
            )
        (folder / "notes" / f"{name}.md").write_text(" ".join(sentences) + "\n")
    assert ddml("ingest", folder / "notes", "--out", folder / "corpus").exit_code == 0
    return folder / "corpus"


@pytest.mark.parametrize("split", ["drawn", "given"])
def test_scores_are_those_of_notes_that_never_had_the_hidden_links(ddml, evaluate, wiki, tmp_path, split):
    # Every link to Page005 is a test link, so its label can be known only by a leak.
    test = [link for at, link in enumerate(wiki["links"]) if at % 10 == 0 or link[1] == "Page005"]
    pd.DataFrame(test, columns=["src", "dst"]).to_csv(tmp_path / "test.csv", index=False)
    options = ("--split", "links", "--split", "pages") if split == "drawn" else ("--test-links", tmp_path / "test.csv")
    out = evaluate(ingested(ddml, tmp_path / "whole", wiki, set(wiki["links"])), *options)
    pairs, known = table(out, "pairs"), edges(table(out, "training_links"))
    assert pairs.link.sum() > 50
    assert known.isdisjoint(edges(pairs))

    pairs[["src", "dst"]].to_parquet(tmp_path / "pairs.parquet")
    unlinked = ingested(ddml, tmp_path / "unlinked", wiki, known)
    done = ddml("suggest", unlinked, "--pairs", tmp_path / "pairs.parquet", *QUICK, "--out", tmp_path / "fair")
    assert done.exit_code == 0
    fair = pairs.merge(table(tmp_path / "fair", "suggestions"), "left", ["src", "dst"])
    np.testing.assert_allclose(fair.suggest, fair.score, atol=1e-4)
    labelled = fair.link & fair.dst.isin([dst for _, dst in known])
    assert fair.anchor[labelled].notna().mean() > 0.5, "labels must count as evidence, or none could leak"
    assert fair.anchor[fair.link & ~labelled].isna().all()
