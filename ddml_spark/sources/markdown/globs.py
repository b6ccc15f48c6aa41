"""Patterns of paths, as a `.gitignore` has them."""

from collections.abc import Callable
from functools import lru_cache

from pathspec import GitIgnoreSpec


@lru_cache(maxsize=16)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    return GitIgnoreSpec.from_lines(pattern.strip().removeprefix("./") for pattern in patterns).match_file
