"""Finding the pages that a user's list names: labels, queries, targets or pairs."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ddml_spark.config import Settings
from ddml_spark.engine.progress import note
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.csr import pair_keys, pairs_of
from ddml_spark.sources.tables import read_small_table
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.output import Draft

type Listed = str | pa.Table | Sequence[str] | Sequence[int]
"""A path, a table with the column `name`, or the names themselves."""


def read_list(
    engine: Engine, corpus: Corpus, kind: str, given: Listed, settings: Settings, what: str = ""
) -> tuple[pa.Table, str]:
    """The rows of a table of this kind, and what messages should call it."""
    if isinstance(given, str):
        return read_small_table(engine, kind, given, settings, corpus.names()), given
    return given if isinstance(given, pa.Table) else pa.table({"name": list(given)}), f"The {what or kind}"


def with_ids(
    corpus: Corpus,
    table: pa.Table,
    where: str,
    settings: Settings,
    out: Draft,
    what: str = "seeds",
    column: str = "name",
) -> pa.Table:
    """The table with a column `id`. A name that the corpus lacks is an error, or on request is skipped and counted."""
    ids = corpus.find(table[column])
    known = ids >= 0
    if not known.all() and not (settings.diffusion.skip_unknown and known.any()):
        try:
            corpus.require(table[column], where)
        except DdmlError as error:
            raise DdmlError(f"{error} --skip-unknown skips such names." if known.any() else str(error)) from None
    if skipped := len(ids) - np.count_nonzero(known):
        note(f"Skipping {skipped:,} of the {len(ids):,} names in {where}, which the corpus lacks")
        out.record(dropped={f"{what} not in the corpus": skipped})
    return table.append_column("id" if column == "name" else f"{column}_id", pa.array(ids)).filter(known)


def listed_pages(
    engine: Engine, corpus: Corpus, given: Listed, what: str, settings: Settings, out: Draft
) -> np.ndarray:
    """The sorted distinct int32 ids of a list of pages. `what` they are, such as "targets", names them in counts."""
    table, where = read_list(engine, corpus, "pages", given, settings, what)
    return np.unique(with_ids(corpus, table, where, settings, out, what)["id"].to_numpy())


def listed_pairs(
    engine: Engine, corpus: Corpus, given: Listed, what: str, settings: Settings, out: Draft
) -> tuple[np.ndarray, np.ndarray]:
    """The int32 (src, dst) of each distinct pair in a table, sorted."""
    table, where = read_list(engine, corpus, "pairs", given, settings, what)
    for end, role in (("src", "source"), ("dst", "target")):
        table = with_ids(corpus, table, where, settings, out, f"{what} with a {role}", end)
    return pairs_of(np.unique(pair_keys(table["src_id"].to_numpy(), table["dst_id"].to_numpy())))
