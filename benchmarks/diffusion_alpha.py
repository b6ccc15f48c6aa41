"""What `--alpha auto` gains over 0.9."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import DATA, Row, benchmark, ddml
from ddml_spark.config import Settings, load_settings
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.sources.tables import read_small_table
from ddml_spark.stages.classify import classify
from ddml_spark.stages.ingest import derive_corpus
from ddml_spark.stages.suggest import Request, suggest
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

SEEDS_A_CLASS, HIDDEN_LINKS = 20, 500
Trial = Callable[[Settings], tuple[float, float]]


def label_trial(engine: Engine, corpus: Corpus, known: pa.Table, settings: Settings) -> tuple[float, float]:
    """Accuracy on the known labels that were not drawn as seeds, and the α used."""
    known = known.take(np.random.default_rng(settings.seed).permutation(len(known)))
    labels, is_seed = np.array(known["label"]), np.zeros(len(known), np.bool_)
    for label in np.unique(labels):
        is_seed[np.flatnonzero(labels == label)[:SEEDS_A_CLASS]] = True
    out = Draft.in_scratch(engine.scratch(), "labels")
    classify(engine, corpus, known.filter(is_seed), settings, out)
    found = np.array(out.seal().table("labels")["label"])[corpus.find(known["name"])]
    return float((found == labels)[~is_seed].mean()), out.facts["alpha"]


def link_trial(engine: Engine, corpus: Corpus, settings: Settings) -> tuple[float, float]:
    """The share of hidden links among their sources' ten suggestions, and the α used."""
    links = corpus.all_links()
    hidden = np.random.default_rng([1, settings.seed]).choice(corpus.n_links, HIDDEN_LINKS, replace=False)
    src, dst = links.entry_rows()[hidden], links.indices[hidden]
    rest = derive_corpus(engine, corpus, engine.scratch(), hidden_links=(np.r_[src, dst], np.r_[dst, src]))
    out = Draft.in_scratch(engine.scratch(), "suggestions")
    pages = pa.table({"name": rest.names().take(np.unique(src))})
    suggest(engine, rest, settings.changed({"suggest.method": "diffusion"}), out, Request(pages=pages))
    found = out.seal().table("suggestions")
    pairs = set(zip(rest.find(found["src"]), rest.find(found["dst"]), strict=True))
    return float(np.mean([pair in pairs for pair in zip(src, dst, strict=True)])), out.facts["alpha"]


def compared(work: str, trial: Trial, repeats: int, links_only: bool = False) -> Row:
    def at(alpha: float | str) -> np.ndarray:
        changes = {"diffusion.alpha": alpha, "classify.links_only": links_only}
        return np.array([trial(load_settings(changes, {"seed": seed})) for seed in range(repeats)])

    fixed, chosen = at(0.9), at("auto")
    alphas = ", ".join(f"{alpha:g}" for alpha in chosen[:, 1])
    return Row(
        work, note=f"{fixed[:, 0].mean():.3f} at 0.9, {chosen[:, 0].mean():.3f} with `auto`, which chose {alphas}"
    )


def known_labels(engine: Engine, source: Path, corpus: Corpus) -> pa.Table:
    """A citation graph's training and test labels; or Wikispeedia's top subjects, where a page has just one."""
    read = partial(read_small_table, engine, "labels", settings=load_settings())
    if (source / "test.tsv").exists():
        return pa.concat_tables(read(str(source / name)) for name in ("train.tsv", "test.tsv"))
    rows = read(str(source / "categories.tsv"))
    subjects = pa.table({"name": rows["name"], "label": pc.list_element(pc.split_pattern(rows["label"], "."), 0)})
    counted = subjects.group_by("name", use_threads=False).aggregate([("label", "count_distinct"), ("label", "min")])
    single = counted.filter(pc.equal(counted["label_count_distinct"], 1)).select(["name", "label_min"])
    return single.rename_columns(["name", "label"]).filter(corpus.find(single["name"]) >= 0)


@benchmark
def diffusion_alpha(folder: Path, scale: float) -> Iterator[Row]:
    """Means over five random draws. Labels: accuracy from 20 seeds a class, on the other labelled pages. Links: the
    share of 500 hidden links that `suggest --method diffusion` puts among their sources' ten best.
    """
    repeats = max(round(5 * scale), 1)
    for source in (DATA / "wikispeedia", *sorted((DATA / "citation").iterdir())):
        words = (
            ("--docs", source / "docs.parquet")
            if source.name == "wikispeedia"
            else ("--word-counts", source / "word_counts.parquet")
        )
        ddml("ingest", "--links", source / "links.tsv", *words, "--out", folder / source.name)
        corpus = Corpus.open(str(folder / source.name))
        with Engine(Location.of(folder)) as engine:
            labelling = partial(label_trial, engine, corpus, known_labels(engine, source, corpus))
            yield compared(f"{source.name}, labels from links", labelling, repeats, links_only=True)
            yield compared(f"{source.name}, labels with words", labelling, repeats)
            yield compared(f"{source.name}, hidden links", partial(link_trial, engine, corpus), repeats)
