"""Finding the names of pages in text."""

from ddml_spark.kernels.mentions.context import LEFT, PROPER_CAPITAL, RIGHT, SUREST
from ddml_spark.kernels.mentions.finding import Mentions, find_mentions
from ddml_spark.kernels.mentions.index import (
    HEAD,
    LABEL,
    NAME,
    REDIRECT,
    SHORT,
    TAIL,
    TITLE,
    NameIndex,
    index_bits,
    index_names,
    join_parts,
)
from ddml_spark.kernels.mentions.judging import BROKEN, GUESS, MENTION, is_name
from ddml_spark.kernels.mentions.languages import guess_language
from ddml_spark.kernels.mentions.names import label_names, redirect_names, title_names

__all__ = [
    "BROKEN",
    "GUESS",
    "HEAD",
    "LABEL",
    "LEFT",
    "MENTION",
    "NAME",
    "PROPER_CAPITAL",
    "REDIRECT",
    "RIGHT",
    "SHORT",
    "SUREST",
    "TAIL",
    "TITLE",
    "Mentions",
    "NameIndex",
    "find_mentions",
    "guess_language",
    "index_bits",
    "index_names",
    "is_name",
    "join_parts",
    "label_names",
    "redirect_names",
    "title_names",
]
