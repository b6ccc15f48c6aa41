"""The rounds that turn any readers' splits into a corpus, the same one however the input was split."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from ddml_spark.config.ingest import IngestSettings
from ddml_spark.engine.exchange import Round
from ddml_spark.engine.runner import Engine, runs
from ddml_spark.errors import DdmlError
from ddml_spark.sources.part import Split
from ddml_spark.stages.ingest.blocks import EVERYTHING, Wanted, write_block
from ddml_spark.stages.ingest.catalogue import make_catalogue
from ddml_spark.stages.ingest.routing import Router
from ddml_spark.stages.ingest.spool import Samples, Spool, spool_splits
from ddml_spark.store.output import Draft

# Past this many, a reading task takes several splits and so makes fuller parts, and the driver gets no more weights.
_MOST_TASKS = 512
_CONTENT = {
    "text": ("pages", "text"),
    "titles": ("pages", "title"),
    "places": ("pages", "prose"),
    "is_target": ("pages", "is_target"),
    "weights": ("links", "weight"),
    "word_counts": ("word_counts", "count"),
    "vectors": ("vectors", "vector"),
}


def build_corpus(
    engine: Engine,
    splits: Sequence[Split],
    settings: IngestSettings,
    out: Draft,
    source: str = "The input",
    wanted: Wanted = EVERYTHING,
) -> None:
    folder = engine.scratch()
    shares = _shares(splits, max(_MOST_TASKS, 4 * engine.workers))
    read = engine.map(partial(spool_splits, folder, settings.block_bytes), enumerate(shares), "Reading")
    spools, samples, unread = [], Samples([], []), Counter[str]()
    for some, sampled, dropped in read:
        spools += some
        samples.names.extend(sampled.names)
        samples.categories.extend(sampled.categories)
        unread += dropped
    if not any(spool.has_pages for spool in spools):
        left_out = "".join(f" Left out: {count:,} {reason}." for reason, count in unread.most_common(3))
        raise DdmlError(f"{source} holds no pages.{left_out} A wiki's other namespaces are read with --namespaces.")
    _check_vectors(spools)
    catalogue = make_catalogue(engine, spools, samples, settings, out)

    router = Router(catalogue, wanted.outgoing)
    weights, unrouted = zip(*engine.map(router.weigh, _shares(spools, _MOST_TASKS)), strict=True)
    bounds = router.cut(weights, settings.block_bytes)
    holds = [content for content, column in _CONTENT.items() if any(spool.has(*column) for spool in spools)]
    if {spool.integer_categories for spool in spools if spool.has("categories")} == {True}:
        holds.append("integer_categories")
    _, by_block = engine.chain(
        Round(partial(router.route, spools, bounds), len(spools), "Sorting into blocks"),
        Round(partial(write_block, spools, bounds, holds, wanted, out), len(bounds) - 1, "Writing the corpus"),
    )
    written = sum(by_block, Counter[str]())
    folder.remove()

    dropped = sum(unrouted, unread + catalogue.dropped)
    counts = {"pages": catalogue.n_pages, "links": written["links"], **catalogue.counts}
    rare = {"self-loops": written["loops"], "pages joined from several texts": written["joined"]}
    if "weights" in holds:
        rare["repeated links summed"] = written["repeats"]
    else:
        dropped["repeated links"] = written["repeats"]
    counts |= {name: count for name, count in rare.items() if count}
    pages_with = {"links": written["linked"], "content": written["content"], "both": written["both"]}
    out.record(language=settings.language or out.facts.get("language"))
    out.record(counts=counts, dropped=dropped, pages_with=pages_with, holds=holds, bounds=bounds.tolist())


def _shares[Item](items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    return [items[run.start : run.stop] for run in runs(len(items), most)]


def _check_vectors(spools: Sequence[Spool]) -> None:
    lengths = sorted(frozenset().union(*(spool.vector_lengths for spool in spools)))
    if len(lengths) > 1:
        raise DdmlError(f"--vectors holds vectors of {lengths[0]} and of {lengths[-1]} numbers. Give all one length.")
