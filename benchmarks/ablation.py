"""The table of docs/suggestions.md that shows what each kind of evidence adds: python -m benchmarks.ablation"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import DATA, ddml

METRIC, PREFERENCES = ["metric", "diffused_metric"], ["degree_preferences"]
DIFFUSION = ["diffusion", "diffused_vectors", "diffused_metric", "similar_diffusion"]
WITHOUT = {
    "nothing": [],
    "the metric": METRIC,
    "degree preferences": PREFERENCES,
    "diffusion": DIFFUSION,
    "all three": METRIC + PREFERENCES + DIFFUSION,
    "mentions": None,
}
Judge = Callable[[Path], float]


def citations(folder: Path, name: str, *, new_pages: bool) -> tuple[list[object], Judge]:
    """Hits@100 of a hidden 30% of the links; or the AUC of the links from a tenth of the pages, which lose them all."""
    random, words = np.random.default_rng(0), DATA / "citation" / name / "word_counts.parquet"
    links = pd.read_csv(words.with_name("links.tsv"), sep="\t").query("src != dst")
    links, pages = np.unique(np.sort(links.to_numpy(str)), axis=0), np.unique(pd.read_parquet(words).name.to_numpy(str))
    is_new = np.isin(links, random.choice(pages, len(pages) // 10, replace=False))
    hidden = is_new.any(axis=1) if new_pages else random.random(len(links)) < 0.3
    true = np.where(is_new[hidden, :1], links[hidden], links[hidden, ::-1])
    false = np.column_stack(
        [true[:, 0] if new_pages else random.choice(pages, len(true)), random.choice(pages, len(true))]
    )
    asked = pd.DataFrame(np.vstack([true, false]), columns=["src", "dst"])
    asked.drop_duplicates().to_parquet(folder / "pairs.parquet", index=False)
    pd.DataFrame(links[~hidden], columns=["src", "dst"]).to_parquet(folder / "links.parquet")
    ddml(
        "ingest",
        "--links",
        folder / "links.parquet",
        "--undirected",
        "--word-counts",
        words,
        "--out",
        folder / "corpus",
    )

    def judge(result: Path) -> float:
        right, wrong = np.split(asked.merge(pd.read_parquet(result), "left").score.to_numpy(), 2)
        return float(
            np.mean(np.searchsorted(np.sort(wrong), right) / len(wrong) if new_pages else right > np.sort(wrong)[-100])
        )

    return ["--pairs", folder / "pairs.parquet"], judge


def wikispeedia(folder: Path) -> tuple[list[object], Judge]:
    """The share of a hidden tenth of the links among each page's ten suggestions."""
    source = DATA / "wikispeedia"
    links = pd.read_csv(source / "links.tsv", sep="\t", keep_default_na=False).query("src != dst")
    hidden = np.random.default_rng(0).random(len(links)) < 0.1
    links[~hidden].to_parquet(folder / "links.parquet", index=False)
    ddml("ingest", "--links", folder / "links.parquet", "--docs", source / "docs.parquet", "--out", folder / "corpus")
    return [], lambda result: len(links[hidden].merge(pd.read_parquet(result))) / hidden.sum()


def main() -> None:
    tasks = {
        "Cora, Hits@100": lambda folder: citations(folder, "cora", new_pages=False),
        "PubMed, Hits@100": lambda folder: citations(folder, "pubmed", new_pages=False),
        "Cora, new pages' AUC": lambda folder: citations(folder, "cora", new_pages=True),
        "Wikispeedia, recall at 10": wikispeedia,
    }
    print(f"| without | {' | '.join(WITHOUT)} |\n|---|{'--:|' * len(WITHOUT)}")
    for task, prepare in tasks.items():
        with tempfile.TemporaryDirectory() as scratch:
            (options, judge), out, cells = prepare(Path(scratch)), Path(scratch, "out"), []
            for signals in WITHOUT.values():
                if signals is None and options:
                    cells.append("")  # these corpora have no text
                    continue
                left_out = "suggest.mentions=false" if signals is None else f"suggest.without={signals}"
                ddml("suggest", Path(scratch, "corpus"), *options, "--set", left_out, "--out", out, "--overwrite")
                cells.append(f"{judge(out / 'suggestions'):.3f}")
        print(f"| {task} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
