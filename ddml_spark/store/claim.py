"""One writer at a time for a folder, on storage that has no locks."""

import hashlib
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from ddml_spark.engine.location import Location
from ddml_spark.errors import DdmlError

_RENEW_SECONDS = 20
_EXPIRY_SECONDS = 120
_PREFIX = "claim-"


class Claim:
    """A file that names its holder. Each writer writes its own and then looks for others, so two never both win."""

    def __init__(self, folder: Location, output: Location) -> None:
        self.folder, self.output = folder, output
        self.file = folder / f"{_PREFIX}{_machine()}-{os.getpid()}-{uuid.uuid4().hex}"

    def confirm(self) -> None:
        """A writer that was suspended for long may have been taken for dead."""
        if any(file != self.file for file in live_claims(self.folder)):
            raise DdmlError(
                f"Another run is writing {self.output}. Wait for it to end, or choose another --out. "
                f"The claim of a run that died on another machine expires after {_EXPIRY_SECONDS} seconds."
            )

    @contextmanager
    def held(self) -> Iterator[None]:
        released = threading.Event()
        renewer = threading.Thread(target=self._renew_until, args=(released,), daemon=True)
        self.file.write_bytes(b"")
        renewer.start()
        try:
            self.confirm()
            yield
        finally:
            released.set()
            renewer.join()
            self.file.remove()

    def _renew_until(self, released: threading.Event) -> None:
        while not released.wait(_RENEW_SECONDS):
            with suppress(OSError):
                self.file.write_bytes(b"")


def live_claims(folder: Location) -> list[Location]:
    return [file for file, is_live in claims_in(folder).items() if is_live]


def claims_in(folder: Location, expiry_seconds: float = _EXPIRY_SECONDS) -> dict[Location, bool]:
    """Whether each claim is live."""
    entries = folder.listing(recursive=False).items()
    return {
        file: _is_live(file.name, info.mtime_ns, expiry_seconds)
        for file, info in entries
        if file.name.startswith(_PREFIX)
    }


def _is_live(name: str, renewed_ns: int, expiry_seconds: float) -> bool:
    _, machine, process, _ = name.split("-")
    if machine != _machine():
        return time.time() - renewed_ns / 1e9 < expiry_seconds
    try:
        holder = psutil.Process(int(process))
        # A process that began after the last renewal has only inherited the number.
        return holder.status() != psutil.STATUS_ZOMBIE and holder.create_time() < renewed_ns / 1e9 + _RENEW_SECONDS
    except psutil.NoSuchProcess:
        return False


def _machine() -> str:
    """Where process numbers mean the same. Containers may share a host name, but not their first process."""
    namespace = os.readlink("/proc/self/ns/pid") if os.path.exists("/proc/self/ns/pid") else ""
    return hashlib.sha256(f"{socket.gethostname()} {namespace}".encode()).hexdigest()[:16]
