"""Deciding which names are pages, and writing the corpus's names, aliases and categories."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from ddml_spark.config.ingest import IngestSettings
from ddml_spark.engine.joining import join_names, join_rows
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.stages.ingest.categories import choose_categories, group_memberships, without_hidden
from ddml_spark.stages.ingest.numbering import MISSING, Numbering, number_names
from ddml_spark.stages.ingest.resolve import Resolver, follow_redirects
from ddml_spark.stages.ingest.spool import Samples, Spool
from ddml_spark.store.corpus import Categories, arrays_of
from ddml_spark.store.output import Draft


@dataclass(frozen=True)
class Catalogue:
    resolver: Resolver
    counts: dict[str, int]
    dropped: Counter[str]

    @property
    def n_pages(self) -> int:
        return self.counts["pages"]


def make_catalogue(
    engine: Engine, spools: Sequence[Spool], samples: Samples, settings: IngestSettings, out: Draft
) -> Catalogue:
    numbering = number_names(engine, spools, samples.names, settings.block_bytes)
    resolver, dropped = Resolver(numbering.n_pages, None), Counter[str]()
    if numbering.n_redirects:
        resolver = replace(resolver, targets=(targets := engine.scratch()))
        dropped = engine.call(partial(follow_redirects, spools, numbering, targets))
    categories = group_memberships(engine, spools, samples.categories, resolver, settings.block_bytes)
    if settings.categories:
        chosen, kept = engine.scratch(), engine.scratch()
        engine.call(partial(choose_categories, categories, spools, settings, chosen, kept))
        categories, resolver = [chosen], replace(resolver, kept=kept)
    writers = [
        partial(_write_names, numbering, resolver),
        partial(_write_aliases, numbering, resolver),
        partial(_write_categories, categories, () if settings.categories else spools),
    ]
    pages, aliases, members = engine.map(lambda write: write(out), writers)
    dropped["pages outside the chosen categories"] = numbering.n_pages - pages["pages"]
    dropped["memberships of hidden categories"] = members.pop("hidden")
    return Catalogue(resolver, pages | members | aliases, dropped)


def _write_names(numbering: Numbering, resolver: Resolver, out: Draft) -> dict[str, int]:
    names = join_names(numbering.pages())
    if resolver.kept:
        names = names.take(resolver.kept.load_arrays()["kept"])
    arrays_of(out.location, "names").save_arrays(names=names)
    return {"pages": len(names)}


def _write_aliases(numbering: Numbering, resolver: Resolver, out: Draft) -> dict[str, int]:
    first, n_aliases, is_fallback = 0, 0, numbering.is_fallback()
    for part, names in enumerate(numbering.redirects()):
        if len(names) or not part:
            ids = resolver.ids(numbering.n_pages + np.arange(first, first + len(names)))
            ids[is_fallback[first : first + len(names)]] = MISSING
            aliases = pa.table({"id": ids.astype(np.int64), "alias": names}).filter(ids >= 0)
            out.part("aliases", part).write_table(aliases)
            first, n_aliases = first + len(names), n_aliases + len(aliases)
    return {"aliases": n_aliases}


def _write_categories(files: Sequence[Location], hiding: Sequence[Spool], out: Draft) -> dict[str, int]:
    pieces, n_hidden = without_hidden(list(map(Categories.load, files)), hiding)
    for part, (names, members) in enumerate(pieces):
        rows = {"id": members.indices.astype(np.int64), "category": names.take(members.entry_rows())}
        out.part("categories", part).write_table(pa.table(rows))
    whole = Categories(join_names([piece.names for piece in pieces]), join_rows(piece.members for piece in pieces))
    arrays_of(out.location, "categories").save_arrays(**whole.arrays())
    return {"categories": len(whole.names), "memberships": len(whole.members.indices), "hidden": n_hidden}
