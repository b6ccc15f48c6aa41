"""Settings for missing links."""

from typing import Literal

from pydantic import Field

from ddml_spark.config.section import Section


class SuggestSettings(Section):
    method: Literal["learned", "diffusion"] = Field(
        "learned", description="Rank by a model trained on the graph, or by the entries of (I − αS)⁻¹."
    )
    top: int = Field(10, ge=1, description="Suggestions for each page.")
    min_probability: float = Field(0.0, ge=0, le=1, description="Leave out suggestions less likely than this.")
    candidates: int | None = Field(
        None,
        ge=1,
        description="Mentioned pages, and as many close ones, to score for each page; at least twice `top`. "
        "Unset: 48, falling to 16 from 100,000 pages to 1M.",
    )
    mentions: bool = Field(True, description="Look for pages' titles in the text.")
    without: list[str] = Field([], description="Signals to leave out, by name.")
    missing_share: float = Field(
        0.1,
        gt=0,
        le=0.5,
        description="The share of a thoroughly linked page's links that training hides, and so takes to be missing.",
    )
    training_links: int = Field(30_000, ge=1, description="About how many hidden links the model learns from.")

    def budget(self, n_pages: int, top: int | None = None) -> int:
        """The candidates of each kind for one page."""
        usual = self.candidates or min(max(round(48 * (100_000 / n_pages) ** 0.5), 16), 48)
        return min(max(usual, 2 * (self.top if top is None else top)), n_pages)
