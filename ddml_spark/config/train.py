"""Settings for the link model."""

from typing import Annotated, Literal

from pydantic import Field

from ddml_spark.config.section import Section

Learner = Literal["ddml", "m-learning", "svm"]
Solver = Literal["sgd", "cutting-plane"]


class SgdSettings(Section):
    shards: int = Field(4, ge=1, description="Tasks that each step on their own links, and are then averaged.")
    steps: int | None = Field(
        None,
        ge=1,
        description="Steps of each shard in a round. Unset: 100,000, or fewer for few links or long vectors.",
    )
    rate: float | None = Field(
        None, gt=0, le=10, description="The first round's step size. Unset: 0.002 for topics, 0.05 for plain vectors."
    )
    max_rounds: int = Field(40, ge=1, description="Most rounds of steps and averaging.")
    patience: int = Field(3, ge=1, description="Stop after this many rounds without a better AUC on held-out links.")


class CuttingPlaneSettings(Section):
    penalty: float | None = Field(
        None, gt=0, description="The paper's C. Unset: chosen from the links, or raised while the slack falls."
    )
    prior: float | None = Field(
        None, ge=0, description="Regularise M towards this multiple of I. Unset: 6 for topics, else the paper's 0."
    )
    tolerance: float = Field(0.02, gt=0, description="The paper's ε, where the empty graph has a loss of 1.")
    max_iterations: int = Field(2000, ge=1, description="Most constraints to look for.")
    loss: Literal["balanced", "hamming"] = Field(
        "balanced", description="`balanced` weights missed links more on noisy graphs. `hamming` is the paper's loss."
    )
    concave: bool = Field(True, description="Constrain s and t never to rise with the degree, so inference is exact.")
    degrees: int = Field(32, ge=1, description="Degrees with an s and t of their own. Higher ones share the last.")
    max_pairs: int = Field(1_000_000, ge=100, description="Learn from a sample of graphs with about this many pairs.")


class TrainSettings(Section):
    learner: Learner = Field("ddml", description="DDML, or one of the paper's baselines, which use no pair signals.")
    solver: Solver = Field("sgd", description="Triplet steps, or the paper's Algorithm 1.")
    signals: bool = Field(True, description="Add what two pages' words say of a link, such as tf-idf cosine.")
    mentions: bool = Field(True, description="Among the signals, look for pages' titles in the text.")
    without: list[str] = Field([], description="Signals to leave out, by name.")
    encoding: Literal["auto", "topics", "plain"] = Field(
        "auto", description="Read vectors as amounts of topics, or as they are. `auto` takes your own as they are."
    )
    psd: bool = Field(False, description="Project M onto the symmetric positive semidefinite matrices.")
    categories: list[str] = Field([], description="Learn from these categories only.")
    max_pages: int = Field(500_000, ge=100, description="Learn from a sample of categories with about this many pages.")
    sgd: SgdSettings = Field(default_factory=SgdSettings)
    cutting_plane: CuttingPlaneSettings = Field(default_factory=CuttingPlaneSettings)


class ScoreSettings(Section):
    top: Annotated[int, Field(ge=0)] | Literal["all"] = Field(
        10, description="Each page's best pairs to write besides its predicted links, or `all`."
    )
    categories: list[str] = Field([], description="Score these categories only.")
    all_pairs_up_to: int | None = Field(
        None,
        ge=2,
        le=5000,
        description="Larger categories are solved on candidates. Unset: 400 pages with signals, else 2,000.",
    )
    candidates: int = Field(40, ge=1, le=1000, description="Candidates for each page of a larger category.")
