"""Working folders outside any output. What a killed process leaves is removed by the next to work in the same place."""

import atexit
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

from ddml_spark.engine.location import Location
from ddml_spark.errors import explained
from ddml_spark.store.claim import Claim, claims_in

_PREFIX = "ddml-temporary-"
_EXPIRY_SECONDS = 24 * 3600  # for a process on another machine, which may only be asleep


@contextmanager
def temporary_folder(root: Location) -> Iterator[Location]:
    folder = root / f"{_PREFIX}{uuid.uuid4().hex[:12]}"
    with ExitStack() as held:
        with explained(writing=root):
            _sweep(root)
            held.callback(folder.remove)
            held.enter_context(Claim(folder, folder).held())
        # The claim goes last, or a kill could leave files that no claim marks as ours.
        held.callback((files := folder / "files").remove)
        yield files


@cache
def folder_until_exit(root: Location) -> Location:
    atexit.register((held := ExitStack()).close)
    return held.enter_context(temporary_folder(root))


def _sweep(root: Location) -> None:
    for folder in root.listing(recursive=False):
        if folder.name.startswith(_PREFIX):
            # It may be another user's, or another process may be sweeping too.
            with suppress(OSError):
                if (claims := claims_in(folder, _EXPIRY_SECONDS)) and not any(claims.values()):
                    folder.remove()
