"""Errors whose message is all that the user needs."""

import errno
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_DENIED = (errno.EACCES, errno.EPERM, errno.EROFS)
_WRONG_PATH = (errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ELOOP, errno.ENAMETOOLONG)
_REFUSED_BY_A_STORE = re.compile("ACCESS_DENIED|NO_SUCH_BUCKET|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH")
_NO_OPENMP = re.compile(r"libg?omp\b")
# Control characters would let a name move the cursor, and direction overrides reorder the line.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class DdmlError(Exception):
    """The input or the settings are wrong. The message names the cause and the fix."""


class MissingInput(DdmlError):
    """The corpus lacks what a stage needs, so `ddml run` skips that stage."""


class DamagedOutput(DdmlError):
    """A stored file is not as it was written, so `--overwrite` writes it again."""


class PlatformError(DdmlError):
    """Java, Spark or the storage failed. The same command may succeed later or elsewhere."""


class SetupError(PlatformError):
    """Something is not installed, or is the wrong version, so a retry is of no use."""


@contextmanager
def explained(writing: object = None) -> Iterator[None]:
    """Give those errors of the system that the user must fix a message that says how. A retry may cure the rest."""
    try:
        yield
    except OSError as error:
        cause = f"Cannot write to {writing}" if writing else f"Cannot use {error.filename}" if error.filename else None
        problem = f"{cause}: {os.strerror(error.errno)}" if cause and error.errno else str(error.strerror or error)
        if error.errno in _DENIED or _REFUSED_BY_A_STORE.search(str(error)):
            raise DdmlError(f"{problem}. Check the path and its permissions.") from None
        if error.errno in _WRONG_PATH or (writing and error.errno == errno.ENOENT):
            raise DdmlError(f"{problem}. Check the path.") from None
        if _NO_OPENMP.search(str(error)):
            raise SetupError(
                "LightGBM needs the system's OpenMP library, on executors too. Install it with "
                "`sudo apt-get install libgomp1`, `sudo dnf install libgomp` or `brew install libomp`."
            ) from None
        raise
    except UnicodeEncodeError:
        if not writing:
            raise
        raise DdmlError(f"Cannot write to {writing}, since its path is not UTF-8. Choose another --out.") from None


def printable(text: str, *, keep: str = "") -> str:
    """The text as a terminal may show it, with any control character but those in `keep` escaped."""
    return _UNPRINTABLE.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choices, with a leading space, or nothing where none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = [repr(by_folded[match]) for match in get_close_matches(word.casefold(), by_folded)]
    return f" Did you mean {' or '.join(nearest)}?" if nearest else ""
