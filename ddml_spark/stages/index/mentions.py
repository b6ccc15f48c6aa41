"""One pass over the text, which finds the mentions, and then stores them by source and by target."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ddml_spark.engine.joining import join_each, with_running_offsets
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.engine.shuffle import shuffle
from ddml_spark.kernels.csr import offsets_of
from ddml_spark.kernels.mentions import NameIndex, find_mentions, guess_language
from ddml_spark.linking.mentions import group_mentions
from ddml_spark.linking.occurrences import as_bytes, locate
from ddml_spark.linking.tallies import BACK_DETAILS, added_up, back_mentions, labels_are_guesses, tally
from ddml_spark.stages.index.names import index_page_names
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.index import Index

_SAMPLED_PAGES, _SAMPLED_CHARACTERS = 200, 2000


def language_of(corpus: Corpus) -> str | None:
    if corpus.language or not corpus.has_text:
        return corpus.language
    text = corpus.text(0)[:: len(corpus.ids(0)) // _SAMPLED_PAGES + 1]
    return guess_language(pc.utf8_slice_codeunits(text, 0, _SAMPLED_CHARACTERS))


def index_mentions(engine: Engine, index: Index) -> None:
    index_page_names(engine, index)
    senders = [partial(_read_block, index, block) for block in range(index.corpus.n_blocks)]
    parts = shuffle(engine, senders, partial(_by_target, index), len(senders), "Finding mentions")
    engine.call(partial(_join_forms, index, parts))


def _read_block(index: Index, block: int) -> tuple[pa.Table, np.ndarray]:
    corpus, first = index.corpus, index.corpus.ids(block).start
    pages = np.arange(first, corpus.ids(block).stop, dtype=np.int32)
    names = NameIndex(**index.arrays("names"))
    found = find_mentions(corpus.text(block), names, index.language, wrapped=not corpus.has_places)
    occurrences = locate(found, pages, corpus.prose(block), corpus.link_places(block))
    mentioned = group_mentions(occurrences, pages, index.n_pages, None, None, labels=False)
    # Both kinds of row go to the target's block, each with nulls for the other's columns.
    rows = pa.concat_tables(
        [tally(mentioned, first, corpus.links(block)), back_mentions(mentioned, first)], promote_options="default"
    )
    index.file("mentions", block).save_arrays(**occurrences._replace(records=as_bytes(occurrences.records))._asdict())
    return rows, np.searchsorted(corpus.bounds[1:], rows["page"].to_numpy(), side="right")


def _by_target(index: Index, block: int, rows: pa.Table) -> dict[str, Any]:
    pages, back = index.corpus.ids(block), rows.select(["page", "text", *BACK_DETAILS]).drop_null()
    targets = back["page"].to_numpy() - pages.start
    back = back.take(np.argsort(targets, kind="stable"))
    index.file("mentioned-by", block).save_arrays(
        offsets=offsets_of(np.bincount(targets, minlength=len(pages))),
        texts=back["text"].to_numpy(),
        details=np.column_stack([back[name].to_numpy() for name in BACK_DETAILS]),
    )
    return added_up(rows.select(["page", "form", "tallies"]).drop_null(), pages, index.n_pages)


def _join_forms(index: Index, parts: Sequence[Location]) -> None:
    arrays = join_each(with_running_offsets(list(part.load_arrays().values()) for part in parts))
    forms = dict(zip(parts[0].load_arrays(), arrays, strict=True))
    index.file("forms").save_arrays(**forms, guesses=labels_are_guesses(forms["indices"], forms["tallies"]))
