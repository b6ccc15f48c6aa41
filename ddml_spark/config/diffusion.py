"""Settings for diffusion, and for the commands that rank, label and group pages."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt, model_validator

from ddml_spark.config.section import Section

Plan = Literal["local", "replicated", "partitioned"]
SPARK_PLANS = ("replicated", "partitioned")


class DiffusionSettings(Section):
    alpha: Annotated[float, Field(gt=0, lt=1)] | Literal["auto"] | None = Field(
        None,
        description="How far scores spread, between 0 and 1, or `auto` to choose from the data. By default 0.9, "
        "but 0.85 for PageRank, and `auto` for labels with words.",
    )
    mu: float | None = Field(None, gt=0, description="The paper's weight on the sources, in place of alpha = 1/(1+mu).")
    plan: Literal["auto", Plan] = Field("auto", description="Where the graph and the vectors are kept.")
    solver: Literal["conjugate-gradients", "paper"] = Field(
        "conjugate-gradients", description="`paper` is the plain iteration, which PageRank always uses."
    )
    tolerance: float = Field(1e-6, ge=1e-13, lt=1, description="The residual to reach, relative to the sources.")
    max_sweeps: int = Field(10_000, ge=1, description="A solve that needs more passes over the links fails.")
    precision: float = Field(
        0.1, gt=0, le=1, description="Local push stops when its error bound is about this share of the last kept score."
    )
    push_budget: int = Field(
        10_000_000, ge=1, description="Links that local push may follow for one query, before it is solved instead."
    )
    skip_unknown: bool = Field(False, description="Skip and count listed names that the corpus lacks.")

    @model_validator(mode="after")
    def _one_of_alpha_and_mu(self) -> DiffusionSettings:
        if self.alpha is not None and self.mu is not None:
            raise ValueError("Set diffusion.alpha or diffusion.mu, not both: alpha = 1 / (1 + mu).")
        return self


class RankSettings(Section):
    method: Literal["diffusion", "pagerank"] = Field(
        "diffusion", description="`pagerank` follows links in their own direction only."
    )
    top: PositiveInt | Literal["all"] = Field(100, description="Pages to keep for each query.")
    search: Literal["auto", "solve", "push"] = Field(
        "auto", description="`push` visits only a query's surroundings. `auto` picks it where it saves time."
    )
    unlinked: bool = Field(False, description="Leave out the pages that a query is linked to.")
    related_budget: int = Field(
        2000, ge=1, description="Links that `run` follows to find a page's related pages. Small graphs get more."
    )


class ClassifySettings(Section):
    method: Literal["weighed", "diffusion"] = Field(
        "weighed", description="Weigh all evidence by held-out seeds, or take the plain diffusion, with no probability."
    )
    multi_label: bool = Field(False, description="A page may have several labels, or none.")
    links_only: bool = Field(False, description="Ignore the pages' words and vectors.")
    balance: bool = Field(True, description="Give each class the same weight, however many seeds it has.")
    class_scores: bool = Field(False, description="Also write every class's score for each page.")
    max_words: int = Field(50_000, ge=1, description="The largest vocabulary of the text classifier.")
    max_examples: int = Field(25_000, ge=2, description="The most pages that a classifier learns from at once.")


class CommunitiesSettings(Section):
    method: Literal["label-propagation", "components"] = Field(
        "label-propagation", description="Densely linked groups, or the graph's connected components."
    )
    iterations: int = Field(10, ge=1, description="Rounds of label propagation.")
