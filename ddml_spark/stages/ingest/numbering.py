"""Giving every name a number. Each part sends its names to the tasks that own their ranges, and collects the answers.

Pages are numbered from 0 in sorted order, redirects and fallbacks after them, and any other name is MISSING.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from ddml_spark.engine.exchange import Exchange, Round
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import DdmlError
from ddml_spark.kernels.names import count_before, encode_sorted
from ddml_spark.kernels.strings import as_integers, as_strings
from ddml_spark.stages.ingest.ranges import NameSample, range_ends
from ddml_spark.stages.ingest.spool import NO_REVISION, Claim, Spool

MISSING = -1
_MOST_NAMES = 2**31 - 1


@dataclass(frozen=True)
class Numbering:
    """The sorted names of pages and of redirects, range by range. Each spool's `numbers` are in its own folder."""

    ranges: list[Location]
    n_pages: int
    n_redirects: int

    def pages(self) -> list[pa.Array]:
        return [(folder / "names").load_arrays()["pages"] for folder in self.ranges]

    def redirects(self) -> list[pa.Array]:
        return [(folder / "names").load_arrays()["redirects"] for folder in self.ranges]

    def is_fallback(self) -> np.ndarray:
        """For each of `redirects`."""
        return np.concatenate([(folder / "names").load_arrays()["is_fallback"] for folder in self.ranges])


def number_names(engine: Engine, spools: Sequence[Spool], samples: Sequence[NameSample], block_bytes: int) -> Numbering:
    as_keys = as_integers if _are_integers(engine, spools) else as_strings
    ends = range_ends([sample._replace(names=as_keys(sample.names)) for sample in samples], block_bytes)
    ranges = [engine.scratch() for _ in range(len(ends) + 1)]
    _, counts, _ = engine.chain(
        Round(partial(_ask, spools, ends), len(spools), "Sorting names"),
        Round(partial(_answer, ranges), len(ranges), "Numbering pages"),
        Round(partial(_collect, spools), len(spools)),
    )
    n_pages, n_redirects = np.sum(counts, axis=0).tolist()
    if n_pages + n_redirects > _MOST_NAMES:
        raise DdmlError(f"The input has {n_pages + n_redirects:,} pages and redirects. The limit is {_MOST_NAMES:,}.")
    if not n_pages:
        raise DdmlError("The input holds no pages: each of its names is a redirect.")
    return Numbering(ranges, n_pages, n_redirects)


def _are_integers(engine: Engine, spools: Sequence[Spool]) -> bool:
    """Keys stay integers where a typed table made them so, and every key from a text file spells one exactly."""
    spelled = [spool for spool in spools if not spool.only_integers]
    return any(spool.has_integer_column for spool in spools) and all(engine.map(_spells_integers, spelled))


def _spells_integers(spool: Spool) -> bool:
    rows = spool.table("names")
    return not as_integers(rows["name"].filter(rows["claim"].to_numpy() >= Claim.LISTED)).null_count


def _ask(spools: Sequence[Spool], ends: pa.Array, number: int, exchange: Exchange) -> None:
    spool = spools[number]
    rows = spool.table("names")
    names = as_integers(rows["name"]) if pa.types.is_integer(ends.type) else rows["name"].cast(pa.string())
    ranges = count_before(ends, names.fill_null(0) if names.null_count else names)
    rows = rows.set_column(0, "name", names)
    # A name that spells no integer is not sent, and sorts after all that are.
    ranges[unsent := np.asarray(names.is_null())] = len(ends) + 1
    exchange.send(*((rows.filter(~unsent), ranges[~unsent]) if names.null_count else (rows, ranges)))
    (spool.location / "asked").save_arrays(ranges=ranges.astype(np.min_scalar_type(len(ends) + 1)))
    spool.discard("names")


def _answer(ranges: Sequence[Location], number: int, exchange: Exchange) -> tuple[int, int]:
    """Rank one range's pages and its redirects, and return how many it has of each."""
    folder, runs = ranges[number], exchange.receive_runs().values()
    rows = pa.concat_tables(runs, promote_options="default")
    names, places = encode_sorted(rows["name"])
    claims = np.zeros(len(names), np.int8)
    superseded = _superseded(rows, places, len(names))
    np.maximum.at(claims, places, rows["claim"].to_numpy() * ~superseded)
    is_page, is_fallback = np.isin(claims, (Claim.LISTED, Claim.WRITTEN)), claims == Claim.FALLBACK
    is_redirect = is_fallback | (claims == Claim.REDIRECT)
    ranks = np.select([is_page, is_redirect], [np.cumsum(is_page) - 1, np.cumsum(is_redirect) - 1], MISSING)
    answers = {
        "rank": ranks.astype(np.int32).take(places),
        "is_redirect": is_redirect.take(places),
        "superseded": superseded,
    }
    counts = int(is_page.sum()), int(is_redirect.sum())
    exchange.send_runs(pa.table(answers, metadata={"counts": json.dumps(counts)}), list(map(len, runs)))
    pages, redirects = names.filter(is_page), as_strings(names.filter(is_redirect))
    (folder / "names").save_arrays(pages=pages, redirects=redirects, is_fallback=is_fallback[is_redirect])
    return counts


def _superseded(rows: pa.Table, places: np.ndarray, n_names: int) -> np.ndarray:
    """Which rows hold an older copy of their page or redirect. Of two equal revisions a page counts, or the later."""
    if "revision" not in rows.column_names:
        return np.zeros(len(rows), np.bool_)
    revisions = rows["revision"].fill_null(NO_REVISION).to_numpy()
    superseded = revisions != NO_REVISION
    copies = np.flatnonzero(superseded)
    newest = np.full(n_names, -1)
    by_age = copies[np.lexsort((rows["claim"].to_numpy()[copies], revisions[copies]))]
    newest[places[by_age]] = by_age
    superseded[newest[newest >= 0]] = False
    return superseded


def _collect(spools: Sequence[Spool], number: int, exchange: Exchange) -> None:
    """A name's number is its rank in its range, after all the names of the ranges before."""
    spool, runs = spools[number], exchange.receive_runs().values()
    counts = np.array([json.loads(run.schema.metadata[b"counts"]) for run in runs])
    firsts = np.cumsum(counts, axis=0) - counts + [0, counts[:, 0].sum()]
    rows, lengths = pa.concat_tables(runs), list(map(len, runs))
    asked = np.argsort((spool.location / "asked").load_arrays()["ranges"], kind="stable")
    positions, ranks = asked[: len(rows)], rows["rank"].to_numpy()
    first_page, first_redirect = (np.repeat(column, lengths) for column in firsts.astype(np.int32).T)
    first = np.where(rows["is_redirect"].to_numpy(), first_redirect, first_page)
    numbers = np.full(len(asked), MISSING, np.int32)
    numbers[positions] = np.where(ranks == MISSING, MISSING, first + ranks)
    (spool.location / "numbers").save_arrays(numbers=numbers, superseded=positions[rows["superseded"].to_numpy()])
