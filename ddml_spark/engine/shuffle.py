"""Two rounds with an exchange between them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ddml_spark.engine.exchange import gather, scatter
from ddml_spark.engine.location import Location
from ddml_spark.engine.runner import Engine

Sender = Callable[[], tuple[pa.Table, np.ndarray]]
Receiver = Callable[[int, pa.Table], Mapping[str, Any]]


def shuffle(
    engine: Engine, senders: Sequence[Sender], receiver: Receiver, n_buckets: int, label: str | None = None
) -> list[Location]:
    """For each bucket, a file of the arrays that `receiver` makes of its number and its rows.

    Each of one or more senders returns rows, and the bucket of each. Rows arrive in the order of their senders.
    """
    folder = engine.scratch()
    sent, files = [folder / str(number) for number in range(len(senders))], [engine.scratch() for _ in range(n_buckets)]
    engine.map_light(partial(_send, n_buckets), zip(senders, sent, strict=True), label)
    engine.map_light(partial(_receive, receiver, sent), enumerate(files))
    folder.remove()
    return files


def _send(n_buckets: int, work: tuple[Sender, Location]) -> None:
    sender, file = work
    scatter(file, *sender(), n_buckets)


def _receive(receiver: Receiver, sent: Sequence[Location], work: tuple[int, Location]) -> None:
    bucket, file = work
    file.save_arrays(**receiver(bucket, gather(sent, bucket)))
