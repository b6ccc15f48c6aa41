"""Every name by which a text may mention a page, indexed in parts, each for a range of keys."""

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
from ddml_spark.kernels.csr import pair_keys, pairs_of
from ddml_spark.kernels.mentions import NAME, index_bits, index_names, label_names, redirect_names, title_names
from ddml_spark.kernels.names import encode
from ddml_spark.kernels.places import pages_of
from ddml_spark.kernels.rows import spans
from ddml_spark.kernels.strings import as_strings, contiguous, string_buffers, strings_from
from ddml_spark.kernels.words import count_words
from ddml_spark.linking.content import vocabulary_columns
from ddml_spark.store.index import Index

_BITS_A_PART = 19  # up to 130,000 titles
_LONGEST_LABEL = 100  # bytes
_LINKS_A_LABEL = 16


def index_page_names(engine: Engine, index: Index) -> None:
    """Titles, redirects, and the labels that authors gave to links."""
    corpus, labels = index.corpus, "labels" in index.holds
    bits = index_bits(corpus.n_pages + corpus.n_aliases + labels * corpus.n_links // _LINKS_A_LABEL)
    n_parts = 1 << max(bits - _BITS_A_PART, 0)
    makers = [
        partial(make, index, block) for make in (_titles, _labels)[: 1 + labels] for block in range(corpus.n_blocks)
    ]
    makers += [partial(_redirects, index, file) for file in corpus.alias_parts()]
    senders = [partial(_by_key, make, n_parts) for make in makers]
    parts = shuffle(engine, senders, partial(_index_part, bits, n_parts), n_parts, "Indexing names")
    engine.call(partial(_join_parts, parts, bits, index))


def _titles(index: Index, block: int) -> np.ndarray:
    return title_names(index.corpus.titles(block), index.corpus.ids(block).start, index.language)


def _redirects(index: Index, file: Location) -> np.ndarray:
    aliases = file.read_table()
    return redirect_names(aliases["alias"], aliases["id"].to_numpy(), index.language)


def _labels(index: Index, block: int) -> np.ndarray:
    links, (offsets, data) = index.corpus.link_places(block), string_buffers(index.corpus.text(block))
    lengths = links.stop - links.start
    at = np.flatnonzero(links.in_prose & (links.target >= 0) & (lengths > 0) & (lengths <= _LONGEST_LABEL))
    ends, positions = spans(offsets[pages_of(links.offsets)[at]] + links.start[at], lengths[at])
    distinct, numbers = encode(strings_from(ends, data[positions]))
    numbers, targets = pairs_of(np.unique(pair_keys(numbers, links.target[at])))
    labels = distinct.take(numbers)
    if "titles" not in index.corpus.manifest["holds"]:
        differs = np.flatnonzero(
            pc.not_equal(pc.utf8_lower(labels), pc.utf8_lower(as_strings(index.names.take(targets))))
        )
        labels, targets = labels.take(differs), targets[differs]
    # "This" and "here" would be found everywhere, and a word that no other page uses nowhere.
    words, counts = count_words(labels)
    is_known = vocabulary_columns(index, words) < len(index.arrays("vocabulary")["idf"])
    useful = np.flatnonzero(np.diff(counts.kept(is_known[counts.indices]).indptr))
    return label_names(labels.take(useful), targets[useful], index.language)


def _by_key(make: partial[np.ndarray], n_parts: int) -> tuple[pa.Table, np.ndarray]:
    names = make()
    records = pa.Array.from_buffers(pa.binary(NAME.itemsize), len(names), [None, pa.py_buffer(names.view(np.uint8))])
    return pa.table({"record": records}), (names["key"] >> np.uint64(32)).astype(np.int64) * n_parts >> 32


def _index_part(bits: int, n_parts: int, _: int, rows: pa.Table) -> dict[str, Any]:
    names = np.frombuffer(contiguous(rows["record"]).buffers()[1] or b"", NAME, len(rows))
    return index_names(names, bits, n_parts)._asdict()


def _join_parts(files: Sequence[Location], bits: int, index: Index) -> None:
    parts = (file.load_arrays() for file in files)
    starts, names, sieve = join_each(with_running_offsets([p["starts"], p["names"], p["sieve"]] for p in parts))
    index.file("names").save_arrays(names=names, starts=starts, sieve=sieve, bits=bits)
