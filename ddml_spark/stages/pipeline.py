"""The stages of `ddml run` that follow the corpus, and what each is made from."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ddml_spark.config import Settings
from ddml_spark.engine.runner import Engine
from ddml_spark.errors import MissingInput
from ddml_spark.stages.evaluate import evaluate
from ddml_spark.stages.features import features
from ddml_spark.stages.rank import rank, related
from ddml_spark.stages.score import score
from ddml_spark.stages.suggest import Request, suggest
from ddml_spark.stages.train import train
from ddml_spark.store.corpus import Corpus
from ddml_spark.store.model import Model
from ddml_spark.store.output import Draft, Stored


class Given(NamedTuple):
    engine: Engine
    corpus: Corpus
    settings: Settings
    stages: Mapping[str, Stored]  # those that the stage reads, unless they were skipped
    decisions: str | None = None  # the path of the keeper's table, for a stage that takes it


class Stage(NamedTuple):
    folder: str  # `show` and `report` read those that `store.runs.FOLDERS` lists
    kind: str
    write: Callable[[Given, Draft], None]
    reads: tuple[str, ...] = ()  # earlier stages besides the corpus, by folder
    settings: Mapping[str, Any] = {}  # by dotted key, over the run's own
    arguments: Mapping[str, Any] = {}  # whatever else decides its result
    takes_decisions: bool = False
    independent: bool = False  # it reads no other stage nor the index, and none reads it, so it can run beside them


def _of_corpus(stage: Callable[[Engine, Corpus, Settings, Draft], None]) -> Callable[[Given, Draft], None]:
    return lambda given, out: stage(given.engine, given.corpus, given.settings, out)


def _train(given: Given, out: Draft) -> None:
    train(given.engine, given.corpus, given.settings, out, given.stages.get("features"))


def _score(given: Given, out: Draft) -> None:
    if "model" not in given.stages:
        raise MissingInput("No model was trained.")
    score(given.engine, given.corpus, Model.open(given.stages["model"].location), given.settings, out)


def _suggest(given: Given, out: Draft) -> None:
    suggest(given.engine, given.corpus, given.settings, out, Request(decisions=given.decisions))


STAGES = (
    Stage("features", "features", _of_corpus(features)),
    Stage("model", "model", _train, reads=("features",)),
    Stage("evaluation", "evaluation", _of_corpus(evaluate), independent=True),
    Stage("links", "links", _score, reads=("model",)),
    Stage("suggestions", "suggestions", _suggest, takes_decisions=True),
    Stage("ranks", "ranks", _of_corpus(rank), settings={"rank.method": "pagerank"}),
    Stage("related", "ranks", _of_corpus(related), settings={"rank.method": "diffusion"}),
)
