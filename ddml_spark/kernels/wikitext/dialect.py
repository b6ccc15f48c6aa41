"""What differs from wiki to wiki, as the tables that the parser reads."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ddml_spark.kernels.wikitext.titles import TitleRules, name_table

# What a template or a behaviour switch does. The first two are bits of a page's properties.
DISAMBIGUATION, HIDDEN_CATEGORY, HATNOTE = 1, 2, 4


class Dialect(NamedTuple):
    titles: TitleRules
    templates: np.ndarray  # hash of a name -> what it does
    switches: np.ndarray  # the same, for names as in `__HIDDENCAT__`
    trail: np.ndarray  # the code points that join a link's label when they follow its `]]`

    @classmethod
    def build(
        cls, titles: TitleRules, templates: Mapping[str, int], switches: Mapping[str, int], trail: str
    ) -> Dialect:
        in_trail = np.zeros(0x10000, np.bool_)
        in_trail[list(map(ord, trail))] = True
        return cls(titles, name_table(templates), name_table(switches), in_trail)
