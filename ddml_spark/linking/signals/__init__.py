"""Signals: what is known of a pair of pages, by name. Every `Signal` in a module of this package is found."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import pyarrow as pa

from ddml_spark.errors import DdmlError
from ddml_spark.linking.pairs import PairBatch


@dataclass(frozen=True, eq=False)
class Signal:
    """Some named features, which are computed together.

    `explain` puts the evidence for each pair into words, or gives null. Its features must be 0 where there is none, as
    a reason is chosen by zeroing those of all the signals that share it. `prior` has the log-odds that a unit of a
    feature is worth before training.
    """

    name: str
    features: Sequence[str]
    compute: Callable[[PairBatch], Sequence[np.ndarray]]  # columns (pairs,) or groups of them (pairs, k), in order
    needs: Sequence[str]  # of `Index.holds`, or `graphs`, which are the categories that `score` solves
    explain: Callable[[PairBatch], pa.Array] | None = None
    prior: Mapping[str, float] = field(default_factory=dict)
    default: bool = True  # otherwise only stored models read it
    unless: str | None = None  # a kind of evidence beside which it is not worth its time


@cache
def all_signals() -> tuple[Signal, ...]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return tuple(
        dict.fromkeys(each for module in modules for each in vars(module).values() if isinstance(each, Signal))
    )


def default_signals(holds: Iterable[str], without: Iterable[str] = ()) -> list[Signal]:
    """Those that can be fed, but for the ones named in `without`."""
    names = [signal.name for signal in all_signals() if signal.default]
    if unknown := set(without).difference(names):
        raise DdmlError(f"There is no signal {min(unknown)!r} to leave out. Choose from: {', '.join(sorted(names))}.")
    held = set(holds)
    usable = (signal for signal in all_signals() if held.issuperset(signal.needs) and signal.unless not in held)
    return [signal for signal in usable if signal.default and signal.name not in without]


def feature_matrix(pairs: PairBatch, features: Sequence[str]) -> np.ndarray:
    """float32 (pairs, features) in Fortran order, as trees read it. What the corpus cannot feed is 0."""
    positions, holds = {name: at for at, name in enumerate(features)}, pairs.view.holds
    by_column = np.zeros((len(features), len(pairs)), np.float32)
    for signal in all_signals() if len(pairs) else ():
        if holds.issuperset(signal.needs) and not positions.keys().isdisjoint(signal.features):
            columns = (column for group in signal.compute(pairs) for column in np.atleast_2d(group.T))
            for name, column in zip(signal.features, columns, strict=True):
                if name in positions:
                    by_column[positions[name]] = column
    return by_column.T
