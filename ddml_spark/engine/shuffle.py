"""The usual exchange: two rounds, of which the second leaves arrays in files."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ddml_spark.engine.exchange import Exchange, Round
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
    files = [engine.scratch() for _ in range(n_buckets)]
    sending = Round(partial(_send, senders), len(senders), label)
    engine.chain(sending, Round(partial(_receive, receiver, files), n_buckets))
    return files


def _send(senders: Sequence[Sender], number: int, exchange: Exchange) -> None:
    exchange.send(*senders[number]())


def _receive(receiver: Receiver, files: Sequence[Location], bucket: int, exchange: Exchange) -> None:
    files[bucket].save_arrays(**receiver(bucket, exchange.receive()))
