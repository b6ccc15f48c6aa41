"""Compiled kernels on disk, each in a file named after all that decides its machine code.

Numba's own cache is tied to a path, misses an edit to a function that another file calls, and has an index that
processes race to write. These files can be moved, shipped in a wheel and shared by any number of installs.
"""

import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from ddml_spark.kernels.cache_folder import own_folder

SHIPPED = Path(__file__).with_name("machine_code")  # filled when a wheel is built
_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (ddml_spark\S*) import (\([^)]*|.*)", re.MULTILINE)
_SETTINGS: Any = numba.config


class KernelCache(NullCache):
    """Stands in for a dispatcher's `FunctionCache`."""

    def __init__(self, kernel: Callable[..., object]) -> None:
        self._stem = f"{kernel.__module__}-{source_digest(kernel.__module__)}-{kernel.__qualname__}"

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        # Numba would first import all that compiling needs. Its runtime is enough.
        rtsys.initialize(target_context)
        for folder in _folders():
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                content = (folder / self._name(sig, target_context.codegen())).read_bytes()
                return CompileResult._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            return  # it holds addresses of this process
        with suppress(OSError), tempfile.TemporaryDirectory(dir=own_folder()) as draft:
            (file := Path(draft, self._name(sig, cres.codegen))).write_bytes(dumps(cres._reduce()))
            file.replace(own_folder() / file.name)

    def _name(self, sig: Any, codegen: Any) -> str:
        platform = sys.implementation.cache_tag, numba.__version__, codegen.magic_tuple(), _SETTINGS.BOUNDSCHECK
        return f"{self._stem}-{_digest(f'{sig} {platform}')}.nbc"


def current_files() -> Iterator[Path]:
    """The kernels that this user has compiled from today's source."""
    for file in own_folder().glob("ddml_spark.*-*-*.nbc"):
        module, digest, _ = file.name.split("-", 2)
        if digest == source_digest(module):
            yield file


@cache
def source_digest(module: str) -> str:
    """Covers each module of this package that it imports, however indirectly: Numba copies in what a kernel uses."""
    seen, waiting = set(), {module}
    while waiting:
        seen |= waiting
        waiting = {imported for each in waiting for imported in _read(each)[1]} - seen
    return _digest("".join(_read(each)[0] for each in sorted(seen)))


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's digest, and the names that it imports, any of which may be a module."""
    path = os.path.join(_ROOT, *module.split("."))
    for file in filter(os.path.isfile, (f"{path}.py", f"{path}/__init__.py")):
        source = Path(file).read_text("utf-8")
        found = _IMPORT.findall(source)
        members = [f"{parent}.{name}" for parent, names in found for name in re.findall(r"\b[a-z]\w*", names)]
        return _digest(source), [*(parent for parent, _ in found), *members]
    return "", []


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def _folders() -> Iterator[Path]:
    yield SHIPPED
    yield own_folder()
