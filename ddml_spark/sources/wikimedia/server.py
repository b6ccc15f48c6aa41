"""A polite client of a dump server: it says who it is, uses one connection, and waits when told to."""

import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse, IncompleteRead
from importlib.metadata import version
from itertools import count
from pathlib import Path
from ssl import SSLError
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from ddml_spark.engine.progress import note, progress
from ddml_spark.errors import DdmlError, PlatformError

_ATTEMPTS = 5  # in a row, without gaining a byte
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS, _TIMEOUT_SECONDS = 1.0, 600, 60
_READ_BYTES = 1 << 20


@dataclass(frozen=True)
class Server:
    url: str
    contact: str

    def __post_init__(self) -> None:
        if not self.url.startswith(("https://", "http://")):
            raise DdmlError(f"--mirror takes an address that starts with https:// or http://, not {self.url!r}.")
        if not (self.contact.isascii() and self.contact.isprintable() and ("@" in self.contact or ":" in self.contact)):
            raise DdmlError(
                "Wikimedia asks every tool to say how its operator can be reached. "
                "Give an email address or a web page, in ASCII, with --contact or in DDML_CONTACT."
            )

    def text(self, path: str) -> str | None:
        """A small file or a folder's listing, or None if there is none."""

        def read() -> str:
            with self._open(path, {}) as response:
                return response.read().decode(errors="replace")

        return self._patiently(path, read, lambda: 0)

    def append_to(self, partial: Path, path: str, label: str) -> None:
        """Downloads what the partial file still lacks."""

        def resume() -> bool:
            have = partial.stat().st_size
            try:
                response = self._open(path, {"Range": f"bytes={have}-"} if have else {})
            except HTTPError as error:
                if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return True
                raise
            # A server that ignores the range sends the whole file.
            with response, partial.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
                with progress(label, response.length and file.tell() + response.length) as advance:
                    advance(file.tell())
                    while piece := response.read1(_READ_BYTES):
                        advance(file.write(piece))
                if response.length:
                    raise IncompleteRead(b"", response.length)
            return True

        if not self._patiently(path, resume, lambda: partial.stat().st_size):
            raise PlatformError(f"{self._address(path)} is listed but missing. Try again later, or another --mirror.")

    def _address(self, path: str) -> str:
        return f"{self.url.rstrip('/')}/{path}"

    def _open(self, path: str, headers: dict[str, str]) -> HTTPResponse:
        agent = f"ddml/{version('ddml-spark')} ({self.contact}) Python-urllib/{platform.python_version()}"
        return urlopen(Request(self._address(path), headers={"User-Agent": agent, **headers}), timeout=_TIMEOUT_SECONDS)

    def _patiently[Result](self, path: str, request: Callable[[], Result], gained: Callable[[], int]) -> Result | None:
        failures, best = count(), gained()
        while True:
            try:
                return request()
            except HTTPError as error:
                if error.code == HTTPStatus.NOT_FOUND:
                    return None
                if error.code < 500 and error.code != HTTPStatus.TOO_MANY_REQUESTS:
                    raise PlatformError(f"{self._address(path)} was refused: {error}. Try another --mirror.") from None
                cause, asked = str(error), error.headers.get("Retry-After", "")
            except (ConnectionError, TimeoutError, HTTPException, URLError, SSLError) as error:
                cause, asked = str(error), ""
            if gained() > best:
                failures, best = count(), gained()
            failed = next(failures)
            wait = _seconds_asked(asked, otherwise=_FIRST_WAIT_SECONDS * 2**failed)
            if failed + 1 >= _ATTEMPTS or wait > _LONGEST_WAIT_SECONDS:
                raise PlatformError(
                    f"Cannot download {self._address(path)}: {cause}. Run the same command later to go on from here."
                )
            note(f"{path}: {cause}. Trying again in {wait:.0f} s.")
            time.sleep(wait)


def _seconds_asked(retry_after: str, otherwise: float) -> float:
    """`Retry-After` gives seconds or a date."""
    if retry_after.isdecimal():
        return int(retry_after)
    return max(mktime_tz(date) - time.time(), 0) if (date := parsedate_tz(retry_after)) else otherwise
