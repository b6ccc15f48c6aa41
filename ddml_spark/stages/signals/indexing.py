"""Building the index of titles in parts, each for a range of keys."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ddml_spark.engine.joining import join_each, with_running_offsets
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine
from ddml_spark.engine.shuffle import shuffle
from ddml_spark.kernels.signals.titles import NAME, index_bits, index_names, redirect_names, title_names
from ddml_spark.kernels.strings import contiguous
from ddml_spark.stages.signals.files import ArrayFile
from ddml_spark.store.corpus import Corpus

_BITS_A_PART = 19  # up to 130,000 titles


def index_titles(engine: Engine, corpus: Corpus) -> ArrayFile:
    """A file of the fields of a `TitleIndex`."""
    bits, whole = index_bits(corpus.n_pages + corpus.n_aliases), ArrayFile(engine.scratch())
    n_parts = 1 << max(bits - _BITS_A_PART, 0)
    senders = [partial(_titles, corpus, n_parts, block) for block in range(corpus.n_blocks)]
    senders += [partial(_redirects, n_parts, file) for file in corpus.alias_parts()]
    parts = shuffle(engine, senders, partial(_index_part, bits, n_parts), n_parts, "Indexing titles")
    engine.call(partial(_join_parts, parts, bits, whole))
    return whole


def _titles(corpus: Corpus, n_parts: int, block: int) -> tuple[pa.Table, np.ndarray]:
    return _by_key(title_names(corpus.titles(block), corpus.ids(block).start), n_parts)


def _redirects(n_parts: int, file: Location) -> tuple[pa.Table, np.ndarray]:
    aliases = file.read_table()
    return _by_key(redirect_names(aliases["alias"], aliases["id"].to_numpy()), n_parts)


def _by_key(names: np.ndarray, n_parts: int) -> tuple[pa.Table, np.ndarray]:
    records = pa.Array.from_buffers(pa.binary(NAME.itemsize), len(names), [None, pa.py_buffer(names.view(np.uint8))])
    return pa.table({"record": records}), (names["key"] >> np.uint64(32)).astype(np.int64) * n_parts >> 32


def _index_part(bits: int, n_parts: int, _: int, rows: pa.Table) -> dict[str, Any]:
    names = np.frombuffer(contiguous(rows["record"]).buffers()[1] or b"", NAME, len(rows))
    return index_names(names, bits, n_parts)._asdict()


def _join_parts(files: Sequence[Location], bits: int, whole: ArrayFile) -> None:
    parts = (file.load_arrays() for file in files)
    starts, names, sieve = join_each(with_running_offsets([p["starts"], p["names"], p["sieve"]] for p in parts))
    whole.save(names=names, starts=starts, sieve=sieve, bits=bits)
