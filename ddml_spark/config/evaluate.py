"""Settings for evaluation."""

from typing import Literal

from pydantic import Field

from ddml_spark.config.section import Section
from ddml_spark.config.train import Learner


class EvaluateSettings(Section):
    splits: list[Literal["categories", "links", "pages"]] = Field(
        ["categories", "links", "pages"], min_length=1, description="What to hold out."
    )
    learners: list[Learner] = Field(
        [], description="Learners to compare on held-out categories; by default `train.learner` alone."
    )
    categories: list[str] = Field([], description="The categories to hold out; by default a random share.")
    category_share: float = Field(1 / 3, gt=0, lt=1, description="Share of the categories to hold out.")
    min_category_pages: int = Field(20, ge=2, description="Hold out smaller categories only for want of larger ones.")
    link_share: float = Field(0.1, gt=0, lt=1, description="Share of the links to hide.")
    page_share: float = Field(0.05, gt=0, lt=1, description="Share of the pages that lose every link, in and out.")
    repeat: int = Field(1, ge=1, le=1000, description="Seeds to evaluate with, counting up from `seed`.")
    k: int = Field(10, ge=1, description="The k of precision, recall and hits among each page's best k.")
    max_pages: int = Field(10_000, ge=10, description="A larger corpus is evaluated on a sample of this many pages.")
    max_pairs: int = Field(1_000_000, ge=100, le=2**30, description="Roughly the most pairs to score in each split.")
    keep_corpora: bool = Field(False, description="Keep the training corpora in the output, under `corpora`.")
