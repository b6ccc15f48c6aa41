"""Attributes that are worked out when first read, for objects that each task has its own of."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """Python 3.11's holds one lock for all of a class's objects, so that threads would take turns in the kernels."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()
