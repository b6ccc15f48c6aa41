"""One pass over the text, which finds the mentions, and then stores them by source and by target."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow.compute as pc

from ddml_spark.engine.exchange import Exchange, Round
from ddml_spark.engine.joining import join_each, with_running_offsets
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.kernels.mentions import NameIndex, find_mentions, guess_language
from ddml_spark.linking.mentions import group_mentions
from ddml_spark.linking.occurrences import as_bytes, locate
from ddml_spark.linking.tallies import added_up, back_mentions, by_target, labels_are_guesses, tally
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
    n_blocks = index.corpus.n_blocks
    parts = [engine.scratch() for _ in range(n_blocks)]
    finding = Round(partial(_read_block, index), n_blocks, "Finding mentions")
    engine.chain(finding, Round(partial(_gather, index, parts), n_blocks))
    engine.call(partial(_join_forms, index, parts))


def _read_block(index: Index, block: int, exchange: Exchange) -> None:
    corpus, first = index.corpus, index.corpus.ids(block).start
    pages = np.arange(first, corpus.ids(block).stop, dtype=np.int32)
    names = NameIndex(**index.arrays("names"))
    found = find_mentions(corpus.text(block), names, index.language, wrapped=not corpus.has_places)
    occurrences = locate(found, pages, corpus.prose(block), corpus.link_places(block))
    mentioned = group_mentions(occurrences, pages, index.n_pages, None, None, labels=False)
    forms, back = tally(mentioned, first, corpus.links(block)), back_mentions(mentioned, first)
    exchange.send_runs(forms, np.diff(np.searchsorted(forms["key"].to_numpy() >> 32, corpus.bounds)), "forms")
    exchange.send(back, np.searchsorted(corpus.bounds[1:], back["page"].to_numpy(), side="right"), "back")
    index.file("mentions", block).save_arrays(**occurrences._replace(records=as_bytes(occurrences.records))._asdict())


def _gather(index: Index, parts: Sequence[Location], block: int, exchange: Exchange) -> None:
    pages = index.corpus.ids(block)
    index.file("mentioned-by", block).save_arrays(**by_target(exchange.receive("back"), pages))
    parts[block].save_arrays(**added_up(exchange.receive("forms"), pages, index.n_pages))


def _join_forms(index: Index, parts: Sequence[Location]) -> None:
    arrays = join_each(with_running_offsets(list(part.load_arrays().values()) for part in parts))
    forms = dict(zip(parts[0].load_arrays(), arrays, strict=True))
    index.file("forms").save_arrays(**forms, guesses=labels_are_guesses(forms["indices"], forms["tallies"]))
