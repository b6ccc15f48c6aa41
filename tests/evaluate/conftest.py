import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

QUICK = "--set", "suggest.training_links=400"


@pytest.fixture(scope="module")
def wiki():
    """Six categories of 24 pages. Pages link within their subject, and mention most pages that they link to."""
    random = np.random.default_rng(0)
    names = [f"Page{number:03}" for number in range(144)]
    links = [
        (names[a], names[b])
        for a, b in permutations(range(144), 2)
        if random.random() < (0.5 if a // 8 == b // 8 else 0.04 if a // 24 == b // 24 else 0.002)
    ]
    docs = {
        name: " ".join(
            [f"subject{number // 8 % 3}word{word}" for word in random.integers(20, size=30)]
            + [dst for src, dst in links if src == name and random.random() < 0.8]
        )
        for number, name in enumerate(names)
    }
    categories = [(name, f"C{number // 24}") for number, name in enumerate(names)] + [("Page000", "C5")]
    return {"links": links, "docs": docs, "categories": categories}


@pytest.fixture(scope="module")
def corpus(make_corpus, wiki):
    return make_corpus(**wiki).location


@pytest.fixture(scope="module")
def evaluate(ddml, tmp_path_factory):
    def run(*arguments):
        out = tmp_path_factory.mktemp("evaluation")
        done = ddml("evaluate", *arguments, *QUICK, "--out", out)
        assert done.exit_code == 0, done.stderr
        return out

    return run


def table(folder, name, split=None):
    rows = pd.read_parquet(folder / name)
    return rows[rows.split == split] if split else rows


def figures(folder, split):
    return table(folder, "metrics", split).pivot(index="method", columns="metric", values="value")


def edges(rows):
    return set(zip(rows.src, rows.dst, strict=True))


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())
