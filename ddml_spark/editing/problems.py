"""The kinds of problem that `check` looks for. The command's options need them, so nothing heavy is imported."""

from enum import StrEnum


class Problem(StrEnum):
    ORPHAN = "orphan"
    DEAD_END = "dead-end"
    NEAR_DUPLICATE = "near-duplicate"
    MISSING_LINK = "missing-link"
    BROKEN_LINK = "broken-link"
