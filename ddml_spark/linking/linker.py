"""Suggestions for one new text at a time."""

from collections.abc import Callable

import pyarrow as pa

from ddml_spark.config.suggest import SuggestSettings
from ddml_spark.errors import DdmlError
from ddml_spark.linking.drafts import DraftSource, Parsed
from ddml_spark.linking.scorer import Scorer, ranks_in

_SETTINGS = SuggestSettings.model_validate({})


class TextLinker:
    def __init__(self, scorer: Scorer, parse: Callable[[str, str], Parsed]) -> None:
        """`parse` reads a text under a title."""
        self.scorer, self.parse = scorer, parse

    def suggest(self, text: str, title: str | None = None, top: int = 10) -> pa.Table:
        """The rows of `suggestions` for a text in the corpus's own markup, best first.

        Where `title` names a page of the corpus, the text is taken for that page's new version.
        """
        if top < 1:
            raise DdmlError(f"top must be at least 1, but is {top}.")
        index = self.scorer.view.index
        budget = _SETTINGS.budget(index.n_pages, top)
        source = DraftSource(self.scorer.view, self.parse(text, title or ""), title or "")
        best = self.scorer.best(source, min(top, budget), budget, index.arrays("pages")["is_target"])
        return self.scorer.table(best, ranks_in(best.pairs.rows), "out")
