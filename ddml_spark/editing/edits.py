"""Accepted links, and what becomes of them and of their page."""

from enum import StrEnum
from typing import NamedTuple


class Edit(NamedTuple):
    """The words `anchor` stood at this line and column of the source when the page was ingested."""

    dst: str
    anchor: str
    line: int
    column: int


class Outcome(StrEnum):
    WRITTEN = "written"
    PRESENT = "linked already"
    MOVED = "the words are no longer where they were"
    UNSAFE = "no form of the link would leave the page reading as it does"


class Edited(NamedTuple):
    """A page's source before and after. An outcome is an `Outcome`, or else says why the page was left alone."""

    name: str
    file: str  # a note's path from the collection's root, or a name for a file of the page's text
    outcomes: dict[Edit, str]
    before: bytes = b""
    after: bytes = b""
    revision: int | None = None  # the wiki's, of `before`

    def failed(self, reason: str) -> Edited:
        """The page as it was, since it could not be written."""
        outcomes = {edit: reason if was == Outcome.WRITTEN else was for edit, was in self.outcomes.items()}
        return self._replace(outcomes=outcomes, after=self.before)


def is_failure(outcome: str) -> bool:
    return outcome not in (Outcome.WRITTEN, Outcome.PRESENT)
